# SPDX-License-Identifier: GPL-2.0-only
"""`report` on programs whose answers are known."""

import fcntl
import json
import os
import pty
import re
import struct
import termios

import harness
from harness import total_in


def section(text, heading):
    """The lines under a heading, up to the next blank one."""
    return text.split(f"\n{heading}")[1].split("\n\n")[0].splitlines()[1:]


class ReportCase(harness.Case):
    def text(self, *flags, **options):
        return self.memprobe("report", self.recording, *flags, **options).stdout

    def on_terminal(self, *flags, columns, **variables):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 50, columns, 0, 0))
        environment = {"TERM": "xterm", "LC_ALL": "C.UTF-8", **variables}
        process = self.start(harness.MEMPROBE, "report", self.recording, *flags, stdout=theirs,
                             env=environment)
        os.close(theirs)
        output = b""
        with open(ours, "rb", buffering=0) as screen:
            try:
                while block := screen.read(65536):
                    output += block
            except OSError:  # how a terminal says that its other end is closed
                pass
        self.assertEqual(process.wait(), 0)
        return output.decode().replace("\r\n", "\n")


class Answers(ReportCase):
    def setUp(self):
        super().setUp()
        self.program = self.compile("answers.c")
        self.recording = self.record(self.program)

    def test_json_has_the_figures_and_whole_stacks(self):
        report = self.report(self.recording)
        self.assert_exact(report)
        self.assertEqual((report["format"], report["command"], report["mode"], report["heap"]),
                         (1, [str(self.program)], "exact", "malloc"))
        self.assertEqual(report["quality"]["warnings"], [])
        self.assertEqual(report["totals"]["peak_bytes"], 3000 + 2**20 + 2**10)
        self.assertEqual(total_in(report, "leak", "unfreed_bytes"), 3000)
        self.assertEqual(total_in(report, "churn", "temporary"), 500)
        self.assertEqual(report["processes"][0]["totals"], report["totals"])
        for figure, total in report["totals"].items():
            self.assertEqual(sum(site.get(figure, 0) for site in report["sites"]), total, figure)
        self.assertEqual(harness.functions(report["sites"][0])[:3], ["malloc", "hold_peak", "main"])

        top = self.report(self.recording, "--by", "allocations", "--top", "1")
        self.assertEqual([site["name"] for site in top["sites"]], ["churn"])
        self.assertEqual(top["totals"], report["totals"])

    def test_the_overview_fits_a_screen_and_leads_to_the_line(self):
        text = self.text()
        source = (harness.PROGRAMS / "answers.c").read_text().splitlines()
        line = next(number for number, code in enumerate(source, 1) if "the leak" in code)
        self.assertLess(len(text.splitlines()), 40)
        self.assertRegex(text, r"(?s)Peak +1\.0 MiB.*Quality +complete.*Live at the peak")
        self.assertRegex(text, r"\nAllocations +556  and \d+ frees\nBytes +1\.\d MiB ")
        self.assertIn("hold_peak", section(text, "Live at the peak")[0])
        [unfreed] = section(text, "Unfreed at the end")
        self.assertRegex(unfreed, rf"2\.9 KiB .* leak  answers\.c:{line}  <- main")
        self.assertRegex(text, r"Unfreed .* of it suppressed")
        self.assertRegex(text, r"Hint: append grows buffers .* 49 allocations")

    def test_each_view_shows_its_answer(self):
        expected = {
            "stacks": r"malloc .*\n +hold_peak .*answers\.c:\d+\n +main",
            "top-down": r"100% +main.*\n +1\.0 MiB .* hold_peak",
            "bottom-up": r"1\.0 MiB .* hold_peak +answers\.c:\d+\n +main",
            "function": r"1\.0 MiB +- +2 +1\.0 MiB +- +hold_peak",
            "line": r"500 +11\.7 KiB +500 +churn +answers\.c:\d+",
            "module": r"556 .* answers\n",
            "timeline": r"1\.0 MiB \|.*#",
            "sizes": r" 32 B +500 ",
            "lifetimes": r"Up to +Blocks +Bytes\n +\d+ [um]s",
            "reallocs": r"49 steps +append .*\n +1 buffer grew to at most 4\.9 KiB",
        }
        for view, pattern in expected.items():
            with self.subTest(view):
                self.assertRegex(self.text("--view", view), pattern)

    def test_threads_and_processes(self):
        self.recording = self.record(self.program, "spawn", name="spawn.memprobe")
        child = self.report(self.recording)["processes"][1]["pid"]
        self.assertRegex(self.text("--view", "thread"), r" 1 +7\.6 KiB +1 +\d+ helper")
        self.assertRegex(self.text("--view", "process"), rf"4\.1 KiB +4\.1 KiB +1 .* {child} answers")
        alone = self.report(self.recording, "--pid", child)
        self.assertEqual((alone["totals"]["bytes"], alone["totals"]["peak_bytes"]), (4242, 4242))
        self.assertEqual(len(alone["processes"]), 1)

    def test_suppressions_show_their_bytes_and_leave_the_totals(self):
        (self.folder / "known").write_text("# on purpose\nleak:^leak$\nleak:absent\n")
        text = self.text("--suppressions", "known")
        self.assertEqual(section(text, "Unfreed at the end"), ["        none"])
        self.assertRegex(section(text, "Suppressed")[0], r"2\.9 KiB .* leak:\^leak\$  3 blocks")
        report = self.report(self.recording, "--suppressions", "known")
        self.assertEqual(report["totals"], self.report(self.recording)["totals"])
        self.assertEqual(report["suppressed"]["bytes"], report["totals"]["unfreed_bytes"])
        self.assertIn("via puts", self.text("--no-builtin-suppressions").replace("_IO_", ""))
        self.text("--suppressions", "known", "--max-unfreed", "0")

    def test_budgets_gate_to_the_byte(self):
        peak = self.report(self.recording)["totals"]["peak_bytes"]
        self.text("--max-peak", peak, "--max-unfreed", "3000")
        self.text("--max-peak", peak - 1, status=3)
        over = self.memprobe("report", "--json", "--max-unfreed", "2999", status=3)
        self.assertIn("(3000 bytes)", over.stderr)
        self.assertEqual(json.loads(over.stdout)["totals"]["peak_bytes"], peak)
        empty = self.memprobe("report", "--to", "0.000001", "--max-peak", "0")
        self.assertIn("no allocations at all", empty.stderr)

    def test_a_cut_recording_is_marked_and_passes_no_gate(self):
        self.recording.write_bytes(self.recording.read_bytes()[:-1])
        self.assertFalse(self.report(self.recording)["quality"]["complete"])
        self.assertRegex(self.text(), r"INCOMPLETE.*\nWarning: the recording is cut short")
        self.text("--max-peak", "1G", status=1)

    def test_colour_and_width_follow_the_terminal(self):
        self.assertRegex(self.text(), r"\A[ -~\n]*\Z")
        self.assertIn("\033[1m", self.on_terminal(columns=80))
        for view in ("overview", "timeline", "sizes", "line", "top-down", "growing"):
            plain = self.on_terminal("--view", view, columns=60, NO_COLOR="1")
            self.assertNotIn("\033", plain)
            self.assertLessEqual(max(map(len, plain.splitlines())), 60, plain)

    def test_the_input_is_the_newest_recording_or_a_pipe(self):
        older = self.folder / "zebra.memprobe"
        older.write_text("not a recording")
        os.utime(older, (0, 0))
        newest = self.memprobe("report", "--json")
        self.assertIn("reading test.memprobe", newest.stderr)
        piped = self.memprobe("report", "--json", "-", input=self.recording.read_bytes(), text=False)
        self.assertEqual(piped.stdout.decode(), newest.stdout)

    def test_a_filter_that_matches_nothing_is_an_error(self):
        for flags, words in ((("--heap", "pool"), "it has: malloc"), (("--pid", "1"), "no process 1"),
                             (("--from", "1h"), "past the end")):
            self.assertIn(words, self.memprobe("report", *flags, status=1).stderr)

    def test_what_comes_to_nothing_says_so(self):
        self.assertRegex(self.text("--view", "top-down", "--older-than", "1h"),
                         r"function in\n +none\n(?s:.*)no block can be as old")
        text = self.text("--skip", "hold.*", "--skip", "hold", "--skip", "hold*")
        self.assertEqual(re.findall(r"--skip '(.*)' matches no", text), ["hold.*"])
        folded = self.memprobe("export", "--format", "folded", "--older-than", "1h")
        self.assertEqual(folded.stdout, "")
        self.assertIn("'unfreed' is 0", folded.stderr)
        self.recording = self.record(self.compile("wrapped.c"), name="kept.memprobe")
        self.assertEqual(section(self.text("--view", "lifetimes"), "Lifetimes"), ["        none"])

    def test_growth_mode_speaks_of_page_faults(self):
        self.recording = self.record(self.program, flags=["--mode", "growth"], name="growth.memprobe")
        self.assertRegex(self.text(), r"\nAllocations +\d+  by page fault\n")
        self.assertIn("malloc heap: growth mode probes no allocator", self.text("--heap", "malloc"))

    def test_any_bytes_in_a_name_stay_text(self):
        hostile = os.fsencode(self.folder) + b"/a\x1b[31m\xff\"\n"
        os.rename(self.program, hostile)
        self.recording = self.record(hostile, b"\xc2\x9b\x1b]0;", name="hostile.memprobe")
        for flags in (("--json",), (), ("--view", "stacks"), ("--view", "process"), ("--view", "module")):
            self.assertRegex(self.text(*flags), r"\A[ -~\n]*\Z")
        self.assertEqual(self.report(self.recording)["command"][1], "\x9b\x1b]0;")


