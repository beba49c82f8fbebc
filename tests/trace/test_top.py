# SPDX-License-Identifier: GPL-2.0-only
"""`top` in a real terminal: tmux, on a socket of the test's own."""

import os
import re
import shlex
import signal
import subprocess
from pathlib import Path

import harness


class Top(harness.Case):
    def setUp(self):
        super().setUp()
        self.need_root()
        self.need("tmux")
        self.compile("steady.c")

    def tmux(self, *words, **options):
        return self.run_command("tmux", "-u", "-f", "/dev/null", "-S", self.folder / "tmux", *words,
                                env={**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"},
                                **options).stdout

    def launch(self, arguments, prefix=""):
        """Runs top in a shell that then notes its status and the terminal's modes."""
        script = (f"trap : INT; ulimit -c 0; stty -g >before; "
                  f"{prefix} sh -c 'echo $$ >pid; exec \"$@\"' - "
                  f"{shlex.quote(str(harness.MEMPROBE))} top {arguments}; "
                  "status=$?; stty -g >after; echo status $status; read line")
        self.tmux("new-session", "-d", "-x", 120, "-y", 24, script)
        self.addCleanup(self.tmux, "kill-server", status=None)

    def screen(self):
        return self.tmux("capture-pane", "-p", "-J")

    def see(self, pattern):
        try:
            self.wait_until(lambda: re.search(pattern, self.screen(), re.M), pattern, seconds=30)
        except AssertionError as failure:
            self.fail(f"{failure}\n{self.screen()}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def see_first_site(self, heading, name):
        self.see(rf"\*{heading} .*SITE *\n.* >{name}  steady.c:\d+")

    def assert_ends(self, status):
        self.see(f"^status {status}")
        self.assertEqual((self.folder / "after").read_text(), (self.folder / "before").read_text())
        self.assertEqual(self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}"), "0 1\n")

    def test_sorts_shows_stacks_and_records(self):
        self.launch("-o live.memprobe ./steady")
        self.see_first_site("LIVE", "hold")
        self.see(r"^ +64.0 MiB +1 +0 B +0 +0 B +1 >hold  steady.c:\d+  <- main")
        self.assertNotIn("chatter", self.screen())
        self.press("r")
        self.see_first_site("ALLOCS/s", "churn")
        self.press("Left")
        self.see_first_site("GROWTH/s", "grow")
        self.see(r"\+[\d.]+ KiB .* >grow")
        self.press("Enter")
        self.see(r"Stack 1 of 2.*\n.*\n +0  grow .*\n +1  on_request .*\n +2  main")
        self.press("Right")
        self.see(r"Stack 2 of 2(.*\n){3} +1  on_timer")
        self.press("Escape")
        self.see("SITE")
        self.press("l", "Home", "Down", "Down")
        self.see(" >churn")
        self.press("o")
        self.see(r"\\x1b\[5;5Hchatter 20")
        self.press("q")
        self.assert_ends(0)
        self.assertIn("chatter", self.screen())

        report = self.report(self.folder / "live.memprobe")
        self.assert_exact(report)
        self.assertEqual(harness.total_in(report, "hold", "unfreed_bytes"), 64 << 20)
        self.assertIn(f"{report['totals']['allocations']:,} allocations;", self.screen())
        self.assertFalse(Path(f"/proc/{report['processes'][0]['pid']}").exists())

    def test_follows_the_size_of_the_window(self):
        self.launch("./steady")
        self.see("BYTES/s")
        for columns, rows in ((1, 1), (10, 4), (52, 8)):
            self.tmux("resize-window", "-x", columns, "-y", rows)
            self.press("Enter", "End", "Enter")
        self.see(r"^ +\*LIVE +GROWTH/s  SITE *\n(.*\n){3}q quit")
        self.tmux("resize-window", "-x", 150, "-y", 40)
        self.see(r"BYTES/s(.*\n){36}q quit")
        self.press("C-c")
        self.assert_ends(0)

    def test_an_attached_program_runs_on(self):
        program = self.start("./steady", stderr=subprocess.DEVNULL)
        self.launch(f"-p {program.pid}")
        self.see(r"grow  steady.c:\d+  <- on_request")
        self.press("q")
        self.assert_ends(0)
        self.assertIsNone(program.poll())

    def test_a_program_that_ends_leaves_its_figures_and_its_redirected_output(self):
        self.compile("answers.c")
        self.launch("./answers >answers.txt")
        self.see(r"ended(.*\n)+ +\*UNFREED(.*\n)+ +2.9 KiB +3 .* leak  answers.c")
        self.press("q")
        self.assert_ends(0)
        self.assertEqual((self.folder / "answers.txt").read_text(), "done\n")

    def test_growth_mode_is_labelled_and_the_time_limit_ends_it(self):
        program = self.start("./steady", stderr=subprocess.DEVNULL)
        self.launch(f"--mode growth --duration 2 -p {program.pid}")
        self.see("^memprobe top .* estimate of resident growth")
        self.assert_ends(0)

    def end_by(self, signal_number, status):
        program = self.start("./steady", stderr=subprocess.DEVNULL)
        self.launch(f"-p {program.pid}", prefix="ASAN_OPTIONS=handle_abort=0")
        self.see("churn")
        os.kill(int((self.folder / "pid").read_text()), signal_number)
        self.assert_ends(status)

    def test_a_signal_restores_the_terminal(self):
        self.end_by(signal.SIGTERM, 0)

    def test_a_crash_restores_the_terminal(self):
        self.end_by(signal.SIGABRT, 128 + signal.SIGABRT)
        self.record("true")  # Removes the probes that the crash left.

    def test_a_failure_is_told_on_the_restored_terminal(self):
        self.launch("-p 2147483647")
        self.assert_ends(1)
        self.assertRegex(self.screen(), "memprobe: .*2147483647")

    def test_the_program_is_not_run_without_a_usable_terminal(self):
        self.assertIn("needs a terminal", self.memprobe("top", "touch", "ran", status=1).stderr)
        self.assertIn("-p", self.memprobe("top", status=2).stderr)
        self.launch("touch ran", prefix="TERM=dumb")
        self.assert_ends(1)
        self.assertIn("set TERM", self.screen())
        self.assertFalse((self.folder / "ran").exists())


if __name__ == "__main__":
    harness.main()
