"""The Python and Node packages, beside subprocesses and their peers' packages."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from measure import heading, row

HERE = Path(__file__).resolve().parent
TOP = HERE.parent
PYTHON_PEERS = ["bashkit==0.20.3"]
NODE_PEERS = ["just-bash@3.6.0", "@everruns/bashkit@0.18.2"]


def report(target: Path) -> None:
    # In one build, since each package's own would compile the engine again.
    subprocess.run(["cargo", "build", "--release", "-p", "vbash-pyo3", "-p", "vbash-napi"], cwd=TOP, check=True)
    folder = target / "bench/packages"
    folder.mkdir(parents=True, exist_ok=True)
    heading("In Python", "Result")
    show(measure_python(target / "release/libvbash_pyo3.so", folder))
    heading("In Node", "Result")
    show(measure_node(target / "release/libvbash_napi.so", folder))


def measure_python(library: Path, folder: Path) -> bytes:
    site = folder / "site"
    shutil.rmtree(site, ignore_errors=True)
    pip = [sys.executable, "-m", "pip", "install", "--quiet", "--root-user-action=ignore"]
    subprocess.run([*pip, "--target", str(site), *PYTHON_PEERS], check=True)
    shutil.copytree(TOP / "bindings/python/python/vbash", site / "vbash", ignore=shutil.ignore_patterns("*.so"))
    shutil.copy(library, site / "vbash/_native.abi3.so")
    variables = os.environ | {"PYTHONPATH": str(site)}
    return subprocess.check_output([sys.executable, HERE / "clients/cycles.py"], env=variables)


def measure_node(library: Path, folder: Path) -> bytes:
    pack: list[str | Path] = ["npm", "pack", "--silent", "--pack-destination", folder]
    variables = os.environ | {"VBASH_ADDONS": str(library)}
    printed = subprocess.check_output(pack, cwd=TOP / "bindings/node", env=variables, text=True)
    tarball = folder / printed.split()[-1]
    shutil.rmtree(folder / "node_modules/vbash", ignore_errors=True)
    install: list[str | Path] = ["npm", "install", "--silent", "--no-save", "--ignore-scripts", "--prefix", folder]
    subprocess.run([*install, tarball, *NODE_PEERS], check=True)
    client = shutil.copy(HERE / "clients/cycles.mjs", folder)
    return subprocess.check_output(["node", client])


def show(printed: bytes) -> None:
    results = json.loads(printed)
    rivals = results["seconds"]
    ours = rivals.pop("vbash")
    row("Create, `echo hi` and close", f"{ours * 1e6:.0f} µs")
    for name, seconds in rivals.items():
        row(f"The time of {name} over ours", f"{seconds / ours:.1f}x")
    row("Two busy scripts at once, over the time of one", f"{results['two_over_one']:.2f}x")
    before, after = (size / 2**20 for size in results["resident"])
    row("Resident memory, before and after 100,000 cycles", f"{before:.1f} and {after:.1f} MiB")
