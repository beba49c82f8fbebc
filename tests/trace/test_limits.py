# SPDX-License-Identifier: GPL-2.0-only
"""Input at and past the limits in docs/limits.md, read with 1 GB of address space."""

import ctypes
import os
import resource
import struct

import harness
from test_import_formats import ATTR, CALLS, FORK, head, lines, mapping, record, task_record

RUN, END, LOCATIONS, OFFSETS, FRAMES, EVENTS, TIMES, STACK_RANKS, ALLOCATED = 0, 1, 6, 7, 8, 12, 13, 16, 20
MIB = 1 << 20
# The sanitizers reserve terabytes, so under them only the answers are checked.
IS_INSTRUMENTED = b"__sanitizer_" in harness.MEMPROBE.read_bytes()
XXH64 = ctypes.CFUNCTYPE(ctypes.c_uint64, ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64)(
    ("XXH64", ctypes.CDLL("libxxhash.so.0")))


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def section(number, content):
    return varint(number) + varint(len(content)) + content


def recording(*contents, window_log=17):
    """Each content is a chunk of zstd blocks, which are raw, or runs where one byte repeats."""
    data, checksum = b"\x89memprobe\r\n\x1a\1\0\0\0", 0
    stored = b"\x28\xb5\x2f\xfd\0" + bytes([window_log - 10 << 3])
    for content in section(RUN, b"\0\5"), *contents, section(END, b"\5\0"):
        for at in range(0, len(content), 1 << 14):
            block = content[at:at + (1 << 14)]
            is_run = block == block[:1] * len(block)
            stored += struct.pack("<I", len(block) << 3 | is_run << 1)[:3] + (block[:1] if is_run else block)
        chunk = struct.pack("<II", len(stored), len(content)) + stored
        checksum = XXH64(chunk, len(chunk), checksum)
        data += struct.pack("<Q", checksum) + chunk
        stored = b""
    return data


def location(frames):
    return section(LOCATIONS, b"\0" + varint(frames - 1)) + section(OFFSETS, b"\0") + section(FRAMES, bytes(3 * frames))


def cap_memory():
    if not IS_INSTRUMENTED:
        resource.setrlimit(resource.RLIMIT_AS, (10**9, 10**9))


class Case(harness.Case):
    words = "report", "input"

    def answer(self, data, status, size=0):
        (self.folder / "input").write_bytes(data.encode() if isinstance(data, str) else data)
        os.truncate(self.folder / "input", max(size, (self.folder / "input").stat().st_size))
        return self.memprobe(*self.words, status=status, preexec_fn=cap_memory).stderr

    def assert_refused(self, data, cause, size=0):
        self.assertIn(cause, self.answer(data, 1, size))

    def assert_limit(self, make, limit, cause):
        self.answer(make(limit), 0)
        self.assert_refused(make(limit + 1), cause)


class Recordings(Case):
    def test_chunk(self):
        self.assert_limit(lambda size: recording(section(127, bytes(size - 5))), 16 * MIB, "malformed")

    def test_window(self):
        self.assert_limit(lambda log: recording(window_log=log), 24, "malformed")

    def test_frames_of_a_location(self):
        self.assert_limit(lambda frames: recording(location(frames)), 65536, "malformed")

    def test_catalog(self):
        self.assert_refused(recording(*[location(65536)] * 600), "limit of 768")

    def test_more_live_blocks_than_memory_holds(self):
        count = 1 << 20
        blocks = (section(EVENTS, b"\3" * count) + section(TIMES, bytes(count))
                  + section(STACK_RANKS, bytes(count)) + section(ALLOCATED, bytes(count)))
        self.answer(recording(blocks), 0)
        if not IS_INSTRUMENTED:
            self.assert_refused(recording(*[blocks] * 40), "out of memory")


class Imports(Case):
    START = head("x86_64", 8)

    def test_threads(self):
        threads = b"".join(task_record(FORK, struct.pack("<IIIIQ", 1, 1, tid, 1, 5)) for tid in range(2, 131075))
        self.assert_refused(self.START + threads, "more than 131,072 threads")

    def test_mappings_of_a_process(self):
        mappings = b"".join(mapping(number << 13, 1 << 12, "//anon") for number in range(1, 65538))
        self.assert_refused(self.START + mappings, "limits in its mappings")

    def test_mapped_files(self):
        mappings = b"".join(mapping(1 << 12, 1 << 12, f"/nonexistent/{number}") for number in range(65537))
        self.assert_refused(self.START + mappings, "limits in its mappings")

    def test_event_ids(self):
        attrs = b"".join(record(ATTR, struct.pack("<II56x8000Q", 1, 64, *range(first, first + 8000)))
                         for first in range(10, 4194304, 8000))
        self.assert_refused(self.START + attrs, "limits in its list of events")

    def test_section_of_the_header(self):
        header = b"PERFILE2" + struct.pack("<8Q32x", 104, 80, 104, 80 << 26, 104, 8, 0, 0)
        self.assert_refused(header, "limits", size=8 << 30)

    def test_endless_line(self):
        self.assert_refused(lines(*CALLS) + "x" * 5000, "more than 8192 bytes", size=8 << 30)


class Suppressions(Case):
    words = "report", harness.SOURCE / "tests/fixtures/small.memprobe", "--suppressions", "input"

    def test_size(self):
        self.assert_limit(lambda size: "leak:f".ljust(size, "\n"), 4 * MIB, "limit is 4 MiB")
        self.assert_refused("leak:f\n", "limit is 4 MiB", size=8 << 30)


class ProbeFiles(Case):
    """A file that is accepted gets as far as the process, which cannot exist."""

    words = "record", "--probes", "input", "-p", "4194304"

    def answer(self, data, status, size=0):
        self.need_root()
        message = super().answer(data, 125, size)
        self.assertEqual("4194304" in message, status == 0, message)
        return message

    def test_size(self):
        self.assert_limit(lambda size: "[a]\nfree = f(ptr)".ljust(size, "\n"), MIB, "at most 1.0 MiB")

    def test_words(self):
        self.assert_limit(lambda count: f"[a]\nfree = f(ptr)\nlibrary ={' x' * count}", 32, "at most 32 words")

    def test_heap_name(self):
        self.assert_limit(lambda size: f"[a]\nfree = f(ptr)\nheap = {'h' * size}", 48, "48")

    def test_sections_and_functions(self):
        def sections(count, functions):
            return "".join(f"[s{i}]\n" + "".join(f"free = f{i}_{j}(ptr)\n" for j in range(functions)) for i in range(count))

        self.answer(sections(150, 10), 0)
        self.assert_refused(sections(201, 1), "at most 200 sections")
        self.assert_refused(sections(1, 2001), "at most 2000 functions")


if __name__ == "__main__":
    harness.main()
