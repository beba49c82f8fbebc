# SPDX-License-Identifier: GPL-2.0-only
"""record --ring and --split."""

import signal

import harness
from harness import MEMPROBE, read_until, tell, total_in


class LongRuns(harness.Case):
    def launch(self, *flags):
        self.need_root()
        recorder = self.start(MEMPROBE, "record", "-o", "out.memprobe", *flags, self.compile("worker.c"))
        recorder.stdout.readline()
        return recorder

    def test_ring_keeps_the_live_blocks_and_is_written_on_a_signal_and_a_crash(self):
        recorder = self.launch("--ring", "64K")
        self.assertIn(f"'sudo kill -USR1 {recorder.pid}'", recorder.stderr.readline())
        tell(recorder, "leak 100", "churn 300000")
        self.assertEqual(list(self.folder.glob("*.memprobe")), [])
        recorder.send_signal(signal.SIGUSR1)
        read_until(recorder.stderr, "still recording")
        self.assertEqual(total_in(self.report("out.memprobe"), "leak", "unfreed_blocks"), 100)
        tell(recorder, "leak 50")
        print("crash", file=recorder.stdin, flush=True)
        self.assertEqual(recorder.wait(timeout=60), 128 + signal.SIGABRT)
        report = self.report("out.memprobe")
        self.assert_exact(report)
        self.assertEqual((total_in(report, "leak", "unfreed_blocks"), total_in(report, "leak", "allocations")), (150, 50))
        self.assertLess((self.folder / "out.memprobe").stat().st_size, 80 << 10)

    def test_each_part_opens_alone(self):
        recorder = self.launch("--split", "0.2")

        def parts():
            return sorted(self.folder.glob("out.*.memprobe"))

        for command in "leak 100", "release 30", "leak 5":
            tell(recorder, command)
            count = len(parts())
            self.wait_until(lambda: len(parts()) > count + 1, "the next part")
        recorder.stdin.close()
        self.assertEqual(recorder.wait(timeout=60), 0)
        reports = [self.report(part) for part in parts()]
        for report in reports:
            self.assert_exact(report)
        self.assertEqual(sum(total_in(report, "leak", "allocations") for report in reports), 105)
        self.assertEqual(total_in(reports[-1], "leak", "unfreed_blocks"), 75)


if __name__ == "__main__":
    harness.main()
