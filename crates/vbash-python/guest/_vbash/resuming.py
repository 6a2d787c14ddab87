"""Redoes, in the warm memory, the steps of CPython's start that depend on the process."""

import _locale
import io
import os
import posix
import site
import sys

from . import kernel

# In these locales, bytes that are not UTF-8 pass through the standard streams.
LENIENT_LOCALES = ("C.UTF-8", "C.utf8", "UTF-8")

_saved_path: list[str] = []


def suspend() -> None:
    """Drops what belongs to the process that saves the memory."""
    _saved_path[:] = sys.path
    posix.environ.clear()
    for name in ("stdin", "stdout", "stderr"):
        setattr(sys, name, None)
        setattr(sys, f"__{name}__", None)
    vars(site).update(USER_BASE=None, USER_SITE=None)


def resume(is_unbuffered: bool) -> None:
    words = kernel.call("environment")
    # `os.environ` keeps its variables in this very dictionary.
    posix.environ.update(zip(words[::2], words[1::2], strict=True))
    locale = os.environ.get("LC_ALL") or os.environ.get("LC_CTYPE") or os.environ.get("LANG")
    errors = "surrogateescape"
    if locale not in LENIENT_LOCALES:
        _locale.setlocale(_locale.LC_CTYPE, "")
        errors = "strict"

    is_unbuffered = is_unbuffered or setting("PYTHONUNBUFFERED") not in ("", "0")
    open_stream(0, "stdin", "r", errors, is_unbuffered)
    open_stream(1, "stdout", "w", errors, is_unbuffered)
    open_stream(2, "stderr", "w", "backslashreplace", is_unbuffered)
    set_search_path()


def setting(name: str) -> str:
    return "" if sys.flags.ignore_environment else os.environ.get(name, "")


def open_stream(descriptor: int, name: str, mode: str, errors: str, is_unbuffered: bool) -> None:
    try:
        raw = io.FileIO(descriptor, mode, closefd=False)
    except OSError:
        # It is closed, so the stream stays `None`.
        return
    raw.name = f"<{name}>"
    binary: io.FileIO | io.BufferedReader[io.FileIO] | io.BufferedWriter = raw
    if mode == "r":
        binary = io.BufferedReader(raw)
    elif not is_unbuffered:
        binary = io.BufferedWriter(raw)
    by_line = not is_unbuffered and (name == "stderr" or raw.isatty())
    stream = io.TextIOWrapper(binary, "utf-8", errors, "\n", by_line, is_unbuffered)
    vars(stream)["mode"] = mode
    setattr(sys, name, stream)
    setattr(sys, f"__{name}__", stream)


def set_search_path() -> None:
    python_path = setting("PYTHONPATH")
    added = [os.path.abspath(entry) for entry in python_path.split(":")] if python_path else []
    sys.path[:] = dict.fromkeys(added + _saved_path)

    site.ENABLE_USER_SITE = not sys.flags.no_user_site
    if site.ENABLE_USER_SITE:
        site.addusersitepackages(set(sys.path))
    if sys.path != _saved_path:
        site.execsitecustomize()
        if site.ENABLE_USER_SITE:
            site.execusercustomize()
