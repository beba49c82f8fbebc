# SPDX-License-Identifier: GPL-2.0-only
"""Imports that this machine cannot record: other CPUs, unlucky orders, odd text, and the limits."""

import glob
import struct

import harness
from harness import functions

MMAP, COMM, EXIT, FORK, SAMPLE, ATTR, TRACING_DATA, FINISHED_ROUND = 1, 3, 4, 7, 9, 64, 66, 68
SAMPLE_TYPE = 0x10000 | 0x1 | 0x2 | 0x4 | 0x20 | 0x400  # IDENTIFIER, IP, TID, TIME, CALLCHAIN, RAW
ENABLE_ON_EXEC, SAMPLE_ID_ALL = 1 << 12, 1 << 18
EVENTS = {"malloc": "requested_amount", "malloc_ret__return": "obtained_id", "free": "released_id"}


def record(kind, body):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, 0, len(body) + 8) + body


def task_record(kind, body, pid=1, time=1):
    return record(kind, body + bytes(-len(body) % 8) + struct.pack("<IIQQ", pid, pid, time, 0))


def head(machine, width, flags=0):
    """The start of a pipe whose fields are `width` bytes wide."""
    data = b"\x17\x08Dtracing0.6\0\0\x08" + struct.pack("<I", 4096)
    data += b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8) + struct.pack("<II", 0, 1)
    data += b"probe_libc\0" + struct.pack("<I", len(EVENTS))
    start = b"PERFILE2" + struct.pack("<Q", 16)
    for number, (name, field) in enumerate(EVENTS.items(), 1):
        text = (f"name: perfprofiler_{machine}_{name}\nID: {number}\nformat:\n"
                "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n\n"
                f"\tfield:unsigned long __probe_ip;\toffset:2;\tsize:2;\tsigned:0;\n"
                f"\tfield:u{width * 8} {field};\toffset:4;\tsize:{width};\tsigned:0;\n\nprint fmt: \"\"\n").encode()
        data += struct.pack("<Q", len(text)) + text
        attr = struct.pack("<IIQQQQQ", 2, 64, number, 1, SAMPLE_TYPE, 0, SAMPLE_ID_ALL | flags).ljust(64, b"\0")
        start += record(ATTR, attr + struct.pack("<Q", number))
    data += bytes(16)
    return start + record(TRACING_DATA, struct.pack("<I", len(data))) + data + task_record(COMM, struct.pack("<II", 1, 1) + b"app\0")


def sample(event, time, value, chain=(0,), pid=1, tid=1):
    return record(SAMPLE, struct.pack(f"<QQIIQQ{len(chain)}QIIQ", list(EVENTS).index(event) + 1, chain[0], pid, tid,
                                      time, len(chain), *chain, 12, 0, value))


def allocation(time, size, block, **options):
    return sample("malloc", time, size, **options) + sample("malloc_ret__return", time + 1, block, **options)


def mapping(address, size, path):
    return task_record(MMAP, struct.pack("<IIQQQ", 1, 1, address, size, 0) + path.encode() + b"\0")


class FileCase(harness.Case):
    def read(self, data, *flags):
        (self.folder / "input").write_bytes(data)
        return self.report("input", *flags)

    def refusal(self, data):
        (self.folder / "input").write_bytes(data)
        return self.memprobe("report", "input", status=1).stderr


