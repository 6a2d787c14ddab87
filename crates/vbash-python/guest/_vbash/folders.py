"""Listing a folder by its descriptor, which WASI's build of Python cannot do."""

import os
from stat import S_ISLNK

from . import kernel
from .exports import export_to_os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any, Self

    type Path = str | bytes | os.PathLike[Any]

native_listdir = os.listdir
native_scandir = os.scandir


def install() -> None:
    export_to_os(listdir, scandir, fwalk)


def path_of(fd: int) -> str:
    return os.fsdecode(kernel.call("path", fd)[0])


def listdir(path: Path | int | None = None) -> list[Any]:
    """Return the names in a directory."""
    return native_listdir(path_of(path) if isinstance(path, int) else path)


def scandir(path: Path | int | None = None) -> Iterator[Any]:
    """Return an iterator of the entries in a directory."""
    return Entries(path) if isinstance(path, int) else native_scandir(path)


class DirEntry:
    """An entry whose path starts from a descriptor, and so is only its name."""

    def __init__(self, entry: os.DirEntry[str]) -> None:
        self._entry = entry
        self.path = entry.name

    def __getattr__(self, name: str) -> object:
        return getattr(self._entry, name)

    def __fspath__(self) -> str:
        return self.path

    def __repr__(self) -> str:
        return repr(self._entry)


class Entries:
    def __init__(self, fd: int) -> None:
        self._entries = native_scandir(path_of(fd))
        self.close = self._entries.close

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> DirEntry:
        return DirEntry(next(self._entries))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: object) -> None:
        self.close()


def fwalk(
    top: Path = ".",
    topdown: bool = True,
    onerror: Callable[[OSError], object] | None = None,
    *,
    follow_symlinks: bool = False,
    dir_fd: int | None = None,
) -> Iterator[tuple[Any, list[Any], list[Any], int]]:
    """Like `walk`, but also give a descriptor of each directory, which stays open until the next step."""
    name: Any = os.fspath(top)
    status = os.stat(name, dir_fd=dir_fd, follow_symlinks=follow_symlinks)
    if S_ISLNK(status.st_mode):
        return
    start = name
    if dir_fd is not None:
        base = path_of(dir_fd)
        start = os.path.join(os.fsencode(base) if isinstance(name, bytes) else base, name)
    for folder, folders, files in os.walk(start, topdown, onerror, follow_symlinks):
        fd = os.open(folder, os.O_RDONLY)
        try:
            yield name + folder[len(start) :], folders, files, fd
        finally:
            os.close(fd)
