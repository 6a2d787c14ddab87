"""Files that are the user's code."""

from __future__ import annotations

import errno
from collections.abc import Awaitable, Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, NamedTuple, Protocol, TypeAlias, TypeVar

from ._runtime import Message

T = TypeVar("T")
MaybeAwaitable: TypeAlias = T | Awaitable[T]


class FileStat(NamedTuple):
    """What a provider tells of a file or a folder. `modified` is a time, or seconds since 1970."""

    size: int = 0
    is_folder: bool = False
    modified: float | datetime | None = None
    is_executable: bool = False


Listing: TypeAlias = Mapping[str, FileStat] | Iterable[tuple[str, FileStat]]


class Provider(Protocol):
    """A tree of files that is mounted like a host folder, and asked only when a command needs it.

    A path is relative to the mount, and is "" for its top. Each method may be sync or async, and
    may be called on several threads at once. An `OSError` reaches the command as that error.
    """

    def stat(self, path: str, /) -> MaybeAwaitable[FileStat]:
        """Describes a file or a folder, or raises `FileNotFoundError`."""

    def list(self, path: str, /) -> MaybeAwaitable[Listing]:
        """Gives the name and the description of each entry of a folder."""

    def read(self, path: str, offset: int, length: int, /) -> MaybeAwaitable[bytes]:
        """Gives `length` bytes from `offset`, and fewer only at the file's end, where it gives none."""


class WritableProvider(Provider, Protocol):
    """What a provider that is mounted with "rw" may have besides. A missing method fails its operation."""

    def write(self, path: str, content: bytes, /) -> MaybeAwaitable[None]:
        """Creates a file, or replaces all of its content."""
        raise _unsupported("write")

    def create_dir(self, path: str, /) -> MaybeAwaitable[None]:
        """Creates a folder, whose parent exists."""
        raise _unsupported("create_dir")

    def remove_file(self, path: str, /) -> MaybeAwaitable[None]:
        """Removes a file."""
        raise _unsupported("remove_file")

    def remove_dir(self, path: str, /) -> MaybeAwaitable[None]:
        """Removes an empty folder."""
        raise _unsupported("remove_dir")

    def rename(self, path: str, to: str, /) -> MaybeAwaitable[None]:
        """Moves a file or a folder within the mount."""
        raise _unsupported("rename")


# The fields of each request, in the order of its method's parameters.
_PARAMETERS = {"read": ("path", "offset", "length"), "write": ("path", "content"), "rename": ("path", "to")}


def ask(provider: object, request: Message, call: Callable[..., Any]) -> object:
    """Gives the provider's answer, as the native module takes it."""
    name = request["kind"]
    method = getattr(provider, name, None)
    if method is None:
        raise _unsupported(name)
    value = call(method, *(request[field] for field in _PARAMETERS.get(name, ("path",))))
    if name == "stat":
        return {"stat": _describe(value)}
    if name == "list":
        entries = value.items() if isinstance(value, Mapping) else value
        return {"listing": [_describe_entry(entry) for entry in entries]}
    if name == "read":
        # Offsets count bytes, so text would be cut in the wrong places.
        if not isinstance(value, bytes | bytearray | memoryview):
            raise TypeError(f"read() must return bytes, not {type(value).__name__}")
        return {"bytes": bytes(value)}
    return "nothing"


def _describe_entry(entry: object) -> tuple[str, dict[str, object]]:
    match entry:
        case (str(name), stat):
            # It raises for a name that is not UTF-8, which a provider's paths cannot hold.
            name.encode()
            return name, _describe(stat)
    raise TypeError(f"list() must return pairs of a name and a FileStat, not {type(entry).__name__}")


def _describe(stat: object) -> dict[str, object]:
    if not isinstance(stat, FileStat):
        raise TypeError(f"a file must be described by a FileStat, not {type(stat).__name__}")
    if not isinstance(stat.size, int) or stat.size < 0:
        raise ValueError(f"a file's size must be a whole number of bytes, not {stat.size!r}")
    modified = stat.modified.timestamp() if isinstance(stat.modified, datetime) else stat.modified
    return {
        "size": stat.size,
        "is_folder": bool(stat.is_folder),
        "modified": None if modified is None else float(modified),
        "is_executable": bool(stat.is_executable),
    }


def _unsupported(method: str) -> OSError:
    return OSError(errno.ENOTSUP, f"the provider has no {method}()")
