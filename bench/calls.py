"""What a call pays for the size of its session, its overlay and its project."""

import json
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from measure import VARIABLES, Command, heading, must_run, row, slowdown, start_up

FILLINGS = {
    "one file": "head -c 100M /dev/urandom > /tmp/big",
    "10,000 files": "mkdir /tmp/many; head -c 100000K /dev/urandom | split -b 10K -a 4 - /tmp/many/",
}
SMALL_CHANGE = "echo x >> /tmp/log"


class Server:
    """`sandbox mcp`, with just enough of the protocol to call its shell."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self.process = process
        client = {"name": "bench", "version": "1"}
        self.ask("initialize", {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client})
        self.send({"method": "notifications/initialized"})

    def send(self, message: dict[str, object]) -> None:
        assert self.process.stdin
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def ask(self, method: str, parameters: dict[str, object]) -> None:
        assert self.process.stdout
        self.send({"id": 1, "method": method, "params": parameters})
        answer = json.loads(self.process.stdout.readline())
        if "error" in answer or answer["result"].get("isError"):
            raise SystemExit(f"this failed: {parameters}: {answer}")

    def seconds(self, script: str) -> float:
        start = time.perf_counter()
        self.ask("tools/call", {"name": "bash", "arguments": {"command": script}})
        return time.perf_counter() - start


@contextmanager
def serve(binary: Path, session: Path) -> Iterator[Server]:
    command: Command = [binary, "mcp", "--backend", "virtual", "--session", session]
    with subprocess.Popen(command, env=VARIABLES, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        yield Server(process)


def report_session(binary: Path, scratch: Path, shape: str, filling: str) -> None:
    def call(session: Path, script: str) -> float:
        return start_up([binary, "run", "--backend", "virtual", "--session", session, "-c", script])

    empty = scratch / f"empty beside {shape}"
    full = scratch / shape
    call(full, filling)
    with serve(binary, empty) as small, serve(binary, full) as large:
        result = slowdown(lambda: large.seconds(SMALL_CHANGE), lambda: small.seconds(SMALL_CHANGE), 101)
    row(f"An MCP call on a session with 100 MB in {shape}", "an empty session", result)
    result = slowdown(lambda: call(full, SMALL_CHANGE), lambda: call(empty, SMALL_CHANGE), 51)
    row("The same with `sandbox run`", "an empty session", result)


def report_overlay(binary: Path, scratch: Path, backend: str) -> None:
    project = scratch / f"project for {backend}"
    project.mkdir()
    must_run(["bash", "-c", "mkdir files && cd files && seq 20000 | xargs touch"], project)

    def call(name: str, script: str) -> float:
        options: Command = ["--workspace", f"{project}:overlay", "--session", scratch / f"{name} on {backend}"]
        return start_up([binary, "run", "--backend", backend, *options, "-c", script])

    call("changed", 'for file in files/*; do echo x > "$file"; done')
    result = slowdown(lambda: call("changed", "echo x >> log"), lambda: call("unchanged", "echo x >> log"), 31)
    row(f"A call after 20,000 overlay changes, {backend}", "one after none", result)


def report_dependencies(binary: Path, scratch: Path, backend: str) -> None:
    def start(project: Path) -> float:
        return start_up([binary, "run", "--backend", backend, "--workspace", project, "true"])

    bare = scratch / f"bare for {backend}"
    installed = scratch / f"installed for {backend}"
    for project in bare, installed:
        must_run(["git", "init", "--quiet", project], scratch)
    must_run(["bash", "-c", "mkdir node_modules && cd node_modules && seq 30000 | xargs mkdir"], installed)
    result = slowdown(lambda: start(installed), lambda: start(bare), 51)
    row(f"A start with 30,000 folders in `node_modules`, {backend}", "one with none", result)


def report(binary: Path, parent: Path) -> None:
    heading("Task", "Compared with", "Its time over the other's")
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=parent) as name:
        scratch = Path(name)
        # What the sandbox keeps about these projects goes with them.
        VARIABLES["XDG_STATE_HOME"] = str(scratch / "state")
        for shape, filling in FILLINGS.items():
            report_session(binary, scratch, shape, filling)
        for backend in "virtual", "landlock":
            report_overlay(binary, scratch, backend)
        for backend in "landlock", "bwrap":
            report_dependencies(binary, scratch, backend)
        del VARIABLES["XDG_STATE_HOME"]
