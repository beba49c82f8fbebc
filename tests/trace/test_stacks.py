# SPDX-License-Identifier: GPL-2.0-only
"""Stacks are whole or marked, and have the right names, however the program was built."""

import os
import shutil

from harness import PROGRAMS, Case, functions, main


def line_of(source, comment):
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)


class StackCase(Case):
    def site(self, report, size):
        """The programs give each allocation a size of its own."""
        sites = [site for site in report["sites"]
                 if site["allocations"] == 1 and site["bytes"] == size]
        self.assertEqual(len(sites), 1, f"sites of {size} bytes: {sites}")
        return sites[0]

    def assert_whole(self, report, size, *innermost):
        site = self.site(report, size)
        self.assertEqual(functions(site)[:len(innermost)], list(innermost))
        self.assertFalse(site["truncated"], functions(site))
        return functions(site)


class Unwinding(StackCase):
    def check_shapes(self, *flags, compiler=None):
        report = self.report(self.record(self.compile("stack_shapes.c", *flags, compiler=compiler)))
        deep = self.assert_whole(report, 1001, "malloc", "leaf", *["recurse"] * 301, "main")
        self.assertEqual(deep[-1], "_start")
        self.assert_whole(report, 1002, "malloc", "leaf", "realigned", "main")
        self.assert_whole(report, 1006, "malloc", "leaf", "in_thread")
        self.assertEqual(len(self.assert_whole(report, 1007, "malloc", "leaf", "in_coroutine")), 4)
        self.assertIn("exit", self.assert_whole(report, 1008, "malloc", "leaf", "at_exit"))

        large = self.site(report, 1003)
        self.assertEqual(functions(large), ["malloc", "leaf", "large_frame"])
        self.assertTrue(large["truncated"])

        signalled = self.assert_whole(report, 1004, "malloc", "leaf", "handler")
        self.assertIn("interrupted", signalled[4:])
        self.assertIn("main", signalled[5:])
        self.assertTrue(self.site(report, 1005)["truncated"])
        self.assertEqual(report["quality"]["truncated_stacks"], 2)

    def test_gcc(self):
        self.check_shapes()

    def test_frame_pointers_without_optimisation(self):
        self.check_shapes("-O0", "-fno-omit-frame-pointer")

    def test_clang_and_lld(self):
        self.check_shapes("-fuse-ld=lld", compiler="clang")

    def test_gold_at_a_fixed_address_without_the_search_table(self):
        self.check_shapes("-fuse-ld=gold", "-no-pie", "-Wl,--no-eh-frame-hdr")

    def test_static(self):
        self.check_shapes("-static")

    def test_32_bits(self):
        self.check_shapes("-m32")

    def test_debug_frame_in_a_debug_file(self):
        program = self.compile("stack_shapes.c", "-fno-asynchronous-unwind-tables")
        self.run_command("objcopy", "--only-keep-debug", program, "shapes.debug")
        self.run_command("objcopy", "--strip-all", "--add-gnu-debuglink=shapes.debug", program)
        report = self.report(self.record(program))
        self.assert_whole(report, 1002, "malloc", "leaf", "realigned", "main")

    def test_functions_without_call_frame_information_are_read(self):
        program = self.compile("stack_shapes.c", "-g0", "-fno-asynchronous-unwind-tables")
        report = self.report(self.record(program))
        self.assert_whole(report, 1001, "malloc", "leaf", *["recurse"] * 301, "main")
        self.assertIn("main", self.assert_whole(report, 1004, "malloc", "leaf", "handler"))
        # Its frame is at no fixed distance from its caller's.
        realigned = self.site(report, 1002)
        self.assertEqual((functions(realigned), realigned["truncated"]),
                         (["malloc", "leaf", "realigned"], True))

    def test_stripped_code_without_call_frame_information_is_marked(self):
        program = self.compile("stack_loader.c", "-s", "-fno-asynchronous-unwind-tables")
        site = self.site(self.profile(program, self.plugin("first", 2010)), 2010)
        self.assertEqual((functions(site), site["truncated"]),
                         (["malloc", "first", "enter", None], True))

    def test_through_musl_which_has_no_call_frame_information(self):
        program = self.compile("stack_library_calls.c", "-static", compiler="musl-gcc")
        self.assert_whole(self.profile(program), 1001, "malloc", "strdup", "copy", "main")
        program = self.compile("stack_library_calls.c", compiler="musl-gcc")
        self.assertEqual(functions(self.site(self.profile(program), 1001))[:4],
                         ["malloc", "strdup", "copy", "main"])

    def plugin(self, name, size):
        return self.compile("stack_plugin.c", "-shared", "-fPIC", f"-DNAME={name}",
                            f"-DSIZE={size}", name=f"lib{name}.so")

    def test_library_loaded_where_another_was(self):
        report = self.profile(self.compile("stack_loader.c"), self.plugin("first", 2010),
                              self.plugin("second", 3010))
        self.assertEqual(len(set(self.recorded.stdout.split())), 1, "not at the same address")
        for name, size in ("first", 2010), ("second", 3010):
            self.assert_whole(report, size, "malloc", name, "enter", "main")
            self.assertIn("dlopen", self.assert_whole(report, size + 1, "malloc", "on_load"))
            self.assertIn("dlclose", self.assert_whole(report, size + 2, "malloc", "on_unload"))

    def test_constructor_run_by_the_dynamic_loader(self):
        program = self.compile("stack_loader.c", "-Wl,--no-as-needed", self.plugin("early", 2010))
        self.assertNotIn("main", self.assert_whole(self.profile(program), 2011, "malloc", "on_load"))

    def test_go_calling_c_stops_at_the_change_of_stacks(self):
        self.need("go")
        self.run_command("go", "build", "-o", "cgo", PROGRAMS / "stack_cgo.go",
                         env={**os.environ, "GOCACHE": str(self.folder / "cache")})
        site = self.site(self.profile("./cgo"), 1001)
        self.assertEqual(functions(site)[:2], ["malloc", "in_c"])
        self.assertEqual(functions(site)[-1], "runtime.asmcgocall")
        self.assertTrue(site["truncated"])


