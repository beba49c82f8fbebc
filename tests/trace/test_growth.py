# SPDX-License-Identifier: GPL-2.0-only
"""record --mode growth: resident memory, from page faults and what is given back."""

import os
import shutil
from pathlib import Path

import harness
from harness import functions, total_in

GROWTH = ["--mode", "growth"]
LABEL = "estimate of resident growth"
UNIT = 256 << 10
PAGE = os.sysconf("SC_PAGE_SIZE")
LEAKED = 4000 * 1000

# The units that each function gains, and those that it keeps.
EXPECTED = {
    "by_munmap": (4, 3),
    "by_dontneed": (4, 3),
    "by_lazy_free": (4, 3),
    "by_remove": (4, 3),
    "by_mapping_over": (4, 3),
    "by_shrinking": (4, 3),
    "by_brk": (4, 3),
    "fails_to_give_back": (4, 4),
    "touches_again": (5, 4),
    "only_reserves": (0, 0),
    "reads_then_writes": (1, 1),
    "touches_a_file": (0, 0),
    "lets_the_kernel_touch": (1, 1),
    "populates": (3, 3),
    "locks": (2, 2),
    "touches_what_moves": (2, 1),
    "moves": (1, 1),
    "fills_a_growing_block": (4, 4),
    "copies_in_child": (1, 1),
    "writes_after_fork": (0, 0),
}


def units(report, function):
    return tuple(total_in(report, function, figure) / UNIT for figure in ("bytes", "unfreed_bytes"))


class Growth(harness.Case):
    def build(self, *flags):
        return self.compile("pages.c", "-Wl,-z,now", *flags)

    def launched(self, program, part):
        return self.profile(program, part, flags=GROWTH)

    def attached(self, program, part):
        self.need_root()
        target = self.start(program, part, "wait")
        target.stdout.readline()
        recorder = self.start(harness.MEMPROBE, "record", *GROWTH, "-o", "test.memprobe",
                              "-p", target.pid)
        self.assertIn("attached", recorder.stderr.readline())
        target.communicate("\n", timeout=120)
        self.assertEqual((target.returncode, recorder.wait(timeout=60)), (0, 0))
        report = self.report("test.memprobe")
        self.assert_exact(report)
        return report

    def check_each_way(self, report):
        self.assertEqual({name: units(report, name) for name in EXPECTED}, EXPECTED)

    def check_leak(self, report):
        first = report["sites"][0]
        self.assertIn("leaks", functions(first))
        self.assertIn("main", functions(first))
        self.assertAlmostEqual(total_in(report, "leaks", "unfreed_bytes"), LEAKED, delta=LEAKED / 4)
        self.assertEqual(units(report, "churns_in_bulk"), (128, 0))

    def test_each_way_to_gain_and_give_back(self):
        self.check_each_way(self.launched(self.build(), "each"))

    def test_each_way_when_attached(self):
        self.check_each_way(self.attached(self.build(), "each"))

    def test_each_way_in_a_32_bit_program(self):
        if os.uname().machine == "x86_64":
            self.check_each_way(self.launched(self.build("-m32"), "each"))

    def test_slow_leak_under_churn_ranks_first(self):
        for allocator in ([], ["-ljemalloc"]):
            program = self.build(*allocator)
            for record in (self.launched, self.attached):
                with self.subTest(allocator=allocator, how=record.__name__):
                    self.check_leak(record(program, "leak"))

    def test_a_storm_of_faults_keeps_every_page_and_most_stacks(self):
        program = self.build()
        for record in (self.launched, self.attached):
            report = record(program, "storm")
            self.assertIn("came fast", report["quality"]["warnings"][0])
            self.assertEqual(units(report, "storms"), (4000 / 4, 0))
            self.assertEqual(units(report, "leaks_in_a_storm"), (4000 / 64, 4000 / 64))
            first = report["sites"][0]
            self.assertIn("leaks_in_a_storm", functions(first))
            self.assertIn("main", functions(first))
            self.assertGreater(first["unfreed_bytes"], 0.9 * 4000 * UNIT / 64)

    def test_huge_pages_weigh_their_size(self):
        setting = Path("/sys/kernel/mm/transparent_hugepage/enabled")
        if not setting.exists() or "[never]" in setting.read_text():
            self.skipTest("transparent huge pages are off")
        report = self.launched(self.build(), "huge")
        self.assertEqual(units(report, "touches_huge_pages"), (64, 63))
        self.assertLess(total_in(report, "touches_huge_pages", "allocations"), 64 * UNIT / PAGE)

    def test_addresses_pass_between_threads(self):
        gained, kept = units(self.launched(self.build(), "threads"), "races")
        # A thread may also touch a new page of its stack.
        self.assertAlmostEqual(gained, 800 / 4, delta=4 * PAGE / UNIT)
        self.assertAlmostEqual(kept, 80 / 4, delta=4 * PAGE / UNIT)

    def test_mlockall_makes_the_result_incomplete(self):
        quality = self.report(self.record(self.build(), "lock", flags=GROWTH))["quality"]
        self.assertFalse(quality["complete"])
        self.assertIn("mlockall", quality["warnings"][0])

    def test_an_ordinary_user_finds_the_leak_and_is_told_the_limits(self):
        self.need_root()
        if int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) > 2:
            self.skipTest("this kernel denies perf events to ordinary users")
        self.folder.chmod(0o777)
        self.run_command(shutil.copy(harness.MEMPROBE, self.folder), "record", *GROWTH, "-o",
                         "test.memprobe", self.build(), "leak", user="nobody")
        report = self.report("test.memprobe")
        self.assertAlmostEqual(total_in(report, "leaks", "unfreed_bytes"), LEAKED, delta=LEAKED / 4)
        self.assertIn("given back", " ".join(report["quality"]["warnings"]))

    def test_every_view_is_labelled(self):
        recording = self.record(self.build(), "huge", flags=GROWTH)
        self.assertIn(LABEL, self.recorded.stderr)
        self.assertEqual(self.report(recording)["mode"], "growth")
        for view in (["report"], ["report", "--json"], ["diff", recording]):
            self.assertIn(LABEL, " ".join(self.memprobe(*view, recording).stdout.split()), view)


if __name__ == "__main__":
    harness.main()