class PerfData(FileCase):
    def test_rounds_are_merged_by_time(self):
        round_end = record(FINISHED_ROUND, b"")
        report = self.read(head("x86_64", 8) + sample("free", 30, 0x10) + allocation(40, 7, 0x10) + round_end
                           + sample("malloc_ret__return", 11, 0x10) + round_end + sample("malloc", 10, 100) + round_end)
        self.assert_exact(report)
        self.assertEqual([report["totals"][name] for name in ("allocations", "peak_bytes", "unfreed_bytes")], [2, 100, 7])

    def test_pipe_that_ends_within_a_round_is_cut_short(self):
        data = head("x86_64", 8) + record(FINISHED_ROUND, b"") + allocation(10, 7, 0x10)
        self.assertFalse(self.read(data)["quality"]["complete"])

    def test_child_that_is_silent_after_an_exit_is_suspected(self):
        def task(kind, pid, parent, tid, time):
            return task_record(kind, struct.pack("<IIIIQ", pid, parent, tid, parent, time), time=time)

        def suspects(flags, later_calls):
            data = (head("x86_64", 8, flags) + task(FORK, 2, 1, 2, 5) + task(FORK, 2, 2, 3, 6)
                    + allocation(10, 7, 0x10, pid=2, tid=2) + task(EXIT, 2, 1, 3, 20) + later_calls + task(EXIT, 2, 1, 2, 40))
            return [warning[:29] for warning in self.read(data)["quality"]["warnings"] if "unnoticed" in warning]

        self.assertEqual(suspects(ENABLE_ON_EXEC, b""), ["some processes (1, such as 2)"])
        self.assertEqual(suspects(ENABLE_ON_EXEC, sample("free", 30, 0x10, pid=2, tid=2)), [])
        self.assertEqual(suspects(0, b""), [])

    def test_upper_half_of_a_32_bit_programs_field_is_noise(self):
        report = self.read(head("i686", 8) + allocation(10, 0xdead00000005, 0xbeef00001000) + sample("free", 20, 0x1000))
        self.assertEqual((report["totals"]["bytes"], report["totals"]["frees"]), (5, 1))

    def test_other_cpus_are_named_from_their_sysroot(self):
        for machine, width, pattern in ("aarch64", 8, "/usr/aarch64-*"), ("arm", 4, "/usr/arm-*"):
            roots = glob.glob(pattern)
            if not roots:
                self.skipTest(f"no C library for {machine} is installed")
            symbols = self.run_command("readelf", "--dyn-syms", "-W", f"{roots[0]}/lib/libc.so.6").stdout
            start = {words[7].split("@")[0]: 0x10000000 + (int(words[1], 16) & ~1)
                     for words in map(str.split, symbols.splitlines()) if "FUNC" in words}
            chain = 2**64 - 512, start["malloc"], start["strdup"] + 8
            report = self.read(head(machine, width) + mapping(0x10000000, 1 << 22, "/lib/libc.so.6")
                               + allocation(10, 33, 0xf0000000, chain=chain), "--sysroot", roots[0])
            (site,) = report["sites"]
            self.assertEqual((functions(site), site["unfreed_bytes"]), (["malloc", "strdup"], 33))

    def test_missing_return_does_not_swallow_later_calls(self):
        report = self.read(head("x86_64", 8) + sample("malloc", 5, 1) + allocation(10, 20, 0x10) + allocation(20, 300, 0x40))
        self.assertEqual((report["totals"]["bytes"], report["totals"]["failed"], report["quality"]["complete"]), (320, 0, False))

    def test_a_running_threads_stray_release_still_counts(self):
        launched = head("x86_64", 8) + struct.pack("<IHHII4s4xIIQQ", COMM, 1 << 13, 48, 1, 1, b"app", 1, 1, 2, 0)
        report = self.read(launched + sample("free", 5, 0x99, tid=2) + allocation(10, 20, 0x10, tid=2))
        self.assertEqual(report["quality"]["unmatched_frees"], 1)

    def test_foreign_files(self):
        self.assertIn("other byte order", self.refusal(b"2ELIFREP" + bytes(200)))
        self.assertIn("too old", self.refusal(b"PERFFILE" + bytes(200)))
        self.assertIn("damaged in its header", self.refusal(b"PERFILE2" + bytes(200)))
        self.assertIn("was killed", self.refusal(b"PERFILE2" + struct.pack("<Q", 104) + bytes(200)))

    def test_damaged_format_is_refused(self):
        for damage in b"u64 obtained[id", b'u64 "btained_id', b"[64 obtained_id":
            data = head("x86_64", 8).replace(b"u64 obtained_id", damage)
            self.assertIn("damaged in its formats", self.refusal(data))

    def test_limits(self):
        forks = b"".join(task_record(FORK, struct.pack("<IIIIQ", pid, 1, pid, 1, 5), time=5) for pid in range(2, 3000))
        maps = b"".join(mapping(number << 12, 1 << 12, "//anon") for number in range(1, 1000))
        self.assertIn("limits in its mappings", self.refusal(head("x86_64", 8) + maps + forks))
        attrs = record(ATTR, struct.pack("<II56x", 1, 64)) * 5000
        self.assertIn("limits in its list of events", self.refusal(head("x86_64", 8) + attrs))


