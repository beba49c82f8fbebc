# SPDX-License-Identifier: GPL-2.0-only
"""Whatever befalls the recorder or the machine, the target is unharmed and the result honest."""

import contextlib
import ctypes
import fcntl
import os
import resource
import shutil
import signal
import subprocess
import time
from pathlib import Path

import harness
from harness import MEMPROBE, probes_of, read_until, state_of, tell, total_in

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
CHUNK_HEADER_BYTES = 16
PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
WAIT_FOR_THREADS = 0x40000000


def threads_of(process):
    return [int(tid) for tid in os.listdir(f"/proc/{process.pid}/task")]


class Faults(harness.Case):
    def setUp(self):
        super().setUp()
        self.need_root()
        self.worker = self.compile("worker.c")

    def launch(self, *prefix, name="out", **options):
        recorder = self.start(*prefix, MEMPROBE, "record", "-o", name, self.worker, **options)
        recorder.program_pid = int(recorder.stdout.readline())
        return recorder

    def finish(self, recorder, status=0):
        recorder.stdin.close()
        self.assertEqual(recorder.wait(timeout=60), status)
        self.assertEqual(probes_of(recorder.pid), [])

    def stop(self, recorder):
        recorder.send_signal(signal.SIGSTOP)
        self.wait_until(lambda: all(state_of(tid) == "T" for tid in threads_of(recorder)), "the recorder to stop")

    def wait_for_written(self, allocations, name="out"):
        def written():
            result = self.memprobe("report", "--json", name, status=None)
            return result.returncode == 0 and total_in(self.report(name), "leak", "allocations") == allocations

        self.wait_until(written, "the recording to catch up")

    def test_recorder_killed(self):
        recorder = self.launch()
        tell(recorder, "leak 100", "busy 2")
        self.wait_for_written(100)
        recorder.kill()
        recorder.wait()
        tell(recorder, "leak 100")
        report = self.report("out")
        self.assertFalse(report["quality"]["complete"])
        self.assertEqual(total_in(report, "leak", "allocations"), 100)
        self.record("true")
        self.assertEqual(probes_of(recorder.pid), [])

    def test_recorder_stopped_for_a_while(self):
        recorder = self.launch()
        self.stop(recorder)
        tell(recorder, "leak 20000")
        recorder.send_signal(signal.SIGCONT)
        self.finish(recorder)
        report = self.report("out")
        missing = 20000 - total_in(report, "leak", "allocations")
        self.assertFalse(report["quality"]["complete"])
        self.assertGreater(missing, 0)
        self.assertGreaterEqual(report["quality"]["lost_events"], missing)
        self.assertLessEqual(report["quality"]["lost_events"], 2 * missing + 10)
        self.assertIn("unreliable", recorder.stderr.read())

    def leak_in_new_allocator(self, recorder):
        static = self.compile("worker.c", "-static", name="static")
        print(f"exec {static}", file=recorder.stdin, flush=True)
        recorder.stdout.readline()
        tell(recorder, "leak 100")

    def assert_gap_is_admitted(self, recorder):
        self.wait_until(lambda: "appeared late" in self.memprobe("report", "--json", "out", status=None).stdout,
                        "the new allocator to be probed")
        self.finish(recorder)
        report = self.report("out")
        self.assertFalse(report["quality"]["complete"], report["quality"])
        self.assertIn("calls in that gap are missing", "".join(report["quality"]["warnings"]))

    def test_new_allocator_while_the_recorder_is_stopped(self):
        recorder = self.launch()
        self.stop(recorder)
        self.leak_in_new_allocator(recorder)
        recorder.send_signal(signal.SIGCONT)
        self.assert_gap_is_admitted(recorder)

    def test_new_allocator_after_the_recorder_was_stopped(self):
        recorder = self.launch()
        self.stop(recorder)
        recorder.send_signal(signal.SIGCONT)
        tell(recorder, "leak 1")
        self.wait_for_written(1)
        self.leak_in_new_allocator(recorder)
        self.finish(recorder)
        report = self.report("out")
        self.assert_exact(report)
        self.assertEqual(total_in(report, "leak", "allocations"), 101)

    def test_new_allocator_while_a_debugger_holds_the_recorder(self):
        recorder = self.launch()
        threads, ptrace = threads_of(recorder), ctypes.CDLL(None).ptrace
        for tid in threads:
            self.assertEqual((ptrace(PTRACE_SEIZE, tid, None, None), ptrace(PTRACE_INTERRUPT, tid, None, None)), (0, 0))
            os.waitpid(tid, WAIT_FOR_THREADS)
        try:
            self.leak_in_new_allocator(recorder)
            time.sleep(0.3)
        finally:
            for tid in threads:
                ptrace(PTRACE_DETACH, tid, None, None)
        self.assert_gap_is_admitted(recorder)

    def test_new_allocator_in_a_target_that_outranks_the_recorder(self):
        static = self.compile("worker.c", "-static", name="static")
        recorder = self.launch()
        os.sched_setscheduler(recorder.program_pid, os.SCHED_FIFO, os.sched_param(60))
        print(f"exec {static}", file=recorder.stdin, flush=True)
        self.assert_gap_is_admitted(recorder)

    def quality_of_unwatched(self, script):
        """The shell runs the script on one CPU, and ends, while the recorder is stopped."""
        self.compile("leaky.c", "-static")
        recorder = self.start(MEMPROBE, "record", "-o", "out", "sh")
        print("echo $$", file=recorder.stdin, flush=True)
        shell = int(recorder.stdout.readline())
        os.sched_setaffinity(shell, {min(os.sched_getaffinity(0))})
        self.stop(recorder)
        print(f"{script}; exit", file=recorder.stdin, flush=True)
        self.wait_until(lambda: state_of(shell) == "Z", "the shell to end")
        recorder.send_signal(signal.SIGCONT)
        self.finish(recorder)
        return self.report("out")["quality"]

    def test_program_that_is_run_and_deleted_while_the_recorder_is_stopped(self):
        quality = self.quality_of_unwatched("./leaky; rm leaky")
        self.assertFalse(quality["complete"])
        self.assertIn(f"cannot open '{self.folder}/leaky'", "".join(quality["warnings"]))

    def test_overflow_of_task_records_that_the_kernel_never_reports(self):
        quality = self.quality_of_unwatched(f"{self.compile('code_mapper.c')}; ./leaky")
        self.assertEqual((quality["complete"], quality["lost_events"] > 0), (False, True))

    def test_recorder_hung_up_on(self):
        recorder = self.launch()
        tell(recorder, "leak 100")
        recorder.send_signal(signal.SIGHUP)
        self.assertEqual(recorder.wait(timeout=60), 129)
        tell(recorder, "leak 1")
        report = self.report("out")
        self.assertEqual((report["quality"]["complete"], total_in(report, "leak", "allocations")), (False, 100))
        self.assertEqual(probes_of(recorder.pid), [])

    def test_hangup_under_nohup_changes_nothing(self):
        recorder = self.launch("nohup")
        recorder.send_signal(signal.SIGHUP)
        tell(recorder, "leak 100")
        self.wait_for_written(100)
        self.finish(recorder)
        self.assert_exact(self.report("out"))

    def test_output_pipe_closed(self):
        os.mkfifo(self.folder / "pipe")
        reader = self.start("head", "-c", "1", "pipe")
        recorder = self.launch(name="pipe")
        reader.wait(timeout=60)
        tell(recorder, "busy 1")
        self.assertIn("Broken pipe", read_until(recorder.stderr, "runs on"))
        tell(recorder, "leak 1")
        self.finish(recorder, 125)

    def test_stalled_output_holds_the_target_back(self):
        os.mkfifo(self.folder / "pipe")
        pipe = os.open(self.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 4096)
        recorder = self.launch(name="pipe")
        print("leak 600000", file=recorder.stdin, flush=True)
        self.wait_until(lambda: state_of(recorder.program_pid) == "t", "the target to be paused")
        recorder.stdin.close()
        os.set_blocking(pipe, True)
        with open(pipe, "rb") as stream:
            (self.folder / "out").write_bytes(stream.read())
        self.finish(recorder)
        report = self.report("out")
        self.assert_exact(report)
        self.assertEqual(total_in(report, "leak", "allocations"), 600000)

    def test_stderr_closed(self):
        recorder = self.launch()
        recorder.stderr.close()
        tell(recorder, "leak 100")
        self.finish(recorder)
        self.assert_exact(self.report("out"))

    def test_disk_full(self):
        (self.folder / "disk").mkdir()
        self.run_command("mount", "-t", "tmpfs", "-o", "size=16k", "none", "disk")
        self.addCleanup(self.run_command, "umount", "--lazy", "disk")
        recorder = self.launch(name="disk/out")
        tell(recorder, "leak 100")
        self.wait_for_written(100, "disk/out")
        tell(recorder, "busy 2")
        self.assertIn("No space left", read_until(recorder.stderr, "runs on"))
        tell(recorder, "leak 1")
        self.finish(recorder, 125)
        report = self.report("disk/out")
        self.assertEqual((report["quality"]["complete"], total_in(report, "leak", "allocations")), (False, 100))

    def test_descriptors_run_out_at_any_point(self):
        program, outcomes = self.compile("leaky.c"), set()
        for limit in range(6, 26 + 8 * os.cpu_count(), 1 + os.cpu_count() // 3):
            recorder = self.start(MEMPROBE, "record", "-o", f"out{limit}", program, preexec_fn=lambda: resource.setrlimit(
                resource.RLIMIT_NOFILE, (limit, limit)))
            message = recorder.communicate(timeout=60)[1]
            outcomes.add(recorder.returncode)
            self.assertEqual(probes_of(recorder.pid), [])
            if recorder.returncode:
                self.assertRegex(message, "descriptors|Too many open files", limit)
                continue
            report = self.report(f"out{limit}")
            if report["quality"]["complete"]:
                self.assertEqual(total_in(report, "serve", "allocations"), 2000, limit)
        self.assertEqual(outcomes, {0, 125})

    def test_target_crashes_or_is_killed(self):
        for number in signal.SIGABRT, signal.SIGKILL:
            recorder = self.launch()
            tell(recorder, "leak 100", "busy 2")
            os.kill(recorder.program_pid, number)
            self.finish(recorder, 128 + number)
            report = self.report("out")
            self.assert_exact(report)
            self.assertEqual(total_in(report, "leak", "unfreed_blocks"), 100)

    def test_target_dies_during_the_attach(self):
        for seconds in 0.002, 0.005, 0.01, 0.02, 0.04, 0.08:
            worker = self.start(self.worker)
            worker.stdout.readline()
            tell(worker, "hire 100")
            recorder = self.start(MEMPROBE, "record", "-o", "out", "-p", worker.pid)
            with self.assertRaises(subprocess.TimeoutExpired):
                worker.wait(timeout=seconds)
            worker.kill()
            message = recorder.communicate(timeout=60)[1]
            self.assertEqual(recorder.returncode, 125 if "no running process" in message else 0, message)
            self.assertEqual(probes_of(recorder.pid), [])

    def test_live_recorder_in_another_pid_namespace_keeps_its_probes(self):
        hidden = self.launch("unshare", "--pid", "--fork", "--mount-proc", "--kill-child")
        self.record("true")
        tell(hidden, "leak 100")
        self.finish(hidden)
        self.assertEqual(total_in(self.report("out"), "leak", "allocations"), 100)

    def test_eight_at_once_beside_other_probes(self):
        foreign = f"bystander_{os.getpid()}/probe"

        def write_probe_table(line):
            table = os.open(harness.TRACEFS / "uprobe_events", os.O_WRONLY | os.O_APPEND)
            os.write(table, line.encode())
            os.close(table)

        harness.uprobe_events()
        write_probe_table(f"p:{foreign} {self.worker}:0x1000\n")
        self.addCleanup(write_probe_table, f"-:{foreign}\n")
        with harness.installation_lock(), contextlib.ExitStack() as leaving:
            leaving.callback(self.memprobe, "uninstall")
            recorders = [self.start(MEMPROBE, "record", "-o", f"out{i}", self.worker) for i in range(8)]
            self.memprobe("install")
            for i, recorder in enumerate(recorders):
                recorder.stdout.readline()
                tell(recorder, f"leak {1000 + i}")
        for i, recorder in enumerate(recorders):
            tell(recorder, "leak 1000")
            recorder.stdin.close()
        for i, recorder in enumerate(recorders):
            self.finish(recorder)
            report = self.report(f"out{i}")
            self.assert_exact(report)
            self.assertEqual(total_in(report, "leak", "allocations"), 2000 + i)
        self.assertTrue(any(foreign in line for line in harness.uprobe_events()))


class AsRoot(harness.Case):
    def setUp(self):
        super().setUp()
        self.need_root()

    def test_another_users_link_is_not_followed(self):
        (self.folder / "precious").mkdir()
        (self.folder / "precious/file").write_text("precious")
        for link, target, output in ("out", "precious/file", "out"), ("folder", "precious", "folder/file"):
            (self.folder / link).symlink_to(target)
            os.lchown(self.folder / link, 65534, 65534)
            self.assertIn("symbolic link", self.memprobe("record", "-o", output, "true", status=125).stderr)
            self.assertEqual((self.folder / "precious/file").read_text(), "precious")

    def test_own_link_and_devices_are_written_through(self):
        (self.folder / "link").symlink_to("real")
        self.record("true", name="link")
        self.assertTrue((self.folder / "link").is_symlink())
        self.assert_exact(self.report("real"))
        self.record("true", name="/dev/null")
        self.assertTrue(Path("/dev/null").is_char_device())

    def test_recording_holds_no_stack_contents_or_environment(self):
        self.need("zstd")
        secret = "correct-horse-battery-staple"
        recording = self.record(self.compile("worker.c"), input=f"leak 5 {secret}\n", env={**os.environ, "SECRET": secret})
        stored, stream = recording.read_bytes(), b""
        at = stored.index(ZSTD_MAGIC) - CHUNK_HEADER_BYTES
        while at < len(stored):
            size = int.from_bytes(stored[at + 8:at + 12], "little")
            stream += stored[at + CHUNK_HEADER_BYTES:][:size]
            at += CHUNK_HEADER_BYTES + size
        plain = self.run_command("zstd", "-dcq", input=stream, text=False, status=None).stdout
        self.assertIn(b"worker.c", stored + plain)
        self.assertNotIn(secret.encode(), stored + plain)

    def test_program_runs_once_and_only_under_its_probes(self):
        self.record("sh", "-c", "echo ran >> runs")
        self.assertEqual((self.folder / "runs").read_text(), "ran\n")

    def test_odd_paths(self):
        folder = self.folder / os.fsdecode(b"a b:c\np:injected \xff\x1b[31m")
        folder.mkdir()
        shutil.copy(harness.system_libc(), folder)
        (self.folder / "lib").symlink_to(folder)
        program = shutil.copy(self.compile("leaky.c", f"-Wl,-rpath,{self.folder}/lib"), folder / "x \x1b[2J\n")
        report = self.profile(program, name=folder / "out \x1b]0;")
        self.assertEqual(total_in(report, "serve", "allocations"), 2000)
        self.assertNotIn("\x1b", self.recorded.stderr + self.memprobe("report", folder / "out \x1b]0;").stdout)
        self.assertFalse(any("injected" in line for line in harness.uprobe_events()))


if __name__ == "__main__":
    harness.main()
