# SPDX-License-Identifier: GPL-2.0-only
"""record --probes: a user's own allocator, in a heap of its own."""

import harness
from test_allocators import figures

POOL = """[pool]
heap    = pool
alloc   = pool_alloc(_, size)
alloc   = pool_calloc(_, count, size)
alloc   = pool_weighted(size=narrow)
alloc   = pool_get(_, out, size=nbytes)
alloc   = pool_large(_, size)
realloc = pool_resize(_, ptr, size)
free    = pool_free(_, ptr)
"""
PLAIN = (5, 1500, 1200)


class ProbeFiles(harness.Case):
    def run_with(self, text, *command, flags=(), heap="pool", **options):
        (self.folder / "pool.ini").write_bytes(text.encode())
        self.recording = self.record(*command, flags=("--probes", "pool.ini", *flags), **options)
        return self.report(self.recording, *(("--heap", heap) if heap else ()))

    def test_pool_in_the_executable(self):
        for compiler, flags in (("gcc", []), ("gcc", ["-O0"]), ("gcc", ["-m32"]),
                                ("gcc", ["-static"]), ("clang", []), ("clang", ["-O0"])):
            with self.subTest(compiler=compiler, flags=flags):
                report = self.run_with(POOL, self.compile("probe_pool.c", *flags, compiler=compiler))
                self.assert_exact(report)
                self.assertEqual(figures(report, "site_plain"), PLAIN)
                self.assertEqual(figures(report, "site_large"), (1, 7000, 7000))

    def test_malloc_beneath_a_pool_keeps_its_whole_stack(self):
        self.run_with(POOL, self.compile("probe_pool.c"))
        report = self.report(self.recording)
        [chunk] = harness.sites_in(report, "pool_alloc")
        self.assertEqual(harness.functions(chunk)[:4], ["malloc", "pool_alloc", "site_plain", "main"])
        self.assertEqual((chunk["bytes"], chunk["truncated"]), (1 << 20, False))
        self.assertEqual(figures(report, "site_large"), (1, 7000, 7000))

    def test_stored_block_counts_whatever_the_function_returns(self):
        report = self.run_with("[pool]\nalloc = pool_try(_, out, size)\n"
                               "alloc = pool_fill(_, out, size)\n", self.compile("probe_pool.c"))
        self.assertEqual(figures(report, "site_stored"), (2, 30, 30))

    def build_with_library(self):
        library = self.compile("probe_pool.c", "-DPOOL_ONLY", "-shared", "-fPIC", name="libpool.so.1")
        return self.compile("probe_pool.c", "-DUSER_ONLY", library)

    def test_pool_in_a_library_from_a_file_saved_on_windows(self):
        text = "\ufeff" + POOL.replace("heap ", "  LIBRARY = libpool.so*  # ours\n\nHeap")
        report = self.run_with(text.replace("\n", "\r\n"), self.build_with_library())
        self.assert_exact(report)
        self.assertEqual(figures(report, "site_plain"), PLAIN)

    def test_longjmp_and_swapcontext_out_of_a_call(self):
        report = self.run_with(POOL, self.compile("probe_pool.c"), "jump")
        self.assertEqual(figures(report, "site_abandoned"), (0, 0, 0))
        self.assertEqual(figures(report, "site_suspended"), (1, 64, 64))
        self.assertEqual(figures(report, "site_meanwhile"), (3, 96, 96))

    def test_function_with_unknown_returns_is_refused_until_forced(self):
        text, program = "[pool]\nalloc = pool_delegate(_, size)\n", self.compile("probe_pool.c")
        report = self.run_with(text, program, heap=None)
        self.assertFalse(report["quality"]["complete"])
        self.assertRegex(self.recorded.stderr,
                         "pool.ini:2: pool_delegate in .* is not probed: its returns cannot all be found")
        report = self.run_with(text, program, flags=("--returns", "uretprobe"))
        self.assertEqual(figures(report, "site_delegate"), (1, 9, 9))

    def test_cpp_method_that_throws_is_named_by_its_path(self):
        report = self.run_with("[arena]\nalloc = game::Arena::allocate(_, size)\n",
                               self.compile("probe_arena.cpp"), heap="arena")
        self.assertEqual(figures(report, "game::Arena::allocate"), (1, 123, 123))

    def test_template_and_operator_are_named_as_in_the_source(self):
        report = self.run_with("[pool]\nalloc = game::Slab<int,8>::take(_, size)\n"
                               "alloc = Node::operator new(size)\n", self.compile("probe_arena.cpp"))
        self.assertEqual(figures(report, "game::Slab<int, 8>::take"), (1, 12, 12))
        self.assertEqual(figures(report, "Node::operator new"), (1, 24, 24))

    def test_tail_call_into_another_library_is_followed_or_reported(self):
        program = self.compile("probe_arena.cpp")
        report = self.run_with("[a]\nalloc = game::Arena::from_heap(_, size)\n", program, heap="a")
        self.assert_exact(report)
        self.assertEqual(figures(report, "main"), (1, 77, 77))
        report = self.run_with("[a]\nalloc = first_zero(_, size)\n", program, heap=None)
        self.assertFalse(report["quality"]["complete"])
        self.assertIn("first_zero may end by jumping to memchr", self.recorded.stderr)

    def test_inlined_function_is_reported(self):
        self.run_with("[a]\nalloc = quick_alloc(size)\n", self.compile("probe_arena.cpp"), heap=None)
        self.assertIn("quick_alloc is inlined into main", self.recorded.stderr)

    def test_what_is_not_found_is_explained(self):
        program = self.build_with_library()
        for lines, complaint in (
                ("alloc = pool_aloc(_, size)",
                 "pool.ini:2: no probed file defines pool_aloc; did you mean pool_alloc"),
                ("alloc = pool_alloc(_, size)\nlibrary = libother.so",
                 "libpool.so.1 does, but the 'library' line rules it out"),
                ("alloc = pool_alloc(size=bytes)", "no parameter 'bytes', only (pool, nbytes)")):
            with self.subTest(lines):
                self.run_with(f"[pool]\n{lines}\n", program, heap=None, status=None)
                self.assertIn(complaint, self.recorded.stderr)

    def test_near_names_in_cpp_are_spelled_as_in_the_source(self):
        self.run_with("[a]\nalloc = take(_, size)\nalloc = game::Arena::alocate(_, size)\n",
                      self.compile("probe_arena.cpp"), heap=None)
        self.assertIn("take; did you mean game::Slab<int, 8>::take", self.recorded.stderr)
        self.assertIn("alocate; did you mean game::Arena::allocate", self.recorded.stderr)

    def test_bad_file_stops_the_run_with_its_line(self):
        self.need_root()
        (self.folder / "bad.ini").write_text("[pool]\n\nalloc = pool_alloc(_, bytes)\n")
        result = self.memprobe("record", "--probes", "bad.ini", "touch", "ran", status=125)
        self.assertIn("bad.ini:3: unknown role 'bytes'", result.stderr)
        self.assertFalse((self.folder / "ran").exists())


if __name__ == "__main__":
    harness.main()
