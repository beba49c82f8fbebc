# SPDX-License-Identifier: GPL-2.0-only
"""Each export, read by its real reader, holds the figures of `report --json`."""

import json
import os
import pty
import re
import time
from xml.etree import ElementTree

import exports
import harness
from exports import FIGURES, HOSTILE

SVG = "{http://www.w3.org/2000/svg}"
READABLE_FORMATS = ("html", "svg", "folded", "pprof", "chrome", "massif", "heaptrack")


class Readers(exports.Case):
    def folded(self, recording, *flags):
        lines = self.export(recording, "folded", *flags).read_text().splitlines()
        stacks = dict(line.rsplit(" ", 1) for line in lines)
        self.assertEqual(len(stacks), len(lines))
        return {stack: int(value) for stack, value in stacks.items()}

    def svg(self, recording, *flags):
        root = ElementTree.parse(self.export(recording, "svg", *flags)).getroot()
        self.assertLessEqual({node.tag.removeprefix(SVG) for node in root.iter()},
                             {"svg", "style", "g", "title", "rect", "text", "tspan"})
        return [(box.find(f"{SVG}title").text, int(box.get("data-value")))
                for box in root.iter(f"{SVG}g")]

    def pprof(self, recording, *options, flags=()):
        self.need("go")
        return self.run_command("go", "tool", "pprof", *options,
                                self.export(recording, "pprof", *flags),
                                env={**os.environ, "HOME": str(self.folder)}).stdout

    def ms_print(self, recording, *flags):
        self.need("ms_print")
        result = self.run_command("ms_print", self.export(recording, "massif", *flags))
        self.assertEqual(result.stderr, "")
        return result.stdout

    def heaptrack_print(self, recording, *options):
        self.need("heaptrack_print")
        result = self.run_command("heaptrack_print", "--shorten-templates=0", *options, "-f",
                                  self.export(recording, "heaptrack"))
        self.assertEqual(result.stderr, "")
        return result.stdout

    def chrome(self, recording, *flags):
        return json.loads(self.export(recording, "chrome", *flags).read_text())

    def text_of(self, recording, format_name):
        readers = {"pprof": lambda path: self.pprof(path, "-raw"), "massif": self.ms_print,
                   "heaptrack": self.heaptrack_print}
        if format_name in readers:
            return readers[format_name](recording)
        return self.export(recording, format_name).read_text()


