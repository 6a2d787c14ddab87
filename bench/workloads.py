"""Whole scripts, against real bash and against bashkit."""

import statistics
from dataclasses import dataclass
from pathlib import Path

from measure import Command, heading, race, row, speed_up, virtual


@dataclass
class Workload:
    group: str
    name: str
    script: str


@dataclass
class Result:
    """Bash's time over each one's. Bashkit has none where it fails or prints something else."""

    workload: Workload
    ours: float
    bashkit: float | None


def load() -> list[Workload]:
    sections = (Path(__file__).parent / "workloads.txt").read_text().split("## ")[1:]
    parts = (section.partition("\n") for section in sections)
    return [Workload(title.split(": ")[0], title.split(": ")[1], script) for title, _, script in parts]


def bashkit_command(bashkit: Path, folder: Path, script: str) -> Command:
    counts = [f"--max-{name}=1000000000" for name in ("commands", "loop-iterations", "total-loop-iterations")]
    return [bashkit, *counts, "--timeout=60", "--mount-ro", f"{folder}:/data", "-c", f"cd /data || exit\n{script}"]


def measure(binary: Path, bashkit: Path | None, folder: Path) -> list[Result]:
    results = []
    for workload in load():
        real = ["bash", "-c", workload.script]
        theirs = race(real, bashkit_command(bashkit, folder, workload.script), folder, 3) if bashkit else None
        results.append(Result(workload, speed_up(real, virtual(binary, workload.script), folder, 7), theirs))
    return results


def summary(ratios: list[float], total: int) -> str:
    if not ratios:
        return "no result"
    share = "" if len(ratios) == total else f", on {len(ratios)} of {total}"
    return f"{statistics.geometric_mean(ratios):.3g}x, worst {min(ratios):.2g}x{share}"


def report(results: list[Result]) -> None:
    heading("Group", "sandbox", "bashkit")
    for group in dict.fromkeys(result.workload.group for result in results):
        members = [result for result in results if result.workload.group == group]
        ours, theirs = [one.ours for one in members], [one.bashkit for one in members if one.bashkit]
        row(group, summary(ours, len(members)), summary(theirs, len(members)))
