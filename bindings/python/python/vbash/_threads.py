"""The threads on which users' code runs.

They are daemons and have no bound, so code that never returns holds up neither other code nor the
interpreter's exit. `concurrent.futures` joins its threads at exit, and so cannot be used.
"""

from __future__ import annotations

import queue
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

if TYPE_CHECKING:
    import asyncio
    import logging

Task: TypeAlias = Callable[[], object]

# How many seconds an idle thread waits for more.
LINGER = 1.0

# How many seconds a call waits for a listener that takes nothing.
PATIENCE = 2.0


def logger() -> logging.Logger:
    import logging

    return logging.getLogger("vbash")


def running_loop() -> asyncio.AbstractEventLoop | None:
    if "asyncio.events" not in sys.modules:
        return None
    import asyncio

    return asyncio._get_running_loop()


def call_soon(loop: asyncio.AbstractEventLoop, task: Task) -> bool:
    """Tells whether the loop is still open. It may be called on any thread."""
    try:
        loop.call_soon_threadsafe(task)
    except RuntimeError:
        return False
    return True


class Workers:
    """Runs each task at once, on an idle thread or a new one."""

    def __init__(self) -> None:
        self._tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._loop_lock = threading.Lock()

    def run(self, task: Task) -> None:
        if not self._idle.acquire(blocking=False):
            threading.Thread(target=self._work, name="vbash-callback", daemon=True).start()
        self._tasks.put(task)

    def private_loop(self) -> asyncio.AbstractEventLoop:
        """The loop for async callbacks that have no other."""
        import asyncio

        with self._loop_lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                threading.Thread(target=self._loop.run_forever, name="vbash-loop", daemon=True).start()
            return self._loop

    def _work(self) -> None:
        while True:
            try:
                task = self._tasks.get(timeout=LINGER)
            except queue.Empty:
                # If every idle thread has been claimed, a task is on its way.
                if self._idle.acquire(blocking=False):
                    return
                continue
            task()
            # It must not keep a sandbox alive while this thread idles.
            del task
            self._idle.release()


class Serial:
    """Runs tasks one after the other, in order."""

    def __init__(self, workers: Workers, on_stuck: Task | None = None) -> None:
        self._workers = workers
        self._on_stuck = on_stuck
        self._lock = threading.RLock()
        # The first is running.
        self._tasks: deque[Task] = deque()
        self._done = 0
        self._stuck_at: int | None = None
        self._has_worker = False
        self._thread: int | None = None

    def put(self, task: Task) -> None:
        with self._lock:
            self._tasks.append(task)
            if self._has_worker:
                return
            # No thread can be started at exit, in some releases of Python. `flush` then does the work.
            with suppress(RuntimeError):
                self._workers.run(self._drain)
                self._has_worker = True

    def flush(self) -> None:
        """Waits for the tasks so far, unless one of them is stuck."""
        if self._is_worth_waiting():
            reached = threading.Event()
            self.put(reached.set)
            if self._claim_unattended():
                self._drain()
            for _ in self._while_progressing():
                if reached.wait(PATIENCE):
                    return

    async def aflush(self) -> None:
        import asyncio

        if self._is_worth_waiting():
            loop = asyncio.get_running_loop()
            reached = loop.create_future()
            self.put(lambda: call_soon(loop, lambda: reached.set_result(None)))
            for _ in self._while_progressing():
                await asyncio.wait([reached], timeout=PATIENCE)
                if reached.done():
                    return

    def _claim_unattended(self) -> bool:
        with self._lock:
            if self._has_worker or not self._tasks:
                return False
            self._has_worker = True
            return True

    def _is_worth_waiting(self) -> bool:
        return bool(self._tasks) and self._stuck_at != self._done and self._thread != threading.get_ident()

    def _while_progressing(self) -> Iterator[None]:
        done = None
        while done != self._done:
            done = self._done
            yield
        self._stuck_at = done
        if self._on_stuck is not None:
            self._on_stuck()

    def _drain(self) -> None:
        self._thread = threading.get_ident()
        while True:
            try:
                self._tasks[0]()
            except BaseException:
                # A logging handler has failed, and later tasks must still run.
                import traceback

                traceback.print_exc()
            with self._lock:
                self._tasks.popleft()
                self._done += 1
                if not self._tasks:
                    self._thread = None
                    self._has_worker = False
                    return
