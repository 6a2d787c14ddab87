"""The streams of a job or of a custom command."""

from __future__ import annotations

import codecs
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Iterator

from ._values import Content, to_bytes


class Reader(ABC):
    """A stream to read as UTF-8 text, or as bytes. Iterating gives its lines, with their endings.

    A read that is cancelled or interrupted loses nothing. Use one reader from one thread or task at a time.
    """

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    @abstractmethod
    def _fetch(self) -> bytes:
        """Waits for the next piece, which is empty at the end."""

    @abstractmethod
    async def _afetch(self) -> bytes: ...

    def read(self) -> str:
        """Waits for the end, and gives all the text."""
        return self._decoder.decode(self.read_bytes(), final=True)

    async def aread(self) -> str:
        """The async form of `read`."""
        return self._decoder.decode(await self.aread_bytes(), final=True)

    def read_bytes(self, size: int | None = None) -> bytes:
        """Gives at most `size` bytes as soon as there are any, and none at the end. Without a size, it gives all."""
        while self._lacks(size) and self._add(self._fetch()):
            pass
        return self._take(size)

    async def aread_bytes(self, size: int | None = None) -> bytes:
        """The async form of `read_bytes`."""
        while self._lacks(size) and self._add(await self._afetch()):
            pass
        return self._take(size)

    def readline(self) -> str:
        """Waits for a line, and gives "" at the end."""
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            if not self._add(self._fetch()):
                break
        return self._take_line(end)

    async def areadline(self) -> str:
        """The async form of `readline`."""
        searched = 0
        while (end := self._buffer.find(b"\n", searched)) < 0:
            searched = len(self._buffer)
            if not self._add(await self._afetch()):
                break
        return self._take_line(end)

    def __iter__(self) -> Iterator[str]:
        return iter(self.readline, "")

    async def __aiter__(self) -> AsyncIterator[str]:
        while line := await self.areadline():
            yield line

    def _lacks(self, size: int | None) -> bool:
        if size is not None and size < 0:
            raise ValueError("the size must not be negative; leave it out to read all")
        return size is None or (size > 0 and not self._buffer)

    def _add(self, piece: bytes) -> bool:
        self._buffer += piece
        return bool(piece)

    def _take(self, size: int | None) -> bytes:
        taken = bytes(self._buffer[:size])
        del self._buffer[:size]
        return taken

    def _take_line(self, end: int) -> str:
        return self._decoder.decode(self._take(end + 1 if end >= 0 else None), final=True)


class Writer(ABC):
    """A stream that takes text or bytes. It has no buffer, and serves as the `file` of `print`."""

    @abstractmethod
    def _send(self, data: bytes) -> None: ...

    @abstractmethod
    async def _asend(self, data: bytes) -> None: ...

    def write(self, content: Content) -> int:
        """Writes all of it, and waits while the reader lags. Raises `BrokenPipeError` if that has gone."""
        self._send(to_bytes(content, "what is written"))
        return len(content)

    async def awrite(self, content: Content) -> int:
        """The async form of `write`."""
        await self._asend(to_bytes(content, "what is written"))
        return len(content)

    def flush(self) -> None:  # noqa: B027
        """Does nothing, since nothing is held back."""
