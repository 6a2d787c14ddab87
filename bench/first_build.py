"""How long the README's first command takes in a fresh clone."""

import subprocess
import tempfile
import time
from pathlib import Path

from measure import VARIABLES, heading, row


def report(top: Path) -> None:
    lines = (top / "README.md").read_text().splitlines()
    command = next(line for line in lines if line.startswith("cargo run"))
    subprocess.run(["cargo", "fetch", "--locked"], cwd=top, check=True)
    with tempfile.TemporaryDirectory() as target:
        start = time.perf_counter()
        variables = VARIABLES | {"CARGO_TARGET_DIR": target}
        subprocess.run(["bash", "-c", command], cwd=top, env=variables, check=True, capture_output=True)
        seconds = time.perf_counter() - start
    heading("Task", "Time")
    row("The README's first command, with nothing built and the crates downloaded", f"{seconds:.0f} s")
