#!/usr/bin/env python3
"""Scores the virtual backend on the public conformance suites, and fails if a suite passes fewer cases than before."""

import argparse
import json
import subprocess
import sys
from pathlib import Path

BASELINE = Path(__file__).resolve().parent.parent / "tests/conformance.json"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help=f"write the counts to {BASELINE.name}")
    parser.add_argument("runner", help="the suites' `run` program")
    parser.add_argument("binary", help="the sandbox binary")
    args = parser.parse_args()

    command = [sys.executable, args.runner, "--json", "--", args.binary, "run", "--backend", "virtual", "-c"]
    report = json.loads(subprocess.run(command, stdout=subprocess.PIPE).stdout)
    passed: dict[str, int] = {name: suite["passed"] for name, suite in report["suites"].items()}
    if args.update:
        BASELINE.write_text(json.dumps(passed, indent=2) + "\n")
    baseline: dict[str, int] = json.loads(BASELINE.read_text())

    for name, suite in report["suites"].items():
        print(f"{name:<10} {suite['passed']:>5}/{suite['total']:<5} (at least {baseline.get(name, 0)})")
    fallen = [name for name, count in baseline.items() if passed.get(name, 0) < count]
    for failure in report["failures"]:
        if failure["id"].split("/")[0] in fallen:
            print(f"fails: {failure['id']}")
    return 1 if fallen else 0


if __name__ == "__main__":
    sys.exit(main())
