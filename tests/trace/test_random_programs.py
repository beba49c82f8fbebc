# SPDX-License-Identifier: GPL-2.0-only
"""Random multi-threaded programs against the ledger that they keep. SEEDS=N tries more of them."""

import json
import os
import random

import harness
from harness import functions

FIGURES = "allocations", "bytes", "temporary", "unfreed_blocks", "unfreed_bytes"


def ledger_name(site):
    """The function that made the call and its depth, or None for the C library's own blocks."""
    names = functions(site)
    caller = next((name for name in names if name and name.startswith("call_")), None)
    return caller and f"{caller} {names.count('descend')}"


class RandomPrograms(harness.Case):
    def compare(self, order, *flags):
        program = self.compile("random_calls.c", "-fno-builtin")
        for seed in range(int(os.environ.get("SEEDS", 2))):
            shape = random.Random(f"{seed} {order} {flags}")
            words = shape.randrange(1 << 30), shape.randint(2, 12), shape.randint(100, 600), order
            with self.subTest(words=words):
                self.compare_one(self.profile(program, *words, flags=flags, name=f"{seed}.memprobe"), order)

    def compare_one(self, report, order):
        ledger = json.loads(self.recorded.stdout)
        sites = {name: [0] * len(FIGURES) for name in ledger["sites"]}
        peak = other_frees = 0
        for site in report["sites"]:
            if name := ledger_name(site):
                sites[name] = [total + site[figure] for total, figure in zip(sites[name], FIGURES)]
                peak += site["peak_bytes"]
            else:
                self.assertIn("main", functions(site))
                other_frees += site["allocations"] - site["unfreed_blocks"]
        self.assertEqual(sites, ledger["sites"])
        self.assertGreater(min(ledger["frees"], ledger["failed"]), 0)
        self.assertEqual((report["totals"]["frees"] - other_frees, report["totals"]["failed"]),
                         (ledger["frees"], ledger["failed"]))
        self.assertEqual(report["quality"]["truncated_stacks"], 0)
        if order == "in-turn":
            self.assertEqual(peak, ledger["peak_bytes"])

    def test_threads_in_turn_give_the_exact_peak(self):
        self.compare("in-turn")

    def test_threads_at_once_with_uretprobes(self):
        self.compare("at-once", "--returns", "uretprobe")

    def test_threads_at_once_with_return_sites(self):
        self.compare("at-once", "--returns", "sites")


if __name__ == "__main__":
    harness.main()
