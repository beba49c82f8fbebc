# SPDX-License-Identifier: GPL-2.0-only
"""install --dry-run: which libraries are found, and where their probes go. Needs no root."""

import re
import shutil
from pathlib import Path

import harness

# The folder of Debian's cross package, and the places of realloc's two arguments.
MACHINES = {
    "i386": ("i686-linux-gnu", "+4(%sp)", "+8(%sp)"),
    "x32": ("x86_64-linux-gnux32", "%di", "%si"),
    "aarch64": ("aarch64-linux-gnu", "%x0", "%x1"),
    "arm": ("arm-linux-gnueabihf", "%r0", "%r1"),
    "riscv64": ("riscv64-linux-gnu", "%a0", "%a1"),
    "ppc64le": ("powerpc64le-linux-gnu", "%gpr3", "%gpr4"),
    "s390x": ("s390x-linux-gnu", "%r2", "%r3"),
}
FIELDS = {
    "malloc": "requested_amount", "malloc_ret": "obtained_id",
    "calloc": "requested_blocks requested_amount", "calloc_ret": "obtained_id",
    "realloc": "released_id requested_amount", "realloc_ret": "moved_id",
    "memalign": "align requested_amount", "memalign_ret": "obtained_id",
    "posix_memalign": "align requested_amount", "posix_memalign_ret": "obtained_id",
    "valloc": "requested_amount", "valloc_ret": "obtained_id",
    "pvalloc": "requested_amount", "pvalloc_ret": "obtained_id",
    "free": "released_id",
}
DEFINITION = re.compile(r"([pr]):probe_libc/perfprofiler_(x86_64|[^_]+)_(\w+) (.+):(0x\w+) (.*)")


