# SPDX-License-Identifier: GPL-2.0-only
"""A compile has the most stacks and names for its allocations, so its recording is the costliest."""

import harness


class RecordingSize(harness.Case):
    def test_an_allocation_takes_at_most_eight_bytes(self):
        self.need("g++")
        (self.folder / "small.cpp").write_text("#include <vector>\nstd::vector<int> numbers(9);\n")
        recording = self.record("g++", "-O2", "-c", "small.cpp")
        allocations = self.report(recording)["totals"]["allocations"]
        self.assertGreater(allocations, 10000)
        self.assertLess(recording.stat().st_size, 8 * allocations)


if __name__ == "__main__":
    harness.main()
