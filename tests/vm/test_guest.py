# SPDX-License-Identifier: GPL-2.0-only
"""Tracing under another kernel and CPU. The guest records; the host compiles and reads.

GUEST names the Debian architecture, and LINUX_SOURCE is passed on to a cross build.
"""

import json
import os
import shlex
import unittest

import harness
import test_record
import test_stacks
from guest import CPU_COUNT, Guest
from harness import total_in
from test_record import figures

guest = Guest(os.environ["GUEST"], f"--with-linux-source={os.environ.get('LINUX_SOURCE', '')}")


def setUpModule():
    guest.boot()
    unittest.addModuleCleanup(guest.halt)


class InGuest(harness.Case):
    """The scratch folder has the same path on both sides."""

    def setUp(self):
        super().setUp()
        self.shell(f"mkdir -p -m 777 {self.folder} && cd {self.folder}")

    def tearDown(self):
        self.assertEqual(self.shell("cat /sys/kernel/tracing/uprobe_events", status=None), "")

    def shell(self, line, status=0):
        result = guest.run(line)
        self.errors = result.stderr.decode(errors="replace")
        if status is not None:
            self.assertEqual(result.returncode, status, f"{line}\n{self.errors}")
        return result.stdout.decode(errors="replace")

    def compile(self, source, *flags, name=None, compiler=None):
        program = super().compile(source, *flags, name=name, compiler=compiler or guest.compiler)
        guest.put(program)
        return program

    def record(self, *command, flags=(), name="out", prefix=""):
        self.shell(f"{prefix} memprobe record -o {name} {shlex.join(map(str, (*flags, '--', *command)))}")
        guest.get(self.folder / name)
        return self.folder / name

    def outcome(self):
        guest.get(self.folder / "out")
        return self.report("out")

    def exact_outcome(self):
        report = self.outcome()
        self.assert_exact(report)
        return report

    def assert_incomplete(self, report, warning):
        self.assertFalse(report["quality"]["complete"])
        self.assertRegex("\n".join(report["quality"]["warnings"]), warning)


class Meanings(InGuest, test_record.Meanings):
    test_a_program_that_allocates_nothing_is_explained = None
    if guest.machine.cpu != "x86_64":
        test_32_bit_program_gives_the_same = None
    else:
        def test_32_bit_program_gives_the_same(self):
            self.check_calls(compiler_flags=["-m32", "-static"])


class Family(InGuest, test_record.Family):
    test_32_bit_and_static_children = None


class Threads(InGuest):
    def test_scenes(self):
        program = self.compile("threads.c")
        for scene, expected in (("leak", (2000, 8000, 8000)), ("churn", (2000, 80000, 0)),
                                ("handoff", (2000, 4000000, 0)), ("resize", (4000, 16000000, 0))):
            with self.subTest(scene):
                report = self.profile(program, scene, 4, 500, prefix="MALLOC_ARENA_MAX=1")
                self.assertEqual(figures(report, scene), expected)


class Stacks(InGuest):
    site = test_stacks.StackCase.site
    assert_whole = test_stacks.StackCase.assert_whole
    check_shapes = test_stacks.Unwinding.check_shapes

    def test_plain(self):
        self.check_shapes()

    def test_protected_branches(self):
        if guest.machine.cpu == "aarch64":
            self.assertIn(" paca ", self.shell("cat /proc/cpuinfo"))
            self.check_shapes("-mbranch-protection=pac-ret+leaf")
        else:
            self.check_shapes("-fcf-protection=full")


