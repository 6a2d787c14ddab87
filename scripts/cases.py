#!/usr/bin/env python3
"""Runs the cases in tests/cases in real bash, inside bubblewrap.

  verify [PATH...]   compare the results with those in the files
  record PATH...     write the results into the files
  try SCRIPT...      run scripts in real bash and on the virtual backend, and show both results

`cargo test` runs the cases on the virtual backend. docs/testing.md describes the files.
"""

from __future__ import annotations

import argparse
import difflib
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
TIMEOUT_SECONDS = 30
# On the script's first line, so that line numbers in messages are the case's own. The Rust runner has the same.
START = "mkdir -p /tmp/w && cd /tmp/w || exit; "
ENVIRONMENT = {
    "HOME": "/home/sandbox",
    "LANG": "C.UTF-8",
    "LOGNAME": "sandbox",
    "PATH": "/usr/local/bin:/usr/bin:/bin",
    "USER": "sandbox",
}

Runner = Callable[[str], list[str]]


@dataclass
class Case:
    place: str
    source: list[str]  # its lines in the file, from the comments above it to the end of the script
    script: str
    setup: str
    is_virtual_only: bool
    expected: list[str] = field(default_factory=list)

    def run(self, runner: Runner) -> list[str]:
        return runner(START + self.setup + self.script)


def load(path: Path) -> list[Case]:
    cases: list[Case] = []
    above: list[str] = []
    setup, in_setup = "", False
    for number, line in enumerate(path.read_text("utf-8").removesuffix("\n").split("\n"), 1):
        marker, text = line[:1], line[2:]
        if marker in ("$", "%"):
            cases.append(Case(f"{os.path.relpath(path)}:{number}", [*above, line], text, setup, marker == "%"))
            above = []
        elif marker == ">" and cases:
            cases[-1].source.append(line)
            cases[-1].script += "\n" + text
        elif marker in ("|", "!", "?") and cases:
            cases[-1].expected.append(line)
        elif marker in ("", "#", "@"):
            above.append(line)
            if marker == "@":
                setup = (setup if in_setup else "") + (f"{text}; " if text else "")
        else:
            sys.exit(f"{path}:{number}: a line must start with one of # @ $ % > | ! ?")
        in_setup = marker == "@"
    return cases


def describe(marker: str, output: bytes) -> Iterator[str]:
    """One line of the file for each line of output. One that an editor could damage is escaped, after a `~`."""
    *whole, unfinished = output.split(b"\n")
    for line in [line + b"\n" for line in whole] + [unfinished] * bool(unfinished):
        text = line[:-1].decode(errors="surrogateescape")
        if line.endswith(b"\n") and text.replace("\t", "").isprintable() and text == text.rstrip():
            yield f"{marker} {text}".rstrip()
        else:
            escaped = line.decode("latin-1").encode("unicode_escape").decode()
            yield f"{marker}~ " + (escaped[:-1] + r"\x20" if escaped.endswith(" ") else escaped)


def execute(command: list[str], environment: dict[str, str]) -> list[str]:
    try:
        done = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=TIMEOUT_SECONDS
        )
    except subprocess.TimeoutExpired:
        return ["? timed out"]
    status = [f"? {done.returncode}"] * bool(done.returncode)
    return [*describe("|", done.stdout), *describe("!", done.stderr), *status]


def virtual(binary: str) -> Runner:
    return lambda script: execute([binary, "run", "--backend", "virtual", "-c", script], {})


def real(scratch: Path) -> Runner:
    """Real bash as the user `sandbox`, with a read-only /usr, no network, and nothing else of the host."""
    bwrap = shutil.which("bwrap") or sys.exit("real bash is only run inside bubblewrap, which is not installed")
    (scratch / "passwd").write_text("root:x:0:0::/root:/bin/bash\nsandbox:x:1000:1000::/home/sandbox:/bin/bash\n")
    (scratch / "group").write_text("root:x:0:\nsandbox:x:1000:\n")
    options = "--unshare-all --die-with-parent --new-session --uid 1000 --gid 1000 --hostname sandbox --cap-drop ALL"
    options += " --ro-bind /usr /usr --symlink usr/bin /bin --symlink usr/lib /lib --symlink usr/lib64 /lib64"
    options += " --dev /dev --proc /proc --ro-bind-try /etc/alternatives /etc/alternatives --tmpfs /usr/local/bin"
    options += " --perms 1777 --dir /tmp --perms 0755 --dir /home/sandbox --chdir /home/sandbox"
    command = [bwrap, *options.split()]
    for name in ("passwd", "group"):
        command += ["--ro-bind", str(scratch / name), f"/etc/{name}"]
    if fd := shutil.which("fdfind"):
        command += ["--symlink", fd, "/usr/local/bin/fd"]
    if prefix := os.environ.get("REFERENCE_PREFIX"):
        command += ["--ro-bind", prefix, prefix]
        for tool in Path(prefix, "bin").iterdir():
            command += ["--symlink", str(tool), f"/usr/local/bin/{tool.name}"]
    return lambda script: execute([*command, "bash", "-c", script], ENVIRONMENT)


def run_all(cases: list[Case], runner: Runner) -> list[list[str]]:
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda case: case.run(runner), cases))


def verify(cases: list[Case], runner: Runner) -> int:
    failed = 0
    for case, actual in zip(cases, run_all(cases, runner), strict=True):
        if actual != case.expected:
            failed += 1
            changes = list(difflib.unified_diff(case.expected, actual, lineterm="", n=2))[3:]
            print(f"{case.place}: {case.script}", *changes[:40], "", sep="\n")
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if failed or not cases else 0


def record(path: Path, runner: Runner) -> None:
    cases = load(path)
    recordable = [case for case in cases if not case.is_virtual_only]
    for case, result in zip(recordable, run_all(recordable, runner), strict=True):
        case.expected = result
    path.write_text("".join(f"{line}\n" for case in cases for line in case.source + case.expected), "utf-8")


def show_both(script: str, theirs: Runner, ours: Runner) -> None:
    expected, actual = theirs(START + script), ours(START + script)
    lines = ["=== both", *actual] if expected == actual else ["=== real", *expected, "=== virtual", *actual]
    print(f"$ {script}", *lines, sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", default=str(ROOT / "target/debug/sandbox"), help="default: the debug build")
    parser.add_argument("action", choices=["verify", "record", "try"])
    parser.add_argument("arguments", metavar="PATH|SCRIPT", nargs="*")
    args = parser.parse_args()
    if args.action in ("record", "try") and not args.arguments:
        parser.error(f"{args.action} needs an argument")

    with tempfile.TemporaryDirectory() as scratch:
        runner = real(Path(scratch))
        if args.action == "try":
            for script in args.arguments:
                show_both(script, runner, virtual(args.binary))
            return 0
        roots = [Path(path) for path in args.arguments] or [ROOT / "tests/cases"]
        paths = [path for root in roots for path in (sorted(root.rglob("*.cases")) if root.is_dir() else [root])]
        if args.action == "record":
            for path in paths:
                record(path, runner)
            return 0
        cases = [case for path in paths for case in load(path)]
        return verify([case for case in cases if not case.is_virtual_only], runner)


if __name__ == "__main__":
    sys.exit(main())
