# SPDX-License-Identifier: GPL-2.0-only
"""`diff` across runs and builds."""

import json

import harness


class Diff(harness.Case):
    def diff(self, *words):
        return json.loads(self.memprobe("diff", "--json", *words).stdout)

    def test_a_recording_against_itself_or_a_rerun_is_empty(self):
        for flags in ((), ("-s",)):
            program = self.compile("answers.c", *flags)
            first = self.record(program, name=f"first{len(flags)}.memprobe")
            for other in (first, self.record(program, name=f"second{len(flags)}.memprobe")):
                diff = self.diff(first, other)
                self.assertEqual(diff["sites"], [])
                self.assertEqual(set(diff["totals"].values()), {0})
                self.assertIn("No differences", self.memprobe("diff", first, other).stdout)

    def test_a_rebuild_shows_only_what_changed(self):
        old = self.record(self.compile("answers.c", name="before"), name="old.memprobe")
        new = self.record(self.compile("answers.c", "-DCHANGED", "-O1", name="after"), name="new.memprobe")
        diff = self.diff(old, new)
        [site] = diff["sites"]
        self.assertEqual((site["name"], site["unfreed_bytes"], site["allocations"]), ("leak", 2000, 2))
        self.assertEqual((site["old"]["unfreed_bytes"], site["new"]["unfreed_bytes"]), (3000, 5000))
        self.assertEqual(diff["totals"]["peak_bytes"], 2000)
        self.assertEqual(self.diff(new, old)["sites"][0]["unfreed_bytes"], -2000)

        text = self.memprobe("diff", old, new, "--by", "unfreed").stdout
        self.assertRegex(text, r"Unfreed at the end\n +\+2\.0 KiB +67% +leak  answers\.c:\d+.*\n\Z")

    def test_sites_that_come_and_go_are_marked(self):
        old = self.record(self.compile("answers.c"), name="old.memprobe")
        new = self.record(self.compile("wrapped.c"), name="new.memprobe")
        text = self.memprobe("diff", old, new).stdout
        self.assertRegex(text, r"-1\.0 MiB gone +hold_peak")
        self.assertRegex(text, r"\+2\.9 KiB +new +parse")

    def test_it_takes_two_readable_files(self):
        self.memprobe("diff", "one", status=2)
        self.assertIn("'one'", self.memprobe("diff", "one", "two", status=1).stderr)


if __name__ == "__main__":
    harness.main()