class Installed(InGuest):
    AS_NOBODY = "start-stop-daemon -S -c nobody:nogroup -p /none -x /bin/env --"

    def setUp(self):
        super().setUp()
        self.shell("memprobe install && echo 2 >/proc/sys/kernel/perf_event_paranoid")

    def tearDown(self):
        self.shell("memprobe uninstall")
        super().tearDown()

    def test_listed_and_used_by_an_ordinary_user(self):
        probes = json.loads(self.shell("memprobe list --json"))["probes"]
        self.assertEqual({(probe["arch"], probe["path"]) for probe in probes},
                         {(guest.machine.cpu, f"/lib/{guest.triplet}/libc.so.6")})
        self.assertEqual(len(probes), len(self.shell("cat /sys/kernel/tracing/uprobe_events").splitlines()))
        report = self.profile(self.compile("calls.c"), prefix=self.AS_NOBODY)
        self.assertEqual((report["totals"]["allocations"], report["totals"]["bytes"]), (21, 10123354))
        self.assertEqual(self.shell("stat -c %U out"), "nobody\n")

    def test_debians_own_paranoia_is_explained(self):
        self.shell("echo 3 >/proc/sys/kernel/perf_event_paranoid")
        self.shell(f"{self.AS_NOBODY} memprobe record {self.compile('calls.c')}", status=125)
        self.assertIn("perf_event_paranoid", self.errors)


class WithWorker(InGuest):
    def setUp(self):
        super().setUp()
        self.compile("worker.c")
        self.shell("hire ./worker")
        self.addCleanup(self.shell, "dismiss")


class Attaching(WithWorker):
    def test_by_pid(self):
        self.shell("tell 'hire 3' && attach attached memprobe record -o out -p $hired")
        self.shell("tell 'hire 3' 'shift 100' 'child 50' && detach && tell 'shift 1'")
        report = self.exact_outcome()
        self.assertEqual(total_in(report, "leak", "allocations"), 650)
        self.assertEqual(report["quality"]["truncated_stacks"], 0)

    def test_whole_machine(self):
        self.compile("leaky.c")
        self.shell("attach slowed memprobe record -o out --all")
        self.shell("tell 'leak 10' 'child 5' && ./leaky && detach")
        report = self.exact_outcome()
        self.assertEqual(total_in(report, "leak", "allocations"), 15)
        self.assertEqual(total_in(report, "serve", "allocations"), 2000)

    def test_cgroup(self):
        self.compile("calls.c")
        cgroup = "/sys/fs/cgroup/members"
        self.shell(f"mkdir -p {cgroup} && tell 'join {cgroup}'")
        self.shell(f"attach slowed memprobe record -o out --cgroup {cgroup}")
        self.shell("tell 'leak 10' 'child 5' && ./calls && detach")
        self.assertEqual(self.exact_outcome()["totals"]["allocations"], 15)


class Cpus(WithWorker):
    def setUp(self):
        super().setUp()
        self.addCleanup(self.shell, f"for cpu in $(seq {CPU_COUNT - 1}); do set_cpu $cpu 1; done")

    def leak_on(self, *cpus):
        for cpu in cpus:
            self.shell(f"taskset -p -c {cpu} $hired && tell 'leak 100'")

    def assert_leaks(self, count):
        self.shell("detach")
        self.assertEqual(total_in(self.exact_outcome(), "leak", "allocations"), count)

    def test_sparse(self):
        self.shell("set_cpu 1 0 && attach attached memprobe record -o out -p $hired")
        self.leak_on(0, 2)
        self.assert_leaks(200)

    def test_recorder_in_a_cpuset(self):
        self.shell("mkdir /sys/fs/cgroup/one && echo 1 >/sys/fs/cgroup/one/cpuset.cpus")
        self.shell("attach attached sh -c 'echo $$ >/sys/fs/cgroup/one/cgroup.procs && exec \"$@\"' - "
                   "memprobe record -o out -p $hired")
        self.leak_on(0, 1, 2)
        self.assert_leaks(300)

    def test_offline_and_back(self):
        self.shell("attach attached memprobe record -o out -p $hired")
        self.leak_on(1)
        self.shell("set_cpu 1 0 && tell 'leak 100' && set_cpu 1 1")
        self.leak_on(1, 2)
        self.assert_leaks(400)


if __name__ == "__main__":
    harness.main()
