# SPDX-License-Identifier: GPL-2.0-only
"""memprobe as Qt Creator's perf, and its exports, through the programs that really read them."""

import collections
import contextlib
import itertools
import os
import re
import shutil
import signal
import sys
import time

import harness
import qt_model
from harness import tell

NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
SITE_FIGURES = "allocations", "bytes", "unfreed_bytes", "unfreed_blocks"
EVENT = "probe_libc:perfprofiler_x86_64_malloc"


def own_frames(frames, names):
    """The C library's functions go by other names in each tool, so compare the program's."""
    # perfparser puts the caller's name before an inlined function's, and may repeat that frame.
    plain = [((function or "").rpartition("::")[2], line) for function, line in frames]
    return tuple(next(repeats) for function, repeats in itertools.groupby(plain, lambda frame: frame[0])
                 if function in names)


class ParserCase(harness.Case):
    def setUp(self):
        super().setUp()
        self.need(qt_model.QT_PARSER, qt_model.HOTSPOT_PARSER, "perf")
        self.need_root()

    def parse(self, data, parser=qt_model.QT_PARSER, **options):
        """Bytes go to the parser's stdin, as in a live run; a path is opened by the parser."""
        source = {"input": data} if isinstance(data, bytes) else {}
        words = [] if source else ["--input", data]
        trace = qt_model.Trace(self.run_command(parser, *words, text=False, **source, **options).stdout)
        self.assertEqual(trace.errors, [])
        return trace

    def assert_agrees(self, trace, report, peak=True):
        heap = qt_model.Heap(trace)
        figures = SITE_FIGURES + ("frees",) + (("peak_bytes",) if peak else ())
        self.assertEqual({name: heap.totals[name] for name in figures},
                         {name: report["totals"][name] for name in figures})
        names = {frame["function"] for site in report["sites"] for frame in site["stack"]
                 if "tests/programs/" in (frame["file"] or "")}
        self.assertTrue(names)
        expected, shown = (collections.defaultdict(collections.Counter) for _ in range(2))
        for site in report["sites"]:
            frames = [(frame["function"], frame["line"]) for frame in site["stack"]]
            expected[own_frames(frames, names)] += collections.Counter({name: site[name] for name in SITE_FIGURES})
        for frames, counts in heap.by_stack.items():
            shown[own_frames(frames, names)] += counts
        self.assertEqual(shown, expected)
        times = [sample.time for sample in trace.samples]
        self.assertEqual(times, sorted(set(times)))


