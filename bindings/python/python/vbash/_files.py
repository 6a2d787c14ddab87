"""The files of a sandbox, or those that a custom command sees."""

from __future__ import annotations

import builtins
from typing import Literal, NamedTuple, Protocol, cast

from ._values import Content, Reply, Word, to_bytes, to_name, word_to_bytes
from .errors import FileError


class Performer(Protocol):
    def perform(self, operation: object) -> Reply: ...

    async def aperform(self, operation: object) -> Reply: ...


class FileInfo(NamedTuple):
    """A file's kind, its size in bytes, and its permission bits."""

    kind: Literal["file", "directory", "symlink", "other"]
    size: int
    mode: int


class Files:
    """Files by their paths in the sandbox, under the same guards as for commands.

    A relative path starts at the working folder. Failures are the builtin errors, such as
    `FileNotFoundError`. Each method has an async form, whose name starts with `a`.
    """

    __slots__ = ("_performer",)

    def __init__(self, performer: Performer) -> None:
        self._performer = performer

    def read_bytes(self, path: Word) -> bytes:
        """Gives a file's content."""
        return cast(bytes, self._perform("read", path))

    def read_text(self, path: Word, encoding: str = "utf-8", errors: str = "strict") -> str:
        """Gives a file's text, with its line endings as they are."""
        return self.read_bytes(path).decode(encoding, errors)

    def write(self, path: Word, content: Content) -> None:
        """Creates or replaces a file, and creates its parents. A failure leaves the old content."""
        self._perform("write", path, content=to_bytes(content, "a file's content"))

    def list(self, path: Word = ".") -> builtins.list[str]:
        """Gives the sorted names in a folder."""
        return [to_name(name) for name in self._perform("list", path)]

    def info(self, path: Word) -> FileInfo:
        """Describes a file, and does not follow a link."""
        return FileInfo(**self._perform("info", path))

    def exists(self, path: Word) -> bool:
        """Tells whether there is such an entry. A link counts even if it leads nowhere."""
        try:
            self.info(path)
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    def mkdir(self, path: Word, *, parents: bool = False) -> None:
        """Creates a folder. With `parents` it acts as `mkdir -p`, so the folder may exist."""
        self._perform("create_dir", path, recursive=parents)

    def remove(self, path: Word, *, recursive: bool = False) -> None:
        """Removes a file or an empty folder, or with `recursive` a whole tree."""
        self._perform("remove", path, recursive=recursive)

    async def aread_bytes(self, path: Word) -> bytes:
        return cast(bytes, await self._aperform("read", path))

    async def aread_text(self, path: Word, encoding: str = "utf-8", errors: str = "strict") -> str:
        return (await self.aread_bytes(path)).decode(encoding, errors)

    async def awrite(self, path: Word, content: Content) -> None:
        await self._aperform("write", path, content=to_bytes(content, "a file's content"))

    async def alist(self, path: Word = ".") -> builtins.list[str]:
        return [to_name(name) for name in await self._aperform("list", path)]

    async def ainfo(self, path: Word) -> FileInfo:
        return FileInfo(**await self._aperform("info", path))

    async def aexists(self, path: Word) -> bool:
        try:
            await self.ainfo(path)
        except (FileNotFoundError, NotADirectoryError):
            return False
        return True

    async def amkdir(self, path: Word, *, parents: bool = False) -> None:
        await self._aperform("create_dir", path, recursive=parents)

    async def aremove(self, path: Word, *, recursive: bool = False) -> None:
        await self._aperform("remove", path, recursive=recursive)

    def _perform(self, action: str, path: Word, **fields: object) -> Reply:
        encoded = word_to_bytes(path, "a path")
        try:
            return self._performer.perform({"files": {action: {"path": encoded, **fields}}})
        except FileError as error:
            error.filename = to_name(encoded)
            raise

    async def _aperform(self, action: str, path: Word, **fields: object) -> Reply:
        encoded = word_to_bytes(path, "a path")
        try:
            return await self._performer.aperform({"files": {action: {"path": encoded, **fields}}})
        except FileError as error:
            error.filename = to_name(encoded)
            raise
