# SPDX-License-Identifier: GPL-2.0-only
"""What the tests of `export` share: recordings with known figures, and with hostile names."""

import harness

FIGURES = {"peak": "peak_bytes", "unfreed": "unfreed_bytes", "allocations": "allocations",
           "bytes": "bytes", "temporary": "temporary"}
HOSTILE = "</script><img src=x onerror=alert(1)>"


class Case(harness.Case):
    def record_phases(self, *arguments, function=None, flags=()):
        """Records tests/programs/phases.c, in which `function` leaks 500,000 bytes."""
        program = self.compile("phases.c", *(["-g0"] if function else []))
        if function:
            self.need("objcopy")
            placeholder = "x" * len(function.encode(errors="surrogateescape"))
            self.run_command("objcopy", f"--redefine-sym=renamed={placeholder}", program)
            program.write_bytes(program.read_bytes().replace(
                placeholder.encode(), function.encode(errors="surrogateescape")))
        return self.record("./phases", *arguments, flags=flags)

    def cut_short(self, recording):
        damaged = self.folder / "cut.memprobe"
        damaged.write_bytes(recording.read_bytes()[:-1])
        return damaged

    def export(self, recording, format_name, *flags):
        output = self.folder / f"out.{format_name}"
        self.exported = self.memprobe("export", recording, "--format", format_name, "-o", output,
                                      *flags)
        return output
