"""The Ray example, on a cluster of two nodes."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
import ray
from ray.cluster_utils import Cluster

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture(scope="module")
def cluster():
    node = {"num_cpus": 1, "object_store_memory": 100 << 20, "node_ip_address": "127.0.0.1"}
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(EXAMPLES)
        patch.setenv("PYTHONPATH", str(EXAMPLES), prepend=os.pathsep)
        cluster = Cluster()
        try:
            cluster.add_node(**node, include_dashboard=False)
            cluster.add_node(**node)
            ray.init(address=cluster.address)
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()


def test_every_result_is_right_after_a_worker_dies(cluster, tmp_path, monkeypatch):
    import ray_forks

    run_batch = ray_forks.run_batch
    expected = ray_forks.attempts(2000)
    held_script = list(expected)[1000]
    victim = tmp_path / "victim"

    def run_batch_and_wait_once(pickled, scripts):
        # The first worker that has this batch waits to be killed, with its results undelivered.
        outcomes = run_batch(pickled, scripts)
        if held_script in scripts and not victim.is_symlink():
            victim.symlink_to(str(os.getpid()))
            time.sleep(600)
        return outcomes

    monkeypatch.setattr(ray_forks, "run_batch", run_batch_and_wait_once)
    outcomes = []
    with ray_forks.prepare() as prepared:
        for outcome in ray_forks.run_all(prepared, list(expected)):
            outcomes.append(outcome)
            if len(outcomes) == 500:
                os.kill(wait_for_pid(victim), signal.SIGKILL)
        assert prepared.exec("total").stdout == "5050\n"

    assert sorted((outcome.script, outcome.stdout) for outcome in outcomes) == sorted(expected.items())
    assert {outcome.node for outcome in outcomes} == {node["NodeID"] for node in ray.nodes()}
    assert len(ray.nodes()) == 2


def test_the_example_runs_as_a_program(cluster):
    command = [sys.executable, EXAMPLES / "ray_forks.py", "100"]
    variables = os.environ | {"RAY_ADDRESS": cluster.address}
    finished = subprocess.run(command, env=variables, stdout=subprocess.PIPE, text=True, check=True, timeout=300)
    assert "100 of 100 are right\n" in finished.stdout


def wait_for_pid(link):
    deadline = time.monotonic() + 300
    while not link.is_symlink():
        assert time.monotonic() < deadline, "no worker took the batch"
        time.sleep(0.05)
    return int(os.readlink(link))
