# SPDX-License-Identifier: GPL-2.0-only
"""Tracing under another kernel and CPU. The guest records; the host compiles and reads.

GUEST names the Debian architecture, and LINUX_SOURCE is passed on to a cross build.
"""

import json
import os
import shlex
import unittest

import harness
import test_growth
import test_mmap
import test_probe_files
import test_record
import test_stacks
from guest import CPU_COUNT, Guest
from harness import total_in
from test_record import figures

guest = Guest(os.environ["GUEST"], f"--with-linux-source={os.environ.get('LINUX_SOURCE', '')}")
ARM = guest.machine.cpu == "aarch64"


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

    def kernel_is_before(self, *version):
        return tuple(map(int, self.shell("uname -r").split(".")[:2])) < version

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
    if ARM:
        test_32_bit_program_gives_the_same = None
    else:
        def test_32_bit_program_gives_the_same(self):
            self.check_calls(compiler_flags=["-m32", "-static"])


class Family(InGuest, test_record.Family):
    test_32_bit_and_static_children = None

    def test_allocator_that_appears_in_a_child(self):
        report = self.profile("sh", "-c", f"{self.compile('calls.c', '-static')}; true")
        self.assertEqual(figures(report, "each_function"), (7, 1111159, 1111159))

    def test_many_brief_processes(self):
        # A guest CPU that waits for a host core keeps its drainer from anchoring tasks in time.
        for cpu in range(len(os.sched_getaffinity(0)), CPU_COUNT):
            self.shell(f"set_cpu {cpu} 0")
            self.addCleanup(self.shell, f"set_cpu {cpu} 1")
        report = self.profile("sh", "-c", f"for i in $(seq 20); do ( (true | true); {self.compile('calls.c')} ); done")
        self.assertEqual(total_in(report, "each_function", "allocations"), 20 * 7)


class Threads(InGuest):
    def test_scenes(self):
        program = self.compile("threads.c")
        for scene, expected in (("leak", (2000, 8000, 8000)), ("churn", (2000, 80000, 0)),
                                ("handoff", (2000, 4000000, 0)), ("resize", (4000, 16000000, 0))):
            with self.subTest(scene):
                report = self.profile(program, scene, 4, 500, prefix="MALLOC_ARENA_MAX=1")
                self.assertEqual(figures(report, scene), expected)

    def test_stack_copies_fitted_to_busy_threads(self):
        report = self.profile(self.compile("depths.c"))
        self.assertEqual(figures(report, "descend"), (7 * 12000, 7 * 12000 * 8, 0))
        self.assertEqual(report["quality"]["truncated_stacks"], 0)


class Stacks(InGuest):
    site = test_stacks.StackCase.site
    assert_whole = test_stacks.StackCase.assert_whole

    def check_shapes(self, *flags):
        # The kernel's copy ends at a page that was never touched, and on aarch64 main's two
        # uninitialised contexts are large enough to hold one.
        test_stacks.Unwinding.check_shapes(self, "-ftrivial-auto-var-init=pattern", *flags)

    def test_plain(self):
        self.check_shapes()

    def test_protected_branches(self):
        if ARM:
            self.assertIn(" paca ", self.shell("cat /proc/cpuinfo"))
            self.check_shapes("-mbranch-protection=pac-ret+leaf")
        else:
            self.check_shapes("-fcf-protection=full")

    if not ARM:
        def test_32_bits_leave_no_warning_in_the_kernel_log(self):
            self.check_shapes("-m32", "-static")
            self.assertNotIn("executable stack", self.shell("dmesg"))


class OwnAllocator(InGuest):
    """Branch protection changes the very instructions that get the probes."""

    def record_pool(self, *compiler_flags, returns="auto"):
        (self.folder / "pool.ini").write_text(test_probe_files.POOL)
        guest.put(self.folder / "pool.ini")
        return self.record(self.compile("probe_pool.c", *compiler_flags),
                           flags=["--probes", "pool.ini", "--returns", returns])

    def check_pool(self, recording):
        report = self.report(recording, "--heap", "pool")
        self.assert_exact(report)
        self.assertEqual(figures(report, "site_plain"), test_probe_files.PLAIN)
        self.assertEqual(self.report(recording)["quality"]["truncated_stacks"], 0)

    if ARM:
        def test_both_keys(self):
            for protection in "standard", "pac-ret+leaf+b-key":
                self.check_pool(self.record_pool(f"-mbranch-protection={protection}"))

        def test_authenticating_returns_need_uretprobes(self):
            flags = "-mbranch-protection=pac-ret+leaf", "-march=armv8.3-a"
            self.assert_incomplete(self.report(self.record_pool(*flags)), "--returns uretprobe")
            self.check_pool(self.record_pool(*flags, returns="uretprobe"))
    else:
        def test_landing_pads(self):
            self.check_pool(self.record_pool("-fcf-protection=full"))