def lines(*calls, task="my app-1-7  (      7) [001] d..1."):
    return "".join(f"  {task} 12.{number:06}: perfprofiler_aarch64_{call}\n" for number, call in enumerate(calls))


CALLS = ("realloc: (0x7f00) released_id=0x0 requested_amount=100", "malloc: (0x7e00) requested_amount=0x64",
         "malloc_ret: (0x5500 <- 0x7e00) obtained_id=0x1000", "realloc_ret: (0x5500 <- 0x7f00) moved_id=0x1000",
         "calloc: (0x7d00) requested_blocks=2 requested_amount=4", "calloc_ret__return: (0x55 <- 0x7d00) obtained_id=0x2000",
         "free: (0x7c00) released_id=0x1000", "cfree: (0x7c00) released_id=0x1000")


class FtraceText(FileCase):
    def check(self, text):
        report = self.read(text.encode())
        self.assert_exact(report)
        self.assertEqual([report["totals"][name] for name in ("allocations", "frees", "bytes", "unfreed_bytes")], [2, 1, 108, 8])
        return report

    def test_layouts(self):
        report = self.check("# tracer: nop\n#\n" + lines(*CALLS))
        self.assertEqual([(process["pid"], process["name"]) for process in report["processes"]], [(7, "my app-1")])
        self.assertEqual(sorted(map(functions, report["sites"])), [["calloc"], ["realloc"]])
        for task in "<...>-7 [000] ....", "app-7 (-------) [012] ...1", "app-7   [001]":
            self.check("cpus=2\n" + lines(*CALLS, task=task))

    def test_as_an_editor_saves_it(self):
        self.check("\ufeff" + lines(*CALLS).replace("\n", "\r\n\r\n").rstrip())

    def test_processes_are_kept_apart(self):
        text = lines(*CALLS[:4], task="a-8 ( 8) [000]") + lines(*CALLS)
        self.assertEqual(self.read(text.encode())["totals"]["unfreed_bytes"], 108)

    def test_exec_discards_blocks(self):
        text = lines(*CALLS[4:6]) + " app-7 ( 7) [000] 12.5: sched_process_exec: filename=/app\n" + lines(*CALLS[:4])
        self.assertEqual(self.read(text.encode())["totals"]["unfreed_bytes"], 100)

    def test_failures_of_one_size_in_a_row_count_once(self):
        requests = (f"posix_memalign: (0x7b00) requested_amount={size}" for size in (9, 9, 10))
        self.assertEqual(self.read(lines(*requests, *CALLS).encode())["totals"]["failed"], 2)

    def test_what_is_missing_is_reported(self):
        for text, lost in (("CPU:1 [LOST 12 EVENTS]\n" + lines(*CALLS), 12),
                           (lines(*CALLS) + "CPU:0 [3 EVENTS DROPPED]\n", 3),
                           ("# entries-in-buffer/entries-written: 9/9   #P:2\n" + lines(*CALLS), 0),
                           (lines(*CALLS[:5]).rstrip(), 0),
                           (lines(*CALLS, "malloc: (0x7e00) requested_amount=(fault)"), 0),
                           (lines(*CALLS, "malloc: (0x7e00) reques"), 0)):
            quality = self.read(text.encode())["quality"]
            self.assertEqual((quality["complete"], quality["lost_events"]), (False, lost), text)

    def test_refusals(self):
        self.assertIn("without memory events", self.refusal(b"# tracer: nop\n app-7 [000] 1.5: sched_switch: x\n"))
        self.assertIn("more than 8192 bytes", self.refusal(lines(*CALLS).encode() + b"x" * 10000))


if __name__ == "__main__":
    harness.main()
