"""Single commands, against the fastest native tool for each."""

import shlex
from dataclasses import dataclass
from pathlib import Path

from inputs import cached, write_array, write_patterns, write_repository, write_sources
from measure import Command, heading, must_run, peak_megabytes, row, speed_up, virtual
from workloads import Workload, load, summary

MEMORY_FILTERS = ["length", "map(select(.score > 100)) | length", "group_by(.tags[1]) | map(length) | add"]


@dataclass
class Result:
    workload: Workload
    speed: float
    """The native tool's time over ours."""


def native(script: str) -> Command:
    """The command with no shell around it, whose start would count for the rival."""
    program, *arguments = shlex.split(script)
    return ["mawk" if program == "awk" else program, *arguments]


def sorted_lines(output: bytes) -> list[bytes]:
    """Neither ripgrep's files nor an awk array's keys come in a fixed order."""
    return sorted(output.splitlines())


def write_compressed(folder: Path, data: Path) -> None:
    for name in "sales.csv", "service.log":
        (folder / name).write_bytes((data / name).read_bytes())
        must_run(["zstd", "--quiet", name], folder)


def measure(binary: Path, data: Path, scratch: Path) -> list[Result]:
    folders = {
        "rg in a tree": cached(scratch / "sources", write_sources),
        "grep -f": cached(scratch / "patterns", write_patterns),
        "git": cached(scratch / "repository", write_repository),
        "zstd": cached(scratch / "compressed", lambda folder: write_compressed(folder, data)),
    }
    results = []
    for workload in load("rivals.txt"):
        folder = folders.get(workload.group, data)
        # A redirection needs a shell. The output of two compressors cannot be compared, so it is dropped.
        if workload.script.endswith("> /dev/null"):
            theirs: Command = ["dash", "-c", workload.script]
        else:
            theirs = native(workload.script)
        speed = speed_up(theirs, virtual(binary, workload.script), folder, 15, sorted_lines)
        results.append(Result(workload, speed))
    return results


def report(results: list[Result]) -> None:
    heading("Command", "The native tool's time over ours", "Each")
    for group in dict.fromkeys(result.workload.group for result in results):
        members = [result for result in results if result.workload.group == group]
        each = ", ".join(f"{one.workload.name} {one.speed:.2f}x" for one in members)
        row(group, summary([one.speed for one in members]), each)


def report_memory(binary: Path, scratch: Path) -> None:
    folder = cached(scratch / "array", write_array)
    heading("jq on one array of 215 MB", "Our peak memory", "Real jq's")
    for text in MEMORY_FILTERS:
        theirs = ["jq", text, "array.json"]
        ours = virtual(binary, shlex.join(theirs))
        cell = "`" + text.replace("|", "\\|") + "`"
        row(cell, f"{peak_megabytes(ours, folder):,.0f} MB", f"{peak_megabytes(theirs, folder):,.0f} MB")
