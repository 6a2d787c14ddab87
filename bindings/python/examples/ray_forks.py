"""Grades thousands of scripts on a Ray cluster, each in its own fork of one prepared sandbox.

Usage: python ray_forks.py [COUNT]

It joins the cluster that RAY_ADDRESS names, or starts one on this machine. Every node needs vbash.
"""

import pickle
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import ray
import vbash

# A fork takes far less time than a Ray task does, so each task runs several.
BATCH_SIZE = 50


@dataclass(frozen=True)
class Outcome:
    script: str
    stdout: str
    exit_code: int
    node: str


def prepare() -> vbash.Sandbox:
    """Does the slow part, once. Forks get its files, variables, functions and working folder."""
    box = vbash.Sandbox(timeout=60)
    setup = box.exec("""
        set -e
        mkdir /tmp/task && cd /tmp/task
        seq 100 > numbers
        total() { awk '{ sum += $1 } END { print sum }' numbers; }
    """)
    if setup.exit_code != 0:
        raise RuntimeError(f"the setup failed: {setup.stderr}")
    return box


def run_batch(pickled: bytes, scripts: Sequence[str]) -> list[Outcome]:
    node = ray.get_runtime_context().get_node_id()
    outcomes = []
    with pickle.loads(pickled) as prepared:
        for script in scripts:
            with prepared.fork() as fork:
                result = fork.exec(script)
            outcomes.append(Outcome(script, result.stdout, result.exit_code, node))
    return outcomes


def run_all(prepared: vbash.Sandbox, scripts: Sequence[str]) -> Iterator[Outcome]:
    """Gives each script's outcome as it arrives."""
    # Ray sends this once to each node, however many tasks use it.
    pickled = ray.put(pickle.dumps(prepared))
    # A task changes nothing but its forks, so Ray can safely run it again if its worker dies.
    task = ray.remote(run_batch).options(max_retries=3, scheduling_strategy="SPREAD")

    starts = range(0, len(scripts), BATCH_SIZE)
    pending = [task.remote(pickled, scripts[start : start + BATCH_SIZE]) for start in starts]
    while pending:
        [finished], pending = ray.wait(pending)
        yield from ray.get(finished)


def attempts(count: int) -> dict[str, str]:
    """Stands in for a model's scripts, each with its right output. One that saw another's file would be wrong."""
    return {f"echo {number} >> numbers; total": f"{5050 + number}\n" for number in range(count)}


def main() -> None:
    expected = attempts(int(sys.argv[1]) if len(sys.argv) > 1 else 5000)
    ray.init()
    with prepare() as prepared:
        outcomes = list(run_all(prepared, list(expected)))

    right = sum(outcome.stdout == expected[outcome.script] for outcome in outcomes)
    print(f"{right} of {len(expected)} are right")
    for node, count in Counter(outcome.node for outcome in outcomes).items():
        print(f"node {node[:8]} ran {count}")


if __name__ == "__main__":
    main()