class Totals(Readers):
    def setUp(self):
        super().setUp()
        self.before_us = time.monotonic_ns() / 1000
        self.recording = self.record_phases(flags=["--switches"])
        self.totals = self.report(self.recording)["totals"]
        self.assertEqual((self.totals["peak_bytes"], self.totals["unfreed_bytes"]),
                         (2_300_000, 500_000))

    def test_flame_graphs(self):
        for by, key in FIGURES.items():
            self.assertEqual(sum(self.folded(self.recording, "--by", by).values()), self.totals[key])
            self.assertEqual(self.svg(self.recording, "--by", by)[0][1], self.totals[key])
        (stack,) = self.folded(self.recording, "--by", "unfreed")
        self.assertRegex(stack, r"^_start;.*;main;serve;renamed;malloc$")
        (stack,) = self.folded(self.recording, "--by=unfreed", "--bottom-up", "--skip=serve")
        self.assertRegex(stack, r"^malloc;renamed;main;")
        self.assertIn(("spike (1.9 MiB live at the peak, 87%)", 2_000_000), self.svg(self.recording))

    def test_pprof(self):
        raw = self.pprof(self.recording, "-raw")
        self.assertIn("alloc_objects/count alloc_space/bytes inuse_objects/count "
                      "inuse_space/bytes[dflt]\n", raw)
        samples = [map(int, row.split()) for row in re.findall(r"^((?: +\d+){4}):", raw, re.M)]
        self.assertEqual([sum(column) for column in zip(*samples)],
                         [self.totals[key] for key in
                          ("allocations", "bytes", "unfreed_blocks", "unfreed_bytes")])
        self.assertRegex(self.pprof(self.recording, "-top", "-lines", "-unit=B"),
                         r"500000B +100% .* renamed \S*phases.c:\d+")
        self.assertRegex(self.pprof(self.recording, "-top", "-unit=B", flags=["--by=peak"]),
                         r"(?s)of 2300000B total.* 2000000B .* spike")

    def test_massif(self):
        text = self.ms_print(self.recording)
        rows = {int(number): int(size.replace(",", "")) for number, size in
                re.findall(r"^ *(\d+) +[\d,]+ +([\d,]+) +[\d,]+ +0 +0$", text, re.M)}
        self.assertEqual(rows[int(re.search(r"(\d+) \(peak\)", text)[1])], self.totals["peak_bytes"])
        self.assertEqual(rows[max(rows)], self.totals["unfreed_bytes"])
        self.assertRegex(text, r"\(2,000,000B\) 0x\w+: spike \(phases.c:\d+\)")

    def test_heaptrack(self):
        text = self.heaptrack_print(self.recording)
        self.assertIn(f"calls to allocation functions: {self.totals['allocations']} ", text)
        self.assertIn(f"temporary memory allocations: {self.totals['temporary']} ", text)
        self.assertRegex(text, r"400 calls .* from\nscratch\n  at \S*phases.c:\d+")
        for cost, key in (("peak", "peak_bytes"), ("leaked", "unfreed_bytes")):
            self.heaptrack_print(self.recording, "-F", "stacks", "--flamegraph-cost-type", cost)
            lines = (self.folder / "stacks").read_text().splitlines()
            self.assertEqual(sum(int(line.split()[-1]) for line in lines), self.totals[key])

    def test_chrome(self):
        trace = self.chrome(self.recording)
        events = sorted(trace["traceEvents"], key=lambda event: event["ts"])
        heap = [event["args"]["bytes"] for event in events if event["name"] == "heap"]
        self.assertEqual((max(heap), heap[-1]),
                         (self.totals["peak_bytes"], self.totals["unfreed_bytes"]))
        self.assertLessEqual(trace["otherData"]["totals"].items(), self.totals.items())
        for event in events:
            if event["ph"] != "M":
                self.assertTrue(self.before_us < event["ts"] < time.monotonic_ns() / 1000, event)
        self.assertEqual([(event["args"]["size"], event["args"]["stack"][0].split()[0])
                          for event in events if event.get("cat") == "allocation"],
                         [(300_000, "load_table"), (2_000_000, "spike")])
        self.assertIn({"name": "phases"},
                      [event["args"] for event in events if event["name"] == "process_name"])

        slices = [event for event in events if event["ph"] == "X"]
        self.assertEqual(sum(event["name"] == "waiting" and event["dur"] > 100_000
                             for event in slices), 3)
        self.assertIn("running", [event["name"] for event in slices])
        self.assertAlmostEqual(sum(event["dur"] for event in slices),
                               slices[-1]["ts"] + slices[-1]["dur"] - slices[0]["ts"], delta=1)
        smaller = self.chrome(self.recording, "--large", "640")["traceEvents"]
        self.assertEqual(sum(event.get("cat") == "allocation" for event in smaller), 9)


