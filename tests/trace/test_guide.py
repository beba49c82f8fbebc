# SPDX-License-Identifier: GPL-2.0-only
"""docs/guide.md, followed to the letter: its commands work, and name the functions that it shows."""

import os
import re
import textwrap

import harness

FUNCTION = re.compile(r"\b(?:sqlite3[A-Z_]\w+|_?Py[A-Z]\w+)")


class Guide(harness.Case):
    def follow(self, command, shown):
        environment = {**os.environ, "PATH": f"{harness.BUILD}:{os.environ['PATH']}"}
        printed = self.run_command("sh", "-c", command.removeprefix("sudo "), env=environment).stdout
        self.assertLessEqual(set(FUNCTION.findall(shown)), set(FUNCTION.findall(printed)), f"{command}\n{printed}")
        return len(FUNCTION.findall(shown))

    def test_from_top_to_bottom(self):
        self.need_root()
        self.need("sqlite3")
        guide, names_checked = (harness.SOURCE / "docs/guide.md").read_text(), 0
        for prose, block in re.findall(r"((?:^\S.*\n)+)\n((?:^    .*\n|^\n(?=    ))+)", guide, re.MULTILINE):
            block = textwrap.dedent(block)
            if not block.startswith("$ "):
                (self.folder / re.search(r"`(\w+\.\w+)`", prose)[1]).write_text(block)
            for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                names_checked += self.follow(command, shown)
        self.assertGreater(names_checked, 20)


if __name__ == "__main__":
    harness.main()
