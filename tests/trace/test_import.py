# SPDX-License-Identifier: GPL-2.0-only
"""Recordings of stock perf and of ftrace, made here on a private copy of the C library."""

import json
import os
import random
import re
import shutil

import harness
from harness import TRACEFS, functions, sites_in

GROUP = f"import_test_{os.getpid()}"


def sites_of(report):
    return sorted((functions(site), site["allocations"], site["bytes"], site["unfreed_bytes"])
                  for site in report["sites"])


class TracedCase(harness.Case):
    def setUp(self):
        super().setUp()
        self.need_root()
        self.need("perf")
        harness.uprobe_events()
        (self.folder / "lib").mkdir()
        self.libc = shutil.copy(harness.system_libc(), self.folder / "lib")
        self.probes = self.plan(self.libc)

    def plan(self, libc):
        lines = self.memprobe("install", "--dry-run", "--lib", libc).stdout
        return lines.replace("probe_libc/", f"{GROUP}/").splitlines()

    @staticmethod
    def tell_kernel(line):
        table = os.open(TRACEFS / "uprobe_events", os.O_WRONLY | os.O_APPEND)
        try:
            os.write(table, f"{line}\n".encode())
        finally:
            os.close(table)

    def register(self, probes):
        for probe in probes:
            self.tell_kernel(probe)
        for event in {probe.split()[0][2:] for probe in probes}:
            self.addCleanup(self.tell_kernel, f"-:{event}")

    def old_scripts_probes(self):
        """It probes aliases too, leaves the fields untyped, and does not know posix_memalign."""
        probes = [re.sub(r":[ux]64", "", probe).replace("_ret ", "_ret__return ")
                  for probe in self.probes if "posix_memalign" not in probe]
        return probes + [probe.replace(name, alias) for probe in probes
                         for name, alias in (("_free", "_cfree"), ("_memalign", "_aligned_alloc")) if name in probe]

    def build(self, source, *flags):
        return self.compile(source, f"-Wl,-rpath,{self.folder}/lib", *flags)


