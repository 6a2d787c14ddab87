"""Types into `sandbox shell` on a pseudo-terminal. Arguments: the binary and a backend."""

import os
import sys
import time

import pexpect

BINARY, BACKEND = sys.argv[1:]
UP, LEFT = "\x1b[A", "\x1b[D"


def start():
    arguments = ["shell", "--backend", BACKEND, "--workspace", "project"]
    shell = pexpect.spawn(BINARY, arguments, encoding="utf-8", timeout=60, env={**os.environ, "TERM": "xterm"})
    shell.expect(r"sandbox:.*[$#] ")
    return shell


def enter(shell, keys, printed):
    shell.send(keys + "\r")
    shell.expect_exact(printed)
    shell.expect(r"sandbox:.*[$#] ")


def status(shell):
    shell.expect(pexpect.EOF)
    return shell.wait()


shell = start()
enter(shell, "n=0; mkdir 'a folder'; echo inside > 'a folder/file'; echo $((6 * 7))", "42\r\n")
enter(shell, f"echo $((1 + )){LEFT}{LEFT}99", "100\r\n")
enter(shell, "echo count-$((++n))", "count-1\r\n")
enter(shell, UP, "count-2\r\n")
enter(shell, "cat a\tf\t", "inside\r\n")
enter(shell, "basenam\t/x/y$n", "y2\r\n")

for first, last, printed in [
    ("for i in 1 2; do", "echo -n $i; done", "12"),
    ("echo x$n \\", "z", "x2 z"),
    ("cat <<E\rbody $n", "E", "body 2"),
]:
    for line in first.split("\r"):
        shell.send(line + "\r")
        shell.expect_exact("> ")
    enter(shell, last, printed)

# The program itself says that it has begun, since bash can miss a Ctrl-C that comes while it starts one.
shell.send("awk -v n=$n 'BEGIN { print \"begun-\" n; fflush(); while (1); }'; echo never-$n\r")
shell.expect_exact("begun-2\r\n")
shell.sendintr()
shell.expect(r"sandbox:.*[$#] ")
assert "never-2" not in shell.before
enter(shell, "echo still-$n-$?", "still-2-130\r\n")

shell.send("echo asking-$n; read -r word; echo got-$word\r")
shell.expect_exact("asking-2\r\n")
enter(shell, "typed", "got-typed\r\n")

# A job leaves the prompt free, survives a Ctrl-C, and prints to the terminal.
enter(shell, "(until [ -e go ]; do sleep 0.05; done; echo job-$n) & echo started-$n", "started-2\r\n")
shell.send("awk -v n=$n 'BEGIN { print \"again-\" n; fflush(); while (1); }'\r")
shell.expect_exact("again-2\r\n")
shell.sendintr()
shell.expect(r"sandbox:.*[$#] ")
enter(shell, "jobs", "Running")
enter(shell, "touch go; wait", "job-2\r\n")
enter(shell, "sleep 600 & echo second-$n", "second-2\r\n")
enter(shell, "kill $!; wait $!; echo killed-$?", "killed-143\r\n")

enter(shell, "set -u; trap 'echo trapped-$n' ERR; echo set-$n", "set-2\r\n")
enter(shell, "false", "trapped-2\r\n")
enter(shell, "[[ $- == *u* ]] && echo kept-$n", "kept-2\r\n")

# One that still runs ends with the shell.
enter(shell, "while :; do echo >> beat; sleep 0.02; done & until [ -e beat ]; do :; done; echo last-$n", "last-2\r\n")
shell.send("exit 7\r")
shell.expect_exact("end with the shell")
assert status(shell) == 7
beats = os.path.getsize("project/beat")
time.sleep(0.3)
assert os.path.getsize("project/beat") == beats

shell = start()
shell.sendeof()
assert status(shell) == 0
