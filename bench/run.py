#!/usr/bin/env python3
"""Builds the product, runs the benchmarks, and prints the tables of docs/performance.md."""

import argparse
import json
import os
import subprocess
from pathlib import Path

import calls
import chart
import first_build
import growth
import interpreter
import overhead
import packages
import rivals
import workloads
from inputs import cached, write_data
from measure import VARIABLES, heading, row

TOP = Path(__file__).resolve().parent.parent
TARGET = TOP / os.environ.get("CARGO_TARGET_DIR", "target")
SCRATCH = TARGET / "bench"
PARTS = [
    "workloads",
    "rivals",
    "memory",
    "calls",
    "overhead",
    "growth",
    "library",
    "python",
    "java",
    "packages",
    "build",
]


def data(scale: int) -> Path:
    return cached(SCRATCH / f"data-{scale}", lambda folder: write_data(folder, scale))


def report_java() -> None:
    maven, results = ["mvn", "--batch-mode", "--quiet", "--file"], SCRATCH / "jmh.json"
    results.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([*maven, "bindings/java", "-DskipTests", "install"], cwd=TOP, check=True)
    subprocess.run([*maven, "bindings/java/bench", f"-Dresults={results}"], cwd=TOP, check=True, capture_output=True)
    rates = {
        one["benchmark"].rpartition(".")[2]: one["primaryMetric"]["score"] for one in json.loads(results.read_text())
    }
    heading("In Java, with JMH", "Result")
    ratio = rates["vbash"] / rates["processBuilder"]
    row("Create, `echo hi` and close", f"{rates['vbash']:,.0f} a second, {ratio:.0f}x `ProcessBuilder` with bash")


def report_speeds(parts: list[str], binary: Path, bashkit: Path | None) -> dict[str, chart.Speeds]:
    """Runs the parts that the chart shows, and gives its panels."""
    panels = {}
    if "workloads" in parts:
        scripts = workloads.measure(binary, bashkit, data(1))
        workloads.report(scripts)
        panels["Scripts: real bash's time over ours"] = {one.workload.label: one.ours for one in scripts}
    if "rivals" in parts:
        commands = rivals.measure(binary, data(1), SCRATCH)
        rivals.report(commands)
        panels["Commands: the native tool's time over ours"] = {one.workload.label: one.speed for one in commands}
    return panels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run this part; may be repeated")
    parser.add_argument("--binary", type=Path, help="time this `sandbox`, and do not build one")
    parser.add_argument("--chart", type=Path, help="draw the workloads and the rivals in this SVG file")
    parser.add_argument("--bashkit", type=Path, help="also time this bashkit binary")
    parser.add_argument("--python", default="python3", help="the native Python to compare with, best 3.14")
    args = parser.parse_args()
    parts = args.only or PARTS
    binary = (args.binary or TARGET / "release/sandbox").resolve()
    if not args.binary and set(parts) - {"java", "packages", "build"}:
        subprocess.run(["cargo", "build", "--release", "-p", "sandbox-cli"], cwd=TOP, check=True)

    panels = report_speeds(parts, binary, args.bashkit and args.bashkit.resolve())
    if args.chart:
        args.chart.write_text(chart.draw(panels))
    if "memory" in parts:
        rivals.report_memory(binary, SCRATCH)
    if "calls" in parts:
        calls.report(binary, SCRATCH)
    if "overhead" in parts:
        overhead.report(binary, SCRATCH)
    if "growth" in parts:
        scripts = {one.name: one.script for one in workloads.load("workloads.txt")}
        growth.report(binary, scripts, data(1), data(10))
    if "library" in parts:
        subprocess.run(["cargo", "build", "--release", "-p", "sandbox-cli", "-p", "sandbox-bench"], cwd=TOP, check=True)
        heading("In the Rust library", "Result")
        subprocess.run([TARGET / "release/sandbox-bench"], check=True)
    if "python" in parts:
        # The user's own runtime stays as it is.
        os.environ["XDG_DATA_HOME"] = VARIABLES["XDG_DATA_HOME"] = str(SCRATCH / "data-home")
        interpreter.report(binary, args.python, TOP / "target/python-archive.crate")
    if "java" in parts:
        report_java()
    if "packages" in parts:
        packages.report(TARGET)
    if "build" in parts:
        first_build.report(TOP)


if __name__ == "__main__":
    main()
