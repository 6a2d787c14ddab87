#!/usr/bin/env python3
"""Builds the product, runs the benchmarks, and prints the tables of docs/performance.md."""

import argparse
import json
import os
import subprocess
from pathlib import Path

import chart
import growth
import interpreter
import overhead
import packages
import workloads
from inputs import cached, write_data
from measure import VARIABLES, heading, row

TOP = Path(__file__).resolve().parent.parent
TARGET = TOP / os.environ.get("CARGO_TARGET_DIR", "target")
PARTS = ["workloads", "library", "overhead", "growth", "python", "java", "packages"]


def data(scale: int) -> Path:
    return cached(TARGET / f"bench/data-{scale}", lambda folder: write_data(folder, scale))


def report_java() -> None:
    maven, results = ["mvn", "--batch-mode", "--quiet", "--file"], TARGET / "bench/jmh.json"
    results.parent.mkdir(parents=True, exist_ok=True)
    subprocess.run([*maven, "bindings/java", "-DskipTests", "install"], cwd=TOP, check=True)
    subprocess.run([*maven, "bindings/java/bench", f"-Dresults={results}"], cwd=TOP, check=True, capture_output=True)
    rates = {
        one["benchmark"].rpartition(".")[2]: one["primaryMetric"]["score"] for one in json.loads(results.read_text())
    }
    heading("In Java, with JMH", "Result")
    ratio = rates["vbash"] / rates["processBuilder"]
    row("Create, `echo hi` and close", f"{rates['vbash']:,.0f} a second, {ratio:.0f}x `ProcessBuilder` with bash")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="run this part; may be repeated")
    parser.add_argument("--bashkit", type=Path, help="also time this bashkit binary, and redraw the docs' chart")
    parser.add_argument("--python", default="python3", help="the native Python to compare with, best 3.14")
    args = parser.parse_args()
    parts, binary = args.only or PARTS, TARGET / "release/sandbox"
    if parts != ["packages"]:
        subprocess.run(["cargo", "build", "--release", "-p", "sandbox-cli", "-p", "sandbox-bench"], cwd=TOP, check=True)

    if "workloads" in parts:
        results = workloads.measure(binary, args.bashkit and args.bashkit.resolve(), data(1))
        workloads.report(results)
        (TOP / "docs/performance.svg" if args.bashkit else TARGET / "bench/chart.svg").write_text(chart.draw(results))
    if "library" in parts:
        heading("In the Rust library", "Result")
        subprocess.run([TARGET / "release/sandbox-bench"], check=True)
    if "overhead" in parts:
        overhead.report(binary, TARGET / "bench")
    if "growth" in parts:
        growth.report(binary, {one.name: one.script for one in workloads.load()}, data(1), data(10))
    if "python" in parts:
        # The user's own runtime stays as it is.
        os.environ["XDG_DATA_HOME"] = VARIABLES["XDG_DATA_HOME"] = str(TARGET / "bench/data-home")
        interpreter.report(binary, args.python, TOP / "target/python-archive.crate")
    if "java" in parts:
        report_java()
    if "packages" in parts:
        packages.report(TARGET)


if __name__ == "__main__":
    main()
