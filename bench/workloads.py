"""Whole scripts, against real bash, and beside dash and bashkit."""

import statistics
from dataclasses import dataclass
from pathlib import Path

from measure import Command, heading, race, row, speed_up, virtual

# Only these scripts keep to the language that dash knows.
POSIX_GROUP = "posix"


@dataclass
class Workload:
    group: str
    name: str
    script: str

    @property
    def label(self) -> str:
        return f"{self.group}: {self.name}"


@dataclass
class Result:
    """Bash's time over each one's. A rival has none where it is not run, fails or prints something else."""

    workload: Workload
    ours: float
    dash: float | None
    bashkit: float | None


def load(file_name: str) -> list[Workload]:
    """The scripts of a file in which each starts with a line `## GROUP: NAME`."""
    workloads = []
    for section in (Path(__file__).parent / file_name).read_text().split("## ")[1:]:
        title, _, script = section.partition("\n")
        group, _, name = title.partition(": ")
        workloads.append(Workload(group, name, script.strip()))
    return workloads


def bashkit_command(bashkit: Path, folder: Path, script: str) -> Command:
    counts = [f"--max-{name}=1000000000" for name in ("commands", "loop-iterations", "total-loop-iterations")]
    return [bashkit, *counts, "--timeout=60", "--mount-ro", f"{folder}:/data", "-c", f"cd /data || exit\n{script}"]


def measure(binary: Path, bashkit: Path | None, folder: Path) -> list[Result]:
    results = []
    for workload in load("workloads.txt"):
        real = ["bash", "-c", workload.script]
        result = Result(workload, speed_up(real, virtual(binary, workload.script), folder, 7), None, None)
        if workload.group == POSIX_GROUP:
            result.dash = speed_up(real, ["dash", "-c", workload.script], folder, 7)
        if bashkit:
            result.bashkit = race(real, bashkit_command(bashkit, folder, workload.script), folder, 3)
        results.append(result)
    return results


def summary(results: list[float | None]) -> str:
    ratios = [ratio for ratio in results if ratio]
    if not ratios:
        return ""
    share = "" if len(ratios) == len(results) else f", on {len(ratios)} of {len(results)}"
    return f"{statistics.geometric_mean(ratios):.3g}x, worst {min(ratios):.2g}x{share}"


def report(results: list[Result]) -> None:
    heading("Bash's time over each one's", "sandbox", "dash", "bashkit")
    for group in dict.fromkeys(result.workload.group for result in results):
        members = [result for result in results if result.workload.group == group]
        ours = summary([one.ours for one in members])
        dash = summary([one.dash for one in members])
        bashkit = summary([one.bashkit for one in members])
        row(group, ours, dash, bashkit)
