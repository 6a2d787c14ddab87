"""What needs no sandbox."""

from __future__ import annotations

import os
from typing import cast

from ._runtime import runtime
from ._values import HostPath


def install_python(
    folder: HostPath | None = None, *, archive_file: HostPath | None = None, archive_url: str | None = None
) -> str:
    """Installs the virtual `python3` and `sqlite3`, unless they are there, and gives their folder.

    Without a `folder` they go where every sandbox finds them. Otherwise pass it as `Sandbox(python=...)`.
    The archive is downloaded, unless you give a copy of it or a mirror.
    """
    wanted = {
        "folder": None if folder is None else os.fspath(folder),
        "archive_file": None if archive_file is None else os.fspath(archive_file),
        "archive_url": archive_url,
    }
    return cast(str, runtime.perform(runtime.library, {"install_python": wanted}))


def diagnose() -> str:
    """Tells which backends work on this machine, and how to fix the others."""
    return cast(str, runtime.perform(runtime.library, "diagnose"))


def version() -> str:
    return cast(str, runtime.perform(runtime.library, "version"))
