# SPDX-License-Identifier: GPL-2.0-only
"""One program's own sites give the same figures under every allocator, linker and build."""

import os
import re
import shutil
from pathlib import Path

import harness

# Allocations, bytes and unfreed bytes.
C_SITES = {
    "site_malloc": (100, 10000, 2500),
    "site_calloc": (1, 30000, 30000),
    "site_realloc": (4, 1111000, 1000000),
    "site_aligned": (2, 5640, 5000),
}
CPP_SITES = {"site_new": (1000, 4000, 2000), "site_new_forms": (7, 2112, 768), **C_SITES}
JEMALLOC_NAMES = """malloc calloc realloc free posix_memalign aligned_alloc memalign valloc mallocx
    rallocx xallocx sallocx dallocx sdallocx nallocx mallctl malloc_usable_size""".split()


def figures(report, function):
    return tuple(harness.total_in(report, function, figure)
                 for figure in ("allocations", "bytes", "unfreed_bytes"))


class Allocators(harness.Case):
    def build(self, *flags, name="sites"):
        return self.compile("probe_sites.cpp", "-std=c++17", *flags, name=name)

    def build_as_c(self, *flags, compiler="gcc"):
        self.need(compiler)
        self.run_command(compiler, "-O2", "-g", "-w", "-xc", harness.PROGRAMS / "probe_sites.cpp",
                         "-xnone", *flags, "-o", "sites")
        return self.folder / "sites"

    def library(self, name):
        path = Path(self.run_command("gcc", f"-print-file-name={name}").stdout.strip())
        if not path.is_absolute():
            self.skipTest(f"{name} is not installed")
        return path.resolve()

    def check(self, *command, sites=CPP_SITES, methods=("auto", "sites"), flags=(), **options):
        for method in methods:
            report = self.profile(*command, flags=("--returns", method, *flags), **options)
            self.assertEqual({name: figures(report, name) for name in sites}, sites, method)
            self.assertEqual(report["quality"]["warnings"], [], method)
        return report

    def check_preloaded(self, name, *arguments):
        library = self.library(name)
        report = self.check(self.build(), *arguments, methods=("uretprobe", "auto", "sites"),
                            env={**os.environ, "LD_PRELOAD": str(library)})
        innermost = harness.sites_in(report, "site_new")[0]["stack"][0]
        self.assertEqual(innermost["module"], library.name)

    def test_glibc(self):
        report = self.check(self.build(), "throw")
        self.assertEqual(harness.sites_in(report, "site_new")[0]["stack"][0]["function"], "malloc")

    def test_jemalloc_preloaded_survives_bad_alloc(self):
        self.check_preloaded("libjemalloc.so.2", "throw")

    def test_tcmalloc_preloaded_survives_bad_alloc(self):
        self.check_preloaded("libtcmalloc_minimal.so.4", "throw")

    def test_mimalloc_preloaded(self):
        # Built as C, it aborts where the others throw.
        self.check_preloaded("libmimalloc.so.2")

    def test_tcmalloc_as_a_needed_library(self):
        self.check(self.build(self.library("libtcmalloc_minimal.so.4")), methods=("auto",))

    def test_library_is_foreseen_through_search_paths_and_scripts(self):
        # One that is probed only when it appears would draw a warning.
        (self.folder / "private").mkdir()
        library = shutil.copy(self.library("libjemalloc.so.2"), self.folder / "private")
        for tag in ("enable", "disable"):
            self.check(self.build_as_c(library, f"-Wl,--{tag}-new-dtags,-rpath,$ORIGIN/private"),
                       sites=C_SITES, methods=("auto",))
        self.build_as_c(library)
        script = self.folder / "script"
        script.write_text("#!/usr/bin/env sites\n")
        script.chmod(0o755)
        self.check(script, sites=C_SITES, methods=("auto",), env={
            **os.environ, "LD_LIBRARY_PATH": "/missing:private", "PATH": str(self.folder)})

    def test_jemalloc_linked_in(self):
        self.check(self.build(self.library("libjemalloc_pic.a"), "-ldl"), "throw")

    def test_jemalloc_linked_into_a_stripped_program(self):
        program = self.build(self.library("libjemalloc_pic.a"), "-ldl")
        self.run_command("strip", program, "-o", "stripped")
        self.assertEqual(self.profile(program)["totals"], self.profile("./stripped")["totals"])
        self.assertRegex(self.recorded.stderr, "only the exported functions.*--symbols")

    def prefixed_jemalloc(self, prefix):
        renames = [f"--redefine-sym={name}={prefix}{name}" for name in JEMALLOC_NAMES]
        self.run_command("objcopy", *renames, self.library("libjemalloc_pic.a"), "prefixed.a")
        return ["prefixed.a", "-pthread", "-ldl", "-lm"]

    def test_jemalloc_with_a_prefix(self):
        for prefix in ("_rjem_", "je_"):
            libraries = self.prefixed_jemalloc(prefix)
            self.check(self.build_as_c(f"-DPREFIX={prefix}", *libraries), sites=C_SITES,
                       methods=("auto",))
        self.check(self.compile("probe_prefixed.c", *libraries), sites={"main": (4, 50600, 50000)})

    def test_musl(self):
        for flags in ((), ("-static",)):
            with self.subTest(flags):
                self.check(self.build_as_c(*flags, compiler="musl-gcc"), sites=C_SITES)

    def test_builds(self):
        for flags in (["-static"], ["-static-pie"], ["-no-pie"], ["-m32"], ["-m32", "-static"]):
            with self.subTest(flags):
                self.check(self.build(*flags), "throw")

    def test_linkers(self):
        for linker in ("gold", "lld"):
            self.need(f"ld.{linker}")
            with self.subTest(linker):
                self.check(self.build(f"-fuse-ld={linker}", "-static"), methods=("auto",))

    def test_stripped_static_program_needs_its_symbols(self):
        program = self.build("-static")
        self.run_command("strip", program, "-o", "stripped")
        report = self.report(self.record("./stripped", status=None))
        self.assertFalse(report["quality"]["complete"])
        self.assertRegex(self.recorded.stderr, "statically linked and stripped.*--symbols")
        self.record("./stripped", flags=("--symbols", "/bin/sh"), status=None)
        self.assertIn("'/bin/sh' does not hold its symbols", self.recorded.stderr)
        self.check("./stripped", flags=("--symbols", program), methods=("auto",))

    def test_own_operator_new_is_probed_unless_it_calls_malloc(self):
        for link in ("-pie", "-static"):
            with self.subTest(link):
                self.check(self.compile("probe_own_new.cpp", link), methods=("auto",),
                           sites={"site_new": (2, 80, 32)})
                self.check(self.compile("probe_own_new.cpp", link, "-DWRAPPER"), methods=("auto",),
                           sites={"site_new": (2, 112, 48)})

    def test_seccomp_filter_that_kills_by_default(self):
        self.check(self.compile("probe_seccomp.c"), sites={"site_filtered": (100, 5000, 5000)})

    def test_goroutines_calling_malloc(self):
        self.need("go")
        cache = {"GOCACHE": str(harness.BUILD / "go-cache"), "CGO_ENABLED": "1"}
        self.run_command("go", "build", "-o", "goroutines",
                         harness.PROGRAMS / "probe_goroutines.go", env={**os.environ, **cache})
        report = self.profile("./goroutines")
        from_go = [site for site in report["sites"] if any(
            re.search("Cfunc__Cmalloc", name or "") for name in harness.functions(site))]
        self.assertEqual(sum(site["unfreed_bytes"] for site in from_go), 100000)

    def test_rust(self):
        self.need("rustc")
        self.run_command("rustc", "-O", "-g", "-Awarnings", harness.PROGRAMS / "probe_boxes.rs")
        self.check("./probe_boxes", sites={"probe_boxes::site_boxes": (3, 3552, 3512)},
                   methods=("auto",))


if __name__ == "__main__":
    harness.main()
