"""A call that runs on another thread, and asks for its input or hands over its output."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING

from ._connection import Connection
from ._input import Input
from ._native import Cancellation, Target
from ._runtime import Message
from ._values import Reply
from .errors import SandboxError

if TYPE_CHECKING:
    import asyncio


class RunningCall:
    """The dispatcher holds this and not the stream, so that dropping a stream cancels it."""

    def __init__(
        self, connection: Connection, loop: asyncio.AbstractEventLoop | None, wake: Callable[[], object]
    ) -> None:
        self.pieces: deque[tuple[Message, Target]] = deque()
        self.ended = threading.Event()
        self.reply: Reply = None
        self.errors: list[SandboxError] = []
        self.input: Input | None = None
        self.cancellation: Cancellation | None = None
        self.started = threading.Event()
        self.is_read = True
        self._owner = connection.callbacks or connection.target
        self._wake = wake
        self.exits = ExitStack()
        self._call = self.exits.enter_context(connection.calling(loop))

    def receive(self, message: Message, callback: Target) -> None:
        if self.input is not None and message["kind"] == "input":
            self.input.serve(message, callback, self._call, self._owner, self._cancel_once_started)
        elif self.is_read:
            self.pieces.append((message, callback))
            self._wake()

    def cancel(self) -> None:
        if self.cancellation is not None:
            self.cancellation.cancel()

    def _cancel_once_started(self) -> None:
        self.started.wait()
        self.cancel()

    def flush(self) -> None:
        """A call's streams have no listener to wait for."""

    def end(self, reply: Reply, error: SandboxError | None) -> None:
        self.reply = reply
        if error is not None:
            self.errors.append(error)
        self.exits.close()
        self.ended.set()
        self._wake()