class Names(StackCase):
    SOURCE = "stack_names.cpp"

    def frames_in(self, report, size, source):
        return [(frame["function"], frame["line"], frame["inlined"])
                for frame in self.site(report, size)["stack"]
                if frame["file"] and os.path.normpath(frame["file"]) == os.path.normpath(PROGRAMS / source)]

    def assert_lines(self, report):
        self.assertEqual(self.frames_in(report, 1001, self.SOURCE), [
            ("shop::(anonymous namespace)::hidden", line_of(self.SOURCE, "hidden"), True),
            ("shop::Cart::add<int>", line_of(self.SOURCE, "add"), True),
            ("shop::Cart::fill", line_of(self.SOURCE, "fill"), False),
            ("main", line_of(self.SOURCE, "main"), False)])
        self.assert_whole(report, 4, "malloc", "operator new", "foo", "main")

    def own_functions(self, program):
        stack = self.site(self.profile(program), 1001)["stack"]
        return [frame["function"] for frame in stack if frame["module"] == program.name]

    def split(self, program, debug_file):
        debug_file.parent.mkdir(parents=True, exist_ok=True)
        self.run_command("objcopy", "--only-keep-debug", "--compress-debug-sections", program,
                         debug_file)
        self.run_command("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", program)

    def test_compilers_and_dwarf_versions(self):
        for compiler, *flags in (["g++"], ["g++", "-gdwarf-4", "-flto"], ["clang++"],
                                 ["clang++", "-ffunction-sections", "-Wl,--gc-sections"]):
            with self.subTest(compiler=compiler, flags=flags):
                self.assert_lines(self.profile(self.compile(self.SOURCE, *flags, compiler=compiler)))

    def test_function_inlined_into_itself_is_a_call_only_if_the_source_makes_one(self):
        source = "stack_split.c"
        report = self.profile(self.compile(source))
        self.assertEqual(self.frames_in(report, 1001, source), [
            ("obtain", line_of(source, "obtain"), False), ("main", line_of(source, "main obtains"), False)])
        self.assertEqual([frame[:2] for frame in self.frames_in(report, 1002, source)], [
            ("descend", line_of(source, "bottom")), *[("descend", line_of(source, "deeper"))] * 5,
            ("main", line_of(source, "main descends"))])

    def test_relative_source_gets_its_full_path(self):
        self.run_command("g++", "-O2", "-g", self.SOURCE, "-o", self.folder / "names", cwd=PROGRAMS)
        self.assert_lines(self.profile("./names"))

    def test_rust(self):
        self.need("rustc")
        source = "stack_names.rs"
        for flags in [], ["-Csymbol-mangling-version=v0"]:
            with self.subTest(flags=flags):
                self.run_command("rustc", "-O", "-g", *flags, PROGRAMS / source, "-o", "names")
                report = self.profile("./names")
                self.assertEqual(self.frames_in(report, 1001, source), [
                    ("stack_names::shop::reserve", line_of(source, "reserve"), True),
                    ("stack_names::shop::fill", line_of(source, "fill"), False),
                    ("stack_names::main", line_of(source, "main"), False)])
                self.assertEqual(report["quality"]["truncated_stacks"], 0)

    def test_symbols_alone(self):
        self.assertEqual(self.own_functions(self.compile(self.SOURCE, "-g0")),
                         ["shop::Cart::fill", "main", "_start"])

    def test_stripped_code_does_not_take_a_neighbours_name(self):
        program = self.compile(self.SOURCE, "-s", "-Wl,--export-dynamic-symbol=main")
        self.assertEqual(self.own_functions(program), [None, "main", None])

    def test_debuglink_checked_by_its_crc(self):
        program = self.compile(self.SOURCE, "-Wl,--build-id=none")
        debug_file = self.folder / ".debug" / "names.debug"
        self.split(program, debug_file)
        self.assert_lines(self.profile(program))
        with open(debug_file, "ab") as file:
            file.write(b"changed")
        self.assertEqual(self.own_functions(program), [None] * 3)

    def test_debug_file_of_another_build_is_ignored(self):
        program = self.compile(self.SOURCE)
        self.split(program, self.folder / "names.debug")
        self.compile(self.SOURCE, "-O1", name="names.debug")
        self.assertEqual(self.own_functions(program), [None] * 3)

    def test_debuglink_to_a_fifo_does_not_block(self):
        program = self.compile(self.SOURCE)
        self.split(program, self.folder / "names.debug")
        (self.folder / "names.debug").unlink()
        os.mkfifo(self.folder / "names.debug")
        self.assertEqual(self.own_functions(program), [None] * 3)

    def test_build_id_finds_the_lines_of_libc(self):
        frame = self.site(self.profile(self.compile(self.SOURCE)), 4)["stack"][-2]
        self.assertRegex(frame["file"] or "libc6-dbg is not installed", r"/libc-start\.c$")

    def test_dwarf_shared_by_dwz(self):
        self.need("dwz")
        program = self.compile(self.SOURCE)
        twin = shutil.copy(program, self.folder / "twin")
        self.run_command("dwz", "-m", "shared.debug", "-M", "shared.debug", program, twin)
        self.assert_lines(self.profile(program))

    def test_minidebuginfo(self):
        self.need("xz")
        program = self.compile(self.SOURCE, "-g0")
        self.run_command("objcopy", "--only-keep-debug", program, "mini")
        self.run_command("xz", "mini")
        self.run_command("objcopy", "--strip-all", "--add-section=.gnu_debugdata=mini.xz", program)
        self.assertEqual(self.own_functions(program), ["shop::Cart::fill", "main", "_start"])

    def test_recording_reads_the_same_after_a_rebuild_or_deletion(self):
        program = self.compile(self.SOURCE)
        recording = self.record(program)
        before = self.report(recording)
        self.assert_lines(before)
        self.compile("stack_shapes.c", name=program.name)
        self.assertEqual(self.report(recording), before)
        program.unlink()
        self.assertEqual(self.report(recording), before)


if __name__ == "__main__":
    main()
