"""The virtual Python beside a native one."""

import statistics
import subprocess
from pathlib import Path

from measure import Command, heading, row, speed_up, virtual

HERE = Path(__file__).resolve().parent
IMPORTS = "-c 'import json, re, csv'"
STARTS = 200
PROGRAMS = {
    "calls": "Recursive calls",
    "integers": "Integer arithmetic",
    "floats": "Float arithmetic",
    "words": "Counting words in a dictionary",
    "documents": "Writing and reading JSON",
    "patterns": "A regular expression",
    "sorting": "Sorting",
    "queries": "SQL through `sqlite3`",
}


def report(binary: Path, python: str, archive: Path) -> None:
    subprocess.run([binary, "runtime", "install", "python", "--from", archive], check=True, capture_output=True)
    # A version manager's shim would flatter us.
    ask = [python, "-c", "import sys; print(sys.executable, sys.version.split()[0], sep='\\n')"]
    native, version = subprocess.run(ask, check=True, capture_output=True, text=True).stdout.splitlines()
    heading("Python", f"Native {version}'s time over ours")

    def compare(script: str, rounds: int) -> float:
        baseline: Command = ["bash", "-c", f'python3() {{ "$0" "$@"; }}; {script}', native]
        return speed_up(baseline, virtual(binary, script), HERE, rounds)

    running = compare(f"for i in {{1..{STARTS}}}; do python3 {IMPORTS}; done", 5)
    row(f"`python3 {IMPORTS}`, {STARTS} times in one sandbox", f"{running:.1f}x")
    row("The same once, with the start of `sandbox run`", f"{compare(f'python3 {IMPORTS}', 21):.2f}x")

    heading("Bound by the processor", f"Our time over native {version}'s")
    ratios = []
    for name, label in PROGRAMS.items():
        ratios.append(1 / compare(f"python3 -B programs.py {name}", 5))
        row(label, f"{ratios[-1]:.1f}x")
    row("Their geometric mean", f"{statistics.geometric_mean(ratios):.1f}x")
