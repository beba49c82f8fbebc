# SPDX-License-Identifier: GPL-2.0-only
"""Recording processes that memprobe did not start."""

import os
import re
import resource
import shutil
import signal
from pathlib import Path

import harness
from harness import MEMPROBE, read_until, sites_in, tell, total_in


def has_breakpoints(pid):
    """Whether its libc's code differs from the file's."""
    maps = Path(f"/proc/{pid}/maps").read_text()
    code = re.search(r"^(\w+)-(\w+) r-xp (\w+) .*libc\.so\.6$", maps, re.M)
    start, end, offset = (int(number, 16) for number in code.groups())
    with open(f"/proc/{pid}/mem", "rb") as memory, open(f"/proc/{pid}/map_files/{start:x}-{end:x}", "rb") as file:
        return os.pread(memory.fileno(), end - start, start) != os.pread(file.fileno(), end - start, offset)


class Attaching(harness.Case):
    def setUp(self):
        super().setUp()
        self.need_root()

    def worker(self, *command, **options):
        worker = self.start(*(command or [self.compile("worker.c")]), **options)
        worker.stdout.readline()
        return worker

    def attach(self, *words, ready="attached", **options):
        recorder = self.start(MEMPROBE, "record", "-o", "out", *words, **options)
        read_until(recorder.stderr, ready)
        return recorder

    def detach(self, recorder):
        recorder.send_signal(signal.SIGINT)
        return self.outcome(recorder)

    def outcome(self, recorder):
        self.assertEqual(recorder.wait(timeout=120), 0, recorder.stderr.read())
        report = self.report("out")
        self.assert_exact(report)
        self.assertEqual(harness.probes_of(recorder.pid), [])
        return report

    def private_libc(self):
        (self.folder / "lib").mkdir()
        return Path(shutil.copy(harness.system_libc(), self.folder / "lib"))


class ByPid(Attaching):
    def test_threads_from_before_and_after_count_once(self):
        worker = self.worker()
        tell(worker, "hire 8")
        recorder = self.attach("-p", worker.pid)
        tell(worker, "hire 8", "shift 1000", "child 50")
        self.assertTrue(has_breakpoints(worker.pid))
        report = self.detach(recorder)
        self.assertEqual(total_in(report, "leak", "allocations"), 16050)
        self.assertEqual(report["quality"]["truncated_stacks"], 0)
        self.assertFalse(has_breakpoints(worker.pid))
        tell(worker, "shift 10")

    def test_releases_of_earlier_blocks_are_counted_apart(self):
        worker = self.worker()
        tell(worker, "leak 30")
        recorder = self.attach("-p", worker.pid)
        tell(worker, "leak 5", "release 25")
        report = self.detach(recorder)
        self.assertEqual((report["totals"]["frees"], report["quality"]["pre_attach_frees"]), (5, 20))

    def test_threads_that_come_and_go_during_the_attach(self):
        worker = self.worker()
        tell(worker, "rotate 4", "busy 2", "hire 4")
        recorder = self.attach("-p", worker.pid)
        tell(worker, "shift 500")
        report = self.detach(recorder)
        self.assertEqual(total_in(report, "leak", "allocations"), 2000)
        self.assertLessEqual(total_in(report, "churn", "unfreed_blocks"), 6)
        self.assertEqual((report["totals"]["failed"], report["quality"]["missed_frees"]), (0, 0))

    def test_several_processes_until_they_exit(self):
        workers = [self.worker(), self.worker(self.compile("worker.c", "-m32", name="narrow"))]
        recorder = self.attach("-p", ",".join(str(worker.pid) for worker in workers))
        for worker in workers:
            tell(worker, "leak 10")
            worker.stdin.close()
        self.assertEqual([process["totals"]["bytes"] for process in self.outcome(recorder)["processes"]], [240, 240])

    def test_duration(self):
        worker = self.worker()
        tell(worker, "busy 1")
        report = self.outcome(self.attach("-p", worker.pid, "--duration", "0.5"))
        self.assertGreater(total_in(report, "churn", "allocations"), 0)
        tell(worker, "leak 1")

    def test_a_thousand_threads(self):
        worker = self.worker()
        tell(worker, "hire 1000")

        def few_descriptors():
            resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

        refusal = self.memprobe("record", "-p", worker.pid, status=125, preexec_fn=few_descriptors).stderr
        self.assertRegex(refusal, r"(?s)1001 threads.*limit is 256.*ulimit -n")
        recorder = self.attach("-p", worker.pid)
        tell(worker, "shift 10")
        self.assertEqual(total_in(self.detach(recorder), "leak", "allocations"), 10000)

    def test_deleted_program_and_replaced_library(self):
        libc = self.private_libc()
        program = self.compile("worker.c", "-Wl,-rpath,$ORIGIN/lib")
        worker = self.worker(program)
        program.unlink()
        self.compile("leaky.c", name="worker")
        libc.unlink()
        shutil.copy(harness.system_libc().with_name("libm.so.6"), libc)
        recorder = self.attach("-p", worker.pid)
        tell(worker, "leak 10")
        site, = sites_in(self.detach(recorder), "leak")
        self.assertEqual((site["allocations"], site["truncated"]), (10, False))

    def test_container_with_its_own_libc_on_overlayfs(self):
        libc = harness.system_libc()
        loader = re.search(r"interpreter: (.*)\]", self.run_command("readelf", "-l", self.compile("worker.c")).stdout)[1]
        for source, place in (libc, "/lib/libc.so.6"), (loader, loader), (self.folder / "worker", "/contained"):
            (self.folder / f"lower{place}").parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, self.folder / f"lower{place}")
        (self.folder / "scratch").mkdir()
        outer = self.worker("unshare", "--mount", "--pid", "--fork", "--kill-child", "sh", "-c",
                            "mount -t tmpfs none scratch && mkdir scratch/up scratch/work scratch/root && "
                            "mount -t overlay -o lowerdir=lower,upperdir=scratch/up,workdir=scratch/work none scratch/root && "
                            "exec chroot scratch/root /contained")
        self.addCleanup(outer.kill)
        pid = int(Path(f"/proc/{outer.pid}/task/{outer.pid}/children").read_text())
        recorder = self.attach("-p", pid)
        tell(outer, "leak 100", "child 7", "exec /contained", "leak 3")
        report = self.detach(recorder)
        self.assertEqual(total_in(report, "leak", "allocations"), 110)
        self.assertEqual(report["quality"]["truncated_stacks"], 0)
        self.assertTrue(all(site["stack"][1]["file"].endswith("worker.c") for site in sites_in(report, "leak")))

    def test_missing_process(self):
        self.assertIn("no running process", self.memprobe("record", "-p", 4194303, status=125).stderr)


