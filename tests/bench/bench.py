# SPDX-License-Identifier: GPL-2.0-only
"""Times memprobe beside the kernel's floor and other profilers, and prints Markdown tables.

Each round runs every contender once, so that the machine's moods fall on all alike.
"""

import argparse
import json
import os
import re
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import workloads

sys.path.append(str(workloads.HERE.parent / "trace"))
from harness import BUILD, MEMPROBE, installation_lock, system_libc

FLOOR = BUILD / "tests" / "bench" / "floor"
MIB = 1 << 20


class Run:
    """One finished command: its wall time, what it said, and its and its children's CPU time."""

    def __init__(self, *words, environment=None):
        with tempfile.TemporaryFile("w+", errors="replace") as said:
            start = time.monotonic()
            process = subprocess.Popen([str(word) for word in words], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                       stderr=said, env={**workloads.ENVIRONMENT, **(environment or {})})
            _, status, usage = os.wait4(process.pid, 0)
            self.seconds = time.monotonic() - start
            process.returncode = status
            said.seek(0)
            self.stderr = said.read()
        if status:
            sys.exit(f"{shlex.join(map(str, words))} failed:\n{self.stderr}")
        self.cpu_seconds = usage.ru_utime + usage.ru_stime


def floor(level):
    """The command's own time under the probes, without their setting up and removal."""
    return lambda command: float(Run(FLOOR, level, *command).stderr.split()[-1])


def memprobe(*flags, name="exact.memprobe"):
    return lambda command: Run(MEMPROBE, "record", "-o", name, *flags, "--", *command).seconds


def perf(command):
    events = f"probe_libc:perfprofiler_{os.uname().machine}_*"
    seconds = Run("perf", "record", "-q", "-e", events, "--call-graph", "dwarf,4096", "-o", "perf.data", "--", *command).seconds
    os.unlink("perf.data")
    return seconds


def bpftrace(command):
    """Its probes fire in every process, so they go on a private copy of libc."""
    Path("lib").mkdir(exist_ok=True)
    libc = Path(shutil.copy(system_libc(), "lib")).resolve()
    Path("leaks.bt").write_text((workloads.HERE / "leaks.bt").read_text().replace("LIBC", str(libc)))
    Path("command.sh").write_text(f"LD_LIBRARY_PATH={libc.parent} exec {shlex.join(command)}\n")
    return Run("bpftrace", "-c", "/bin/sh command.sh", "leaks.bt", environment={"BPFTRACE_MAP_KEYS_MAX": "1000000"}).seconds


CONTENDERS = {
    "native": lambda command: Run(*command).seconds,
    "floor": lambda command: Run(FLOOR, "traps", *command).seconds,
    "memprobe": memprobe(),
    "heaptrack": lambda command: Run("heaptrack", "-o", "heaptrack", *command).seconds,
    "bpftrace": bpftrace,
    "perf": perf,
    "DHAT": lambda command: Run("valgrind", "--tool=dhat", "--trace-children=yes", "--dhat-out-file=dhat", *command).seconds,
}


def table(title, heading, rows):
    print(f"\n### {title}\n")
    for row in heading, ["---"] * len(heading), *rows:
        print("|", " | ".join(map(str, row)), "|", flush=True)


def race(contenders, command, rounds):
    times = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, contender in contenders.items():
            times[name].append(contender(command))
    return times


def spread(times):
    return f"{statistics.median(times):.2f} ({min(times):.2f}–{max(times):.2f})"


def ratio(times, over, under):
    return f"{statistics.median(a / b for a, b in zip(times[over], times[under])):.2f}×" if over in times else "–"


def report(name="exact.memprobe"):
    return json.loads(subprocess.check_output([MEMPROBE, "report", "--json", "--top", "1", name]))


def quality_cells():
    figures = report()
    allocations, quality = figures["totals"]["allocations"], figures["quality"]
    return [f"{allocations:,}", quality["lost_events"], f"{100 - 100 * quality['truncated_stacks'] / allocations:.3f}%",
            f"{os.path.getsize('exact.memprobe') / allocations:.2f}"]


QUALITY_HEADING = ["allocations", "lost events", "whole stacks", "bytes an allocation"]