class StockPerf(TracedCase):
    def perf(self, options, *command, pipe=False):
        result = self.run_command("perf", "record", "-N", "--no-bpf-event", "-m", "64M", "-e", f"{GROUP}:*", *options,
                                  "-o", "-" if pipe else "perf.data", "--", *command, text=False)
        path = self.folder / "perf.data"
        if pipe:
            path.write_bytes(result.stdout)
        return path

    def test_every_form_gives_the_recorders_answer(self):
        self.register(self.probes)
        program = self.build("calls.c")
        expected = self.profile(program)
        for options, pipe in ([], False), (["-z"], False), ([], True), (["-z"], True):
            with self.subTest(options=options, pipe=pipe):
                report = self.report(self.perf(["--call-graph", "dwarf", *options], program, pipe=pipe))
                self.assert_exact(report)
                self.assertEqual((report["totals"], report["command"], report["quality"]["warnings"]),
                                 (expected["totals"], expected["command"], []))
                # No event stands for reallocarray, which jumps to realloc.
                self.assertEqual(sites_of(report), sites_of(json.loads(json.dumps(expected).replace("reallocarray", "realloc"))))

    def test_call_chains_and_no_stacks_still_name_the_caller(self):
        self.register(self.probes)
        program = self.build("leaky.c", "-fno-omit-frame-pointer")
        totals = self.profile(program)["totals"]
        for options, callers in (["-g"], ["cache_response", "serve", "main"]), ([], ["cache_response"]):
            report = self.report(self.perf(options, program))
            self.assertEqual(report["totals"], totals)
            (site,) = sites_in(report, "cache_response")
            self.assertEqual(functions(site)[:4], ["malloc", *callers])
            self.assertEqual((site["stack"][1]["line"], site["truncated"]), (17, True))

    def test_old_scripts_events_are_folded(self):
        self.register(self.old_scripts_probes())
        program = self.build("calls.c")
        report, expected = self.report(self.perf(["--call-graph", "dwarf"], program)), self.profile(program)
        for function in "each_function", "nested", "resized_to_nothing", "grown", "empty":
            for figure in "allocations", "bytes", "unfreed_bytes":
                self.assertEqual(harness.total_in(report, function, figure), harness.total_in(expected, function, figure))
        self.assertEqual(report["quality"]["unmatched_frees"], 2)
        self.assertIn("did not record calls of posix_memalign", report["quality"]["warnings"][0])

    def test_entries_that_the_script_deleted_are_reported(self):
        self.register([probe for probe in self.probes if not re.search("_(calloc|realloc) ", probe)])
        quality = self.report(self.perf([], self.build("calls.c")))["quality"]
        self.assertFalse(quality["complete"])
        self.assertIn("perf recorded no event for the entry of calloc", quality["warnings"])

    def test_probes_that_vanish_from_a_child_are_suspected(self):
        self.register(self.probes)
        family = self.build("family.c")
        for _ in range(3):  # whether they vanish is the scheduler's choice
            report = self.report(self.perf(["--call-graph", "dwarf,2048"], family, "pinned"))
            if "can remove perf's probes" not in "".join(report["quality"]["warnings"]):
                self.assertEqual(harness.total_in(report, "work", "allocations"), 3500)
        self.assertEqual(self.report(self.perf([], self.build("threads.c"), "leak", 4, 10))["quality"]["warnings"], [])

    def test_threads_and_forks(self):
        self.register(self.probes)
        threads, family = self.build("threads.c"), self.build("family.c")
        for command in ([threads, "churn", 4, 500], [threads, "resize", 4, 500], [family, "inherited"],
                        [family, "exec", self.build("calls.c")], [family, "headless"]):
            with self.subTest(command[1]):
                # Per-task events can lose their probes when a thread ends; those of a CPU cannot.
                report, expected = self.report(self.perf(["-g", "-a", "--synth=no"], *command)), self.profile(*command)
                self.assert_exact(report)
                for figure in "allocations", "frees", "bytes", "unfreed_bytes":
                    self.assertEqual(report["totals"][figure], expected["totals"][figure], figure)

    def test_32_bit_program(self):
        program = self.build("calls.c", "-m32")
        libc = re.search(r"=> (\S+/libc\.so\.6)", self.run_command("ldd", program).stdout)[1]
        self.register(self.plan(shutil.copy(libc, self.libc)))
        report = self.report(self.perf(["--call-graph", "dwarf"], program))
        self.assertEqual(report["totals"], self.profile(program)["totals"])
        self.assertEqual(harness.total_in(report, "main", "allocations"), report["totals"]["allocations"])

    def test_subsampling_and_loss_are_reported(self):
        self.register(self.probes)
        program = self.build("threads.c")
        for option, value in ("-F", "250"), ("-c", "7"):
            quality = self.report(self.perf([option, value, "--no-period"], program, "churn", 1, 500))["quality"]
            self.assertFalse(quality["complete"])
            self.assertIn(f"perf ran with {option} {value},", "\n".join(quality["warnings"]))
        stopped = f"kill -STOP $PPID; {program} churn 1 2000; kill -CONT $PPID"
        quality = self.report(self.perf(["-m", "4"], "sh", "-c", stopped))["quality"]
        self.assertEqual((quality["complete"], 5000 < quality["lost_events"] < 6100), (False, True), quality)

    def test_sysroot_supplies_the_files_that_were_traced(self):
        self.register(self.probes)
        program = self.build("leaky.c")
        data = self.perf(["--call-graph", "dwarf,2048"], program)
        expected = self.report(data)
        moved = self.folder / "device" / program.relative_to("/")
        shutil.copytree(self.folder / "lib", moved.parent / "lib")
        program.rename(moved)
        self.build("calls.c").rename(program)
        changed = self.report(data)
        self.assertEqual((changed["totals"], sites_in(changed, "main")), (expected["totals"], []))
        self.assertIn(f"{program} is not the file that was traced", changed["quality"]["warnings"][0])
        self.assertEqual(sites_of(self.report(data, "--sysroot", "device")), sites_of(expected))
        self.assertIn("--sysroot", self.memprobe("report", data, "--sysroot", "nowhere", status=1).stderr)

    def test_other_reading_commands(self):
        self.register(self.probes)
        program = self.build("leaky.c")
        data = self.perf(["--call-graph", "dwarf,2048"], program)
        self.assertIn("serve;cache_response", self.memprobe("export", data, "-f", "folded").stdout)
        self.memprobe("diff", data, self.record(program))
        self.memprobe("export", data, "-f", "perf", "-o", "folded.data")
        self.assertEqual(sites_of(self.report("folded.data")), sites_of(self.report(data)))

    def test_cut_or_damaged_files_never_pass_as_whole(self):
        self.register(self.probes)
        program, chance = self.build("calls.c"), random.Random(1)
        for options, pipe in (["-g"], False), (["-g"], True), (["-g", "-z"], True):
            whole = self.perf(options, program, pipe=pipe).read_bytes()
            totals = self.report("perf.data")["totals"]
            for size in [8, 16, 104, len(whole) - 1] + chance.sample(range(8, len(whole)), 25):
                (self.folder / "cut").write_bytes(whole[:size])
                result = self.memprobe("report", "--json", "cut", status=None)
                if result.returncode:
                    self.assertEqual(result.returncode, 1)
                    self.assertRegex(result.stderr, "^memprobe: 'cut' is (cut short|a perf.data without)")
                elif json.loads(result.stdout)["quality"]["complete"]:
                    self.assertEqual(json.loads(result.stdout)["totals"], totals, size)
            for _ in range(15):
                damaged = bytearray(whole)
                for _ in range(20):
                    damaged[chance.randrange(8, len(whole))] = chance.randrange(256)
                (self.folder / "damaged").write_bytes(damaged)
                result = self.memprobe("report", "damaged", status=None)
                self.assertIn((result.returncode, result.stderr[:19]), [(0, ""), (1, "memprobe: 'damaged'")])

    def test_recording_of_other_events_is_refused(self):
        self.run_command("perf", "record", "-N", "--no-bpf-event", "-e", "cpu-clock", "-o", "perf.data", "true")
        self.assertIn("without memory events", self.memprobe("report", "perf.data", status=1).stderr)


