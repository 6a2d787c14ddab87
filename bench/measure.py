"""Timing commands against each other."""

import os
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Sequence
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


def must_run(command: Command, folder: Path) -> Run:
    done = run(command, folder)
    if done.output is None:
        raise SystemExit(f"this failed: {command}")
    return done


def race(
    baseline: Command, rival: Command, folder: Path, rounds: int, essence: Callable[[bytes], object] = bytes
) -> float | None:
    """The median of the baseline's time over the rival's, run in turn.

    None if the rival fails, or if the `essence` of its output is not the baseline's.
    """
    ratios = []
    for _ in range(rounds):
        expected = must_run(baseline, folder)
        actual = run(rival, folder)
        if actual.output is None or essence(actual.output) != essence(expected.output or b""):
            return None
        ratios.append(expected.seconds / actual.seconds)
    return statistics.median(ratios)


def speed_up(
    baseline: Command, ours: Command, folder: Path, rounds: int, essence: Callable[[bytes], object] = bytes
) -> float:
    """A race that we must finish."""
    ratio = race(baseline, ours, folder, rounds, essence)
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


def slowdown(ours: Callable[[], float], baseline: Callable[[], float], rounds: int) -> str:
    """Our median time over the baseline's, and our median time. Each gives the seconds of one run."""
    pairs = [(ours(), baseline()) for _ in range(rounds)]
    ratio = statistics.median(mine / theirs for mine, theirs in pairs)
    milliseconds = statistics.median(mine for mine, _ in pairs) * 1000
    return f"{ratio:.2f}x, at {milliseconds:.1f} ms"


def peak_megabytes(command: Command, folder: Path) -> float:
    # GNU time is small. A child of this process would inherit its peak.
    timed = subprocess.run(["time", "-f", "%M", *command], cwd=folder, capture_output=True, check=True)
    return int(timed.stderr) / 1000


def virtual(binary: Path, script: str) -> Command:
    return [binary, "run", "--backend", "virtual", "--workspace", ".:ro", "-c", script]


def row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def heading(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
