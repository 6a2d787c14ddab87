"""How time and memory grow with ten times the work."""

from pathlib import Path

from measure import Command, heading, must_run, peak_megabytes, row, virtual

STREAMING = ["grep text", "grep regex", "sed", "awk", "wc", "jq", "gzip", "tar", "md5sum"]
APPENDS = {"a string": "text+=x", "an array": "items+=(x)", "a file": "echo x >> /tmp/file"}


def best_seconds(command: Command, folder: Path) -> float:
    return min(must_run(command, folder).seconds for _ in range(3))


def report(binary: Path, scripts: dict[str, str], small: Path, large: Path) -> None:
    heading("Ten times the work", "Our time grows", "Bash's time grows", "Our peak memory")
    for name in [*STREAMING, "sort"]:
        ours, real = virtual(binary, scripts[name]), ["bash", "-c", scripts[name]]
        growths = [f"{best_seconds(command, large) / best_seconds(command, small):.1f}x" for command in (ours, real)]
        row(name, *growths, f"{peak_megabytes(ours, small):.0f} to {peak_megabytes(ours, large):.0f} MB")
    for target, step in APPENDS.items():
        loops = [f"for ((i = 0; i < {count}; i++)); do {step}; done" for count in (200_000, 2_000_000)]
        few, many = (best_seconds(virtual(binary, loop), small) for loop in loops)
        row(f"appending to {target}", f"{many / few:.1f}x", "", "")
