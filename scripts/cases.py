#!/usr/bin/env python3
"""Runs the cases in tests/cases in real bash, inside bubblewrap.

  verify [PATH...]   compare the results with those in the files
  check [PATH...]    compare the virtual backend's results with those in the files, as `cargo test` does
  record PATH...     write the results into the files
  try SCRIPT...      run scripts in real bash and on the virtual backend, and show both results

The cases in tests/cases/python and tests/cases/sqlite also need a real Python 3.14 and sqlite3 3.51.
`cargo test` runs the cases on the virtual backend. docs/testing.md describes the files.
"""

from __future__ import annotations

import argparse
import difflib
import functools
import os
import re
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
# The folders whose cases run Python or sqlite3, and how each real program's `--version` must start.
RUNTIME_FAMILIES = {"python", "sqlite"}
RUNTIME_VERSIONS = {"python3": "Python 3.14.", "sqlite3": "3.51."}

Runner = Callable[[str], list[str]]
RunnerFor = Callable[[bool], Runner]  # given whether the script needs Python and sqlite3


@dataclass
class Case:
    place: str
    source: list[str]  # its lines in the file, from the comments above it to the end of the script
    script: str
    setup: str
    is_virtual_only: bool
    needs_runtime: bool
    expected: list[str] = field(default_factory=list)

    def run(self, runner: Runner) -> list[str]:
        return runner(START + self.setup + self.script)


def load(path: Path) -> list[Case]:
    cases: list[Case] = []
    above: list[str] = []
    setup, in_setup = "", False
    needs_runtime = path.resolve().parent.name in RUNTIME_FAMILIES
    for number, line in enumerate(path.read_text("utf-8").removesuffix("\n").split("\n"), 1):
        marker, text = line[:1], line[2:]
        if marker in ("$", "%"):
            place = f"{os.path.relpath(path)}:{number}"
            cases.append(Case(place, [*above, line], text, setup, marker == "%", needs_runtime))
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
    # These two say where the Python runtime is installed.
    environment = {name: os.environ[name] for name in ("HOME", "XDG_DATA_HOME") if name in os.environ}
    return lambda script: execute([binary, "run", "--backend", "virtual", "-c", script], environment)


def find_runtime(folder: str | None) -> dict[str, Path]:
    """The real Python and sqlite3, in `folder` or else on PATH."""
    programs = {}
    for name, wanted in RUNTIME_VERSIONS.items():
        advice = f"these cases need {name} {wanted.split()[-1]}x; put it on PATH, or name its folder with --programs"
        program = shutil.which(name, path=folder) or sys.exit(advice)
        version = subprocess.run([program, "--version"], capture_output=True, text=True).stdout
        if not version.startswith(wanted):
            sys.exit(f"{program} is {version.strip()}, but {advice}")
        programs[name] = Path(program).resolve()
    return programs


def show_runtime(programs: dict[str, Path], scratch: Path) -> list[str]:
    """Bubblewrap's options that make `programs` the only Python and sqlite3."""
    options = []
    for prefix in prefixes(programs):
        options += ["--ro-bind", prefix, prefix]
    for name, program in {**programs, "python": programs["python3"]}.items():
        options += ["--symlink", str(program), f"/usr/local/bin/{name}"]
    # A `#!/usr/bin/python3` line must not find the system's own version.
    system_python = Path("/usr/bin/python3").resolve()
    if system_python.exists() and system_python != programs["python3"]:
        forwarder = scratch / "python3"
        forwarder.write_text('#!/bin/sh\nexec /usr/local/bin/python3 "$@"\n')
        forwarder.chmod(0o755)
        options += ["--ro-bind", str(forwarder), str(system_python)]
    return options


def prefixes(programs: dict[str, Path]) -> set[str]:
    return {str(program.parent.parent) for program in programs.values()} - {"/usr"}


def without_paths(result: list[str], programs: dict[str, Path]) -> list[str]:
    """Refuses a result that depends on where the real programs are installed."""
    for line in result:
        if any(path in line for path in [*prefixes(programs), "/usr/lib/python3.14/"]):
            print(f"a result must not name an installed file: {line}", file=sys.stderr)
            return ["? named an installed file"]
    return result


def real(scratch: Path, programs: dict[str, Path]) -> Runner:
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
            if not (programs and tool.name in [*programs, "python"]):
                command += ["--symlink", str(tool), f"/usr/local/bin/{tool.name}"]
    if not programs:
        return lambda script: execute([*command, "bash", "-c", script], ENVIRONMENT)
    command += show_runtime(programs, scratch)
    return lambda script: without_paths(execute([*command, "bash", "-c", script], ENVIRONMENT), programs)


def run_all(cases: list[Case], runner_for: RunnerFor) -> list[list[str]]:
    runners = [runner_for(case.needs_runtime) for case in cases]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(Case.run, cases, runners))


def verify(cases: list[Case], runner_for: RunnerFor) -> int:
    failed = 0
    for case, actual in zip(cases, run_all(cases, runner_for), strict=True):
        if actual != case.expected:
            failed += 1
            changes = list(difflib.unified_diff(case.expected, actual, lineterm="", n=2))[3:]
            print(f"{case.place}: {case.script}", *changes[:40], "", sep="\n")
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if failed or not cases else 0


def record(path: Path, runner_for: RunnerFor) -> None:
    cases = load(path)
    recordable = [case for case in cases if not case.is_virtual_only]
    for case, result in zip(recordable, run_all(recordable, runner_for), strict=True):
        case.expected = result
    path.write_text("".join(f"{line}\n" for case in cases for line in case.source + case.expected), "utf-8")


def show_both(script: str, theirs: Runner, ours: Runner) -> None:
    expected, actual = theirs(START + script), ours(START + script)
    lines = ["=== both", *actual] if expected == actual else ["=== real", *expected, "=== virtual", *actual]
    print(f"$ {script}", *lines, sep="\n")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", default=str(ROOT / "target/debug/sandbox"), help="default: the debug build")
    parser.add_argument("--programs", metavar="FOLDER", help="where python3 and sqlite3 are; default: on PATH")
    parser.add_argument("action", choices=["verify", "check", "record", "try"])
    parser.add_argument("arguments", metavar="PATH|SCRIPT", nargs="*")
    args = parser.parse_args()
    if args.action in ("record", "try") and not args.arguments:
        parser.error(f"{args.action} needs an argument")

    with tempfile.TemporaryDirectory() as scratch:

        @functools.cache
        def runner_for(needs_runtime: bool) -> Runner:
            return real(Path(scratch), find_runtime(args.programs) if needs_runtime else {})

        if args.action == "try":
            for script in args.arguments:
                needs_runtime = bool(re.search(r"\b(python3?|sqlite3)\b", script))
                show_both(script, runner_for(needs_runtime), virtual(args.binary))
            return 0
        roots = [Path(path) for path in args.arguments] or [ROOT / "tests/cases"]
        paths = [path for root in roots for path in (sorted(root.rglob("*.cases")) if root.is_dir() else [root])]
        if args.action == "record":
            for path in paths:
                record(path, runner_for)
            return 0
        cases = [case for path in paths for case in load(path)]
        if args.action == "check":
            return verify(cases, lambda _: virtual(args.binary))
        return verify([case for case in cases if not case.is_virtual_only], runner_for)


if __name__ == "__main__":
    sys.exit(main())
