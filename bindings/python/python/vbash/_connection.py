"""A native sandbox with its callbacks. Whatever holds one keeps the sandbox open."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from threading import get_ident
from typing import TYPE_CHECKING

from ._native import Target
from ._question import answering
from ._runtime import runtime
from ._threads import running_loop
from ._values import Reply
from .errors import ReentryError

if TYPE_CHECKING:
    import asyncio

    from ._callbacks import Callbacks

_OWN_CALLBACK = (
    "a callback cannot use the sandbox that called it, which is waiting for the answer; "
    "use a fork or another sandbox, or in a command the invocation's `files`"
)
_OWN_STREAM = "the sandbox is running a stream that this code has not read to its end; finish or close it first"
_OWN_LOOP = "this would block the event loop on which a callback of the sandbox is running; await the async form"

# How many seconds forks may seem to wait for each other before that counts as re-entry.
_STANDSTILL = 4.0


class Call:
    """An operation in progress on a sandbox that may ask for the user's code."""

    __slots__ = ("answering", "has_ended", "loop", "target")

    def __init__(self, target: Target, loop: asyncio.AbstractEventLoop | None) -> None:
        self.target = target
        # The loop that awaits it.
        self.loop = loop
        self.answering = answering.get()
        self.has_ended = False


class Connection:
    __slots__ = ("__weakref__", "callbacks", "is_closed", "local_options", "readers", "target")

    def __init__(self, target: Target, callbacks: Callbacks | None, local_options: tuple[str, ...] = ()) -> None:
        self.target = target
        self.callbacks = callbacks
        # The options that only code can give, and that a pickle leaves behind.
        self.local_options = local_options
        self.is_closed = False
        # The thread, and perhaps the task, that reads each open stream.
        self.readers: dict[int, tuple[int, object]] = {}

    def perform(self, operation: object) -> Reply:
        if self.callbacks is None and not self.readers:
            return runtime.perform(self.target, operation)
        self.check_entry()
        self._check_loop(is_job=False)
        with self.calling(None), blocking_loop(self.callbacks):
            try:
                return runtime.perform(self.target, operation)
            finally:
                self.flush()

    async def aperform(self, operation: object) -> Reply:
        await self.acheck_entry()
        with self.calling(running_loop()):
            try:
                reply = await runtime.aperform(self.target, operation)
            except Exception:
                await self.aflush()
                raise
            await self.aflush()
            return reply

    def wait_for_job(self, job: Target, operation: object) -> Reply:
        self._check_loop(is_job=True)
        with blocking_loop(self.callbacks):
            return runtime.perform(job, operation)

    def close(self) -> None:
        self.is_closed = True
        if self.callbacks is None:
            runtime.perform(self.target, "close")
            return
        with blocking_loop(self.callbacks):
            runtime.perform(self.target, "close")
            self.flush()

    async def aclose(self) -> None:
        self.is_closed = True
        await runtime.aperform(self.target, "close")
        await self.aflush()

    def expect_jobs(self, loop: asyncio.AbstractEventLoop | None) -> None:
        """Their async callbacks run on `loop`. Code that did not await their start may block its own."""
        if self.callbacks is not None:
            self.callbacks.loop_for_jobs = loop

    def flush(self) -> None:
        """Waits until the listeners have had all so far."""
        if self.callbacks is not None:
            self.callbacks.flush()

    async def aflush(self) -> None:
        if self.callbacks is not None:
            await self.callbacks.aflush()

    @contextmanager
    def calling(self, loop: asyncio.AbstractEventLoop | None) -> Iterator[Call]:
        call = Call(self.target, loop)
        calls = [] if self.callbacks is None else self.callbacks.calls
        calls.append(call)
        try:
            yield call
        finally:
            call.has_ended = True
            calls.remove(call)

    def check_entry(self) -> None:
        """Raises `ReentryError` if an operation would wait for the code that asks for it."""
        self._check_readers(None)
        for pause in self._pauses_for_own_call():
            time.sleep(pause)

    async def acheck_entry(self) -> None:
        import asyncio

        self._check_readers(asyncio.current_task())
        for pause in self._pauses_for_own_call():
            await asyncio.sleep(pause)

    def _check_readers(self, task: object) -> None:
        for thread, reading_task in list(self.readers.values()):
            can_interleave = task is not None and reading_task is not None and task is not reading_task
            if thread == get_ident() and not can_interleave:
                raise ReentryError(_OWN_STREAM)

    def _pauses_for_own_call(self) -> Iterator[float]:
        for question in answering.get():
            calls = question.calls
            if question.owner is not (self.callbacks or self.target):
                continue
            if self.callbacks is None or not self.callbacks.has_forks:
                raise ReentryError(_OWN_CALLBACK)
            own = [call for call in calls if call.target is self.target]
            if own and len(own) == len(calls):
                raise ReentryError(_OWN_CALLBACK)
            yield from _pauses_until_ended(own, calls, self.callbacks)

    def _check_loop(self, *, is_job: bool) -> None:
        loop = running_loop()
        if loop is None or self.callbacks is None:
            return
        for question in list(self.callbacks.questions):
            holds_turn = any(call.target is self.target for call in question.calls)
            if (is_job or holds_turn) and question.is_running_on(loop):
                raise ReentryError(_OWN_LOOP)


def _pauses_until_ended(own: list[Call], candidates: tuple[Call, ...], callbacks: Callbacks) -> Iterator[float]:
    """A question does not tell which of several busy forks asks. If a fork's `own` calls end, it was another."""
    others = [call for call in candidates if call not in own]
    waiting = answering.get()
    callbacks.waiting.append(waiting)
    try:
        last_hope = time.monotonic()
        while not _have_ended(own):
            if not _have_ended(others) and _can_any_fork_go_on(callbacks):
                last_hope = time.monotonic()
            elif time.monotonic() - last_hope > _STANDSTILL:
                raise ReentryError(_OWN_CALLBACK)
            yield 0.005
    finally:
        callbacks.waiting.remove(waiting)


def _have_ended(calls: list[Call]) -> bool:
    return all(call.has_ended for call in calls)


def _can_any_fork_go_on(callbacks: Callbacks) -> bool:
    """Whether more forks are busy than callbacks wait for one, since a callback holds up only the fork that asks."""
    calls = callbacks.calls.copy()
    chains = callbacks.waiting + [call.answering for call in calls]
    held_up = {question for chain in chains for question in chain if question.owner is callbacks}
    busy = {call.target for call in calls}
    return len(busy) > len(held_up)


@contextmanager
def blocking_loop(callbacks: Callbacks | None) -> Iterator[None]:
    """Keeps these callbacks off this thread's loop, which cannot run them meanwhile."""
    loop = running_loop()
    if loop is None or callbacks is None:
        yield
        return
    blocked = runtime.blocked_loops
    blocked.append((loop, callbacks))
    try:
        yield
    finally:
        blocked.remove((loop, callbacks))
