"""Calls whose input or output flows while they run."""

from __future__ import annotations

import codecs
import queue
import threading
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from ._connection import Connection, blocking_loop
from ._input import Input, Stdin, is_whole
from ._result import Result
from ._running import RunningCall
from ._runtime import runtime
from ._threads import PATIENCE, call_soon
from ._values import to_bytes
from .errors import CancelledError, InvalidRequestError

if TYPE_CHECKING:
    import asyncio
    from collections.abc import Callable

_NAMES: dict[int, Literal["stdout", "stderr"]] = {1: "stdout", 2: "stderr"}


class Chunk(NamedTuple):
    """A piece of output. A character that is split between two pieces is in the `text` of the second."""

    stream: Literal["stdout", "stderr"]
    text: str
    data: bytes


class _BaseStream:
    def __init__(self, connection: Connection, request: dict[str, Any], stdin: Stdin | None, check: bool) -> None:
        self._running: RunningCall | None = None
        self._connection = connection
        self._request = request
        self._stdin = stdin
        self._check = check
        self._result: Result | None = None
        self._is_finished = False
        self._decoders = {fd: codecs.getincrementaldecoder("utf-8")("replace") for fd in _NAMES}

    @property
    def result(self) -> Result:
        """How the call ended, once the stream is read to its end or closed. It holds no output."""
        if self._result is None:
            raise InvalidRequestError("the stream has no result until it is read to its end, or closed")
        return self._result

    def _start(self, loop: asyncio.AbstractEventLoop | None, wake: Callable[[], object]) -> RunningCall:
        request = self._request
        source = None
        if is_whole(self._stdin):
            request["stdin"] = to_bytes(self._stdin, "stdin")
        elif self._stdin is not None:
            source = Input(self._stdin, loop)
            request["streams_input"] = True
        if request["command"].get("leave_jobs"):
            self._connection.expect_jobs(loop)

        running = RunningCall(self._connection, loop, wake)
        running.input = source
        try:
            if loop is None:
                running.exits.enter_context(blocking_loop(self._connection.callbacks))
            request["owner"] = runtime.register(running)
            running.cancellation = runtime.start(self._connection.target, {"exec": request}, running.end)
        except BaseException:
            running.exits.close()
            raise
        finally:
            running.started.set()
        self._running = running
        return running

    def _note_reader(self, task: object) -> None:
        self._connection.readers[id(self)] = (threading.get_ident(), task)

    def _take(self, running: RunningCall) -> Chunk | None:
        """The next chunk, if one is there. After the end, that includes a character that was cut short."""
        has_ended = running.ended.is_set()
        if running.pieces:
            message, callback = running.pieces.popleft()
            callback.perform({"answer": "nothing"})
            fd, data = message["fd"], message["bytes"]
            return Chunk(_NAMES[fd], self._decoders[fd].decode(data), data)
        if has_ended and running.is_read:
            for fd, decoder in self._decoders.items():
                if text := decoder.decode(b"", final=True):
                    return Chunk(_NAMES[fd], text, b"")
        return None

    def _stop(self) -> None:
        self._connection.readers.pop(id(self), None)
        if self._running is not None:
            self._running.is_read = False
            if not self._running.ended.is_set():
                self._running.cancel()
            self._running.pieces.clear()

    def _finish(self, running: RunningCall, *, check: bool) -> None:
        if self._is_finished:
            return
        self._is_finished = True
        self._connection.readers.pop(id(self), None)
        if running.reply is not None:
            self._result = Result(running.reply)
        if running.input is not None:
            running.input.raise_error()
        if running.errors:
            raise running.errors.pop()
        if check:
            self.result.check()

    def _finish_early(self, running: RunningCall) -> None:
        # It was still waiting for its turn, and this is the cancellation that was asked for.
        running.errors[:] = [error for error in running.errors if not isinstance(error, CancelledError)]
        self._finish(running, check=False)

    def __del__(self) -> None:
        self._stop()


class Stream(_BaseStream):
    """The output of a running call, as an iterator of `Chunk`. Closing or dropping it cancels the call."""

    def __init__(self, connection: Connection, request: dict[str, Any], stdin: Stdin | None, check: bool) -> None:
        super().__init__(connection, request, stdin, check)
        connection.check_entry()
        wakes: queue.SimpleQueue[None] = queue.SimpleQueue()
        self._wakes = wakes
        self._started = self._start(None, lambda: wakes.put(None))
        self._note_reader(None)

    def __iter__(self) -> Stream:
        return self

    def __next__(self) -> Chunk:
        running = self._started
        while not self._is_finished:
            self._note_reader(None)
            has_ended = running.ended.is_set()
            if (chunk := self._take(running)) is not None:
                # Each piece has left one, and they must not pile up.
                if not self._wakes.empty():
                    self._wakes.get_nowait()
                return chunk
            if has_ended:
                self._flush()
                self._finish(running, check=self._check)
            else:
                self._wait()
        raise StopIteration

    def close(self) -> None:
        """Cancels the call if it still runs, and waits for its end."""
        self._stop()
        self._started.ended.wait()
        self._flush()
        self._finish_early(self._started)

    def __enter__(self) -> Stream:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run_to_end(self) -> Result:
        """For a call that streams only its input."""
        next(self, None)
        return self.result

    def _wait(self) -> None:
        try:
            # On Windows, only a wait with a timeout lets Ctrl-C through.
            self._wakes.get(timeout=0.25)
        except queue.Empty:
            pass
        except BaseException:
            self._stop()
            self._started.ended.wait(PATIENCE)
            raise

    def _flush(self) -> None:
        with blocking_loop(self._connection.callbacks):
            runtime.settle()
            self._connection.flush()


class AsyncStream(_BaseStream):
    """The same as `Stream`, for `async for`. The call starts when it is entered or first read."""

    _arrived: asyncio.Event

    def __aiter__(self) -> AsyncStream:
        return self

    async def __anext__(self) -> Chunk:
        import asyncio

        while not self._is_finished:
            running = await self._ensure_started()
            self._note_reader(asyncio.current_task())
            self._arrived.clear()
            has_ended = running.ended.is_set()
            if (chunk := self._take(running)) is not None:
                return chunk
            if has_ended:
                await self._connection.aflush()
                self._finish(running, check=self._check)
            else:
                await self._wait()
        raise StopAsyncIteration

    async def aclose(self) -> None:
        """Cancels the call if it still runs, and waits for its end."""
        self._stop()
        if self._running is None:
            self._is_finished = True
            return
        while not self._running.ended.is_set():
            await self._arrived.wait()
            self._arrived.clear()
        await self._connection.aflush()
        self._finish_early(self._running)

    async def __aenter__(self) -> AsyncStream:
        await self._ensure_started()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def _run_to_end(self) -> Result:
        await anext(self, None)
        return self.result

    async def _ensure_started(self) -> RunningCall:
        import asyncio

        if self._running is not None:
            return self._running
        await self._connection.acheck_entry()
        loop = asyncio.get_running_loop()
        arrived = self._arrived = asyncio.Event()
        running = self._start(loop, lambda: call_soon(loop, arrived.set))
        self._note_reader(asyncio.current_task())
        return running

    async def _wait(self) -> None:
        try:
            await self._arrived.wait()
        except BaseException:
            self._stop()
            raise
