"""This process's way to the native module, and the thread that takes its messages."""

from __future__ import annotations

import atexit
import itertools
import os
import threading
import weakref
from collections.abc import Callable
from functools import partial
from threading import get_ident
from typing import TYPE_CHECKING, Any, Protocol, TypeAlias

from ._native import Bridge, Cancellation, NativeError, Target
from ._threads import PATIENCE, Serial, Workers, call_soon, logger
from ._values import Reply
from .errors import SandboxError, _from_failure

if TYPE_CHECKING:
    import asyncio

Message: TypeAlias = dict[str, Any]

# It gets an operation's reply or its error, on the dispatcher's thread.
OnEnd: TypeAlias = Callable[[Reply, SandboxError | None], object]

# Numbers are 32 bits wide, and 0 stands for no owner.
_LAST_NUMBER = 2**32 - 1


class Owner(Protocol):
    """The callbacks of a sandbox, or the streams of a call."""

    def receive(self, message: Message, callback: Target) -> None:
        """Takes a question or a warning. It must neither wait nor run users' code."""

    def flush(self) -> None:
        """Waits until its listeners have had all so far."""


class Runtime:
    def __init__(self) -> None:
        self._numbers = itertools.count()
        self.reset()

    def reset(self) -> None:
        """Starts afresh, as the child of a `fork` must, since it has none of the threads."""
        self.bridge = Bridge()
        self.library = self.bridge.library()
        self.workers = Workers()
        self.main_thread = threading.main_thread().ident
        # The loops whose thread is waiting in a call that is not async, each with that sandbox's callbacks.
        self.blocked_loops: list[tuple[asyncio.AbstractEventLoop, object]] = []
        # How to abandon each open question, by its number.
        self.questions: dict[int, Callable[[], object]] = {}
        self._owners: weakref.WeakValueDictionary[int, Owner] = weakref.WeakValueDictionary()
        self._started: dict[int, OnEnd] = {}
        self.log = Serial(self.workers)
        self._progress = threading.Condition()
        self._dispatcher: threading.Thread | None = None
        self._dispatched = 0
        self._settled = 0

    def perform(self, target: Target, operation: object) -> Reply:
        bridge = self.bridge
        try:
            if get_ident() == self.main_thread:
                return bridge.perform(target, operation)
            return target.perform(operation)
        except NativeError as error:
            raise _from_failure(error.args[0]) from None
        finally:
            if bridge.sent != self._settled:
                self.settle()

    def perform_at_once(self, target: Target, operation: object) -> Reply:
        """For an operation that never waits. Neither does this, so it suits an event loop's thread."""
        try:
            return target.perform(operation)
        except NativeError as error:
            raise _from_failure(error.args[0]) from None

    async def aperform(self, target: Target, operation: object) -> Reply:
        import asyncio

        loop = asyncio.get_running_loop()
        future = loop.create_future()
        # The error's traceback holds this frame, which must not hold the error: a cycle keeps the sandbox open.
        errors: list[SandboxError] = []

        def finish(reply: Reply, error: SandboxError | None) -> None:
            if error is not None:
                errors.append(error)
            if not future.done():
                future.set_result(reply)

        cancellation = self.start(target, operation, lambda *end: call_soon(loop, partial(finish, *end)))
        try:
            reply = await future
        except BaseException:
            cancellation.cancel()
            raise
        await self.log.aflush()
        if errors:
            raise errors.pop()
        return reply

    def start(self, target: Target, operation: object, on_end: OnEnd) -> Cancellation:
        self._ensure_dispatcher()
        number = self._next_number()
        self._started[number] = on_end
        try:
            return self.bridge.start(target, operation, number)
        except NativeError as error:
            del self._started[number]
            raise _from_failure(error.args[0]) from None

    def register(self, owner: Owner) -> int:
        """Gives the number under which `owner` gets messages, for as long as it lives."""
        self._ensure_dispatcher()
        number = self._next_number()
        self._owners[number] = owner
        return number

    def settle(self) -> None:
        """Waits until every message so far has been passed on, and its warning logged."""
        sent = self.bridge.sent
        if sent == self._settled or threading.current_thread() is self._dispatcher:
            return
        if self._dispatched < sent:
            self._wait_for_dispatch(sent)
        self.log.flush()
        self._settled = sent

    def warn(self, text: str) -> None:
        self.log.put(partial(_log_warning, text))

    def close_all(self) -> None:
        """Ends every sandbox, with its jobs and temporary folders, and saves its session."""
        self.bridge.close_all()
        self.settle()
        for owner in list(self._owners.values()):
            owner.flush()

    def _next_number(self) -> int:
        while True:
            number = next(self._numbers) % _LAST_NUMBER + 1
            if number not in self._owners and number not in self._started:
                return number

    def _wait_for_dispatch(self, sent: int) -> None:
        try:
            self._ensure_dispatcher()
        except RuntimeError:
            # No thread can be started at exit, in some releases of Python.
            while self._dispatched < sent:
                self._dispatch_next()
        with self._progress:
            # The bound is for a finalizer of the user's that the collector runs on that thread.
            self._progress.wait_for(lambda: self._dispatched >= sent, 10 * PATIENCE)

    def _ensure_dispatcher(self) -> None:
        if self._dispatcher is not None:
            return
        with self._progress:
            if self._dispatcher is None:
                dispatcher = threading.Thread(target=self._dispatch_all, name="vbash-dispatcher", daemon=True)
                self._dispatcher = dispatcher
                try:
                    dispatcher.start()
                except RuntimeError:
                    self._dispatcher = None
                    raise

    def _dispatch_all(self) -> None:
        while True:
            self._dispatch_next()

    def _dispatch_next(self) -> None:
        try:
            self._dispatch(*self.bridge.receive())
        except Exception:
            # It could not start a thread, say. The question is dropped, which fails it.
            import traceback

            traceback.print_exc()
        with self._progress:
            self._dispatched += 1
            self._progress.notify_all()

    def _dispatch(self, message: Message, value: Reply) -> None:
        kind = message["kind"]
        if kind == "finished":
            self._started.pop(message["id"])(value, None)
        elif kind == "failed":
            self._started.pop(message["id"])(None, _from_failure(message["failure"]))
        elif kind == "abandoned":
            if abandon := self.questions.pop(message["id"], None):
                abandon()
        elif (owner := self._owners.get(message["owner"])) is not None:
            owner.receive(message, value)
        elif kind == "warning":
            self.warn(message["text"])


def _log_warning(text: str) -> None:
    logger().warning("%s", text)


runtime = Runtime()
atexit.register(runtime.close_all)

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=runtime.reset)
