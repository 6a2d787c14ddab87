"""A user at a terminal. The arguments are a scene's name, and the `sandbox run` command line."""

import http.server
import os
import shlex
import signal
import subprocess
import sys
import termios
import threading
import time
from pathlib import Path

import pexpect

SCENE, SANDBOX, _, *OPTIONS = sys.argv[1:]
QUESTION = r"connect to (\S+)\. Allow it\?[^\n]*\[n\]o:"


class Server(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.2", 0), Handler)
        self.host = f"127.0.0.2:{self.server_port}"
        self.fetch = f"curl -sf {self.host}"
        self.requests = 0
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests += 1
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"served\n")

    def log_message(self, *_):
        pass


def spawn(*words):
    return pexpect.spawn(words[0], list(words[1:]), encoding="utf-8", timeout=50, dimensions=(24, 200))


def line(script, *options):
    return [SANDBOX, "run", *OPTIONS, *options, "-c", script]


def start(script, *options):
    return spawn(*line(script, *options))


def finish(user):
    """The status and the remaining output. There must be no further question."""
    assert user.expect([pexpect.EOF, QUESTION]) == 0, user.before
    user.close()
    return user.exitstatus, user.before


def saved():
    return subprocess.run([SANDBOX, "allow"], capture_output=True, text=True, check=True).stdout


def once_always_and_no():
    server = Server()
    thrice = "; ".join([server.fetch] * 3)
    for answer, requests in [("n", 0), ("", 0), ("o", 3), ("always", 6)]:
        assert server.host not in saved()
        user = start(thrice)
        user.expect(QUESTION)
        assert user.match.group(1) == server.host
        user.sendline("what")
        user.expect(QUESTION)
        user.sendline(answer)
        _, output = finish(user)
        assert server.requests == requests, output
        assert (f"sandbox allow net {server.host}" in output) == (requests == 0), output
    assert finish(start(server.fetch)) == (0, "served\r\n")


def several_hosts_ask_in_turn():
    servers = {server.host: server for server in [Server(), Server(), Server()]}
    user = start(" & ".join(server.fetch for server in [*servers.values()] * 2) + " & wait")
    wanted = {}
    for answer, requests in [("o", 2), ("n", 0), ("o", 2)]:
        user.expect(QUESTION)
        wanted[user.match.group(1)] = requests
        user.sendline(answer)
    finish(user)
    assert {host: server.requests for host, server in servers.items()} == wanted


def only_a_line_typed_after_the_question_counts():
    server = Server()
    user = start(f"echo ready; read -r _; {server.fetch}")
    user.expect("ready")
    user.send("go\na\na\n")
    user.expect(QUESTION)
    # What a terminal might send late, in reply to the command's request for its title.
    user.send("\x1b]la\na\n\x1b\\")
    user.expect(QUESTION)
    user.sendline("n")
    finish(user)
    assert server.requests == 0 and server.host not in saved()


def the_command_is_paused_and_gets_its_modes_back():
    server = Server()
    reader = "setsid -w head -c 5 > keys"
    writer = "while :; do echo tick >> ticks; sleep 0.01; done"
    wait = "until [ -s ticks ]; do sleep 0.01; done"
    user = start(f"stty raw -echo; ({writer}) & w=$!; ({wait}; {server.fetch}; stty -a < /dev/tty) & {reader}; kill $w")
    user.expect(QUESTION)
    ticks = Path("ticks").read_text()
    time.sleep(0.3)
    assert Path("ticks").read_text() == ticks
    user.sendline("once")
    user.expect("served")
    user.expect("-icanon.* -echo ")
    user.send("later")
    finish(user)
    assert Path("keys").read_text() == "later"


def a_command_that_wakes_gets_no_answer():
    server = Server()
    user = start(server.fetch)
    for _ in range(3):
        user.expect(QUESTION)
        # A command can have a timer send this.
        os.killpg(user.pid, signal.SIGCONT)
        user.sendline("a")
        user.expect("no answer counts")
    _, output = finish(user)
    assert "blocked a connection" in output, output
    assert server.requests == 0 and server.host not in saved()


def an_interrupt_a_signal_or_a_limit_ends_the_question():
    server = Server()
    for options, act, status in [
        ([], lambda user: user.sendintr(), 130),
        ([], lambda user: user.kill(signal.SIGTERM), 143),
        (["--timeout=8s"], lambda user: None, 124),
    ]:
        user = start(f"{server.fetch}; sleep 100", *options)
        user.expect(QUESTION)
        act(user)
        user.expect(pexpect.EOF)
        assert termios.tcgetattr(user.child_fd)[3] & termios.ECHO
        user.close()
        assert user.exitstatus == status, (user.exitstatus, user.before)
    assert server.requests == 0


def a_shell_keeps_its_job():
    server, other = Server(), Server()
    user = spawn(SANDBOX, "shell", *OPTIONS)
    user.expect("sandbox:")
    user.sendline(f"sh -c '{server.fetch}; read -r word; echo got-$word'")
    user.expect(QUESTION)
    user.sendline("o")
    user.expect("served")
    user.sendline("it")
    assert user.expect(["got-it", "Stopped"]) == 0
    user.sendline(f"sh -c '{other.fetch}; sleep 100'")
    user.expect(QUESTION)
    user.sendintr()
    user.expect("sandbox:.*[$#] ")
    user.sendline("exit 7")
    assert finish(user)[0] == 7
    assert other.requests == 0


def nobody_is_asked_who_could_not_answer():
    server = Server()
    plain = shlex.join(line(server.fetch))
    for script in [
        shlex.join(line(server.fetch, "--json")),
        shlex.join(line(server.fetch, "--no-saved-grants")),
        f"{plain} | cat",
        f"true | {plain}",
        f"CI=1 {plain}",
        f"set -m; {plain} & wait",
    ]:
        _, output = finish(spawn("bash", "-c", script))
        assert server.host in output, (script, output)
    assert server.requests == 0


globals()[SCENE]()