def exact(options):
    contenders = {name: contender for name, contender in CONTENDERS.items() if name not in options.without}
    timings, verdicts = [], []
    with installation_lock():
        was_installed = json.loads(subprocess.check_output([MEMPROBE, "list", "--json"]))["probes"]
        Run(MEMPROBE, "install")
        try:
            for name, workload in options.workloads.items():
                times = race(contenders, workload(".", 1), options.rounds)
                timings.append([name, *map(spread, times.values())])
                verdicts.append([name, ratio(times, "memprobe", "floor"), ratio(times, "perf", "memprobe"),
                                 ratio(times, "bpftrace", "memprobe"), *quality_cells()])
        finally:
            if not was_installed:
                Run(MEMPROBE, "uninstall")
    table("Seconds: median (least–most)", ["workload", *contenders], timings)
    table("Exact mode", ["workload", "memprobe ÷ floor", "perf ÷ memprobe", "bpftrace ÷ memprobe", *QUALITY_HEADING], verdicts)
    table("Start-up", ["command", "seconds"], [["`record true`", spread([memprobe()(["true"]) for _ in range(9)])]])


def breakdown(options):
    contenders = {"native": CONTENDERS["native"], "memprobe": memprobe(),
                  **{level: floor(level) for level in ("traps", "samples", "stacks")}}
    stages = {"traps": ("native", "traps"), "sample writing": ("traps", "samples"),
              "fitted stack copy and recorder": ("samples", "memprobe"), "unfitted stack copy alone": ("samples", "stacks")}
    rows = []
    for name, workload in options.workloads.items():
        medians = {key: statistics.median(times) for key, times in race(contenders, workload(".", 1), options.rounds).items()}
        allocations = report()["totals"]["allocations"]
        rows.append([name, *(f"{(medians[after] - medians[before]) * 1e6 / allocations:.2f}" for before, after in stages.values())])
    table("Microseconds that each stage adds to an allocation", ["workload", *stages], rows)


def watch_recorder(command):
    """Returns the wall seconds, the merging thread's CPU seconds, and the most anonymous memory."""
    start, most, cpu_ns = time.monotonic(), 0, 0
    recorder = subprocess.Popen([MEMPROBE, "record", "-o", "exact.memprobe", *command], stdout=subprocess.DEVNULL,
                                stderr=subprocess.DEVNULL, env=workloads.ENVIRONMENT)
    while recorder.poll() is None:
        found = re.search(r"RssAnon:\s*(\d+)", Path(f"/proc/{recorder.pid}/status").read_text())
        most = max(most, int(found[1]) << 10 if found else 0)
        cpu_ns = int(Path(f"/proc/{recorder.pid}/schedstat").read_text().split()[0])
        time.sleep(0.05)
    return time.monotonic() - start, cpu_ns / 1e9, most


def scale(options):
    runs = {f"{name} ×{factor}": workload(".", factor) for name, workload in options.workloads.items() for factor in (1, 10)}
    runs.update({f"{count:,} live blocks": workloads.loop(".", count / 300000, "1", "keep") for count in (500000, 5000000)})
    rows = []
    for name, command in runs.items():
        seconds, merging_seconds, memory = watch_recorder(command)
        figures = report()
        allocations = figures["totals"]["allocations"]
        reports = [Run("time", "-f", "%M", MEMPROBE, "report", "exact.memprobe") for _ in range(3)]
        rate = (allocations + figures["totals"]["frees"]) / statistics.median(run.seconds for run in reports)
        rows.append([name, f"{allocations:,}", figures["quality"]["lost_events"], f"{seconds * 1e6 / allocations:.1f}",
                     f"{merging_seconds * 1e6 / allocations:.2f}", memory // MIB, f"{rate / 1e6:.1f}",
                     int(reports[0].stderr.split()[-1]) >> 10])
    table("Larger runs", ["workload", "allocations", "lost events", "µs an allocation", "merging thread's µs", "recorder MiB",
                          "`report` M events/s", "`report` MiB"], rows)


def growth(options):
    contenders = {"native": CONTENDERS["native"], "growth": memprobe("--mode", "growth", name="growth.memprobe")}
    rows = []
    for name, workload in options.workloads.items():
        factor = max(1, round(3 / Run(*workload(".", 10)).seconds * 10))
        times = race(contenders, workload(".", factor), options.rounds + 2)
        rows.append([f"{name} ×{factor}", *map(spread, times.values()), ratio(times, "growth", "native"),
                     report("growth.memprobe")["quality"]["lost_events"]])
    table("Growth mode, in seconds", ["workload", *contenders, "growth ÷ native", "lost events"], rows)


def main():
    parts = {part.__name__: part for part in (exact, breakdown, scale, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", action="append", choices=parts, help="default: all")
    parser.add_argument("--workload", action="append", choices=workloads.ALL, help="default: all")
    parser.add_argument("--without", action="append", default=[], choices=list(CONTENDERS)[3:], help="leave a peer out")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    options.workloads = {name: workloads.ALL[name] for name in options.workload or workloads.ALL}
    with tempfile.TemporaryDirectory(prefix="memprobe-bench-") as folder:
        os.chdir(folder)
        for part in options.part or parts:
            parts[part](options)


if __name__ == "__main__":
    main()
