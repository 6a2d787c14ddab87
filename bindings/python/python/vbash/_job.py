"""What runs on after the call that started it."""

from __future__ import annotations

from datetime import timedelta
from typing import NamedTuple, cast

from ._connection import Connection
from ._native import Target
from ._pipes import Reader, Writer
from ._result import Denial, Ending
from ._runtime import runtime
from ._values import Content, Reply
from .errors import WaitTimeoutError

# A job may take only part of a write, and the rest is not to be copied again and again.
_PIECE = 64 << 10


class NewOutput(NamedTuple):
    """A job's output that nobody had read, and how many bytes before it were lost for lack of room."""

    stdout: str
    stderr: str
    stdout_bytes: bytes
    stderr_bytes: bytes
    stdout_dropped: int
    stderr_dropped: int


class _Link:
    """The native job. It holds the sandbox, whose end would be the job's."""

    def __init__(self, connection: Connection, job: Target) -> None:
        self.connection = connection
        self._job = job

    def perform(self, operation: object) -> Reply:
        """For what never waits."""
        return runtime.perform_at_once(self._job, operation)

    def wait(self, operation: object) -> Reply:
        return self.connection.wait_for_job(self._job, operation)

    async def await_(self, operation: object) -> Reply:
        return await runtime.aperform(self._job, operation)


class JobOutput(Reader):
    """A job's standard output or error. Once you read it, the job pauses while 1 MiB is unread."""

    def __init__(self, link: _Link, stream: str) -> None:
        super().__init__()
        self._link = link
        self._stream = stream

    def close(self) -> None:
        """Tells that you have stopped reading, so the job need not wait. Only its latest output is kept."""
        self._link.perform({"close_output": self._stream})

    def _fetch(self) -> bytes:
        while (piece := self._link.perform({"read": self._stream})) is None:
            self._link.wait({"wait_for_output": self._stream})
        return cast(bytes, piece)

    async def _afetch(self) -> bytes:
        import asyncio

        # A job that always has more must not starve the loop.
        await asyncio.sleep(0)
        while (piece := self._link.perform({"read": self._stream})) is None:
            await self._link.await_({"wait_for_output": self._stream})
        return cast(bytes, piece)

    def _take_unread(self, latest: bytes, *, is_last: bool) -> tuple[str, bytes]:
        data = self._take(None) + latest
        return self._decoder.decode(data, final=is_last), data


class JobInput(Writer):
    """A job's standard input."""

    def __init__(self, link: _Link) -> None:
        self._link = link

    def close(self) -> None:
        """Ends the input."""
        self._link.perform("close_input")

    def _send(self, data: bytes) -> None:
        sent = 0
        while (sent := self._send_what_fits(data, sent)) < len(data):
            self._link.wait("wait_for_room")

    async def _asend(self, data: bytes) -> None:
        sent = 0
        while (sent := self._send_what_fits(data, sent)) < len(data):
            await self._link.await_("wait_for_room")

    def _send_what_fits(self, data: bytes, sent: int) -> int:
        while sent < len(data) and (count := self._link.perform({"write": data[sent : sent + _PIECE]})):
            sent += count
        return sent


class Job:
    """A script or a program that runs in the background. Leaving its `with` block kills it.

    Dropping it leaves it running, and closing the sandbox ends it.
    """

    stdin: JobInput
    stdout: JobOutput
    stderr: JobOutput

    def __init__(self, connection: Connection, job: Target) -> None:
        self._link = _Link(connection, job)
        self.stdin = JobInput(self._link)
        self.stdout = JobOutput(self._link, "stdout")
        self.stderr = JobOutput(self._link, "stderr")

    @property
    def id(self) -> int:
        """Its number in the sandbox."""
        return cast(int, self._link.perform("status")["id"])

    @property
    def command(self) -> str:
        """What it runs."""
        return cast(str, self._link.perform("status")["command"])

    @property
    def pids(self) -> list[int]:
        """Its processes, by the numbers that commands in the sandbox know them by."""
        return cast(list[int], self._link.perform("status")["pids"])

    @property
    def is_running(self) -> bool:
        return cast(bool, self._link.perform("status")["is_running"])

    @property
    def denials(self) -> list[Denial]:
        """What the policy has blocked so far."""
        return [Denial(**denial) for denial in self._link.perform("status")["denials"]]

    def write(self, content: Content) -> None:
        """Writes to its standard input."""
        self.stdin.write(content)

    async def awrite(self, content: Content) -> None:
        """The async form of `write`."""
        await self.stdin.awrite(content)

    def close_stdin(self) -> None:
        """Ends its standard input."""
        self.stdin.close()

    def new_output(self) -> NewOutput:
        """Takes the output that nobody has read, without waiting."""
        is_last = not self.is_running
        latest = self._link.perform("new_output")
        stdout, stdout_bytes = self.stdout._take_unread(latest["stdout"], is_last=is_last)
        stderr, stderr_bytes = self.stderr._take_unread(latest["stderr"], is_last=is_last)
        return NewOutput(stdout, stderr, stdout_bytes, stderr_bytes, latest["stdout_dropped"], latest["stderr_dropped"])

    def wait(self, timeout: float | timedelta | None = None) -> Ending:
        """Waits for its end. After `timeout` it raises `WaitTimeoutError`, and the job runs on.

        Without a timeout, a stream that you have never read keeps only its latest 1 MiB. Otherwise
        the job pauses while that much is unread.
        """
        ending = _ending_of(self._link.wait(_waiting(timeout)))
        self._link.connection.flush()
        return ending

    async def await_exit(self, timeout: float | timedelta | None = None) -> Ending:
        """The async form of `wait`."""
        ending = _ending_of(await self._link.await_(_waiting(timeout)))
        await self._link.connection.aflush()
        return ending

    def kill(self) -> None:
        """Ends all of its processes."""
        self._link.perform("kill")

    async def akill(self) -> None:
        """The async form of `kill`."""
        await self._link.await_("kill")

    def __enter__(self) -> Job:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
        self.wait()

    async def __aenter__(self) -> Job:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.akill()
        await self.await_exit()

    def __repr__(self) -> str:
        return f"Job(id={self.id}, command={self.command!r}, is_running={self.is_running})"


def _waiting(timeout: float | timedelta | None) -> object:
    return {"wait": {"timeout": timeout.total_seconds() if isinstance(timeout, timedelta) else timeout}}


def _ending_of(reply: Reply) -> Ending:
    if reply is None:
        raise WaitTimeoutError("the job is still running")
    return Ending(reply)