class Ftrace(TracedCase):
    def trace(self, *command, settings=(), more_events=""):
        """Only programs that map the private library can hit its probes."""
        instance = TRACEFS / "instances" / GROUP
        instance.mkdir()
        try:
            for name, value in ("options/event-fork", "1"), *settings:
                (instance / name).write_text(value)
            self.run_command("sh", "-c", f'echo $$ >set_event_pid; echo "{GROUP}:* {more_events}" >set_event; exec "$@"',
                             "sh", *command, cwd=instance)
            (self.folder / "trace.txt").write_text((instance / "trace").read_text())
        finally:
            instance.rmdir()
        return self.report("trace.txt")

    def test_gives_the_recorders_totals(self):
        self.register(self.probes)
        for command in [self.build("calls.c")], [self.build("threads.c"), "churn", 3, 200]:
            report, expected = self.trace(*command), self.profile(*command)
            self.assert_exact(report)
            for figure in "allocations", "frees", "failed", "bytes", "unfreed_bytes":
                self.assertEqual(report["totals"][figure], expected["totals"][figure], figure)

    def test_processes_and_exec(self):
        self.register(self.probes)
        command = self.build("family.c"), "exec", self.build("calls.c")
        report = self.trace(*command, settings=[("options/record-tgid", "1")],
                            more_events="sched_process_exec sched_process_exit")
        self.assertEqual((report["totals"], report["quality"]["warnings"]), (self.profile(*command)["totals"], []))

    def test_overwritten_entries_are_losses(self):
        self.register(self.old_scripts_probes())
        quality = self.trace(self.build("leaky.c"), settings=[("buffer_size_kb", "8")])["quality"]
        self.assertEqual((quality["complete"], quality["lost_events"] > 4000), (False, True))


if __name__ == "__main__":
    harness.main()