class Live(ParserCase):
    """An ordinary user runs Qt Creator's command lines, with the private folder first on PATH."""

    def setUp(self):
        super().setUp()
        self.folder.chmod(0o777)
        shutil.copy(harness.MEMPROBE, self.folder)
        shutil.copy(harness.BUILD / "memprobe-qtcreator", self.folder)
        shutil.copytree(harness.BUILD / "libexec", self.folder / "libexec", symlinks=True)
        self.user = {**NOBODY, "env": {**os.environ, "QTCREATOR": "env", "HOME": str(self.folder)}}
        self.perf = [self.folder / "memprobe-qtcreator", "perf"]
        leaving = contextlib.ExitStack()
        self.addCleanup(leaving.close)
        leaving.enter_context(harness.installation_lock())
        leaving.callback(self.memprobe, "uninstall")
        self.memprobe("install")

    def list_events(self):
        listing = self.run_command(*self.perf, "probe", "-l", **self.user)
        self.assertEqual(listing.stderr, "")
        return [line.strip().split(" ", 1) for line in listing.stdout.splitlines()]

    def record_line(self, *options):
        events = ",".join(event for event, _description in self.list_events())
        return [*self.perf, "record", "-e", events, *(options or ("--call-graph", "dwarf,4096", "-F", "250")),
                "-o", "-"]

    def stream(self, *command, options=(), status=0):
        return self.run_command(*self.record_line(*options), "--", *command, text=False, status=status, **self.user)

    def start_stream(self, *words, **options):
        return self.start(*self.record_line(), *words, **{**self.user, **options})

    def test_probe_list_has_one_description_for_each_event(self):
        events, descriptions = zip(*self.list_events())
        self.assertEqual((len(set(events)), len(set(descriptions))), (len(events), len(events)))
        self.assertRegex(descriptions[0], r"^\(on malloc in /\S+/libc\.so\.6 with requested_amount\)$")
        for name in "malloc", "malloc_ret", "calloc", "realloc", "realloc_ret", "posix_memalign", "free":
            self.assertIn(f"probe_libc:perfprofiler_{os.uname().machine}_{name}", events)
        self.memprobe("uninstall")
        self.assertEqual(self.list_events(), [])
        self.assertIn(b"memprobe install", self.run_command(
            *self.perf, "record", "-e", EVENT, "-o", "-", "true", status=125, text=False, **self.user).stderr)

    def test_both_parsers_give_the_reports_totals_and_lines(self):
        for flags in [], ["-m32"]:
            program = self.compile("calls.c", *flags)
            data, report = self.stream(program).stdout, self.profile(program)
            for parser in qt_model.QT_PARSER, qt_model.HOTSPOT_PARSER:
                with self.subTest(flags=flags, parser=parser):
                    self.assert_agrees(self.parse(data, parser, **self.user), report)

    def test_sampling_options_are_ignored(self):
        program = self.compile("leaky.c")
        report = self.profile(program)
        for options in ("--call-graph", "fp", "-c", "1000"), ("--call-graph=lbr", "-F1", "-m", "8", "--sample-cpu"):
            self.assert_agrees(self.parse(self.stream(program, options=options).stdout), report)

    def test_programs_output_and_status_stay_its_own(self):
        result = self.stream("sh", "-c", 'echo "said $0"; exit 7', "-e", status=7)
        self.assertIn(b"said -e\n", result.stderr)
        self.assertNotIn(b"said", result.stdout)
        self.assertTrue(qt_model.Heap(self.parse(result.stdout)).totals["allocations"])

    def leaked_in(self, data):
        heap = qt_model.Heap(self.parse(data))
        return sum(counts["unfreed_bytes"] for frames, counts in heap.by_stack.items()
                   if "leak" in dict(frames))

    def test_streams_while_running_and_stops_on_sigterm(self):
        output = self.folder / "stream"
        with output.open("wb") as sink:
            recorder = self.start_stream("--", self.compile("worker.c"), stdout=sink)
        program = int(recorder.stderr.readline())
        print("leak 10", file=recorder.stdin, flush=True)
        self.wait_until(lambda: harness.total_in(self.report(output), "leak", "allocations") == 10
                        if output.stat().st_size > 8192 else False, "the samples")
        recorder.send_signal(signal.SIGTERM)
        self.assertEqual(recorder.wait(timeout=60), 128 + signal.SIGTERM)
        self.assertFalse(os.path.exists(f"/proc/{program}"))
        self.assertEqual(self.leaked_in(output.read_bytes()), 240)

    def test_slow_reader_costs_no_samples(self):
        recorder = self.start_stream("--", self.compile("threads.c"), "leak", 2, 20000, text=False)
        time.sleep(1)
        (self.folder / "stream").write_bytes(recorder.stdout.read())
        report = self.report("stream")
        self.assert_exact(report)
        self.assertEqual(harness.total_in(report, "leak", "unfreed_bytes"), 160000)

    def test_closed_pipe_ends_the_run(self):
        recorder = self.start_stream("--", self.compile("worker.c"))
        program = int(recorder.stderr.readline())
        recorder.stdout.close()
        self.assertEqual(recorder.wait(timeout=60), 128 + signal.SIGTERM)
        self.assertIn("closed the pipe", recorder.stderr.read())
        self.assertFalse(os.path.exists(f"/proc/{program}"))

    def test_pid_attaches_and_leaves_the_process_running(self):
        worker = self.start(self.compile("worker.c"), **NOBODY)
        worker.stdout.readline()
        tell(worker, "leak 5")
        for ending in [], ["--", "cat"]:
            recorder = self.start_stream("--pid", worker.pid, *ending, text=False)
            data = recorder.stdout.read(8)
            tell(worker, "release 5", "leak 100")
            if not ending:
                recorder.send_signal(signal.SIGTERM)
            recorder.stdin.close()
            data += recorder.stdout.read()
            self.assertEqual(recorder.wait(timeout=60), 0)
            self.assertEqual(self.leaked_in(data), 2400)

    def test_without_dash_it_writes_a_file(self):
        program = self.compile("leaky.c")
        self.run_command(*self.perf, "record", "-g", "-e", "probe_libc:perfprofiler_*", program, **self.user)
        self.assert_agrees(self.parse(self.folder / "perf.data"), self.profile(program))


class Delegation(harness.Case):
    def setUp(self):
        super().setUp()
        self.link = harness.BUILD / "libexec" / "perf"

    def make_perf(self, folder, text):
        (self.folder / folder).mkdir()
        script = self.folder / folder / "perf"
        script.write_text(f"#!/bin/sh\n{text}\n")
        script.chmod(0o755)
        return script.parent

    def test_other_requests_reach_the_real_perf_unchanged(self):
        real = self.make_perf("real", 'printf "<%s>" "$@"; exit 9')
        wrapper = self.make_perf("wrapper", f'exec {harness.MEMPROBE} perf "$@"')
        environment = {**os.environ, "PATH": f"{self.link.parent}:{wrapper}:{real}"}
        for words in (["record", "-e", "cpu-cycles", "--call-graph", "dwarf,4096", "-F", "250", "-o", "-",
                       "--", "app", "-e", EVENT, "two words", ""],
                      ["record", "app", "-e", EVENT], ["record", "-e", "probe_app:perfprofiler_socket", "app"],
                      ["probe", "-d", EVENT], ["stat", "-e", EVENT], ["--version"]):
            for start in [self.link], [harness.MEMPROBE, "perf"]:
                result = self.run_command(*start, *words, env=environment, status=9)
                self.assertEqual(result.stdout, "".join(f"<{word}>" for word in words))

    def test_never_passes_a_request_to_itself(self):
        result = self.run_command(self.link, "stat", env={**os.environ, "PATH": str(self.link.parent)}, status=127)
        self.assertIn("no real perf", result.stderr)

    def test_wrong_usage(self):
        for words, complaint in (([], "command to record"), (["--pid", "x"], "process ids"),
                                 (["-a", "true"], "-a, -G"), (["-o"], "needs a value")):
            self.assertIn(complaint, self.memprobe("perf", "record", "-e", EVENT, *words, status=2).stderr)

    def test_launcher_names_a_missing_qt_creator(self):
        result = self.run_command(harness.BUILD / "memprobe-qtcreator", status=127,
                                  env={**os.environ, "QTCREATOR": "/nowhere/qtcreator"})
        self.assertIn("set QTCREATOR", result.stderr)


