"""A virtual sandbox as plain data: its snapshot and settings, and nothing that grants a right."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any

from ._runtime import runtime
from ._values import to_bytes
from .errors import InvalidStateError, UnsupportedError

if TYPE_CHECKING:
    from ._connection import Connection

VERSION = 1

_LIMITS = ("timeout", "max_memory", "max_disk", "max_output", "max_captured_output", "max_processes", "max_commands")

# Only what is named here is saved or loaded, so a new setting stays behind until someone has thought about it.
_PORTABLE = (*_LIMITS, "username", "hostname", "fixed_clock", "random_seed", "offline", "deny")

# These are in the snapshot, or mean nothing once a sandbox is open.
_NOT_MISSED = ("backend", "env", "cwd", "files", "no_saved_grants", "accept_gap")

# A shorter value turns up by chance.
_SHORTEST_SECRET = 8


def save(connection: Connection) -> dict[str, Any]:
    described = connection.perform("settings")
    config = {key.replace("-", "_"): value for key, value in described["config"].items() if _is_set(value)}
    backend = config.get("backend", "virtual")
    if backend != "virtual":
        error = UnsupportedError(f"only a virtual sandbox can be pickled: this one's files are on the host ({backend})")
        error.option = "backend"
        raise error

    settings = {key: value for key, value in config.items() if key in _PORTABLE}
    snapshot = connection.perform("snapshot")
    if passed := described["passed_variables"]:
        snapshot = _without_variables(connection, snapshot, settings, passed)

    left = [key for key in config if key not in _PORTABLE + _NOT_MISSED]
    left += connection.local_options
    if left:
        names = ", ".join(f"`{option}`" for option in left)
        _warn(connection, f"the pickled copy of the sandbox goes without these, which stay on this host: {names}")
    commands = {} if connection.callbacks is None else dict(connection.callbacks.commands)
    return {"version": VERSION, "snapshot": snapshot, "settings": settings, "commands": commands}


def options_of(state: dict[str, Any]) -> dict[str, Any]:
    version = state.get("version")
    if version != VERSION:
        raise InvalidStateError(f"the pickle has version {version}, and this release reads {VERSION}; upgrade vbash")
    for key in state["settings"]:
        if key not in _PORTABLE:
            raise InvalidStateError(f"the pickle has the setting `{key}`, which no pickle of its version holds")
    return {**state["settings"], "snapshot": state["snapshot"], "commands": state["commands"]}


def _is_set(value: object) -> bool:
    # A seed of 0 is set, though it equals `False`.
    return value is not None and value is not False and value not in ([], {})


def _without_variables(connection: Connection, snapshot: bytes, settings: dict[str, Any], names: list[str]) -> bytes:
    """Takes the host's variables out. Those that every sandbox has, such as `PATH`, get their usual values."""
    from ._sandbox import Sandbox

    with Sandbox(**settings) as fresh:
        usual = fresh.variables
    with Sandbox(snapshot=snapshot, **settings) as original:
        values = original.variables
    # Options win over a snapshot, so this holds even if a script has redefined `unset`.
    blanks = {name: usual.get(name, "") for name in names}
    with Sandbox(snapshot=snapshot, env=blanks, **settings) as scrubbed:
        scrubbed.exec('unset -v -- "$@"', args=[name for name in names if name not in usual])
        snapshot = scrubbed.snapshot()

    for name in names:
        # A script may have copied the host's value, and then changed or removed the variable.
        copies = (to_bytes(source.get(name, ""), name) for source in (values, os.environ))
        if name not in usual and any(_may_be_secret(value) and value in snapshot for value in copies):
            _warn(connection, f"the pickle holds the value of ${name}, which is also in a file or another variable")
    return snapshot


def _may_be_secret(value: bytes) -> bool:
    is_path = value.startswith(b"/") and os.path.exists(value)
    return len(value) >= _SHORTEST_SECRET and not is_path


def _warn(connection: Connection, text: str) -> None:
    if connection.callbacks is None:
        runtime.warn(text)
    else:
        connection.callbacks.receive({"kind": "warning", "text": text}, connection.target)
    connection.flush()
    runtime.log.flush()
