# SPDX-License-Identifier: GPL-2.0-only
"""Recording a launched program: exact figures, the whole family, and the program left as it is."""

import os
import pty
import re
import resource
import shutil
import signal
import threading

import harness
from harness import MEMPROBE, functions, sites_in, total_in

FIGURES = ("allocations", "bytes", "unfreed_bytes")


def figures(report, function):
    return tuple(total_in(report, function, figure) for figure in FIGURES)


class Meanings(harness.Case):
    def check_calls(self, *flags, compiler_flags=()):
        report = self.profile(self.compile("calls.c", *compiler_flags), flags=flags)
        self.assertEqual(figures(report, "each_function"), (7, 1111159, 1111159))
        self.assertEqual(figures(report, "nested"), (3, 333, 333))
        self.assertEqual(figures(report, "stored_anywhere"), (3, 777, 70))
        self.assertEqual(figures(report, "failures"), (1, 55, 55))
        self.assertEqual(figures(report, "resized_to_nothing"), (1, 11000, 0))
        self.assertEqual(figures(report, "grown"), (4, 9000022, 5000000))
        self.assertEqual(figures(report, "empty"), (1, 0, 0))
        self.assertEqual(report["totals"]["failed"], 5)
        self.assertEqual(report["quality"]["truncated_stacks"], 0)
        return report

    def test_every_function_and_edge(self):
        report = self.check_calls()
        self.assertEqual(report["totals"], {
            "allocations": 21, "frees": 8, "failed": 5, "temporary": 5, "bytes": 10123354,
            "peak_bytes": 6111625, "unfreed_bytes": 6111617, "unfreed_blocks": 13})
        called = {site["bytes"]: functions(site)[0] for site in sites_in(report, "each_function")}
        self.assertEqual([called[size] for size in (1, 10, 100, 100000, 1000000)],
                         ["malloc", "calloc", "realloc", "valloc", "pvalloc"])

    def test_return_sites_give_the_same(self):
        self.check_calls("--returns", "sites")

    def test_32_bit_program_gives_the_same(self):
        self.check_calls(compiler_flags=["-m32"])

    def test_static_program_gives_the_same(self):
        self.check_calls(compiler_flags=["-static"])

    def test_a_program_that_allocates_nothing_is_explained(self):
        self.assertEqual(self.profile("true")["totals"]["allocations"], 0)
        self.assertIn("no allocator call was seen", self.recorded.stderr)


class Threads(harness.Case):
    def test_two_leaking_threads(self):
        report = self.profile(self.compile("threads.c"), "leak", 2, 100000)
        self.assertEqual(figures(report, "leak"), (200000, 800000, 800000))

    def test_more_busy_threads_than_cores_lose_nothing(self):
        report = self.profile(self.compile("threads.c"), "churn", 16, 10000)
        self.assertEqual(figures(report, "churn"), (160000, 6400000, 0))
        self.assertEqual(total_in(report, "churn", "temporary"), 160000)

    def test_addresses_reused_across_threads(self):
        os.environ["MALLOC_ARENA_MAX"] = "1"
        self.addCleanup(os.environ.pop, "MALLOC_ARENA_MAX")
        program = self.compile("threads.c")
        for scene, expected in ("handoff", (80000, 160000000, 0)), ("resize", (160000, 640000000, 0)):
            with self.subTest(scene):
                report = self.profile(program, scene, 4, 20000)
                self.assertEqual(figures(report, scene), expected)
                self.assertEqual(report["quality"]["warnings"], [])


