#!/usr/bin/env python3
"""Generates small scripts about several subjects, and compares real bash with the virtual backend on them.

A seed always gives the same scripts. Standard output and the status are compared; messages are not.
"""

from __future__ import annotations

import argparse
import shlex
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

import cases
from subjects import Subject
from subjects.documents import Documents
from subjects.expansions import Expansions
from subjects.keys import Keys
from subjects.namerefs import Namerefs
from subjects.posix import Posix
from subjects.scopes import Scopes
from subjects.traps import Traps

# Each subject, and how many of its scripts a run has by default.
SUBJECTS: dict[str, tuple[type[Subject], int]] = {
    "documents": (Documents, 250),
    "expansions": (Expansions, 2000),
    "keys": (Keys, 500),
    "namerefs": (Namerefs, 500),
    "posix": (Posix, 250),
    "scopes": (Scopes, 250),
    "traps": (Traps, 250),
}
BATCH = 250
HELPERS = r"""
show() { printf '<%s>' "$@"; echo " $#"; }
"""
CALL = """echo "#"; (set -- 'one two' '' three; eval {}) 2>/dev/null; echo "?$?"\n"""


def results(setup: str, scripts: list[str], runner: cases.Runner) -> list[str]:
    calls = "".join(CALL.format(shlex.quote(script)) for script in scripts)
    lines = runner(cases.START + HELPERS + setup + calls)
    output = "\n".join(line for line in lines if not line.startswith("!"))
    found = output.split("| #\n")[1:]
    # A batch that ends early leaves its last scripts with no result.
    return found + [f"no result: {lines[-1:]}"] * (len(scripts) - len(found))


def compare(subject: Subject, count: int, runners: Sequence[cases.Runner]) -> int:
    """Prints each script whose results differ, and returns how many there are."""
    different = 0
    for done in range(0, count, BATCH):
        scripts = [subject.script() for _ in range(min(BATCH, count - done))]
        both = [results(subject.setup, scripts, runner) for runner in runners]
        for script, real, virtual in zip(scripts, *both, strict=True):
            if real != virtual or real.startswith("no result"):
                different += 1
                print(f"$ {script}\n=== real\n{real.strip()}\n=== virtual\n{virtual.strip()}\n")
    return different


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", default=str(cases.ROOT / "target/debug/sandbox"), help="default: the debug build")
    parser.add_argument("--subject", action="append", choices=SUBJECTS, help="default: all of them")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, help="how many scripts for each subject")
    args = parser.parse_args()

    status = 0
    with tempfile.TemporaryDirectory() as scratch:
        runners = cases.real(Path(scratch), programs={}), cases.virtual(args.binary)
        for name in args.subject or SUBJECTS:
            kind, usual_count = SUBJECTS[name]
            subject = kind(args.seed)
            count = args.count or usual_count
            different = compare(subject, count, runners)
            print(f"{name}: {count} scripts, {different} different, {subject.left_out} more left out")
            if different:
                status = 1
    return status


if __name__ == "__main__":
    sys.exit(main())
