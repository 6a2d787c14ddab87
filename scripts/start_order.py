#!/usr/bin/env python3
"""Rewrites crates/cli/start-order.txt, the functions that the linker puts side by side for a quick start.

It needs valgrind, nm, git and a release build. A stale list costs only time, so run it before a release.
"""

import argparse
import re
import subprocess
import tempfile
from collections import Counter
from pathlib import Path

LIST = Path(__file__).resolve().parent.parent / "crates/cli/start-order.txt"
# What the first one runs comes first, so that the shortest start touches the fewest pages.
STARTS = [
    ["-c", "true"],
    ["--workspace", ".:ro", "-c", 'cd . && for file in *; do echo "$(cat "$file")"; done | wc -l'],
    ["--workspace", ".:ro", "-c", "git log"],
]
REPOSITORY = """
git init -q; echo text > file; git add file
git -c user.name=A -c user.email=a@example.test commit -qm Start; git gc -q
"""


def pattern(symbol: str) -> str:
    """A mangled name without its hashes, which change with the compiler."""
    symbol = re.sub(r"\.llvm\.\d+$", "", symbol)
    symbol = re.sub(r"17h[0-9a-f]{16}E.*", "17h", symbol)
    return re.sub(r"Cs[0-9A-Za-z]{9,11}_", "Cs*_", symbol)


def code_sizes(binary: Path) -> Counter[str]:
    sizes: Counter[str] = Counter()
    symbols = subprocess.check_output(["nm", "--print-size", binary], text=True)
    for size, symbol in re.findall(r"^\w+ (\w+) [tT] (_[ZR]\S+)$", symbols, re.MULTILINE):
        sizes[pattern(symbol)] += int(size, 16)
    return sizes


def functions_run(binary: Path, options: list[str], project: Path) -> set[str]:
    with tempfile.NamedTemporaryFile("r") as trace:
        callgrind = ["valgrind", "--tool=callgrind", "--demangle=no", "--compress-strings=no"]
        command = [*callgrind, f"--callgrind-out-file={trace.name}", str(binary), "run", *options]
        subprocess.run(command, cwd=project, check=True, capture_output=True)
        return {pattern(symbol) for symbol in re.findall(r"^fn=(_[ZR][^'\s]+)", trace.read(), re.MULTILINE)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, help="a release build of `sandbox`")
    binary = parser.parse_args().binary.resolve()
    sizes = code_sizes(binary)
    order: list[str] = []
    with tempfile.TemporaryDirectory() as project:
        subprocess.run(["sh", "-ec", REPOSITORY], cwd=project, check=True)
        for options in STARTS:
            new = functions_run(binary, options, Path(project)) - set(order)
            # A generic function's name stands for all its copies, which would push the small ones apart.
            order += sorted(new, key=lambda name: (sizes[name].bit_length(), name))
    LIST.write_text("".join(f"{name}\n" for name in order))


if __name__ == "__main__":
    main()