class FittedStackCopies(harness.Case):
    """A busy thread's stack copy is cut to size while it runs, which must change no figure."""

    def test_every_depth_while_threads_come_go_fork_and_exec(self):
        for flags in [], ["-m32"]:
            report = self.profile(self.compile("depths.c", *flags), 2)
            self.assertEqual(total_in(report, "descend", "allocations"), 3 * 7 * 12000)
            self.assertEqual(total_in(report, "descend", "unfreed_bytes"), 0)
            self.assertEqual((report["totals"]["failed"], report["quality"]["truncated_stacks"]), (0, 0))

    def test_every_depth_where_root_is_denied_real_time_priority(self):
        self.need_root()
        denied = "setpriv", "--bounding-set=-sys_nice", "prlimit", "--rtprio=0", MEMPROBE, "record", "-o", "out"
        self.assertNotRegex(self.run_command(*denied, "cat", "/proc/self/status").stdout, r"TracerPid:\s0")
        self.run_command(*denied, self.compile("depths.c"), 2)
        report = self.report("out")
        self.assert_exact(report)
        self.assertEqual(total_in(report, "descend", "allocations"), 3 * 7 * 12000)

    def test_fork_that_is_under_way_while_the_taps_change(self):
        report = self.profile(self.compile("slow_fork.c"))
        self.assertEqual(total_in(report, "in_child", "allocations"), 12 * 50)


class Family(harness.Case):
    def play(self, scene, *words):
        return self.profile(self.compile("family.c"), scene, *words)

    def test_child_of_a_shell(self):
        self.compile("leaky.c")
        report = self.profile("sh", "-c", "./leaky; true")
        self.assertEqual(figures(report, "cache_response"), (1000, 1000000, 1000000))
        leaky, = (process for process in report["processes"] if process["name"] == "leaky")
        self.assertEqual(leaky["totals"]["allocations"], 2001)
        self.assertEqual(leaky["totals"]["peak_bytes"], 4096 * 1024 + 1000000)

    def test_forked_children_with_threads_on_one_cpu(self):
        self.assertEqual(figures(self.play("pinned"), "work"), (3500, 35000, 0))

    def test_block_freed_by_a_child_stays_live_in_the_parent(self):
        parent, child = self.play("inherited")["processes"]
        self.assertEqual((parent["totals"]["unfreed_bytes"], parent["totals"]["frees"]), (7000, 0))
        self.assertEqual((child["totals"]["unfreed_bytes"], child["totals"]["allocations"]), (30, 1))

    def test_vfork_child_allocates_in_its_parents_heap(self):
        report = self.play("vfork", self.compile("leaky.c"))
        self.assertEqual(figures(report, "allocate"), (1, 123, 0))
        self.assertEqual(report["totals"]["frees"], 1002)

    def test_exec_from_a_thread_discards_the_heap(self):
        report = self.play("exec", self.compile("leaky.c"))
        self.assertEqual(figures(report, "allocate"), (1, 999, 0))
        self.assertEqual(report["totals"]["unfreed_bytes"], 1000000)

    def test_posix_spawn(self):
        self.assertEqual(total_in(self.play("spawn", self.compile("leaky.c")), "serve", "allocations"), 2000)

    def test_child_that_outlives_the_program(self):
        self.assertEqual(figures(self.play("orphan"), "allocate"), (1, 4321, 4321))

    def test_thread_that_outlives_the_main_thread(self):
        self.assertEqual(figures(self.play("headless"), "work"), (500, 5000, 0))

    def test_32_bit_and_static_children(self):
        self.compile("leaky.c", "-m32", name="narrow")
        self.compile("leaky.c", "-static", name="alone")
        self.compile("leaky.c")
        report = self.profile("sh", "-c", "./narrow; ./alone; ./leaky; ./narrow")
        self.assertEqual(figures(report, "cache_response"), (4000, 4000000, 4000000))
        self.assertRegex(" ".join(report["quality"]["warnings"]), "alone' appeared late.*gap")


