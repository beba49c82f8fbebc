# SPDX-License-Identifier: GPL-2.0-only
"""An emulated machine with no network, and a shell in it that is reached through its console."""

import gzip
import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path
from typing import NamedTuple

from harness import BUILD, MEMPROBE, SOURCE

CPU_COUNT = int(os.environ.get("GUEST_CPUS", 3))
TIMEOUT_SECONDS = 300


class Machine(NamedTuple):
    cpu: str
    board: str
    console: str
    loader: str


MACHINES = {
    "amd64": Machine("x86_64", "-machine pc -cpu qemu64", "ttyS0", "/lib64/ld-linux-x86-64.so.2"),
    "arm64": Machine("aarch64", "-machine virt -cpu max,pauth-impdef=on,sve=off,sme=off", "ttyAMA0",
                     "/lib/ld-linux-aarch64.so.1"),
}


class Guest:
    def __init__(self, architecture, *configure_options):
        """Fetches and builds what the build folder lacks. The host's own CPU needs no second build."""
        self.machine = MACHINES[architecture]
        self.cache = BUILD / "vm" / architecture
        self.triplet = f"{self.machine.cpu}-linux-gnu"
        scripts = SOURCE / "tests" / "vm"
        if self.machine.cpu == platform.machine():
            subprocess.run([scripts / "fetch", architecture, self.cache], check=True)
            self.memprobe, self.sysroot, self.compiler = MEMPROBE, Path("/"), "gcc"
        else:
            subprocess.run([scripts / "cross-build", architecture, self.triplet, self.cache,
                            *configure_options], check=True)
            self.memprobe = self.cache / "build" / "memprobe"
            self.sysroot, self.compiler = self.cache / "sysroot", self.cache / "cc"
        self.qemu = None

    def _copy_with_libraries(self, source, destination, root):
        destination.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, destination)
        dynamic = subprocess.run(["readelf", "-d", source], check=True, capture_output=True, text=True)
        for name in re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic.stdout):
            self._copy_library(name, root)

    def _copy_library(self, name, root):
        copy = root / "lib" / self.triplet / name
        if not copy.exists():
            places = (self.sysroot / folder / self.triplet / name for folder in ("lib", "usr/lib"))
            self._copy_with_libraries(next(filter(Path.exists, places)), copy, root)

    def _pack(self, initramfs):
        with tempfile.TemporaryDirectory() as folder:
            root = Path(folder)
            root.chmod(0o755)
            self._copy_with_libraries(self.memprobe, root / "bin" / "memprobe", root)
            self._copy_with_libraries(self.cache / "busybox", root / "bin" / "busybox", root)
            self._copy_library("libgcc_s.so.1", root)  # pthread_exit loads it
            shutil.copy(SOURCE / "tests" / "vm" / "init", root)
            for name in "proc", "sys", "dev", "lib64":
                (root / name).mkdir()
            loader = root / self.machine.loader[1:]
            loader.symlink_to(f"/lib/{self.triplet}/{loader.name}")
            subprocess.run("chmod -R a+rX . && find . | cpio --quiet -o -H newc -R 0:0", shell=True,
                           cwd=root, stdout=initramfs, check=True)

    def boot(self):
        with tempfile.NamedTemporaryFile() as initramfs:
            self._pack(initramfs)
            self.qemu = subprocess.Popen(
                [f"qemu-system-{self.machine.cpu}", *self.machine.board.split(), "-accel", "tcg",
                 "-smp", str(CPU_COUNT), "-m", "1G", "-nodefaults", "-nic", "none", "-display", "none",
                 "-serial", "stdio", "-no-reboot", "-kernel", os.environ.get("GUEST_KERNEL", self.cache / "kernel"),
                 "-initrd", initramfs.name, "-append",
                 f"console={self.machine.console} quiet panic=-1 mitigations=off no_timer_check "
                 "cryptomgr.notests init_on_alloc=0"],
                stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            self._watched(self._await_shell)

    def halt(self):
        self.qemu.kill()
        self.qemu.communicate()

    def _watched(self, work, *arguments):
        watchdog = threading.Timer(TIMEOUT_SECONDS, self.qemu.kill)
        watchdog.start()
        try:
            return work(*arguments)
        finally:
            watchdog.cancel()

    def _await_shell(self):
        console = b""
        while not console.endswith(b"guest ready\n"):
            line = self.qemu.stdout.readline()
            assert line, f"the guest did not boot:\n{console.decode(errors='replace')}"
            console += line

    def _converse(self, line, data):
        self.qemu.stdin.write(line.encode() + b"\n" + data)
        self.qemu.stdin.flush()
        header = [self.qemu.stdout.readline() for _ in range(3)]
        assert all(number.strip().isdigit() for number in header), f"the guest hung or died at '{line}': {header}"
        status, *sizes = map(int, header)
        return subprocess.CompletedProcess(line, status, *map(self.qemu.stdout.read, sizes))

    def run(self, line, data=b""):
        """Runs a line in the shell of tests/vm/init. It must read all the data from descriptor 3."""
        return self._watched(self._converse, line, data)

    def put(self, path):
        """Copies a program to the same path in the guest."""
        data, name = gzip.compress(path.read_bytes()), shlex.quote(str(path))
        self.run(f"head -c {len(data)} <&3 | gunzip >{name} && chmod 755 {name}", data).check_returncode()

    def get(self, path):
        result = self.run(f"cat {shlex.quote(str(path))}")
        result.check_returncode()
        path.write_bytes(result.stdout)
