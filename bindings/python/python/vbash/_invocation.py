"""What a custom command is given."""

from __future__ import annotations

import threading
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias, cast

from ._files import Files
from ._native import Target
from ._pipes import Reader, Writer
from ._runtime import Message, runtime
from ._values import Reply, to_name, to_variables

if TYPE_CHECKING:
    import asyncio

_PIECE = 256 << 10


class Invocation:
    """One run of a custom command. Once the command is stopped, its streams and files raise errors."""

    name: str
    """The name that the command was registered under."""
    args: list[str]
    """The arguments, without the name. Bytes that are not UTF-8 are escaped as in `os.fsdecode`."""
    cwd: str
    """The working folder, in the sandbox."""
    stdin: Reader
    stdout: Writer
    stderr: Writer
    files: Files
    """The sandbox's files, as the command sees them."""

    def __init__(self, message: Message, callback: Target, abandoned: threading.Event) -> None:
        self._link = _Link(callback)
        self._abandoned = abandoned
        self.name = message["name"]
        self.args = [to_name(arg) for arg in message["args"]]
        self.cwd = to_name(message["cwd"])
        self.stdin = _Input(self._link)
        self.stdout = _Output(self._link, "write_stdout")
        self.stderr = _Output(self._link, "write_stderr")
        self.files = Files(self._link)

    @cached_property
    def env(self) -> dict[str, str]:
        """The exported variables."""
        return to_variables(self._link.perform("variables"))

    @property
    def is_cancelled(self) -> bool:
        """Whether the command should stop. An async one is also cancelled, as a task."""
        return self._abandoned.is_set() or bool(self._link.perform("is_cancelled"))

    def wait_cancelled(self, timeout: float | None = None) -> bool:
        """Sleeps until the command should stop, or for `timeout` seconds. Tells whether it should."""
        return self._abandoned.wait(timeout)

    def __repr__(self) -> str:
        return f"Invocation(name={self.name!r}, args={self.args!r}, cwd={self.cwd!r})"


Command: TypeAlias = Callable[[Invocation], int | None | Awaitable[int | None]]


class _Link:
    def __init__(self, callback: Target) -> None:
        self._callback = callback

    def perform(self, operation: object) -> Reply:
        return runtime.perform(self._callback, {"command": operation})

    async def aperform(self, operation: object) -> Reply:
        return await runtime.aperform(self._callback, {"command": operation})


class _Input(Reader):
    def __init__(self, link: _Link) -> None:
        super().__init__()
        self._link = link
        self._reading: asyncio.Future[bytes] | None = None

    def _fetch(self) -> bytes:
        return cast(bytes, self._link.perform({"read": _PIECE}))

    async def _afetch(self) -> bytes:
        import asyncio

        # A read cannot be taken back, so after a cancellation the next one carries it on.
        if self._reading is None:
            self._reading = asyncio.ensure_future(self._link.aperform({"read": _PIECE}))
            # There may be no next one, to which its error would matter.
            self._reading.add_done_callback(lambda done: done.cancelled() or done.exception())
        await asyncio.wait([self._reading])
        reading, self._reading = self._reading, None
        return reading.result()


class _Output(Writer):
    def __init__(self, link: _Link, operation: str) -> None:
        self._link = link
        self._operation = operation

    def _send(self, data: bytes) -> None:
        self._link.perform({self._operation: data})

    async def _asend(self, data: bytes) -> None:
        await self._link.aperform({self._operation: data})
