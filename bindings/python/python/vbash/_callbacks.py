"""The user's code that a sandbox and its forks may call."""

from __future__ import annotations

import errno
from collections.abc import Callable
from contextvars import copy_context
from functools import partial
from typing import TYPE_CHECKING, Any

from . import _provider
from ._invocation import Invocation
from ._native import Target
from ._question import Question
from ._runtime import Message, runtime
from ._threads import Serial, running_loop
from ._values import to_bytes
from .errors import FileError, _code_of

if TYPE_CHECKING:
    from ._connection import Call

_STUCK = "on_event or on_warning has not returned, so calls go on without waiting for that listener"


class Callbacks:
    """Only Python holds them, so a callback may refer to its sandbox and both are still collected."""

    def __init__(self) -> None:
        self.commands: dict[str, Callable[..., object]] = {}
        self.lazy_files: dict[str, Callable[..., object]] = {}
        self.providers: dict[str, object] = {}
        self.on_event: Callable[..., object] | None = None
        self.on_warning: Callable[..., object] | None = None
        self.approve_host: Callable[..., object] | None = None

        self.has_forks = False
        # The operations that are running, or waiting for their turn.
        self.calls: list[Call] = []
        self.questions: set[Question] = set()
        # What each callback that waits for a busy fork is answering.
        self.waiting: list[tuple[Question, ...]] = []
        self._listeners = Serial(runtime.workers, on_stuck=partial(runtime.warn, _STUCK))
        self.opening_loop = running_loop()
        self.loop_for_jobs = self.opening_loop
        self._context = copy_context()
        self.number = runtime.register(self)

    def receive(self, message: Message, callback: Target) -> None:
        kind = message["kind"]
        if kind == "warning" and self.on_warning is None:
            runtime.warn(message["text"])
            return
        question = self._new_question()
        if kind in ("event", "warning"):
            self._listeners.put(partial(self._notify, question, message, callback))
        else:
            find = partial(self._find_answer, question, message, callback)
            question.answer_later(message["id"], callback, self._context, find)

    def flush(self) -> None:
        self._listeners.flush()
        runtime.log.flush()

    async def aflush(self) -> None:
        await self._listeners.aflush()
        await runtime.log.aflush()

    def _new_question(self) -> Question:
        calls = tuple(self.calls)
        loop = (calls[0].loop or self.opening_loop) if calls else self.loop_for_jobs
        question = Question(calls, loop)
        question.owner = self
        return question

    def _notify(self, question: Question, message: Message, callback: Target) -> None:
        is_event = message["kind"] == "event"
        listener = self.on_event if is_event else self.on_warning
        assert listener is not None
        try:
            question.run(self._context, partial(question.call, listener, message["event" if is_event else "text"]))
        except BaseException as error:
            if not is_event:
                runtime.warn(message["text"])
            question.report("on_event" if is_event else "on_warning", error)
        finally:
            if is_event:
                callback.perform({"answer": "nothing"})

    def _find_answer(self, question: Question, message: Message, callback: Target) -> object:
        self.questions.add(question)
        try:
            return self._ask_user(question, message, callback)
        except BaseException as error:
            if not _is_ordinary(message, error, question):
                question.report(_name_callback(message), error)
            raise
        finally:
            self.questions.discard(question)

    def _ask_user(self, question: Question, message: Message, callback: Target) -> object:
        kind = message["kind"]
        if kind == "command":
            invocation = Invocation(message, callback, question.abandoned)
            return {"status": _run_command(question, self.commands[message["name"]], invocation)}
        if kind == "lazy_file":
            content = question.call(self.lazy_files[message["path"]])
            return {"bytes": to_bytes(content, "a file's content")}
        if kind == "approve":
            assert self.approve_host is not None
            verdict = question.call(self.approve_host, message["host"], message["port"])
            # The text "no" is true.
            if not isinstance(verdict, bool):
                raise TypeError(f"approve_host must return True or False, not {type(verdict).__name__}")
            return {"flag": verdict}
        return _provider.ask(self.providers[message["mount"]], message, question.call)


def _run_command(question: Question, command: Callable[..., object], invocation: Invocation) -> int:
    status: Any
    try:
        status = question.call(command, invocation)
    except SystemExit as request:
        # This is how `argparse` ends.
        if not isinstance(request.code, int | None):
            raise
        status = request.code
    if status is None:
        return 0
    # `True` would be a failure, and 256 a success.
    if isinstance(status, bool) or not isinstance(status, int):
        raise TypeError(f"a command must return a status or None, not {type(status).__name__}")
    if not 0 <= status <= 255:
        raise ValueError(f"a command's status must be from 0 to 255, not {status}")
    return int(status)


def _is_ordinary(message: Message, error: BaseException, question: Question) -> bool:
    """Whether the error is an answer, such as that a file is missing, rather than a fault."""
    if message["kind"] == "command":
        # Its streams fail as it is stopped, by a reader that has left for one, a moment before it is told.
        may_be_stopped = isinstance(error, FileError) and error.errno == errno.EIO
        return isinstance(error, BrokenPipeError) or (may_be_stopped and question.abandoned.wait(0.5))
    return "mount" in message and _code_of(error) is not None


def _name_callback(message: Message) -> str:
    kind = message["kind"]
    if kind == "command":
        return f"the command {message['name']!r}"
    if kind == "lazy_file":
        return f"the function for the file {message['path']!r}"
    if kind == "approve":
        return "approve_host"
    return f"{kind}() of the provider at {message['mount']!r}"
