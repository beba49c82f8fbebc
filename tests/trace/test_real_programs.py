# SPDX-License-Identifier: GPL-2.0-only
"""Real programs, checked against valgrind's DHAT and against their own accounts."""

import json
import re
import signal
import sys

import harness
from harness import MEMPROBE, functions, read_until

sys.path.append(str(harness.SOURCE / "tests" / "bench"))
import workloads


class AgainstDhat(harness.Case):
    def compare(self, command):
        self.need("valgrind", command[0])
        report = self.profile(*command, env=workloads.ENVIRONMENT)
        self.run_command("valgrind", "--tool=dhat", "--dhat-out-file=dhat.json", "--num-callers=2",
                         "--run-libc-freeres=no", *command, env=workloads.ENVIRONMENT)
        points = json.loads((self.folder / "dhat.json").read_text())["pps"]
        totals = report["totals"]
        self.assertGreater(totals["allocations"], 20000)
        for figure, key in ("allocations", "tbk"), ("bytes", "tb"), ("peak_bytes", "gb"):
            expected = sum(point[key] for point in points)
            self.assertAlmostEqual(totals[figure], expected, delta=expected / 1000, msg=figure)
        self.assertLessEqual(report["quality"]["truncated_stacks"], totals["allocations"] / 100)
        return report

    def test_sqlite(self):
        report = self.compare(workloads.sqlite(self.folder, 0.1))
        self.assertTrue(any("sqlite3_step" in functions(site) for site in report["sites"]))

    def test_python(self):
        # The check for cycles makes an int of each address, and those above 1 GiB take 4 bytes more.
        self.compare(workloads.python(self.folder, 0.5, check_circular=False))

    def test_jq(self):
        self.compare(["jq", "-n", "[range(10000) | {id: ., name: tostring}] | group_by(.id % 7) | length"])


class Redis(harness.Case):
    def ask(self, *words, status=0):
        return self.run_command("redis-cli", "-s", "redis.sock", *words, status=status).stdout

    def used_memory(self):
        return int(re.search(r"^used_memory:(\d+)", self.ask("info", "memory"), re.M)[1])

    def test_attach_under_load(self):
        self.need_root()
        self.need("redis-server", "redis-cli", "redis-benchmark")
        server = self.start("redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", "", "--loglevel", "warning")
        self.wait_until(lambda: "PONG" in self.ask("ping", status=None), "redis to start")
        reads = self.start("redis-benchmark", "-s", "redis.sock", "-q", "-l", "-c", "2", "-t", "get", "-r", "1000")
        recorder = self.start(MEMPROBE, "record", "-o", "out", "-p", server.pid)
        read_until(recorder.stderr, "attached")
        before = self.used_memory()
        self.run_command("redis-benchmark", "-s", "redis.sock", "-q", "-c", "4", "-t", "set", "-n", "20000", "-r", "100000000", "-d", "1000")
        growth = self.used_memory() - before
        recorder.send_signal(signal.SIGINT)
        self.assertEqual(recorder.wait(timeout=60), 0)

        self.assertIsNone(reads.poll())
        self.assertRegex(self.ask("info", "stats"), r"total_error_replies:0\b")
        self.assertRegex(self.ask("info", "commandstats"), r"cmdstat_set:calls=20000,.*rejected_calls=0,failed_calls=0")
        report = self.report("out", "--by", "unfreed")
        self.assert_exact(report)
        # Redis counts jemalloc's size classes, which exceed the sizes asked for.
        self.assertGreater(growth, 20000 * 1000)
        self.assertAlmostEqual(report["totals"]["unfreed_bytes"], growth, delta=growth / 10)
        self.assertIn("processInputBuffer", functions(report["sites"][0]))


if __name__ == "__main__":
    harness.main()
