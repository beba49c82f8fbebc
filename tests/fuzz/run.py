# SPDX-License-Identifier: GPL-2.0-only
"""Runs fuzzers one after the other. Logs, corpora and findings are left in the build folder's fuzz/."""

import argparse
import math
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import seeds
from harness import BUILD

SHORT_RUN = ["-seed=1", "-runs=3000", "-timeout=60"]
MEMORY_LIMIT = "-rss_limit_mb=1024"


def plant(name, corpus):
    corpus.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        for number, seed in enumerate(getattr(seeds, name)(Path(scratch))):
            (corpus / f"seed-{number}").write_bytes(seed)


def execute(name, words, log, seconds=resource.RLIM_INFINITY):
    """Returns whether all went well, and the CPU time taken. Running out of it is no failure."""
    def limit():
        resource.setrlimit(resource.RLIMIT_CPU, (seconds, resource.RLIM_INFINITY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

    # ASan's quarantine counts against the memory limit.
    environment = {"ASAN_OPTIONS": "quarantine_size_mb=32", "UBSAN_OPTIONS": "print_stacktrace=1", **os.environ}
    with log.open("a") as output:
        process = subprocess.Popen([BUILD / "sanitized" / f"fuzzer-{name}", MEMORY_LIMIT, *words], cwd=log.parent,
                                   stdout=output, stderr=output, env=environment, preexec_fn=limit)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return process.returncode in (0, -signal.SIGXCPU), usage.ru_utime + usage.ru_stime


def only_a_stall(name, log):
    """libFuzzer times an input by the clock, so a timeout counts only if it happens again."""
    artifact = re.findall(r"Test unit written to \./(\S+)", log.read_text(errors="replace"))[-1:]
    if not artifact or not artifact[0].startswith("timeout-") or not execute(name, ["-timeout=60", *artifact], log)[0]:
        return False
    (log.parent / artifact[0]).unlink()
    return True


def fuzz(name, seconds):
    folder = BUILD / "fuzz" / (name if seconds else f"short-{name}")
    log = folder / "log"
    if not seconds:
        shutil.rmtree(folder, ignore_errors=True)
    plant(name, folder / "corpus")
    log.write_text("")
    passed, spent = (True, 0) if seconds else execute(name, [*SHORT_RUN, "corpus"], log)
    while passed and spent < seconds:
        passed, taken = execute(name, ["-timeout=60", "corpus"], log, math.ceil(seconds - spent))
        passed = passed or only_a_stall(name, log)
        spent += taken
    text = log.read_text(errors="replace")
    if passed:
        # A process that is stopped prints no total, so its last line of progress stands for one.
        ends = [progress[-1] for part in text.split("INFO: Seed:")
                if (progress := re.findall(r"^#(\d+)\s.* cov: (\d+)", part, re.MULTILINE))]
        runs, edges = sum(int(end[0]) for end in ends), ends[-1][1]
        print(f"PASS: {name}: at least {runs} inputs, {edges} edges, {spent:.0f} s of CPU time", flush=True)
    else:
        print(f"{text[-6000:]}\nFAIL: {name} after {spent:.0f} s of CPU time: see {folder}", flush=True)
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=0, help="of CPU time for each; without it, a short seeded run")
    parser.add_argument("fuzzers", nargs="+")
    options = parser.parse_args()
    sys.exit(not all([fuzz(name, options.seconds) for name in options.fuzzers]))