class DryRun(harness.Case):
    def plan(self, *flags):
        self.planned = self.memprobe("install", "--dry-run", *flags)
        keys = ("kind", "machine", "name", "path", "offset", "arguments")
        return [dict(zip(keys, DEFINITION.fullmatch(line).groups()))
                for line in self.planned.stdout.splitlines()]

    def cross_libc(self, machine):
        path = Path("/usr", MACHINES[machine][0], "lib/libc.so.6")
        if not path.exists():
            self.skipTest(f"the cross libc for {machine} is not installed")
        return path

    def offsets_by_readelf(self, path):
        """Of each function's default version, where a call from within the library enters."""
        text = self.run_command("readelf", "-W", "--segments", "--dyn-syms", path).stdout
        [(start, address)] = re.findall(r"LOAD +(\w+) (\w+) .* R E ", text)
        symbols = re.findall(r": (\w+) +\w+ FUNC .*?(?:<localentry>: (\d+)\])? +\d+ (\w+)@@", text)
        return {name: (int(value, 16) & ~1) + int(local or 0) - int(address, 16) + int(start, 16)
                for value, local, name in symbols}

    def test_cross_libcs_agree_with_readelf(self):
        for machine, (_, first, second) in MACHINES.items():
            with self.subTest(machine):
                path = self.cross_libc(machine)
                probes = {probe["name"]: probe for probe in self.plan("--lib", path)}
                offsets = self.offsets_by_readelf(path)
                probes.pop("posix_memalign_ret", None)
                self.assertLessEqual(set(FIELDS) - {"posix_memalign_ret"}, set(probes))
                for name, probe in probes.items():
                    self.assertEqual((probe["machine"], probe["kind"], int(probe["offset"], 16)),
                                     (machine, "r" if name.endswith("_ret") else "p",
                                      offsets[name.removesuffix("_ret")]))
                self.assertEqual(re.findall(r"=(\S+):", probes["realloc"]["arguments"]),
                                 [first, second])

    def test_thumb_code_comes_with_a_warning(self):
        self.plan("--lib", self.cross_libc("arm"))
        self.assertIn("malloc is Thumb code", self.planned.stderr)

    def test_events_have_the_scripts_fields_and_no_duplicates(self):
        probes = self.plan("--lib", self.cross_libc("aarch64"))
        fields = {probe["name"]: " ".join(re.findall(r"(\w+)=", probe["arguments"]))
                  for probe in probes}
        self.assertEqual({name: fields[name] for name in FIELDS}, FIELDS)
        self.assertEqual(len({(probe["kind"], probe["offset"]) for probe in probes}), len(probes))

    def place(self, machine, path):
        target = self.folder / path
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(self.cross_libc(machine), target)
        return str(target)

    def test_root_is_searched_through_links_and_configuration(self):
        expected = {
            # The folder's name must not decide the architecture.
            ("riscv64", self.place("riscv64", "usr/lib/aarch64-linux-gnu/libc.so.6")),
            ("i386", self.place("i386", "usr/lib32/libc.so.6")),
            ("s390x", self.place("s390x", "opt/odd/libc.so.6")),
            ("arm", self.place("arm", "store/libc-2.36.so")),
        }
        (self.folder / "lib").symlink_to("/usr/lib")
        (self.folder / "lib64").mkdir()
        (self.folder / "lib64/libc.so.6").symlink_to("/store/libc-2.36.so")
        (self.folder / "usr/libx32").mkdir()
        (self.folder / "usr/libx32/libc.so.6").hardlink_to(self.folder / "usr/lib32/libc.so.6")
        (self.folder / "usr/lib/libc.so.6").write_text("not ELF")
        (self.folder / "etc/conf.d").mkdir(parents=True)
        (self.folder / "etc/ld.so.conf").write_text("include conf.d/*.conf\n")
        (self.folder / "etc/conf.d/a.conf").write_text("include /etc/ld.so.conf\r\n /opt/odd # x\r\n")
        found = [(probe["machine"], probe["path"]) for probe in self.plan("--root", self.folder)
                 if probe["name"] == "malloc"]
        self.assertCountEqual(found, expected)

    def test_root_is_searched_through_the_loaders_cache(self):
        self.need_root()
        path = self.place("i386", "hidden/libc.so.6")
        (self.folder / "etc").mkdir()
        self.run_command("/sbin/ldconfig", "-r", self.folder, "/hidden")
        self.assertEqual({probe["path"] for probe in self.plan("--root", self.folder)}, {path})

    def test_false_mallocs_get_no_probe_and_are_explained(self):
        (self.folder / "versions").write_text("OLD { }; NEW { global: *; } OLD;")
        library = self.compile("probe_odd_libc.c", "-shared", "-fPIC", "-fno-builtin",
                               "-Wl,--version-script=versions,-Ttext-segment=0x400000")
        offsets = self.offsets_by_readelf(library)
        for method in ("register", "symbolic"):
            entries = [(probe["name"], int(probe["offset"], 16))
                       for probe in self.plan("-v", "--lib", library, "--args", method)
                       if probe["kind"] == "p"]
            self.assertEqual(entries, [(name, offsets[name])
                                       for name in ("malloc", "free", "calloc", "valloc")])
        for reason in ("1 inlined copy of malloc, the first in calloc", "malloc.cold: a cold",
                       "cfree: an alias of free", "not the symbol's default version",
                       "realloc: the library does not define it",
                       "requested_amount is the parameter 'nbytes'"):
            self.assertIn(reason, self.planned.stderr)

    def test_bad_libraries_are_refused_with_the_cause(self):
        (self.folder / "text").write_text("hello")
        (self.folder / "cut").write_bytes(self.cross_libc("i386").read_bytes()[:5000])
        for flags, complaint in ((("--lib", "missing"), "No such file"),
                                 (("--lib", "text"), "not an ELF"),
                                 (("--lib", "cut"), "no allocator function"),
                                 (("--root", "."), "found no libc.so.6"),
                                 (("--lib", self.cross_libc("s390x"), "--args", "symbolic"),
                                  "libc6-dbg")):
            with self.subTest(flags):
                result = self.memprobe("install", "--dry-run", *flags, status=1)
                self.assertIn(complaint, result.stderr)
                self.assertEqual(result.stdout, "")
        self.memprobe("install", "--args", "guess", status=2)


if __name__ == "__main__":
    harness.main()
