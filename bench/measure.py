"""Timing commands against each other."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

Command = Sequence[str | Path]
VARIABLES = os.environ | {"LC_ALL": "C.UTF-8", "TZ": "UTC"}


@dataclass
class Run:
    seconds: float
    output: bytes | None
    """None if the command failed."""


def run(command: Command, folder: Path) -> Run:
    start = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=VARIABLES, stdin=subprocess.DEVNULL, capture_output=True)
    return Run(time.perf_counter() - start, done.stdout if done.returncode == 0 else None)


def race(baseline: Command, rival: Command, folder: Path, rounds: int) -> float | None:
    """The median of the baseline's time over the rival's, run in turn. None if the rival fails or prints otherwise."""
    ratios = []
    for _ in range(rounds):
        expected, actual = run(baseline, folder), run(rival, folder)
        if expected.output is None:
            raise SystemExit(f"this failed: {baseline}")
        if actual.output != expected.output:
            return None
        ratios.append(expected.seconds / actual.seconds)
    return statistics.median(ratios)


def speed_up(baseline: Command, ours: Command, folder: Path, rounds: int) -> float:
    """A race that we must finish."""
    ratio = race(baseline, ours, folder, rounds)
    if ratio is None:
        raise SystemExit(f"this failed, or printed something else: {ours}")
    return ratio


def start_up(command: Command) -> float:
    """Seconds for a silent command. The cost of `subprocess` would hide much of a difference."""
    program = shutil.which(command[0]) or command[0]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(program, tuple(command), VARIABLES), 0)
    if status:
        raise SystemExit(f"this failed: {command}")
    return time.perf_counter() - start


def virtual(binary: Path, script: str) -> Command:
    return [binary, "run", "--backend", "virtual", "--workspace", ".:ro", "-c", script]


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
