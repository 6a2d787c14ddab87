#!/usr/bin/env python3
"""Runs the conformance suites on the virtual backend, and compares the failing cases with those that are pinned.

Any difference fails, so that a gain cannot hide a loss.
"""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import TypedDict

BASELINE = Path(__file__).resolve().parent.parent / "tests/conformance.json"


class Suite(TypedDict):
    total: int
    failing: list[str]


def run_suites(runner: str, binary: str) -> dict[str, Suite]:
    command = [sys.executable, runner, "--json", "--", binary, "run", "--backend", "virtual", "-c"]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    # Status 1 means that cases failed, but Python also gives it for a crash. So the report must be whole too.
    if done.returncode not in (0, 1):
        sys.exit(f"the runner ended with status {done.returncode}")
    try:
        report = json.loads(done.stdout)
        ids = sorted(failure["id"] for failure in report["failures"])
        counts = {name: (suite["passed"], suite["total"]) for name, suite in report["suites"].items()}
    except (ValueError, KeyError, TypeError) as error:
        sys.exit(f"the runner gave no whole report: {error!r}")

    suites: dict[str, Suite] = {}
    for name, (passed, total) in sorted(counts.items()):
        failing = [case for case in ids if case.startswith(f"{name}/")]
        if passed + len(failing) != total:
            sys.exit(f"the runner's report does not account for every case of {name}")
        suites[name] = {"total": total, "failing": failing}
    return suites


def find_losses(pinned: dict[str, Suite], actual: dict[str, Suite]) -> list[str]:
    losses = []
    for name, before in pinned.items():
        if name not in actual:
            losses.append(f"the suite {name} is missing")
            continue
        now = actual[name]
        if now["total"] < before["total"]:
            losses.append(f"the suite {name} has {now['total']} cases, and had {before['total']}")
        losses += [f"{case} fails, and is not pinned" for case in now["failing"] if case not in before["failing"]]
    return losses


def find_gains(pinned: dict[str, Suite], actual: dict[str, Suite]) -> list[str]:
    gains = []
    for name, now in actual.items():
        if name not in pinned:
            gains.append(f"the suite {name} is new")
            continue
        before = pinned[name]
        if now["total"] > before["total"]:
            gains.append(f"the suite {name} has {now['total']} cases, and had {before['total']}")
        gains += [f"{case} no longer fails" for case in before["failing"] if case not in now["failing"]]
    return gains


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--update", action="store_true", help=f"write the gains to {BASELINE.name}")
    parser.add_argument("--accept-losses", action="store_true", help="let --update write the losses too")
    parser.add_argument("runner", help="the suites' `run` program")
    parser.add_argument("binary", help="the sandbox binary")
    args = parser.parse_args()
    if args.accept_losses and not args.update:
        parser.error("--accept-losses needs --update")

    pinned: dict[str, Suite] = json.loads(BASELINE.read_text("utf-8"))
    actual = run_suites(args.runner, args.binary)
    for name, suite in actual.items():
        passed = suite["total"] - len(suite["failing"])
        print(f"{name:<10} {passed:>5}/{suite['total']}")

    gains = find_gains(pinned, actual)
    losses = find_losses(pinned, actual)
    for gain in gains:
        print(f"gain: {gain}")
    for loss in losses:
        print(f"loss: {loss}")

    if losses and not args.accept_losses:
        print("Fix the losses, or pin them with --update --accept-losses.")
        return 1
    if args.update:
        BASELINE.write_text(json.dumps(actual, indent=2) + "\n", "utf-8")
    elif gains:
        print(f"Run again with --update, to write the gains to {BASELINE.name}.")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