class Naming(ReportCase):
    def test_the_callers_of_a_wrapper_are_the_sites(self):
        self.recording = self.record(self.compile("wrapped.c"))

        def names(*flags):
            return [row.split()[3] for row in section(self.text(*flags), "Live at the peak")]

        self.assertEqual(names(), ["parse", "plan", "render"])
        self.assertEqual(names("--skip", "^p"), ["main", "main", "render"])
        self.assertEqual(names("--no-fold"), ["malloc"])
        self.assertIn("via obtain", self.text())

    def test_the_standard_library_folds_and_names_are_short(self):
        self.recording = self.record(self.compile("containers.cpp"))
        [row, *_] = section(self.text(), "Unfreed at the end")
        self.assertRegex(row, r" shop::Index<\.\.\.>::add  containers\.cpp:\d+  via vector::push_back")
        self.assertRegex(self.text("--view", "reallocs"), r"22 steps +shop::Index")

    def test_unnamed_frames_get_one_hint(self):
        self.recording = self.record(self.compile("answers.c", "-s"))
        text = self.text()
        self.assertRegex(section(text, "Live at the peak")[0], r" answers\+0x[0-9a-f]+")
        self.assertEqual(text.count("--symbols"), 1)

    def test_python_gets_a_hint_only_while_its_pools_are_on(self):
        self.need("/usr/bin/python3")
        for allocator, hints in (("pymalloc", 1), ("malloc", 0)):
            self.recording = self.record("/usr/bin/python3", "-S", "-c", "pass",
                                         name=f"{allocator}.memprobe", env={"PYTHONMALLOC": allocator})
            self.assertEqual(self.text().count("PYTHONMALLOC=malloc"), hints)