class OwnLibc(harness.Case):
    def setUp(self):
        super().setUp()
        (self.folder / "lib").mkdir()
        shutil.copy(harness.system_libc(), self.folder / "lib")

    def test_by_rpath(self):
        report = self.profile(self.compile("leaky.c", "-Wl,-rpath,$ORIGIN/lib"))
        self.assertEqual((report["totals"]["allocations"], report["quality"]["warnings"]), (2001, []))

    def test_by_library_path(self):
        report = self.profile(self.compile("leaky.c"), env={**os.environ, "LD_LIBRARY_PATH": "lib"})
        self.assertEqual((report["totals"]["allocations"], report["quality"]["warnings"]), (2001, []))

    def test_in_a_child_alone(self):
        self.compile("leaky.c")
        report = self.profile("sh", "-c", "LD_LIBRARY_PATH=lib ./leaky; ./leaky")
        self.assertEqual(total_in(report, "serve", "allocations"), 4000)


class Harmless(harness.Case):
    def setUp(self):
        super().setUp()
        self.need_root()

    def test_exit_statuses(self):
        self.record("sh", "-c", "exit 42", status=42)
        self.assertTrue(self.report(self.record("sh", "-c", "kill -SEGV $$", status=139))["quality"]["complete"])

    def test_streams_pass_through(self):
        self.record("cat", input="to and fro")
        self.assertEqual(self.recorded.stdout, "to and fro")

    def test_program_inherits_what_it_would_untraced(self):
        def unusual_parent():
            resource.setrlimit(resource.RLIMIT_NOFILE, (500, 4000))
            signal.signal(signal.SIGUSR2, signal.SIG_IGN)
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
            os.umask(0o027)
            os.nice(3)

        # make leaves glibc's signal 33 ignored until a first thread starts, as ThreadSanitizer's does.
        threading.Thread().start()
        for command in (["env"], ["ls", "/proc/self/fd"], ["cat", "/proc/self/limits"], ["nice"],
                        ["grep", "-E", "^(Sig[BIC]|Cap|Umask|Cpus_a|[UG]id|Groups)", "/proc/self/status"]):
            untraced = self.run_command(*command, preexec_fn=unusual_parent).stdout
            self.record(*command, preexec_fn=unusual_parent)
            self.assertEqual(self.recorded.stdout, untraced)

    def test_under_sudo_the_user_runs_the_program_and_owns_the_recording(self):
        sudo = {**os.environ, "SUDO_UID": "65534", "SUDO_GID": "65534", "SUDO_USER": "nobody"}
        recording = self.record("sh", "-c", "id -u; id -G; grep CapEff /proc/self/status", env=sudo)
        self.assertEqual(self.recorded.stdout.split(), ["65534", "65534", "CapEff:", "0" * 16])
        self.assertEqual((recording.stat().st_uid, recording.stat().st_mode & 0o777), (65534, 0o600))
        self.assertGreater(self.report(recording)["totals"]["allocations"], 0)
        self.record("id", "-u", flags=["--user", "root"], env=sudo)
        self.assertEqual(self.recorded.stdout, "0\n")

    def test_set_user_id_program_is_not_a_silent_zero(self):
        program = self.compile("leaky.c")
        program.chmod(0o4755)
        quality = self.report(self.record(program, flags=["--user", "nobody"]))["quality"]
        self.assertFalse(quality["complete"])
        self.assertIn("set-user-ID", quality["warnings"][0])

    def test_default_name_and_next_command(self):
        result = self.memprobe("record", "sh", "-c", "echo $$")
        name = f"sh.{result.stdout.strip()}.memprobe"
        self.assertEqual([path.name for path in self.folder.iterdir()], [name])
        self.assertIn(f"memprobe report {name}", result.stderr)

    def test_next_command_can_be_pasted_into_a_shell(self):
        for name in "it's $HOME; a `file`", "-dash":
            self.record("true", "it's", name=name)
            command = self.recorded.stderr.rpartition("next: memprobe")[2]
            report = self.run_command("sh", "-c", f'"$0" {command}', MEMPROBE).stdout
            self.assertEqual(report.splitlines()[0], "true 'it'\\''s'")

    def test_script_without_an_interpreter_line(self):
        script = self.folder / "script"
        script.write_text("echo ran\n")
        script.chmod(0o755)
        self.assertGreater(self.profile("./script")["totals"]["allocations"], 0)
        self.assertEqual(self.recorded.stdout, "ran\n")


