# SPDX-License-Identifier: GPL-2.0-only
"""The HTML report, used in headless Chromium as a reader would use it."""

import json
import re

import exports
import harness
from browser import Browser
from exports import FIGURES, HOSTILE


class Page(exports.Case):
    browser = None
    path = None

    @classmethod
    def tearDownClass(cls):
        if cls.browser:
            cls.browser.close()

    def open(self, recording, *flags, **options):
        self.need("chromium")
        self.path = self.export(recording, "html", *flags)
        Page.browser = Page.browser or Browser()
        self.browser.open(self.path, **options)
        return self.browser

    def tearDown(self):
        if self.path:
            self.assertEqual(self.browser.seen("Runtime.exceptionThrown"), [])
            self.assertEqual(self.browser.seen("Log.entryAdded"), [])
            self.assertEqual([sent["request"]["url"] for sent in
                              self.browser.seen("Network.requestWillBeSent")], [self.path.as_uri()])

    def figures(self):
        """The summary's exact numbers, under the keys of the JSON report."""
        exact = self.browser.each("#cards button", "title")
        return {key: int(text.replace(",", "")) for key, text in zip(FIGURES.values(), exact)}

    def assert_figures(self, totals):
        self.assertEqual(self.figures(), {key: totals[key] for key in FIGURES.values()})

    def frames(self, selector=".frame"):
        return [name for name in self.browser.each(selector) if name]

    def sites(self):
        return self.browser.each(".site button")

    def text(self, selector):
        return " ".join(self.browser.each(selector))

    def test_summary_flame_graph_sites_and_histograms_hold_the_reports_figures(self):
        recording = self.record_phases()
        page = self.open(recording)
        self.assert_figures(self.report(recording)["totals"])
        self.assertEqual(self.text("#peak"), "Peak 2.2 MiB")
        self.assertEqual(self.frames(), ["all", "main", "spike", "load_table"])
        for figure, leader in (("Unfreed", "renamed"), ("Allocations", "scratch"),
                               ("Bytes", "spike"), ("Temporary", "scratch")):
            page.click("#figures button", figure)
            self.assertEqual(self.sites()[0], leader)
            page.click("#bottom-up")
            self.assertEqual(self.frames()[1], leader)
        self.assertRegex(self.text("#sizes"), r"≤ 32 B40012.5 KiB.*≤ 2 MiB11.9 MiB$")
        self.assertEqual(sum(int(count or 0) for count in page.each("#lifetimes :nth-child(3):is(span)")), 404)

    def test_sites_sort_and_open(self):
        page = self.open(self.record_phases())
        page.click("#sites th button", "Site")
        self.assertEqual(self.sites(), ["load_table", "pair", "renamed", "scratch", "spike"])
        page.click("#sites th button", "Bytes")
        self.assertEqual(self.sites(), ["spike", "renamed", "load_table", "scratch", "pair"])
        page.click("#sites th button", "Bytes")
        self.assertEqual(self.sites()[0], "pair")
        page.click(".site", "renamed")
        self.assertRegex(self.text(".stack li"), r"^renamedphases.c:\d+ servephases.c:\d+ mainphases")
        page.click(".stacks .link", "Show its callers")
        self.assertEqual(self.frames(), ["all", "renamed", "serve", "main"])

    def test_a_range_refilters_everything(self):
        recording = self.record_phases()
        report = self.report(recording)
        page = self.open(recording)
        page.drag("#plot", (report["peak_ns"] + 100e6) / report["duration_ns"], 0.999)
        self.assertEqual(self.figures(), {"peak_bytes": 801_280, "unfreed_bytes": 500_000,
                                          "allocations": 7, "bytes": 501_280, "temporary": 0})
        self.assertEqual(self.sites(), ["renamed", "load_table", "pair"])
        self.assertNotIn("spike", self.frames())
        self.assertEqual([count for count in page.each("#sizes :nth-child(3):is(span)") if count],
                         ["2", "5"])
        page.click("#clear-range")
        self.assert_figures(report["totals"])

    def test_search_and_zoom(self):
        page = self.open(self.record_phases(), "--by", "bytes")
        page.click(".frame", "serve")
        self.assertEqual(self.frames(), ["all", "main", "serve", "renamed"])
        widths = page.each(".frame", "offsetWidth")
        self.assertEqual(widths[2], widths[0])
        page.click("#unzoom")
        page.hover(".frame", "spike")
        self.assertRegex(self.text("#tooltip"), r"spike1.9 MiB allocated in all, 71.1%phases.c")

        page.press("/", *"SERV", "Enter")
        self.assertEqual(self.frames(".match"), ["serve"])
        self.assertEqual(self.text("#matched"), "489.5 KiB matched, 17.8%")
        self.assertEqual(self.sites(), ["renamed", "pair"])
        page.press("Escape", "/", *"/^(spike|pair)$/", "Enter")
        self.assertEqual(self.sites(), ["spike", "pair"])

    def test_the_keyboard_alone_is_enough(self):
        page = self.open(self.record_phases())
        whole = self.figures()
        page.press("4", "f", "ArrowDown", "ArrowDown", "ArrowRight")
        self.assertRegex(self.text("#frame-status"), r"^serve .* 489.5 KiB")
        page.press("Enter")
        self.assertNotIn("spike", self.frames())
        page.press("Escape", "b")
        self.assertEqual(self.frames()[1], "spike")
        page.press("s", "ArrowDown", "Enter")
        self.assertIn("renamed", self.text(".stack li"))

        page.press("t", "ArrowRight")
        first_range = self.text("#range")
        self.assertRegex(first_range, r"^0 to [\d.]+ m?s$")
        self.assertLess(self.figures()["bytes"], whole["bytes"])
        page.press("ArrowRight", shift=True)
        self.assertNotEqual(self.text("#range"), first_range)
        page.press("Escape")
        self.assertEqual(self.figures(), whole)
        page.press("?")
        self.assertEqual(page.each("#keys", "open"), [True])

    def test_light_and_dark(self):
        brightness = "+getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]"
        page = self.open(self.record(self.compile("answers.c")), scheme="dark")
        self.assertLess(page.evaluate(brightness), 50)
        page.click("#theme")
        self.assertGreater(page.evaluate(brightness), 200)

    def test_hostile_names_stay_text(self):
        argument = "<!--<script>{{script}}</title>" + HOSTILE
        page = self.open(self.record_phases(argument, function=HOSTILE), "--by", "unfreed")
        page.click(".site")
        page.hover(".frame", HOSTILE)
        for selector in ("h1", "title", ".frame", ".site", ".stack", "#tooltip"):
            self.assertIn(HOSTILE, self.text(selector))
        self.assertEqual(page.each("img"), [])
        self.assertNotIn("<img", self.path.read_text())

    def test_doubtful_and_empty_recordings_say_so(self):
        self.open(self.cut_short(self.record(self.compile("leaky.c"))))
        self.assertIn("incomplete recording", self.text(".warning"))
        self.open(self.record("./leaky", flags=["--mode", "growth"]))
        self.assertIn("estimate of resident growth", self.text(".warning"))
        self.open(self.record("true"))
        self.assertIn("no allocations", self.text(".warning"))

    def test_a_compiler_run_is_packed_and_keeps_every_figure(self):
        self.need("g++")
        (self.folder / "small.cpp").write_text("#include <vector>\nint f(int a) { return a; }\n")
        recording = self.record("g++", "-O2", "-c", "small.cpp")
        report = self.report(recording, "--top", "1")
        page = self.open(recording, "--no-fold")
        detail = re.search(r'id="detail".*?>(.*?)</script>', self.path.read_text())[1]
        self.assertIsInstance(json.loads(detail), str)
        self.assert_figures(report["totals"])
        self.assertEqual(len(page.each("#processes tbody tr")), len(report["processes"]))

        limit = self.path.stat().st_size * 3 // 4
        self.open(recording, "--no-fold", "--max-size", limit)
        self.assertLessEqual(self.path.stat().st_size, limit)
        self.assertIn("minor stacks", self.exported.stderr)
        self.assertIn("two innermost frames", self.text("#hints"))
        self.assert_figures(report["totals"])


if __name__ == "__main__":
    harness.main()