class Time(ReportCase):
    def test_a_leak_is_told_from_a_larger_cache(self):
        self.recording = self.record(self.compile("growing.c"))
        text = self.text("--view", "growing")
        self.assertEqual(len(section(text, "Still growing")), 2, text)
        self.assertIn(" forget ", section(text, "Still growing")[0])
        self.assertIn(" remember ", section(text, "Levelled off")[0])

    def test_windows_and_ages(self):
        self.recording = self.record(self.compile("growing.c"), "1000")
        whole = self.report(self.recording)
        in_the_pause = whole["peak_ns"] / 1e9 + 0.9

        def names(figure, *flags):
            return {site["name"] for site in self.report(self.recording, *flags)["sites"] if site[figure]}

        self.assertEqual(names("allocations", "--from", in_the_pause), {"last_words"})
        self.assertEqual(names("allocations", "--to", in_the_pause), {"remember", "forget"})
        age = whole["duration_ns"] / 1e9 - in_the_pause
        self.assertEqual(names("unfreed_bytes", "--older-than", age), {"remember", "forget"})


class Size(ReportCase):
    def test_memory_follows_the_live_set_and_not_the_events(self):
        self.need("/usr/bin/time")
        program, kib = self.compile("flat.c"), []
        for calls in (30_000, 300_000):
            recording = self.record(program, calls, name=f"{calls}.memprobe")
            result = self.run_command("/usr/bin/time", "-f", "%M", harness.MEMPROBE, "report", recording)
            self.assertIn(f"{calls:,}", result.stdout)
            kib.append(int(result.stderr))
        # A chunk of the file is in memory at a time; eight bytes for each event would be more.
        self.assertLess(kib[1] - kib[0], 4096, kib)


class Usage(harness.Case):
    def test_wrong_usage_exits_with_2(self):
        for flags in (("--by", "size"), ("--top", "0"), ("--top", "-1"), ("--view", "pie"), ("a", "b"),
                      ("--from", "2", "--to", "1"), ("--to", "0"), ("--max-peak", "big"), ("--pid", "x"),
                      ("--json", "--view", "sizes"), ("--skip", ""), ("--older-than",), ("--what",)):
            self.assertIn("--help", self.memprobe("report", *flags, status=2).stderr)

    def test_unreadable_input_is_named(self):
        self.assertIn("no recording", self.memprobe("report", status=1).stderr)
        (self.folder / "empty").touch()
        for name in ("absent", "empty", ".", "/dev/zero"):
            self.assertIn(f"'{name}'", self.memprobe("report", name, status=1).stderr)
        self.assertIn("too large", self.memprobe("report", "--suppressions", "/dev/zero", status=1).stderr)


if __name__ == "__main__":
    harness.main()