class Memory(InGuest):
    mappings = test_mmap.Mmap.mappings
    test_mmap = test_mmap.Mmap.check_each_way

    def test_growth(self):
        report = self.profile(self.compile("pages.c", "-Wl,-z,now"), "each", flags=test_growth.GROWTH)
        test_growth.Growth.check_each_way(self, report)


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
        report = self.profile(self.compile("calls.c"), prefix=self.AS_NOBODY)
        self.assertEqual((report["totals"]["allocations"], report["totals"]["bytes"]), (21, 10123354))
        self.assertEqual(self.shell("stat -c %U out"), "nobody\n")

    def test_ordinary_users_children_keep_their_probes(self):
        report = self.profile(self.compile("family.c"), "pinned", prefix=self.AS_NOBODY)
        self.assertEqual(figures(report, "work"), (3500, 35000, 0))

    def test_doctor_finds_no_problem(self):
        self.assertIn("has uprobes", self.shell("memprobe doctor"))

    def test_debians_own_paranoia_is_explained(self):
        self.shell("echo 3 >/proc/sys/kernel/perf_event_paranoid")
        self.shell(f"{self.AS_NOBODY} memprobe record {self.compile('calls.c')}", status=125)
        self.assertIn("perf_event_paranoid", self.errors)


class Swapping(InGuest):
    """A stopped recorder stands for one that is late in anchoring new tasks."""

    STOP = "kill -STOP $hired && until ! grep -q 'State:.[^T]' /proc/$hired/task/*/status; do :; done"
    RESUME = "kill -CONT $hired"

    def play(self, *steps):
        self.shell(f"hire memprobe record -o out {self.compile('clones.c')}")
        self.shell(" && ".join((*steps, "dismiss")))
        return self.outcome()

    def assert_all_leaks(self, report):
        self.assert_exact(report)
        self.assertEqual(total_in(report, "leak", "allocations"), 100)

    def test_prevented(self):
        self.assert_all_leaks(self.play("tell start finish"))

    def test_made_harmless_afterwards(self):
        events = "$(ls -l /proc/$hired/fd | grep -c perf_event)"
        anchors_and_keepers = 2 * (1 + 3) if self.kernel_is_before(6, 12) else 0
        self.assert_all_leaks(self.play(
            self.STOP, f"before={events}", "tell start", self.RESUME,
            f"until [ {events} -ge $((before + {anchors_and_keepers})) ]; do :; done", "tell finish"))

    def test_reported_when_too_late(self):
        report = self.play(self.STOP, "tell start finish", self.RESUME)
        if self.kernel_is_before(6, 12):
            self.assert_incomplete(report, "before Linux 6.12.*as root with --cgroup")
        else:
            self.assert_all_leaks(report)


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

    def test_drainers_take_few_page_faults_where_those_may_wait(self):
        self.shell("attach attached memprobe record -o out -p $hired && tell 'leak 3000'")
        threads = self.shell("cut -d ' ' -f 10,41 /proc/$recorder/task/*/stat && detach").splitlines()
        real_time_faults = [int(faults) for faults, policy in map(str.split, threads) if policy == "1"]
        self.assertEqual(len(real_time_faults), CPU_COUNT)
        if self.kernel_is_before(6, 6):
            self.assertLess(sum(real_time_faults), 20 * CPU_COUNT)
        self.assertEqual(total_in(self.exact_outcome(), "leak", "allocations"), 3000)

    def test_by_name(self):
        self.compile("calls.c")
        self.shell("attach waiting memprobe record -o out --wait-for calls && ./calls && wait $recorder")
        self.assertEqual(self.exact_outcome()["totals"]["allocations"], 21)

    def test_probes_of_a_killed_recorder_are_removed_by_the_next(self):
        self.shell("attach attached memprobe record -o out -p $hired && kill -KILL $recorder")
        self.shell("wait $recorder; tell 'leak 1'")
        self.record("true")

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

    def test_briefly_online_is_reported(self):
        self.shell("set_cpu 1 0 && attach attached memprobe record -o out -p $hired && set_cpu 1 1")
        self.leak_on(1)
        self.shell("set_cpu 1 0 && detach")
        self.assert_incomplete(self.outcome(), "a CPU came online")

    def test_offline_and_back_under_all_is_reported(self):
        self.shell("attach slowed memprobe record -o out --all && set_cpu 1 0 && set_cpu 1 1")
        self.leak_on(1)
        self.shell("detach")
        self.assert_incomplete(self.outcome(), "a CPU went offline")


if __name__ == "__main__":
    harness.main()
