# SPDX-License-Identifier: GPL-2.0-only
"""An ordinary user's recordings, on the probes that root installed."""

import contextlib
import os
import resource
import select
import shutil
import signal
import sys
import time

import harness
from harness import read_until, tell, total_in

sys.path.append(str(harness.SOURCE / "tests" / "bench"))
import workloads

NOBODY = 65534
MIB = 1 << 20


def as_nobody(locked_bytes=8 * MIB):
    def limit_locked_memory():
        resource.setrlimit(resource.RLIMIT_MEMLOCK, (locked_bytes, locked_bytes))

    return {"user": NOBODY, "group": NOBODY, "extra_groups": [], "preexec_fn": limit_locked_memory}


def samples_per_ring(pid):
    with open(f"/proc/{pid}/maps") as maps:
        ranges = [line.split()[0].split("-") for line in maps if "[perf_event]" in line]
    return max(int(end, 16) - int(start, 16) for start, end in ranges) // (64 << 10)


class Rootless(harness.Case):
    def setUp(self):
        super().setUp()
        self.need_root()
        self.folder.chmod(0o777)
        self.own_copy = shutil.copy(harness.MEMPROBE, self.folder)
        leaving = contextlib.ExitStack()
        self.addCleanup(leaving.close)
        leaving.enter_context(harness.installation_lock())
        leaving.callback(self.memprobe, "uninstall")
        self.memprobe("install")

    def run_as_nobody(self, *words, locked_bytes=8 * MIB, **options):
        return self.run_command(self.own_copy, "record", "-o", "out", *words, **as_nobody(locked_bytes), **options)

    def test_as_exact_as_root(self):
        for flags in [], ["-m32"]:
            program = self.compile("calls.c", *flags)
            self.run_as_nobody(program)
            report, expected = self.report("out"), self.profile(program)
            self.assert_exact(report)
            self.assertEqual((report["totals"], report["sites"]), (expected["totals"], expected["sites"]))

    def test_benchmark_workloads_lose_nothing(self):
        shutil.copy(workloads.HERE / "unit.cpp", self.folder)
        for name, workload in workloads.ALL.items():
            with self.subTest(name):
                command = [word.replace(str(workloads.HERE), ".") for word in workload(self.folder, 0.2)]
                self.run_as_nobody(*command, env=workloads.ENVIRONMENT)
                report = self.report("out", "--top", "1")
                self.assert_exact(report)
                self.assertLessEqual(report["quality"]["truncated_stacks"], report["totals"]["allocations"] / 100)

    def test_attach_to_own_process(self):
        worker = self.start(self.compile("worker.c"), **as_nobody())
        worker.stdout.readline()
        recorder = self.start(self.own_copy, "record", "-o", "out", "-p", worker.pid, **as_nobody())
        read_until(recorder.stderr, "attached")
        tell(worker, "leak 100")
        worker.stdin.close()
        self.assertEqual(recorder.wait(timeout=60), 0)
        self.assertEqual(total_in(self.report("out"), "leak", "allocations"), 100)

    def start_paced(self, *commands):
        recorder = self.start(self.own_copy, "record", "-o", "out", self.compile("worker.c"), **as_nobody())
        recorder.program_pid = int(recorder.stdout.readline())
        tell(recorder, *commands)
        return recorder

    def test_threads_that_wake_together(self):
        recorder = self.start_paced("hire 16", *["shift 300"] * 10)
        recorder.stdin.close()
        self.assertEqual(recorder.wait(timeout=60), 0)
        self.assertEqual(total_in(self.report("out"), "leak", "allocations"), 48000)

    def wake_together_with_nothing_drained(self, after_hiring):
        """Threads start one by one, then all allocate on one CPU while the recorder is stopped."""
        recorder = self.start_paced()
        pid, hired = recorder.program_pid, set()
        os.sched_setaffinity(pid, {min(os.sched_getaffinity(0))})
        for _ in range(min(samples_per_ring(recorder.pid) * 3 // 4, 60)):
            tell(recorder, "hire 1")
            (tid,) = set(map(int, os.listdir(f"/proc/{pid}/task"))) - hired - {pid}
            hired.add(tid)
            self.wait_until(lambda: harness.state_of(tid) == "S", "the thread to wait")
            after_hiring(tid)
            time.sleep(0.005)
        self.wait_until(lambda: all(harness.state_of(tid) == "S" for tid in hired), "the threads to wait")
        recorder.send_signal(signal.SIGSTOP)
        self.wait_until(lambda: harness.state_of(recorder.pid) == "T", "the recorder to stop")
        print("shift 300", file=recorder.stdin, flush=True)
        self.wait_until(lambda: all(harness.state_of(tid) == "t" for tid in hired), "the pacer's stops")
        recorder.send_signal(signal.SIGCONT)
        recorder.stdin.close()
        self.assertEqual(recorder.wait(timeout=60), 0)
        report = self.report("out")
        self.assert_exact(report)
        self.assertEqual(total_in(report, "leak", "allocations"), 300 * len(hired))

    def test_early_threads_share_the_ring_with_later_ones(self):
        self.wake_together_with_nothing_drained(lambda tid: None)

    def test_signalled_threads_stay_within_their_share(self):
        self.wake_together_with_nothing_drained(lambda tid: os.kill(tid, signal.SIGWINCH))

    def test_paced_program_is_never_left_stopped(self):
        for number in signal.SIGKILL, signal.SIGHUP:
            recorder = self.start_paced("busy 8")
            print("churn 100000", file=recorder.stdin, flush=True)
            recorder.send_signal(signal.SIGSTOP)
            self.wait_until(lambda: harness.state_of(recorder.program_pid) == "t", "the pacer's stop")
            recorder.send_signal(number)
            recorder.send_signal(signal.SIGCONT)
            recorder.wait(timeout=60)
            self.assertEqual(recorder.stdout.readline(), "done\n")
            tell(recorder, "churn 1000")

    def test_signals_and_job_control_reach_a_paced_program(self):
        recorder = self.start_paced("busy 2")
        os.kill(recorder.program_pid, signal.SIGSTOP)
        self.wait_until(lambda: harness.state_of(recorder.program_pid) == "t", "the program to stop")
        print("leak 1", file=recorder.stdin, flush=True)
        self.assertEqual(select.select([recorder.stdout], [], [], 0.2)[0], [])
        os.kill(recorder.program_pid, signal.SIGCONT)
        self.assertEqual(recorder.stdout.readline(), "done\n")
        os.kill(recorder.program_pid, signal.SIGUSR1)
        self.assertEqual(recorder.wait(timeout=60), 128 + signal.SIGUSR1)

    def test_family_of_a_paced_program(self):
        family, leaky = self.compile("family.c"), self.compile("leaky.c")
        for scene in "vfork", "exec", "spawn":
            self.run_as_nobody(family, scene, leaky)
            self.assertEqual(total_in(self.report("out"), "serve", "allocations"), 2000, scene)

    def test_no_pacing_leaves_the_program_untraced(self):
        self.assertRegex(self.run_as_nobody("--no-pacing", "cat", "/proc/self/status").stdout, r"TracerPid:\s0")

    def test_another_users_process_is_refused(self):
        self.assertIn("sudo", self.run_as_nobody("-p", self.start("sleep", "60").pid, status=125).stderr)

    def test_allocator_without_installed_probes_is_named(self):
        self.run_as_nobody(self.compile("leaky.c", "-static"))
        quality = self.report("out")["quality"]
        self.assertFalse(quality["complete"])
        self.assertRegex(quality["warnings"][0], "leaky.*sudo")

    def test_without_any_allowance_of_locked_memory(self):
        self.run_as_nobody(self.compile("leaky.c"), locked_bytes=0)
        report = self.report("out")
        self.assertEqual(report["quality"]["complete"], report["totals"]["allocations"] == 2001)

    def test_locked_memory_used_up(self):
        worker = self.compile("worker.c")
        for attempt in range(4):
            recorder = self.start(self.own_copy, "record", "-o", f"out{attempt}", worker, **as_nobody(0))
            if not recorder.stdout.readline():
                break
        self.assertEqual(recorder.wait(timeout=60), 125)
        self.assertIn("ulimit -l", recorder.stderr.read())

    def test_without_an_installation(self):
        self.memprobe("uninstall")
        self.assertRegex(self.run_as_nobody("true", status=125).stderr, "sudo")


if __name__ == "__main__":
    harness.main()
