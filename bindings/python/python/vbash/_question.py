"""One use of a user's callback, sync or async."""

from __future__ import annotations

import threading
from collections.abc import Awaitable, Callable
from contextvars import Context, ContextVar
from typing import TYPE_CHECKING, Any

from ._native import Target
from ._runtime import runtime
from ._threads import call_soon, logger
from .errors import SandboxError, _code_of

if TYPE_CHECKING:
    import asyncio

    from ._connection import Call

# How often, in seconds, a coroutine's loop is checked for being able to run it.
_POLL_INTERVAL = 0.05

# The question that this code is answering, and all those that wait for it.
answering: ContextVar[tuple[Question, ...]] = ContextVar("vbash_answering", default=())


class Abandoned(Exception):
    """Nobody waits for the callback's answer any more."""


class Question:
    def __init__(self, calls: tuple[Call, ...], loop: asyncio.AbstractEventLoop | None) -> None:
        # It was asked for one of these, or for a job. Forks share their callbacks, so there may be several.
        self.calls = calls
        # The `Callbacks` that it is for, or the native sandbox if that has none.
        self.owner: object = None
        self.is_open = True
        self.abandoned = threading.Event()
        self._loop = loop
        self._attempt: _Attempt | None = None

    def answer_later(self, number: int, callback: Target, context: Context, find: Callable[[], object]) -> None:
        """Answers with what `find` gives, or with its error, on a thread of its own."""

        def answer() -> None:
            try:
                callback.perform({"answer": self.run(context, find)})
            except BaseException as error:
                callback.perform({"answer": {"error": {"message": describe(error), "code": _code_of(error)}}})
            finally:
                runtime.questions.pop(number, None)

        runtime.questions[number] = self.abandon
        try:
            runtime.workers.run(answer)
        except RuntimeError:
            del runtime.questions[number]
            raise

    def run(self, context: Context, action: Callable[[], object]) -> object:
        """Runs `action` in a copy of `context` that is marked as answering this question."""
        outer = [question for call in self.calls for question in call.answering if question.is_open]
        context = context.copy()
        context.run(answering.set, (self, *dict.fromkeys(outer)))
        try:
            return context.run(action)
        finally:
            # Tasks that the callback has left behind still have the context.
            self.is_open = False
            self.calls = ()
            self.owner = None

    def call(self, function: Callable[..., object], *args: object) -> Any:  # noqa: ANN401
        """Calls the user's function, and waits on this thread if it is async."""
        value = function(*args)
        return self._wait_for(value) if isinstance(value, Awaitable) else value

    def abandon(self) -> None:
        self.abandoned.set()
        if self._attempt is not None:
            self._attempt.cancel()

    def is_running_on(self, loop: asyncio.AbstractEventLoop) -> bool:
        attempt = self._attempt
        return attempt is not None and attempt.loop is loop and attempt.task is not None

    def report(self, what: str, error: BaseException) -> None:
        """Logs a callback's error with its traceback, unless it only comes of being stopped."""
        is_expected = self.abandoned.is_set() and isinstance(error, Abandoned | SandboxError)
        if not is_expected:
            logger().error("%s raised %s", what, describe(error), exc_info=error)

    def _wait_for(self, awaitable: Awaitable[object]) -> object:
        loop = self._loop
        if loop is None or not _can_run(loop):
            loop = runtime.workers.private_loop()
        try:
            attempt = self._attempt = _Attempt(awaitable, loop, self.abandoned)
            while not attempt.ended.wait(_POLL_INTERVAL):
                if _can_run(attempt.loop):
                    continue
                if attempt.withdraw():
                    attempt = self._attempt = _Attempt(awaitable, runtime.workers.private_loop(), self.abandoned)
                elif attempt.loop.is_closed() and not attempt.ended.is_set():
                    raise RuntimeError("the event loop was closed while the callback ran on it")
            return attempt.take_outcome()
        finally:
            self._attempt = None


class _Attempt:
    """Runs an awaitable on a loop of another thread. It can be withdrawn until the loop gets to it."""

    def __init__(
        self, awaitable: Awaitable[object], loop: asyncio.AbstractEventLoop, abandoned: threading.Event
    ) -> None:
        self.loop = loop
        self.task: asyncio.Task[None] | None = None
        self.ended = threading.Event()
        self._awaitable = awaitable
        self._abandoned = abandoned
        self._claim = threading.Lock()
        self._value: object = None
        self._errors: list[BaseException] = []
        call_soon(loop, self._start)

    def withdraw(self) -> bool:
        return self._claim.acquire(blocking=False)

    def cancel(self) -> None:
        call_soon(self.loop, lambda: self.task and self.task.cancel())

    def take_outcome(self) -> object:
        if self._errors:
            raise self._errors.pop()
        return self._value

    def _start(self) -> None:
        if self._claim.acquire(blocking=False):
            self.task = self.loop.create_task(self._run())
            self.task.add_done_callback(self._end)
            if self._abandoned.is_set():
                self.task.cancel()

    async def _run(self) -> None:
        import asyncio

        try:
            self._value = await self._awaitable
        except asyncio.CancelledError:
            raise
        except BaseException as error:
            # `SystemExit` and `KeyboardInterrupt` would otherwise stop the loop.
            self._errors.append(error)

    def _end(self, task: asyncio.Task[None]) -> None:
        import asyncio

        if task.cancelled():
            self._errors.append(Abandoned() if self._abandoned.is_set() else asyncio.CancelledError())
            # One that was never started would otherwise warn of that.
            if asyncio.iscoroutine(self._awaitable):
                self._awaitable.close()
        self.ended.set()


def _can_run(loop: asyncio.AbstractEventLoop) -> bool:
    """Tells whether the loop runs, and is not waiting for this very callback. Any other wait will pass."""
    is_blocked = any((loop, question.owner) in runtime.blocked_loops for question in answering.get())
    return loop.is_running() and not is_blocked


def describe(error: BaseException) -> str:
    """The error's type and message, as valid UTF-8 even if its `__str__` fails."""
    import traceback

    text = "".join(traceback.format_exception_only(error)).strip()
    return text.encode("utf-8", "backslashreplace").decode()
