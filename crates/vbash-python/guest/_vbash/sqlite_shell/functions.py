"""The SQL functions that the shell adds to the library's."""

import os
import re
import sqlite3
import stat
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from . import values
from .streams import decode, encode

type Argument = None | int | float | str | bytes

# Python replaces the message of a function's exception by one of its own.
_failures: list[str] = []


class Running:
    """The statement that the user gave, while it runs."""

    sql = ""


def take_failure() -> str | None:
    return _failures.pop() if _failures else None


def _failure(message: str) -> ValueError:
    _failures[:] = [message]
    return ValueError(message)


def _bytes(value: Argument) -> bytes:
    if isinstance(value, str):
        return encode(value)
    return value if isinstance(value, bytes) else values.plain(value, b"")


def _text(value: Argument) -> str:
    return value if isinstance(value, str) else decode(_bytes(value))


@lru_cache(maxsize=32)
def _pattern(source: str, flags: int) -> re.Pattern[str]:
    def translate(part: re.Match[str]) -> str:
        if part[0] == "$":
            return r"\Z"
        if "[:" in part[0][1:] and part[0].endswith(":]"):
            raise _failure("POSIX character classes not supported")
        return part[0]

    try:
        translated = re.sub(r"\\.|\[\^?\]?(?:\\.|[^]])*\]|\$", translate, source)
        return re.compile(translated, flags | re.ASCII | re.DOTALL)
    except re.PatternError as error:
        unmatched = "missing )" in error.msg
        raise _failure("unmatched '('" if unmatched else f"bad regular expression: {error.msg}") from None


def _matcher(flags: int) -> Callable[[Argument, Argument], bool | None]:
    def matches(pattern: Argument, text: Argument) -> bool | None:
        if pattern is None or text is None:
            return None
        return _pattern(_text(pattern), flags).search(_text(text)) is not None

    return matches


def _readfile(name: Argument) -> bytes | None:
    try:
        with open(_bytes(name), "rb") as file:
            return file.read()
    except OSError:
        return None


def _writefile(name: Argument, content: Argument, mode: int = 0, modified: int | None = None) -> int | None:
    if name is None:
        return None
    path, data = _bytes(name), _bytes(content)
    written = None
    try:
        os.makedirs(os.path.dirname(path) or b".", exist_ok=True)
        if stat.S_ISLNK(mode):
            os.symlink(data, path)
            return None
        if stat.S_ISDIR(mode):
            os.makedirs(path, exist_ok=True)
        else:
            with open(path, "wb") as file:
                written = file.write(data)
        if mode & 0o777:
            os.chmod(path, mode & 0o777)
        if modified is not None:
            os.utime(path, (modified, modified))
    except OSError:
        raise _failure(f"failed to write file: {decode(path)}") from None
    return written


def _sha3(value: Argument, size: Argument = 256) -> bytes | None:
    import hashlib

    if size not in (224, 256, 384, 512):
        raise _failure("SHA3 size should be one of: 224 256 384 512")
    return None if value is None else hashlib.new(f"sha3_{size!r}", _bytes(value)).digest()


def _sha1(value: Argument) -> str | None:
    import hashlib

    return None if value is None else hashlib.sha1(_bytes(value)).hexdigest()


def _base64(value: Argument) -> str | bytes:
    import binascii

    if isinstance(value, str):
        return binascii.a2b_base64(value.encode() + b"==")
    if not isinstance(value, bytes):
        raise _failure("base64 accepts only blob or text")
    return b"".join(binascii.b2a_base64(value[start : start + 54]) for start in range(0, len(value), 54)).decode()


PURE: list[tuple[str, int, Callable[..., Any]]] = [
    ("regexp", 2, _matcher(0)),
    ("regexpi", 2, _matcher(re.IGNORECASE)),
    ("sha3", 1, _sha3),
    ("sha3", 2, _sha3),
    ("sha1", 1, _sha1),
    ("base64", 1, _base64),
]
ON_FILES: list[tuple[str, int, Callable[..., Any]]] = [
    ("readfile", 1, _readfile),
    ("writefile", 2, _writefile),
    ("writefile", 3, _writefile),
    ("writefile", 4, _writefile),
]


def _only_if_named(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """A database from elsewhere must not reach files through its views and triggers."""

    def guarded(*arguments: Argument) -> object:
        if name not in Running.sql.lower():
            raise _failure(f"unsafe use of {name}()")
        return function(*arguments)

    return guarded


def register(database: sqlite3.Connection) -> None:
    for name, count, function in PURE:
        database.create_function(name, count, function, deterministic=True)
    for name, count, function in ON_FILES:
        database.create_function(name, count, _only_if_named(name, function))
