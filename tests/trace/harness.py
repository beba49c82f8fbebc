# SPDX-License-Identifier: GPL-2.0-only
"""What the end-to-end tests share: building programs, running memprobe, reading its answers."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

SOURCE = Path(os.environ.get("MEMPROBE_SOURCE", Path(__file__).resolve().parents[2]))
BUILD = Path(os.environ.get("MEMPROBE_BUILD", SOURCE / "build"))
MEMPROBE = BUILD / "memprobe"
PROGRAMS = SOURCE / "tests" / "programs"
TRACEFS = Path("/sys/kernel/tracing")
SKIP_STATUS = 77

# Under `sudo make check` the recorded programs must not drop to the invoking user.
for variable in ("SUDO_USER", "SUDO_UID", "SUDO_GID", "DEBUGINFOD_URLS"):
    os.environ.pop(variable, None)

# Under nohup, or in a shell's background, every child would ignore these.
for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT):
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, signal.SIG_DFL)


def uprobe_events():
    """Every uprobe registered on this machine, a line each."""
    if not (TRACEFS / "uprobe_events").exists():
        subprocess.run(["mount", "-t", "tracefs", "nodev", TRACEFS], check=True)
    return (TRACEFS / "uprobe_events").read_text(errors="replace").splitlines()


def probes_of(pid):
    """The uprobes that the recorder with this pid registered."""
    return [line for line in uprobe_events() if f":memprobe_{pid}_" in line]


def state_of(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def system_libc():
    return Path(re.search(r"/\S+/libc\.so\.6", Path("/proc/self/maps").read_text())[0])


def tell(worker, *commands):
    """Has tests/programs/worker.c carry out each command."""
    for command in commands:
        print(command, file=worker.stdin, flush=True)
        assert worker.stdout.readline(), f"the worker ended at '{command}'"


def read_until(stream, text):
    """The lines up to the first that holds the text."""
    lines = ""
    while text not in lines:
        line = stream.readline()
        assert line, f"'{text}' never came:\n{lines}"
        lines += line
    return lines


@contextlib.contextmanager
def installation_lock():
    """Held by tests that touch the machine's one installation, so that they can run in parallel."""
    with open("/run/lock/memprobe-tests", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def functions(site):
    return [frame["function"] for frame in site["stack"]]


def sites_in(report, function):
    """The sites whose stacks pass through the function."""
    return [site for site in report["sites"] if function in functions(site)]


def total_in(report, function, figure):
    return sum(site[figure] for site in sites_in(report, function))


class Case(unittest.TestCase):
    """Each test gets a scratch folder, self.folder, in which its commands run."""

    maxDiff = None

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="memprobe-test-"))
        self.folder.chmod(0o755)
        self.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)

    def need(self, *programs):
        for program in programs:
            if not shutil.which(program):
                self.skipTest(f"{program} is not installed")

    def need_root(self):
        if os.geteuid() != 0:
            self.skipTest("tracing needs root")

    def run_command(self, *words, status=0, **options):
        """Runs to the end and checks the exit status, unless that is None."""
        defaults = {"cwd": self.folder, "timeout": 300}
        if "input" not in options:
            defaults["stdin"] = subprocess.DEVNULL
        if options.get("text", True):
            defaults.update(text=True, errors="replace")
        if "stdout" not in options:
            defaults["stdout"] = subprocess.PIPE
        words = [word if isinstance(word, bytes) else str(word) for word in words]
        result = subprocess.run(words, stderr=subprocess.PIPE, **{**defaults, **options})
        if status is not None:
            self.assertEqual(result.returncode, status, f"{words}\n{result.stderr}")
        return result

    def start(self, *words, **options):
        """Starts a process that is killed, if need be, when the test ends."""
        defaults = {"cwd": self.folder, "text": True, "stdin": subprocess.PIPE,
                    "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen([str(word) for word in words], **{**defaults, **options})
        self.addCleanup(self._end, process)
        return process

    @staticmethod
    def _end(process):
        process.terminate()
        try:
            process.wait(timeout=10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        for pipe in (process.stdin, process.stdout, process.stderr):
            if pipe:
                with contextlib.suppress(OSError):
                    pipe.close()

    def wait_until(self, condition, what, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            self.assertLess(time.monotonic(), deadline, f"timed out waiting for {what}")
            time.sleep(0.02)

    def compile(self, source, *flags, name=None, compiler=None):
        """Builds a file of tests/programs, optimised and without frame pointers."""
        output = self.folder / (name or Path(source).stem)
        compiler = compiler or ("g++" if str(source).endswith(".cpp") else "gcc")
        self.need(compiler)
        self.run_command(compiler, "-O2", "-g", "-fomit-frame-pointer", "-D_GNU_SOURCE", "-pthread",
                         "-w", PROGRAMS / source, "-o", output, *flags)
        return output

    def memprobe(self, *words, **options):
        return self.run_command(MEMPROBE, *words, **options)

    def record(self, *command, flags=(), name="test.memprobe", **options):
        """Records a command and returns the recording's path."""
        self.need_root()
        self.recorded = self.memprobe("record", "-o", name, *flags, "--", *command, **options)
        return self.folder / name

    def report(self, recording, *flags):
        return json.loads(self.memprobe("report", "--json", recording, *flags).stdout)

    def profile(self, *command, **options):
        """Records a command, checks that nothing was lost, and returns the JSON report."""
        report = self.report(self.record(*command, **options))
        self.assert_exact(report)
        return report

    def assert_exact(self, report):
        quality = report["quality"]
        if quality["lost_events"] and not quality["complete"] and b"__tsan_init" in MEMPROBE.read_bytes():
            self.skipTest("ThreadSanitizer's locks put a drainer to sleep; the loss was reported")
        self.assertEqual((quality["complete"], quality["lost_events"], quality["unmatched_frees"]),
                         (True, 0, 0), quality)


def main():
    """Exits as automake expects. A skipped test skips the file, and in CI fails it."""
    result = unittest.main(exit=False, verbosity=2).result
    if not result.wasSuccessful() or not result.testsRun:
        sys.exit(1)
    if result.skipped:
        sys.exit(1 if os.environ.get("CI") else SKIP_STATUS)
