"""Running commands: the half of `Sandbox` that most programs use."""

from __future__ import annotations

from collections.abc import Iterable

from ._connection import Connection
from ._input import Stdin, is_whole
from ._job import Job
from ._result import Result
from ._runtime import runtime
from ._stream import AsyncStream, Stream
from ._threads import running_loop
from ._values import Command, Time, Word, any_command, program_command, script_command, to_bytes


class Shell:
    __slots__ = ("_connection",)
    _connection: Connection

    def exec(
        self,
        script: str | bytes,
        *,
        args: Iterable[Word] = (),
        stdin: Stdin | None = None,
        timeout: Time | None = None,
        leave_jobs: bool = False,
        check: bool = False,
    ) -> Result:
        """Runs a bash script. The working folder, variables and files last from one call to the next.

        Args:
            args: The script's `$1`, `$2` and so on. Pass untrusted text here, and not in the script.
            stdin: Text, bytes, a file object, or an iterable of pieces, which may be async.
            timeout: Shortens the sandbox's timeout for this call. It cannot lengthen it.
            leave_jobs: Whether what the script starts with `&` runs on, as `jobs`.
            check: Whether to raise `CommandError` unless the status is 0.
        """
        return self._call(script_command(script, args, timeout, leave_jobs), stdin, check)

    async def aexec(
        self,
        script: str | bytes,
        *,
        args: Iterable[Word] = (),
        stdin: Stdin | None = None,
        timeout: Time | None = None,
        leave_jobs: bool = False,
        check: bool = False,
    ) -> Result:
        """The async form of `exec`. Cancelling the task ends the script."""
        return await self._acall(script_command(script, args, timeout, leave_jobs), stdin, check)

    def run(
        self,
        argv: Iterable[Word],
        *,
        stdin: Stdin | None = None,
        timeout: Time | None = None,
        leave_jobs: bool = False,
        check: bool = False,
    ) -> Result:
        """Runs one program with these arguments, which no shell parses. The rest is as for `exec`."""
        return self._call(program_command(argv, timeout, leave_jobs), stdin, check)

    async def arun(
        self,
        argv: Iterable[Word],
        *,
        stdin: Stdin | None = None,
        timeout: Time | None = None,
        leave_jobs: bool = False,
        check: bool = False,
    ) -> Result:
        """The async form of `run`."""
        return await self._acall(program_command(argv, timeout, leave_jobs), stdin, check)

    def stream(
        self,
        script: str | bytes | Iterable[Word],
        *,
        args: Iterable[Word] = (),
        stdin: Stdin | None = None,
        timeout: Time | None = None,
        leave_jobs: bool = False,
        check: bool = False,
    ) -> Stream:
        """Starts a script, or a list as `run` does, and gives its output as it comes. It waits while you lag."""
        request = {"command": any_command(script, args, timeout, leave_jobs), "streams_output": True}
        return Stream(self._connection, request, stdin, check)

    def astream(
        self,
        script: str | bytes | Iterable[Word],
        *,
        args: Iterable[Word] = (),
        stdin: Stdin | None = None,
        timeout: Time | None = None,
        leave_jobs: bool = False,
        check: bool = False,
    ) -> AsyncStream:
        """The form of `stream` for `async for` and `async with`."""
        request = {"command": any_command(script, args, timeout, leave_jobs), "streams_output": True}
        return AsyncStream(self._connection, request, stdin, check)

    def spawn(
        self,
        script: str | bytes | Iterable[Word],
        *,
        args: Iterable[Word] = (),
        timeout: Time | None = None,
        leave_jobs: bool = False,
    ) -> Job:
        """Starts a script, or a list as `run` does, in the background. Only its own `timeout` bounds its time.

        With `leave_jobs`, the job lasts until its daemons end too.
        """
        command = any_command(script, args, timeout, leave_jobs)
        connection = self._connection
        connection.expect_jobs(None)
        return Job(connection, connection.perform({"spawn": command}))

    async def aspawn(
        self,
        script: str | bytes | Iterable[Word],
        *,
        args: Iterable[Word] = (),
        timeout: Time | None = None,
        leave_jobs: bool = False,
    ) -> Job:
        """The async form of `spawn`."""
        command = any_command(script, args, timeout, leave_jobs)
        connection = self._connection
        connection.expect_jobs(running_loop())
        return Job(connection, await connection.aperform({"spawn": command}))

    def jobs(self) -> list[Job]:
        """Gives the jobs that run, and the last few that have ended."""
        return [Job(self._connection, job) for job in self._connection.perform("jobs")]

    async def ajobs(self) -> list[Job]:
        """The async form of `jobs`."""
        return [Job(self._connection, job) for job in await self._connection.aperform("jobs")]

    def cancel(self) -> None:
        """Ends the call that is running, if one is. It may be called from any thread, and spares jobs."""
        runtime.perform_at_once(self._connection.target, "cancel")

    def _call(self, command: Command, stdin: Stdin | None, check: bool) -> Result:
        request: dict[str, object] = {"command": command}
        if "leave_jobs" in command:
            self._connection.expect_jobs(None)
        if stdin is not None:
            if not is_whole(stdin):
                return Stream(self._connection, request, stdin, check)._run_to_end()
            request["stdin"] = to_bytes(stdin, "stdin")
        result = Result(self._connection.perform({"exec": request}))
        return result.check() if check else result

    async def _acall(self, command: Command, stdin: Stdin | None, check: bool) -> Result:
        request: dict[str, object] = {"command": command}
        if "leave_jobs" in command:
            self._connection.expect_jobs(running_loop())
        if stdin is not None:
            if not is_whole(stdin):
                return await AsyncStream(self._connection, request, stdin, check)._run_to_end()
            request["stdin"] = to_bytes(stdin, "stdin")
        result = Result(await self._connection.aperform({"exec": request}))
        return result.check() if check else result
