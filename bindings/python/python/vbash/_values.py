"""Users' values, as the native module takes and gives them."""

from __future__ import annotations

import os
from collections.abc import Iterable
from datetime import timedelta
from typing import Any, Literal, TypeAlias

Access: TypeAlias = Literal["ro", "rw", "overlay"]
Content: TypeAlias = str | bytes | bytearray | memoryview
HostPath: TypeAlias = str | os.PathLike[str]
Word: TypeAlias = str | bytes | os.PathLike[str]
Time: TypeAlias = float | timedelta | str

# What a call or a job runs.
Command: TypeAlias = dict[str, object]

# What an operation gives. Its shape depends on the operation.
Reply: TypeAlias = Any


def to_bytes(content: object, what: str) -> bytes:
    if isinstance(content, str):
        return content.encode("utf-8", "surrogateescape")
    if isinstance(content, bytes | bytearray | memoryview):
        return bytes(content)
    raise TypeError(f"{what} must be str or bytes, not {type(content).__name__}")


def word_to_bytes(word: object, what: str) -> bytes:
    """Encodes an argument, or a path in the sandbox."""
    return to_bytes(os.fspath(word) if isinstance(word, os.PathLike) else word, what)


def to_name(name: bytes) -> str:
    """Decodes a name so that it encodes back to the same bytes."""
    return name.decode("utf-8", "surrogateescape")


def to_text(output: bytes) -> str:
    return output.decode("utf-8", "replace")


def to_variables(pairs: list[bytes]) -> dict[str, str]:
    return dict(zip(map(to_name, pairs[::2]), map(to_name, pairs[1::2]), strict=True))


def to_seconds(time: Time) -> float | str:
    return time.total_seconds() if isinstance(time, timedelta) else time


def to_list(values: object) -> list[Any]:
    """A lone string or path stands for a list of one, and never for its characters."""
    if isinstance(values, str | bytes) or not isinstance(values, Iterable):
        return [values]
    return list(values)


def script_command(script: str | bytes, args: Iterable[Word], timeout: Time | None, leave_jobs: bool) -> Command:
    command: Command = {"script": to_bytes(script, "the script")}
    if args != ():
        command["args"] = [word_to_bytes(arg, "an argument") for arg in to_list(args)]
    return _with_settings(command, timeout, leave_jobs)


def program_command(argv: Iterable[Word], timeout: Time | None, leave_jobs: bool) -> Command:
    words = [word_to_bytes(word, "an argument") for word in to_list(argv)]
    if not words:
        raise ValueError("argv is empty, so it names no program")
    return _with_settings({"program": words[0], "args": words[1:]}, timeout, leave_jobs)


def any_command(
    command: str | bytes | Iterable[Word], args: Iterable[Word], timeout: Time | None, leave_jobs: bool
) -> Command:
    """A string is a script, and a list is a program with its arguments."""
    if isinstance(command, str | bytes):
        return script_command(command, args, timeout, leave_jobs)
    return program_command([*to_list(command), *to_list(args)], timeout, leave_jobs)


def _with_settings(command: Command, timeout: Time | None, leave_jobs: bool) -> Command:
    if timeout is not None:
        command["timeout"] = to_seconds(timeout)
    if leave_jobs:
        command["leave_jobs"] = True
    return command