class Export(ParserCase):
    def export(self, recording, form, *flags):
        self.memprobe("export", recording, "--format", form, "-o", form, *flags)
        return self.folder / form

    def check(self, *command, peak=True):
        recording = self.record(*command)
        report = self.report(recording)
        self.assert_agrees(self.parse(self.export(recording, "perf")), report, peak)
        data = self.export(recording, "perf-pipe").read_bytes()
        self.assert_agrees(self.parse(data, qt_model.HOTSPOT_PARSER), report, peak)
        for form in "perf", "perf-pipe":
            again = self.report(form)
            self.assert_exact(again)
            for figures in again["totals"], report["totals"]:
                figures["failed"] = 0
            self.assertEqual((again["totals"], again["sites"]), (report["totals"], report["sites"]))

    def test_every_function(self):
        self.check(self.compile("calls.c"))

    def test_programs_linked_otherwise(self):
        for flags in ["-no-pie"], ["-fuse-ld=lld"], ["-static"]:
            with self.subTest(flags):
                self.check(self.compile("leaky.c", *flags))

    def test_threads_that_resize_and_hand_blocks_on(self):
        self.check(self.compile("threads.c"), "resize", 4, 300)

    def test_forks_and_execs(self):
        family, narrow = self.compile("family.c"), self.compile("calls.c", "-m32")
        for scene in "inherited", "vfork", "exec", "spawn", "headless", "pinned":
            with self.subTest(scene):
                # Qt Creator keeps the blocks of a process that has ended in its sum.
                self.check(family, scene, narrow, peak=scene != "pinned")

    def test_real_program_comes_back_with_the_same_sites(self):
        recording = self.record(sys.executable, "-S", "-c", "pass")
        sites, again = (self.report(path)["sites"] for path in (recording, self.export(recording, "perf")))
        self.assertEqual(sorted(map(str, again)), sorted(map(str, sites)))

    def test_perf_reads_both_forms(self):
        recording = self.record(self.compile("leaky.c"))
        for form in "perf", "perf-pipe":
            path = self.export(recording, form)
            self.assertEqual(path.read_bytes(), self.memprobe("export", recording, "-f", form, text=False).stdout)
            script = self.run_command("perf", "script", "-i", path, "-F", "trace:event,trace,ip,sym")
            self.assertEqual(script.stderr, "")
            sizes = [int(size) for size in re.findall(r"_malloc: requested_amount=(\d+)", script.stdout)]
            self.assertEqual((len(sizes), sum(sizes)), (2001, 1000 * 1064 + 4096 * 1024))
            self.assertEqual(len(re.findall(r"amount=1000\n.*malloc\n.* cache_response\n", script.stdout)), 1000)
            report = self.run_command("perf", "report", "-i", path, "--stdio", "--sort", "symbol")
            self.assertEqual(report.stderr, "")
            self.assertRegex(report.stdout, r"49\.98%--cache_response")

    def test_filters(self):
        recording = self.record(self.compile("family.c"), "inherited", flags=["--mmap"])
        child = self.report(recording)["processes"][1]["pid"]
        trace = self.parse(self.export(recording, "perf", "--pid", child))
        self.assert_agrees(trace, self.report(recording, "--pid", child))
        mapped = self.record(self.compile("leaky.c"), flags=["--mmap"])
        refusal = self.memprobe("export", mapped, "-f", "perf", "-o", "refused", "--heap", "mmap", status=1)
        self.assertIn("released in parts", refusal.stderr)
        self.assertFalse((self.folder / "refused").exists())

    def test_incomplete_recording_stays_incomplete(self):
        recording = self.record(self.compile("leaky.c"))
        recording.write_bytes(recording.read_bytes()[:-1])
        path = self.export(recording, "perf")
        self.assertEqual(self.parse(path).losses, 1)
        self.assertFalse(self.report(path)["quality"]["complete"])


if __name__ == "__main__":
    harness.main()
