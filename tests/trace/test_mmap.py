# SPDX-License-Identifier: GPL-2.0-only
"""record --mmap: the heap of anonymous mappings."""

import os
import shutil

import harness
from harness import functions, sites_in, total_in

UNIT = 64 << 10

# Allocations, bytes and unfreed bytes of each function that maps memory.
EXPECTED = {
    "keeps_odd_size": (1, 10000, 10000),
    "unmaps_by_whole_pages": (1, UNIT, 0),
    "unmaps_the_middle": (1, 5 * UNIT, 3 * UNIT),
    "calls_the_kernel_itself": (1, 3 * UNIT, 3 * UNIT),
    "is_covered": (1, 4 * UNIT, 2 * UNIT),
    "covers": (1, UNIT, UNIT),
    "is_remapped": (4, 8 * UNIT, 0),
    "grows": (1, 9 * UNIT + 1, 9 * UNIT + 1),
    "shrinks": (1, UNIT, UNIT),
    "moves": (1, 2 * UNIT, 2 * UNIT),
    "remaps_file": (0, 0, 0),
    "moves_the_break": (1, 3 * UNIT + 10, 2 * UNIT + 10),
    "fails": (1, 2 * UNIT, 2 * UNIT),
    "uses_malloc": (0, 0, 0),
    "frees_first": (0, 0, 0),
    "calls_namesakes": (0, 0, 0),
    "forks": (2, UNIT + 7, UNIT + 7),
}


def figures(report, function):
    return tuple(total_in(report, function, figure)
                 for figure in ("allocations", "bytes", "unfreed_bytes"))


class Mmap(harness.Case):
    def mappings(self, recording):
        report = self.report(recording, "--heap", "mmap")
        self.assert_exact(report)
        return report

    def check_each_way(self, *build_flags, flags=()):
        recording = self.record(self.compile("mappings.c", *build_flags), flags=["--mmap", *flags])
        report = self.mappings(recording)
        self.assertEqual({name: figures(report, name) for name in EXPECTED}, EXPECTED)
        self.assertEqual(report["totals"]["failed"], 3)
        self.assertEqual(report["quality"]["truncated_stacks"], 0)
        stack = functions(sites_in(report, "keeps_odd_size")[0])
        if "-m32" not in build_flags:  # which enters the kernel by way of the vDSO
            self.assertEqual(stack[:3], ["mmap", "map", "keeps_odd_size"])
        self.assertIn("main", stack)

        heap = self.report(recording)
        self.assertEqual(figures(heap, "uses_malloc"), (4, (6 << 20) + 100000, (4 << 20) + 100000))
        self.assertEqual(figures(heap, "keeps_odd_size"), (0, 0, 0))

    def test_each_way_to_map_and_unmap(self):
        self.check_each_way()

    def test_static_program_with_return_sites(self):
        self.check_each_way("-static", flags=["--returns", "sites"])

    def test_32_bit_program(self):
        if os.uname().machine == "x86_64":
            self.check_each_way("-m32")

    def test_addresses_pass_between_threads(self):
        report = self.mappings(self.record(self.compile("mappings.c"), "threads", flags=["--mmap"]))
        self.assertEqual(figures(report, "races"), (8000, 4000 * 3 * UNIT, 400 * 2 * UNIT))

    def test_attaching_knows_the_older_mappings(self):
        self.need_root()
        program = self.start(self.compile("mappings.c"), "wait")
        program.stdout.readline()
        recorder = self.start(harness.MEMPROBE, "record", "--mmap", "-o", "test.memprobe",
                              "-p", program.pid)
        self.assertIn("attached", recorder.stderr.readline())
        program.communicate("\n", timeout=60)
        self.assertEqual((program.returncode, recorder.wait(timeout=60)), (0, 0))
        report = self.mappings("test.memprobe")
        for name in ("grows", "remaps_file", "moves_the_break", "keeps_odd_size"):
            self.assertEqual(figures(report, name), EXPECTED[name], name)

    def test_an_ordinary_user_is_told_to_use_sudo(self):
        self.need_root()
        self.folder.chmod(0o777)
        result = self.run_command(shutil.copy(harness.MEMPROBE, self.folder), "record", "--mmap",
                                  "true", user="nobody", status=125)
        self.assertIn("sudo", result.stderr)


if __name__ == "__main__":
    harness.main()