class Ending(harness.Case):
    def start_recording(self, *words):
        self.need_root()
        recorder = self.start(MEMPROBE, "record", "-o", "out", *words)
        self.program_pid = int(recorder.stdout.readline())
        return recorder

    def test_interrupt_and_terminate_end_with_a_good_recording(self):
        for number in signal.SIGINT, signal.SIGTERM:
            recorder = self.start_recording(self.compile("worker.c"))
            harness.tell(recorder, "leak 100")
            recorder.send_signal(number)
            self.assertEqual(recorder.wait(timeout=30), 128 + number)
            report = self.report("out")
            self.assert_exact(report)
            self.assertEqual(total_in(report, "leak", "allocations"), 100)
            self.assertEqual(harness.probes_of(recorder.pid), [])

    def test_program_that_ignores_the_signal_runs_on(self):
        recorder = self.start_recording("sh", "-c", f"trap '' TERM; exec {self.compile('worker.c')}")
        recorder.terminate()
        self.assertEqual(recorder.wait(timeout=30), 143)
        harness.tell(recorder, "leak 1")
        self.assert_exact(self.report("out"))

    def test_duration_ends_the_recording_and_not_the_program(self):
        recorder = self.start_recording("--duration", "0.3", self.compile("worker.c"))
        self.assertIn("no longer recorded", harness.read_until(recorder.stderr, "runs on"))
        harness.tell(recorder, "leak 100")
        recorder.stdin.close()
        self.assertEqual(recorder.wait(timeout=30), 0)
        self.assertEqual(sites_in(self.report("out"), "leak"), [])

    def test_progress_and_ctrl_c_on_a_terminal(self):
        self.need_root()
        pid, terminal = pty.fork()
        if pid == 0:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
            os.execv(MEMPROBE, [MEMPROBE, "record", "-o", self.folder / "out", "sleep", "60"])
        self.addCleanup(os.close, terminal)
        shown = b""
        while not re.search(rb"\[memprobe: \d+ allocations", shown):
            shown += os.read(terminal, 4096)
        os.write(terminal, b"\x03")
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]), 130)
        self.assert_exact(self.report("out"))


class Refusals(harness.Case):
    def refused(self, *words, status=125):
        self.need_root()
        return self.memprobe("record", *words, status=status).stderr

    def test_missing_program(self):
        self.assertRegex(self.refused("no-such-program", status=127), "(?s)No such file.*PATH")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_program_that_cannot_be_executed(self):
        (self.folder / "data").touch()
        self.assertIn("chmod", self.refused("./data", status=126))

    def test_unwritable_output_stops_before_the_program_runs(self):
        self.assertRegex(self.refused("-o", "missing/out", "touch", "ran"), "(?s)missing/out.*-o")
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_failure_to_start_keeps_the_older_recording(self):
        (self.folder / "out").write_text("older")
        script = self.folder / "script"
        script.write_text("#!/no/such/interpreter\n")
        script.chmod(0o755)
        self.assertIn("interpreter", self.refused("-o", "out", "./script", status=127))
        self.refused("-o", "out", "--probes", "missing.ini", "true")
        self.refused("-o", "out", "-p", "4194303")
        self.assertEqual((self.folder / "out").read_text(), "older")
        self.assertEqual(len(list(self.folder.iterdir())), 2)

    def test_wrong_usage(self):
        for words in ([], ["--bogus", "true"], ["-p", "1,x"], ["-p", "1", "true"], ["--mode", "fast", "true"],
                      ["--duration", "-1", "true"], ["--ring", "1M", "--split", "1", "true"]):
            self.assertIn("record --help", self.refused(*words))


if __name__ == "__main__":
    harness.main()
