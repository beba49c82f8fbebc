# SPDX-License-Identifier: GPL-2.0-only
"""install, uninstall, list and doctor against the kernel, as root and as an ordinary user."""

import json
import os
import re
import shutil
from pathlib import Path

import harness

PUBLISHED = Path("/run/memprobe/installation")
NOBODY = 65534
MACHINE = os.uname().machine
EVENT = f"probe_libc/perfprofiler_{MACHINE}"


def write_table(line):
    descriptor = os.open(harness.TRACEFS / "uprobe_events", os.O_WRONLY | os.O_APPEND)
    try:
        os.write(descriptor, line.encode())
    finally:
        os.close(descriptor)


def installed():
    return [line for line in harness.uprobe_events() if re.match(r".:(probe_libc|memprobe_set)", line)]


def event_names():
    return {line.split()[0][2:] for line in installed()}


def event_ids():
    return {name: (harness.TRACEFS / "events" / name / "id").read_text() for name in event_names()}


class Installation(harness.Case):
    """Probes a private copy of libc, which no other process uses."""

    def setUp(self):
        super().setUp()
        self.need_root()
        self.enterContext(harness.installation_lock())
        self.addCleanup(self.memprobe, "uninstall")
        os.chown(self.folder, NOBODY, NOBODY)
        # The build folder may be closed to other users.
        self.users_memprobe = shutil.copy(harness.MEMPROBE, self.folder)
        source = re.search(r"libc.so.6 => (\S+)", self.run_command("ldd", "/bin/sh").stdout)[1]
        self.libc = Path(shutil.copy(source, self.folder))

    def as_user(self, *words, group=NOBODY, **options):
        return self.run_command(*words, user=NOBODY, group=group, extra_groups=[], **options)

    def install(self, *flags, **options):
        return self.memprobe("install", "--lib", self.libc, *flags, **options)

    def add_foreign(self, name):
        write_table(f"p:{name} {self.libc}:0x1000")
        self.addCleanup(write_table, f"-:{name}")

    def calls(self):
        return self.compile("probe_calls.c", f"-Wl,-rpath,{self.folder}")

    def test_every_runnable_libc_is_installed_and_listed(self):
        self.assertRegex(self.memprobe("install").stdout, f"{MACHINE} /.*libc.*: \\d+ functions")
        listing = self.memprobe("list", "--json").stdout
        table = [line for line in installed() if "probe_libc" in line]
        self.assertEqual(table, [
            f"{'pr'[p['return']]}:{p['group']}/{p['event']} {p['path']}:{p['offset']:#018x} "
            f"{p['arguments']}" for p in json.loads(listing)["probes"]])
        self.assertIn(f"{EVENT}_malloc_ret", event_names())
        self.assertEqual(self.as_user(self.users_memprobe, "list", "--json").stdout, listing)
        self.memprobe("uninstall")
        self.assertEqual((installed(), PUBLISHED.parent.exists()), ([], False))
        self.assertEqual(json.loads(self.memprobe("list", "--json").stdout), {"probes": []})

    def test_libc_of_another_machine_is_listed_and_skipped(self):
        foreign = "/usr/s390x-linux-gnu/lib/libc.so.6"
        self.assertRegex(self.install("--lib", foreign).stdout, "s390x .*: skipped")
        self.assertNotIn("s390x", "".join(installed()))

    def test_running_twice_changes_nothing(self):
        self.install()
        before = (installed(), event_ids(), PUBLISHED.stat().st_ino)
        self.assertIn("Already installed", self.install().stdout)
        self.assertEqual((installed(), event_ids(), PUBLISHED.stat().st_ino), before)

    def test_leftovers_go_and_foreign_probes_stay(self):
        foreign = {"probe_libc/malloc", f"{EVENT}_pool_free"}
        for name in foreign:
            self.add_foreign(name)
        self.install()
        expected = {name for name in event_names() if name.startswith("probe_libc")}
        for name in ("malloc_1", "cfree", "aligned_alloc_ret", "calloc_ret__return"):
            write_table(f"p:{EVENT}_{name} {self.libc}:0x1000")
        self.install()
        self.assertEqual({name for name in event_names() if name.startswith("probe_libc")}, expected)
        self.memprobe("uninstall")
        self.assertEqual(event_names(), foreign)

    def test_failure_to_publish_rolls_back(self):
        write_table(f"r:{EVENT}_malloc_ret__return {self.libc}:0x1000 obtained_id=$retval")
        before = installed()
        result = self.run_command("unshare", "--mount", "sh", "-c",
                                  'mount -r -t tmpfs none /run && "$@"', "-",
                                  harness.MEMPROBE, "install", "--lib", self.libc, status=1)
        self.assertIn("/run/memprobe", result.stderr)
        self.assertEqual(installed(), before)

    def test_event_in_use_rolls_back(self):
        self.install()
        before, published = sorted(installed()), PUBLISHED.read_bytes()
        other = shutil.copy(self.libc, self.folder / "other.so")
        switch = harness.TRACEFS / "events" / f"{EVENT}_realloc" / "enable"
        switch.write_text("1")
        try:
            result = self.memprobe("install", "--lib", other, status=1)
        finally:
            switch.write_text("0")
        self.assertIn("is in use", result.stderr)
        self.assertEqual((sorted(installed()), PUBLISHED.read_bytes()), (before, published))

    def test_tracefs_is_mounted_if_need_be(self):
        self.run_command("unshare", "--mount", "sh", "-c", 'umount -a -l -t tracefs,debugfs; "$@"',
                         "-", harness.MEMPROBE, "install", "--lib", self.libc)
        self.assertIn(f"{EVENT}_malloc", event_names())

    def test_odd_path_reaches_neither_tracefs_nor_html_raw(self):
        self.libc = self.libc.rename(self.folder / "<b>a&b #:1\np:probe_libc\x1b.so")
        result = self.install("--qt")
        self.assertEqual(result.stdout, f"{MACHINE}\n")
        self.assertIn("&lt;b&gt;a&amp;b #:1\\x0ap:probe_libc\\x1b.so", result.stderr)
        self.assertNotIn("<b>", result.stderr + "".join(harness.uprobe_events()))
        probes = json.loads(self.memprobe("list", "--json").stdout)["probes"]
        self.assertEqual({probe["path"] for probe in probes}, {str(self.libc)})
        self.assertIn("Already installed", self.install().stdout)

    def values_seen_by_perf(self, run):
        """Checks each field against what the program asked for and got."""
        self.need("perf")
        printed = run("perf", "record", "-N", "-o", "perf.data", "--all-user", "--user-callchains",
                      "--call-graph", "dwarf,4096", "-e", "probe_libc:perfprofiler_*", self.calls())
        first, zeroed, moved, aligned, stored = (hex(int(word)) for word in printed.stdout.split())
        lines = run("perf", "script", "-i", "perf.data", "-G", "-F", "event,trace").stdout
        seen = " ".join(re.sub(r"probe_libc:perfprofiler_%s_|: \(.*\)" % MACHINE, "", lines).split())
        self.assertIn(
            f"malloc requested_amount=70001 malloc_ret obtained_id={first} "
            f"calloc requested_blocks=7 requested_amount=70002 calloc_ret obtained_id={zeroed} "
            f"realloc released_id={first} requested_amount=70003 realloc_ret moved_id={moved} "
            f"memalign align=128 requested_amount=70004 memalign_ret obtained_id={aligned} "
            f"posix_memalign align=256 requested_amount=70005 posix_memalign_ret obtained_id={stored}",
            seen)
        self.assertIn(f"free released_id={stored}", seen)
        stacks = run("perf", "script", "-i", "perf.data", "-F", "event,ip,sym").stdout
        self.assertRegex(stacks, r"_calloc: *\n.*calloc.*\n(.*calloc.*\n)?.* main")

    def test_register_and_symbolic_arguments_give_the_same_values(self):
        for method in ("register", "symbolic"):
            with self.subTest(method):
                self.install("--args", method)
                self.values_seen_by_perf(self.run_command)

    def permissions(self):
        paths = [harness.TRACEFS, harness.TRACEFS / "events/header_page", *harness.TRACEFS.iterdir()]
        return {path: (path.stat().st_mode, path.stat().st_gid) for path in paths}

    def test_group_may_use_stock_perf_and_no_more(self):
        before = self.permissions()
        self.install()
        self.assertEqual(self.permissions(), before)
        self.install("--group", NOBODY)
        self.values_seen_by_perf(self.as_user)
        for name in ("trace", "events/enable", "events/sched/sched_switch/id"):
            self.as_user("test", "-r", harness.TRACEFS / name, status=1)
        self.as_user("test", "-w", harness.TRACEFS / "uprobe_events", status=1)
        self.as_user("test", "-x", harness.TRACEFS, group=NOBODY - 1, status=1)
        self.memprobe("uninstall")
        self.assertEqual(self.permissions(), before)

    def record_as_user(self, status=0):
        return self.as_user(self.users_memprobe, "record", "-o", "user.memprobe", self.calls(),
                            status=status)

    def test_ordinary_user_records_once_installed(self):
        self.assertIn("sudo memprobe install", self.record_as_user(status=125).stderr)
        self.assertIn("fix: sudo memprobe install",
                      self.as_user(self.users_memprobe, "doctor", status=1).stdout)
        self.assertIn("sudo", self.as_user(self.users_memprobe, "install", status=1).stderr)
        self.install(umask=0o077)
        self.as_user(self.users_memprobe, "doctor")
        self.record_as_user()
        report = self.report("user.memprobe")
        self.assert_exact(report)
        self.assertLessEqual({70001, 7 * 70002, 70003, 70004, 70005},
                             {site["bytes"] for site in report["sites"]})

    def assert_stale(self, reason):
        self.assertRegex(self.record_as_user(status=125).stderr, f"stale: .*{reason}")
        self.assertRegex(self.as_user(self.users_memprobe, "list").stderr, reason)
        self.assertRegex(self.memprobe("doctor", status=1).stdout, f"PROBLEM .*{reason}")
        self.assertNotIn("Already", self.install().stdout)
        self.memprobe("doctor")

    def test_upgraded_libc_is_noticed(self):
        self.install()
        Path(shutil.copy(self.libc, self.folder / "new")).rename(self.libc)
        self.assert_stale("libc.so.6 was upgraded or replaced")

    def test_reboot_is_noticed(self):
        self.install()
        boot_id = Path("/proc/sys/kernel/random/boot_id").read_bytes()
        PUBLISHED.write_bytes(PUBLISHED.read_bytes().replace(boot_id, boot_id[::-1]))
        self.assert_stale("rebooted")

    def test_damaged_publication_is_noticed(self):
        self.install()
        PUBLISHED.write_bytes(PUBLISHED.read_bytes()[:-5])
        self.assert_stale("damaged")

    def test_removed_events_are_noticed_though_their_ids_are_reused(self):
        self.install()
        fused = [name for name in event_names() if name.startswith("memprobe_set")]
        for name in fused:
            write_table(f"-:{name}")
        self.assertIn("removed", self.record_as_user(status=125).stderr)
        for number in range(len(fused)):
            self.add_foreign(f"somebody_{os.getpid()}/event{number}")
        self.assert_stale("removed")


class PrivateEvents(harness.Case):
    @staticmethod
    def events_of(process):
        return [line for line in harness.uprobe_events() if f":memprobe_{process.pid}_" in line]

    def test_next_run_removes_a_dead_recorders_events_and_no_others(self):
        self.need_root()
        dead, live = (self.start(harness.MEMPROBE, "record", "-o", name, "sh", "-c", "echo; read x")
                      for name in ("dead.memprobe", "live.memprobe"))
        for recorder in (dead, live):
            recorder.stdout.readline()
            self.assertTrue(self.events_of(recorder))
        dead.kill()
        dead.wait()
        kept = self.events_of(live)
        # From there neither owner's pid, nor anything under /run, can be seen.
        self.run_command("unshare", "--pid", "--fork", "--mount-proc", "sh", "-c",
                         'mount -t tmpfs none /run && "$@"', "-", harness.MEMPROBE, "record", "true")
        self.assertEqual((self.events_of(dead), self.events_of(live)), ([], kept))


if __name__ == "__main__":
    harness.main()
