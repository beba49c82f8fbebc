# SPDX-License-Identifier: GPL-2.0-only
"""Tab in bash and zsh offers what the commands' help lists, and what the commands accept."""

import os
import pty
import re
import select

import harness

COMPLETION = harness.SOURCE / "src" / "cli" / "completion"

# Each shell writes its offers to the file `offers`, a line each, and then prints FINISHED.
BASH_SETUP = f"""source '{COMPLETION}/memprobe'
spy() {{ _memprobe "$@"; printf '%s\\n' "${{COMPREPLY[@]}}" >offers; COMPREPLY=(); echo FINI''SHED; }}
complete -F spy memprobe
"""
ZSH_SETUP = f"""fpath=('{COMPLETION}' $fpath); autoload compinit; compinit -u -D; bindkey -e
compadd() {{
    local -a found
    if [[ ${{@[1,(i)(-|--)]}} == *-[OAD]\\ * ]]; then builtin compadd "$@"; return; fi
    builtin compadd -O found "$@"; print -rl -- $found >>offers; builtin compadd "$@"
}}
spy() {{ : >offers; _main_complete; compstate[insert]= compstate[list]=; echo FINI''SHED; }}
zle -C spy complete-word spy; bindkey '^I' spy
"""


class Shell:
    """The tests, for a subclass that names a shell."""

    def setUp(self):
        super().setUp()
        self.need(self.command[0])
        self.controller, terminal = pty.openpty()
        self.addCleanup(os.close, self.controller)
        (self.folder / "setup").write_text(self.setup)
        shell = self.start(*self.command, stdin=terminal, stdout=terminal, stderr=terminal,
                           start_new_session=True,
                           env={"PATH": f"{harness.BUILD}:{os.environ['PATH']}", "TERM": "xterm",
                                "HOME": str(self.folder)})
        self.addCleanup(shell.kill)
        os.close(terminal)
        self.type("source ./setup; echo FINI''SHED\n")

    def type(self, text):
        os.write(self.controller, text.encode())
        shown = b""
        while b"FINISHED" not in shown:
            self.assertTrue(select.select([self.controller], [], [], 60)[0], shown)
            shown += os.read(self.controller, 4096)

    def offers(self, line):
        self.type(f"\x15memprobe {line}\t")
        return set((self.folder / "offers").read_text().split("\n")) - {""}

    def commands(self):
        return re.findall(r"^  ([a-z]+) ", self.memprobe("--help").stdout, re.M)

    def test_every_command_and_option(self):
        self.assertLessEqual({"record", "export", "top", *self.commands()}, self.offers(""))
        for command in self.commands():
            listed = re.findall(r"--[a-z][a-z-]*", self.memprobe(command, "--help").stdout)
            self.assertEqual(self.offers(f"{command} --"), {"--help", *listed}, command)

    def test_values_are_those_that_the_commands_name(self):
        for command, option in (("export", "--format"), ("report", "--view")):
            complaint = self.memprobe(command, option, "none", status=2).stderr
            self.assertEqual(self.offers(f"{command} {option} "),
                             set(re.search("there are: (.*)", complaint)[1].split(", ")))
        self.assertEqual(self.offers("diff --by=p"), {"peak"})
        self.assertEqual(self.offers("record --mode "), {"exact", "growth"})
        self.assertEqual(self.offers("export -f h"), {"html", "heaptrack"})
        self.assertEqual(self.offers("report --top "), set())

    def test_recordings_and_programs(self):
        for name in ("a.memprobe", "a.c"):
            (self.folder / name).touch()
        self.assertEqual(self.offers("report --json a"), {"a.memprobe"})
        self.assertEqual(self.offers("record -o a"), {"a.memprobe", "a.c"})
        self.assertIn("sleep", self.offers("top --user root slee"))
        self.assertIn("sleep", self.offers("record -- slee"))
        self.assertNotIn("--mmap", self.offers("record ./app --m"))


class Bash(Shell, harness.Case):
    command = ("bash", "--norc", "-i")
    setup = BASH_SETUP


class Zsh(Shell, harness.Case):
    command = ("zsh", "-f", "-i")
    setup = ZSH_SETUP


if __name__ == "__main__":
    harness.main()
