"""One of pydantic-ai's commands, run as a job.

A call would hold up the sandbox's other operations, which pydantic-ai expects to go on meanwhile. A job
has no limit on its time or its captured output, so the sandbox's limits for a call are applied here.
"""

import asyncio
import re
import threading
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress

from pydantic_ai.workspaces import CommandResult, WorkspaceOutputLimitError, WorkspaceTimeoutError

from vbash import Enforcement, Job, Reader, Sandbox, WaitTimeoutError
from vbash.adapters._notes import denial_notes, join_lines, note, timeout_note

# A job lasts as long as its background processes, so a trailer on each stream tells that the command has ended.
# The arguments are the trailer's tag, the folder, the assignments, `--`, and the command.
_WRAPPER = """
(
    cd -- "$2" || exit 126
    shift 2
    while [[ $1 != -- ]]; do export -- "$1" || exit 126; shift; done
    shift
    exec -- "$@"
) < /dev/null
set -- "$1" "$?"
printf '<%s:%03d>' "$@"
printf '<%s:%03d>' "$@" >&2
"""

# A backend may report denials only when the job ends, which it does at once unless something was left running.
_GRACE_SECONDS = 1.0
_PIECE = 64 << 10


class _Capture:
    """One stream, up to its trailer."""

    def __init__(self, reader: Reader, tag: str, limit: int | None) -> None:
        self.status: int | None = None
        self.is_too_long = False
        self._reader = reader
        self._trailer = re.compile(rf"<{tag}:(\d{{3}})>".encode())
        self._trailer_length = len(f"<{tag}:000>")
        self._limit = limit
        self._content = bytearray()

    @property
    def text(self) -> str:
        return self._content[: self._limit].decode(errors="replace")

    async def collect(self, job: Job) -> None:
        while piece := await self._reader.aread_bytes(_PIECE):
            searched = max(len(self._content) - self._trailer_length, 0)
            self._content += piece
            if trailer := self._trailer.search(self._content, searched):
                self.status = int(trailer[1])
                del self._content[trailer.start() :]
                break
            if self._exceeds_limit(len(self._content) - self._trailer_length):
                break
        if self._exceeds_limit(len(self._content)):
            self.is_too_long = True
            job.kill()

    def _exceeds_limit(self, length: int) -> bool:
        return self._limit is not None and length > self._limit


async def run_as_job(
    sandbox: Sandbox,
    limits: Enforcement,
    argv: Sequence[str],
    cwd: str,
    env: Mapping[str, str],
    timeout: float | None,
) -> CommandResult:
    tag = uuid.uuid4().hex
    assignments = [f"{name}={value}" for name, value in env.items()]
    seconds = min((time for time in (timeout, limits.timeout) if time is not None), default=None)

    wrapped = ["bash", "-c", _WRAPPER, "bash", tag, cwd, *assignments, "--", *argv]
    job = await sandbox.aspawn(wrapped, leave_jobs=True)
    stdout = _Capture(job.stdout, tag, limits.max_captured_output)
    stderr = _Capture(job.stderr, tag, limits.max_captured_output)
    try:
        await asyncio.wait_for(_collect(job, stdout, stderr), seconds)
    except asyncio.TimeoutError:
        job.kill()
        message = join_lines(timeout_note(timeout, limits.timeout), *denial_notes(job.denials)).rstrip()
        raise WorkspaceTimeoutError(message, stdout=stdout.text, stderr=stderr.text) from None
    except BaseException:
        job.kill()
        raise

    if limits.max_captured_output is not None and (stdout.is_too_long or stderr.is_too_long):
        limit = limits.max_captured_output
        message = f"the command printed more than {limit} bytes, which is the sandbox's max_captured_output"
        raise WorkspaceOutputLimitError(message, limit=limit, stdout=stdout.text, stderr=stderr.text)

    exit_code, notes = await _ending(job, stdout.status)
    errors = join_lines(stderr.text, *denial_notes(job.denials), *notes)
    return CommandResult(exit_code=exit_code, stdout=stdout.text, stderr=errors)


async def _collect(job: Job, stdout: _Capture, stderr: _Capture) -> None:
    await asyncio.gather(stdout.collect(job), stderr.collect(job))
    # The wrapper was killed before it wrote the trailer, so only the job's end can tell how.
    if stdout.status is None:
        await job.await_exit()


async def _ending(job: Job, status: int | None) -> tuple[int, list[str]]:
    """The exit code, and notes on it. `status` is the trailer's."""
    _drain(job)
    with suppress(WaitTimeoutError):
        await job.await_exit(_GRACE_SECONDS)
    if status is not None and job.is_running:
        return status, []
    ending = await job.await_exit()
    notes = [note(ending.message)] if ending.message else []
    return ending.exit_code if status is None else status, notes


def _drain(job: Job) -> None:
    """Drops what background processes print, since they would stall on a full stream."""

    def drop_all(reader: Reader) -> None:
        while reader.read_bytes(_PIECE):
            pass

    if job.is_running:
        # A task would end with its event loop, which the job may outlive.
        for reader in (job.stdout, job.stderr):
            threading.Thread(target=drop_all, args=(reader,), name="vbash-drain", daemon=True).start()
