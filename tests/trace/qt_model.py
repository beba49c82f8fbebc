# SPDX-License-Identifier: GPL-2.0-only
"""Qt Creator without its windows: the real perfparser, and Qt Creator's rules for its output."""

import collections
import glob
import io
import struct
from types import SimpleNamespace

LOCATION, SYMBOL, STRING, LOST, ERROR, FORMAT, ATTR, TRACEPOINT = 3, 4, 5, 6, 8, 10, 11, 14
# QVariant's integer types, as struct codes.
INTEGERS = {2: "i", 3: "I", 4: "q", 5: "Q", 33: "h", 34: "b", 36: "H", 37: "B", 40: "b"}


def find(*patterns):
    return next((path for pattern in patterns for path in glob.glob(pattern)), patterns[0])


QT_PARSER = find("/usr/libexec/qtcreator/perfparser", "/usr/lib/qtcreator/perfparser")
HOTSPOT_PARSER = find("/usr/libexec/hotspot-perfparser", "/usr/lib/*/libexec/hotspot-perfparser")


class Message:
    """Reads a QDataStream."""

    def __init__(self, data):
        self.stream = io.BytesIO(data)

    def take(self, codes):
        values = struct.unpack(">" + codes, self.stream.read(struct.calcsize(">" + codes)))
        return values if len(values) > 1 else values[0]

    def text(self, encoding="utf-8"):
        size = self.take("I")
        return "" if size == 0xFFFFFFFF else self.stream.read(size).decode(encoding, "replace")

    def many(self, read):
        return [read() for _ in range(self.take("I"))]

    def integer(self):
        kind, _is_null = self.take("IB")
        return self.take(INTEGERS[kind])


class Trace:
    """What a parser has written: samples, losses and errors."""

    def __init__(self, output):
        self.samples, self.errors, self.losses = [], [], 0
        self._strings, self._places, self._symbols, self._attrs, self._formats = {}, {}, {}, {}, {}
        stream = io.BytesIO(output)
        assert stream.read(16).startswith(b"QPERFSTREAM\0")
        while size := stream.read(4):
            self._take(Message(stream.read(int.from_bytes(size, "little"))))

    def _take(self, message):
        kind = message.take("B")
        if kind == STRING:
            key = message.take("i")
            self._strings[key] = message.text()
        elif kind == LOCATION:
            key, _address, _file, _pid, line, _column, parent = message.take("iQiIiii")
            self._places[key] = (line, parent)
        elif kind == SYMBOL:
            key, name = message.take("ii")
            self._symbols[key] = name
        elif kind == ATTR:
            key, _type, config = message.take("iIQ")
            self._attrs[key] = config
        elif kind == FORMAT:
            key, _group, name = message.take("iii")
            self._formats[key] = self._strings[name]
        elif kind == ERROR:
            self.errors.append((message.take("i"), message.text("utf-16-be")))
        elif kind == LOST:
            self.losses += 1
        elif kind == TRACEPOINT:
            self._take_sample(message)

    def _take_sample(self, message):
        pid, tid, time, _cpu = message.take("iiQI")
        places = message.many(lambda: message.take("i"))
        message.take("B")
        attr, _period = message.many(lambda: message.take("iQ"))[0]
        fields = dict(message.many(lambda: (self._strings[message.take("i")], message.integer())))
        self.samples.append(SimpleNamespace(pid=pid, tid=tid, time=time, fields=fields,
                                            event=self._formats[self._attrs[attr]],
                                            frames=tuple(self._frames(places))))

    def _frames(self, places):
        """A place has a symbol or a parent that does; the symbol's parent is where it was inlined."""
        for place in places:
            while place in self._places:
                line, parent = self._places[place]
                owner = place if self._symbols.get(place, -1) != -1 else parent
                yield self._strings.get(self._symbols.get(owner)), line
                place = self._places[owner][1] if owner in self._places else -1


class Heap:
    """Replays samples as Qt Creator's flame graph does. What it would have to guess is an error."""

    def __init__(self, trace):
        self.totals = collections.Counter()
        self.by_stack = collections.defaultdict(collections.Counter)
        self._blocks, self._requests, self._live = {}, collections.defaultdict(list), 0
        for sample in trace.samples:
            assert sample.event.startswith("perfprofiler_")
            self._take(sample, sample.fields)
        assert not any(self._requests.values())
        for size, frames in self._blocks.values():
            self._count(frames, unfreed_bytes=size, unfreed_blocks=1)

    def _count(self, frames, **figures):
        self.totals.update(figures)
        self.by_stack[frames].update(figures)

    def _release(self, sample, address):
        self._live -= self._blocks.pop((sample.pid, address))[0]
        self.totals["frees"] += not sample.event.endswith("_exec")

    def _take(self, sample, fields):
        if "requested_amount" in fields:
            self._requests[sample.tid].append(sample)
        elif "released_id" in fields:
            self._release(sample, fields["released_id"])
        else:
            request = self._requests[sample.tid].pop()
            size = request.fields["requested_amount"] * request.fields.get("requested_blocks", 1)
            if "moved_id" in fields:
                self._release(sample, request.fields["released_id"])
            key = sample.pid, fields.get("obtained_id") or fields["moved_id"]
            assert key not in self._blocks
            self._blocks[key] = size, request.frames
            self._live += size
            self._count(request.frames, allocations=1, bytes=size)
            self.totals["peak_bytes"] = max(self.totals["peak_bytes"], self._live)