class ByName(Attaching):
    def test_awaited_program_is_recorded_from_its_start(self):
        name = f"awaited-{os.getpid()}-with-a-long-name"
        program = self.compile("leaky.c", name=name)
        recorder = self.attach("--wait-for", name, ready="waiting")
        self.run_command("true")
        self.run_command(program)
        report = self.outcome(recorder)
        self.assertEqual(report["totals"]["allocations"], 2001)
        self.assertEqual(len(report["processes"]), 1)

    def test_nothing_appears(self):
        recorder = self.attach("--wait-for", f"never-{os.getpid()}", ready="waiting")
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(timeout=30), 125)
        self.assertEqual(list(self.folder.iterdir()), [])


class Widely(Attaching):
    """These probes fire in every process that maps the library, so it is a private copy."""

    def setUp(self):
        super().setUp()
        self.libc = self.private_libc()
        self.program = self.compile("worker.c", "-Wl,-rpath,$ORIGIN/lib")
        self.leaky = self.compile("leaky.c", "-Wl,-rpath,$ORIGIN/lib")

    def make_cgroup(self):
        mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
        roots = [mount[1] for mount in mounts if mount[2] == "cgroup" and "perf_event" in mount[3]]
        roots += [mount[1] for mount in mounts if mount[2] == "cgroup2"]
        if not roots:
            self.skipTest("no cgroup hierarchy is mounted")
        cgroup = Path(roots[0]) / self.folder.name
        cgroup.mkdir()
        self.addCleanup(cgroup.rmdir)
        return cgroup

    def test_all_users_of_one_library(self):
        early, bystander = self.worker(self.program), self.worker(self.compile("worker.c", name="bystander"))
        recorder = self.attach("--all", "--lib", self.libc, ready="slowed")
        tell(early, "leak 10", "child 5")
        tell(bystander, "leak 1000")
        self.run_command(self.leaky)
        report = self.detach(recorder)
        self.assertEqual(total_in(report, "leak", "allocations"), 15)
        self.assertEqual(total_in(report, "serve", "allocations"), 2000)
        self.assertEqual(sorted(process["name"] for process in report["processes"]), ["leaky", "worker", "worker"])

    def test_cgroup_members_alone(self):
        cgroup = self.make_cgroup()
        member, newcomer, outsider = (self.worker(self.program) for _ in range(3))
        tell(member, f"join {cgroup}")
        recorder = self.attach("--cgroup", cgroup, ready="slowed")
        tell(member, "leak 10", "child 5")
        tell(newcomer, "leak 1000", f"join {cgroup}", "leak 200")
        tell(outsider, "leak 1000")
        report = self.detach(recorder)
        self.assertEqual(total_in(report, "leak", "allocations"), 215)
        self.assertEqual(len(report["processes"]), 3)

    def test_folder_that_is_no_cgroup(self):
        self.assertIn("cgroup", self.memprobe("record", "--cgroup", self.folder, status=125).stderr)


if __name__ == "__main__":
    harness.main()