class Content(Readers):
    def test_filters_count_as_in_the_report(self):
        recording = self.record(self.compile("answers.c"), "spawn")
        report = self.report(recording)
        for flags in (["--pid", report["processes"][1]["pid"]],
                      ["--from", report["peak_ns"] / 1e9], ["--older-than", "1h"]):
            totals = self.report(recording, *flags)["totals"]
            for by, key in FIGURES.items():
                self.assertEqual(sum(self.folded(recording, "--by", by, *flags).values()),
                                 totals[key])

    def test_formats_of_one_process_say_what_they_cannot_hold(self):
        self.compile("phases.c")
        recording = self.record("sh", "-c", "for i in 1 2 3 4 5; do ./phases; done")
        for format_name in ("massif", "heaptrack"):
            self.export(recording, format_name)
            self.assertIn("export one process with --pid", self.exported.stderr)

    def test_hostile_names_stay_text(self):
        recording = self.record_phases("]]>\n\033[2J&", function=HOSTILE + ";#\"\n\udcff")
        shown = HOSTILE + ';#"\\x0a\\xff'
        self.assertEqual([stack.split(";")[-2] for stack in self.folded(recording, "--by=unfreed")],
                         [shown.replace(";", ":")])
        self.assertTrue(self.svg(recording, "--by=unfreed")[-1][0].startswith(shown))
        self.assertIn(shown, self.text_of(recording, "pprof"))
        self.assertIn(shown, self.text_of(recording, "heaptrack"))
        self.assertIn(shown.replace("#", "_"), self.text_of(recording, "massif"))
        self.assertIn(shown, [event["args"]["stack"][0] for event in
                              self.chrome(recording, "--large=1k")["traceEvents"]
                              if event.get("cat") == "allocation"])
        for format_name in READABLE_FORMATS:
            self.assertNotIn("\033", self.text_of(recording, format_name))

    def test_every_format_tells_of_doubtful_figures(self):
        cut = self.cut_short(self.record_phases())
        growth = self.record(self.compile("leaky.c"), flags=["--mode", "growth"])
        for format_name in READABLE_FORMATS[1:]:
            self.assertIn("incomplete recording", self.text_of(cut, format_name))
            self.assertIn("the recording is incomplete", self.exported.stderr)
            self.assertIn("estimate of resident growth", self.text_of(growth, format_name))
            self.assertIn("estimate of resident growth", self.exported.stderr)

    def test_a_recording_without_allocations_is_readable_and_says_so(self):
        recording = self.record("true")
        for format_name in READABLE_FORMATS:
            self.text_of(recording, format_name)
            self.assertIn("no allocations", self.exported.stderr)
        self.assertEqual(self.chrome(recording)["otherData"]["totals"]["allocations"], 0)


class Destination(exports.Case):
    def setUp(self):
        super().setUp()
        self.recording = self.record(self.compile("answers.c"))

    def on_terminal(self, *words, **options):
        controller, terminal = pty.openpty()
        self.addCleanup(os.close, controller)
        self.addCleanup(os.close, terminal)
        return self.memprobe("export", *words, stdout=terminal, **options)

    def test_default_is_a_redirected_stdout_or_else_a_file_named_after_the_recording(self):
        self.assertIn("main;hold_peak;malloc 1049600\n", self.memprobe("export", "-f", "FOLDED").stdout)
        self.assertIn("wrote test.html", self.on_terminal("--format", "html").stderr)
        self.assertIn("<!DOCTYPE html>", (self.folder / "test.html").read_text())

    def test_the_suffix_can_stand_for_the_format(self):
        self.memprobe("export", "-o", "graph.svg")
        self.assertIn("<svg", (self.folder / "graph.svg").read_text())
        self.assertIn("html, svg", self.memprobe("export", "-o", "graph", status=2).stderr)
        self.assertIn("no format 'png'", self.memprobe("export", "-f", "png", status=2).stderr)

    def test_binary_never_reaches_a_terminal(self):
        self.assertIn("binary", self.on_terminal("-f", "pprof", "-o", "-", status=2).stderr)
        self.assertIn("binary", self.on_terminal("-f", "pprof", "-o", "/dev/stdout", status=1).stderr)

    def test_a_failure_loses_no_file(self):
        before = self.recording.read_bytes()
        self.memprobe("export", "-f", "svg", "-o", self.recording, status=1)
        self.assertEqual(self.recording.read_bytes(), before)
        (self.folder / "old.json").write_text("old")
        self.memprobe("export", "--heap", "none", "-o", "old.json", status=1)
        self.assertEqual((self.folder / "old.json").read_text(), "old")
        self.assertEqual(list(self.folder.glob(".*")), [])

    def test_a_full_disk_is_a_failure(self):
        for format_name in READABLE_FORMATS:
            result = self.memprobe("export", "-f", format_name, "-o", "/dev/full", status=1)
            self.assertIn("No space left", result.stderr)


if __name__ == "__main__":
    harness.main()
