"""A call's standard input."""

from __future__ import annotations

from collections.abc import AsyncIterable, Callable, Iterable
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Protocol, TypeAlias

from ._native import Target
from ._question import Abandoned, Question
from ._runtime import Message
from ._threads import Task
from ._values import Content, to_bytes

if TYPE_CHECKING:
    import asyncio

    from ._connection import Call

_PIECE = 64 << 10
_END = object()


class Readable(Protocol):
    def read(self, size: int, /) -> object: ...


Stdin: TypeAlias = Content | Readable | Iterable[Content] | AsyncIterable[Content]


def is_whole(stdin: object) -> bool:
    return isinstance(stdin, str | bytes | bytearray | memoryview)


class Input:
    """Reads a file object or an iterable, only as the command asks for more."""

    def __init__(self, source: object, loop: asyncio.AbstractEventLoop | None) -> None:
        self._loop = loop
        self._context = copy_context()
        self._errors: list[BaseException] = []
        self._has_ended = False
        self._is_file = hasattr(source, "read")
        self._next: Callable[[], object]
        if hasattr(source, "read"):
            # `read` would wait for a whole piece from a pipe.
            self._next = partial(getattr(source, "read1", source.read), _PIECE)
        elif isinstance(source, AsyncIterable):
            self._next = partial(anext, aiter(source), _END)
        elif isinstance(source, Iterable):
            self._next = partial(next, iter(source), _END)
        else:
            raise TypeError(f"stdin must be str, bytes, a file or an iterable, not {type(source).__name__}")

    def serve(self, message: Message, callback: Target, call: Call, owner: object, cancel: Task) -> None:
        question = Question((call,), self._loop)
        question.owner = owner
        question.answer_later(message["id"], callback, self._context, partial(self._answer, question, cancel))

    def raise_error(self) -> None:
        """Raises what the source raised, if anything."""
        if self._errors:
            raise self._errors.pop()

    def _answer(self, question: Question, cancel: Task) -> object:
        try:
            return {"bytes": self._read(question)}
        except Abandoned:
            raise
        except BaseException as error:
            if question.abandoned.is_set():
                question.report("stdin", error)
                raise
            self._errors.append(error)
            # The command must not take half of its input for all of it.
            cancel()
            raise

    def _read(self, question: Question) -> bytes:
        while not self._has_ended and not question.abandoned.is_set():
            piece = question.call(self._next)
            content = b"" if piece is _END else to_bytes(piece, "each piece of stdin")
            if content:
                return content
            self._has_ended = self._is_file or piece is _END
        return b""
