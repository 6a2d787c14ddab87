#!/usr/bin/env python3
"""Compares the virtual git with the real one: what reading commands print, and what writing commands leave."""

import argparse
import os
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bisecting import compare_bisecting
from exchange import compare_exchange
from exports import check_exports
from guards import check_guards
from operation_guards import check_operation_guards
from reading import compare_many_files, compare_reading
from runners import HERE
from shortcuts import compare_shortcuts
from situations import compare_situations
from writing import compare_writing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default=str(HERE.parent.parent / "target/debug/sandbox"), type=os.path.abspath)
    parser.add_argument("--seeds", type=int, default=3, help="how many sequences of writing commands")
    parser.add_argument("--first-seed", type=int, default=0, help="the seed of the first one")
    parser.add_argument("--steps", type=int, default=48, help="how many commands in each")
    args = parser.parse_args()
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        check_guards(args.binary, scratch)
        check_operation_guards(args.binary, scratch)
        check_exports(args.binary, scratch)
        reading = compare_reading(args.binary, scratch) + compare_many_files(args.binary, scratch)
        reading += compare_shortcuts(args.binary, scratch)
        situations = compare_situations(args.binary, scratch)
        exchange = compare_exchange(args.binary, scratch)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            seeds = range(args.first_seed, args.first_seed + args.seeds)
            writing = sum(pool.map(lambda seed: compare_writing(args.binary, scratch, seed, args.steps), seeds))
            bisections = sum(pool.map(lambda seed: compare_bisecting(args.binary, scratch, seed), seeds[::3]))
    print(
        f"git: {reading} reading scripts, {situations} situations, {exchange} exchanges, "
        f"{writing} writing sequences and {bisections} bisections differ"
    )
    return 1 if reading + situations + exchange + writing + bisections else 0


if __name__ == "__main__":
    sys.exit(main())
