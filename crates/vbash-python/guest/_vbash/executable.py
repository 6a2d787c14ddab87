"""Tells the interpreter by which path it was started, which may be in a virtual environment."""

import os
import site
import sys

from . import kernel

BUILT_IN = "/usr/bin/python3"


def start() -> None:
    name = os.fsdecode(b"".join(kernel.call("program")))
    if not os.path.basename(name).startswith("python"):
        sys.executable = BUILT_IN
        return
    sys.orig_argv[0] = name
    sys.executable = find(name)
    prefix = os.path.dirname(os.path.dirname(sys.executable))
    if prefix != "/usr" and not sys.flags.no_site and os.path.isfile(f"{prefix}/pyvenv.cfg"):
        enter_environment(prefix)


def find(name: str) -> str:
    if "/" in name:
        return os.path.abspath(name)
    for folder in os.environ.get("PATH", "").split(":"):
        candidate = os.path.join(folder, name)
        if os.access(candidate, os.X_OK):
            return os.path.abspath(candidate)
    return BUILT_IN


def enter_environment(prefix: str) -> None:
    """Another version of Python may have made it. Its pure packages work all the same."""
    sys.prefix = sys.exec_prefix = prefix
    site.PREFIXES[:] = [prefix]
    libraries = f"{prefix}/lib"
    for version in sorted(os.listdir(libraries)) if os.path.isdir(libraries) else []:
        packages = f"{libraries}/{version}/site-packages"
        if os.path.isdir(packages):
            site.addsitedir(packages)
