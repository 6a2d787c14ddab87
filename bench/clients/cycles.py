"""Measures the Python package for packages.py, and prints the results as JSON."""

import importlib
import json
import resource
import statistics
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import vbash

# It is installed only for this run, so the type checker cannot see it.
bashkit = importlib.import_module("bashkit")

ROUNDS = 9
ROUND_SECONDS = 0.3
BUSY = "for ((i = 0; i < 3000000; i++)); do :; done"


def with_vbash() -> str:
    with vbash.Sandbox() as box:
        return box.exec("echo hi").stdout


def with_subprocess() -> str:
    return subprocess.run(["bash", "-c", "echo hi"], capture_output=True, text=True).stdout


def with_bashkit() -> str:
    return str(bashkit.Bash().execute_sync("echo hi").stdout)


def seconds_each(cycle: Callable[[], str]) -> float:
    count = 0
    start = time.perf_counter()
    while time.perf_counter() - start < ROUND_SECONDS:
        if cycle() != "hi\n":
            raise SystemExit(f"{cycle.__name__} printed something else")
        count += 1
    return (time.perf_counter() - start) / count


def race(cycles: dict[str, Callable[[], str]]) -> dict[str, float]:
    rounds = [{name: seconds_each(cycle) for name, cycle in cycles.items()} for _ in range(ROUNDS)]
    return {name: statistics.median(times[name] for times in rounds) for name in cycles}


def seconds_for_busy_threads(count: int) -> float:
    start = time.perf_counter()
    with ThreadPoolExecutor(count) as threads:
        list(threads.map(lambda box: box.exec(BUSY, check=True), [vbash.Sandbox() for _ in range(count)]))
    return time.perf_counter() - start


def resident_bytes_after(cycles: int) -> int:
    for _ in range(cycles):
        with_vbash()
    pages = Path("/proc/self/statm").read_text().split()[1]
    return int(pages) * resource.getpagesize()


def main() -> None:
    resident = [resident_bytes_after(10_000), resident_bytes_after(100_000)]
    seconds = race({"vbash": with_vbash, "`subprocess.run`": with_subprocess, "bashkit": with_bashkit})
    ratios = [seconds_for_busy_threads(2) / seconds_for_busy_threads(1) for _ in range(5)]
    print(json.dumps({"seconds": seconds, "two_over_one": statistics.median(ratios), "resident": resident}))


if __name__ == "__main__":
    main()
