"""A workspace backend for pydantic-ai. It needs the extra `pydantic-ai`."""

import asyncio
import errno
import os
import posixpath
import threading
import uuid
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import PurePosixPath
from weakref import WeakKeyDictionary, WeakValueDictionary

from vbash import CancelledError, ClosedError, Enforcement, RefusedError, Sandbox
from vbash.adapters import _find
from vbash.adapters._extras import needs_extra
from vbash.adapters._notes import join_lines, notes_on

with needs_extra("pydantic-ai", "pydantic_ai"):
    from pydantic_ai.workspaces import (
        CommandResult,
        FileEntry,
        WorkspaceCommand,
        WorkspaceRef,
        WorkspaceUnavailableError,
    )
    from pydantic_ai.workspaces.protocol import validate_timeout

from vbash.adapters._job_command import run_as_job

__all__ = ["SandboxWorkspace"]

_CLOSED = "the sandbox is closed"


@dataclass(frozen=True)
class _Environment:
    """What all workspaces on one sandbox share."""

    ref: WorkspaceRef
    working_dir: str
    limits: Enforcement


_environments: WeakKeyDictionary[Sandbox, _Environment] = WeakKeyDictionary()
_sandboxes: WeakValueDictionary[WorkspaceRef, Sandbox] = WeakValueDictionary()
# A ref must outlive the workspace that opened its sandbox.
_opened_here: set[Sandbox] = set()


class SandboxWorkspace:
    """Gives an agent a sandbox: `agent.run(prompt, workspace=SandboxWorkspace(sandbox))`.

    `source` is one of these:

    - A `Sandbox`, which stays yours to close.
    - A function that opens one, such as `prepared.fork`. It is called at first use, and its sandbox lasts
      until `destroy`.
    - The `ref` of another workspace in this process.
    """

    def __init__(self, source: Sandbox | Callable[[], Sandbox] | WorkspaceRef) -> None:
        self._source = source
        self._ref = source if isinstance(source, WorkspaceRef) else None
        self._attached: tuple[Sandbox, _Environment] | None = None
        self._attaching = threading.Lock()

    @property
    def ref(self) -> WorkspaceRef | None:
        return self._ref

    async def destroy(self) -> None:
        """Closes the sandbox, for every workspace that has its ref."""
        if self._ref is None and not isinstance(self._source, Sandbox):
            return
        with suppress(WorkspaceUnavailableError):
            sandbox, _ = await self._attach()
            _opened_here.discard(sandbox)
            await sandbox.aclose()

    async def working_dir(self) -> str:
        async with self._use() as (_, environment):
            return environment.working_dir

    async def run(
        self,
        command: WorkspaceCommand,
        *,
        shell: bool = False,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> CommandResult:
        return await self.run_in_directory(command, cwd=await self.working_dir(), shell=shell, env=env, timeout=timeout)

    async def run_in_directory(
        self,
        command: WorkspaceCommand,
        *,
        cwd: str,
        shell: bool = False,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
    ) -> CommandResult:
        if isinstance(command, str) != shell:
            raise TypeError("a string command needs shell=True, and a sequence of arguments shell=False")
        argv = ["/bin/sh", "-c", command] if isinstance(command, str) else command
        if not argv:
            raise ValueError("the command is empty")
        validate_timeout(timeout)
        for name in env or {}:
            if not (name.isascii() and name.isidentifier()):
                raise ValueError(f"{name!r} is not the name of a shell variable")

        async with self._use() as (sandbox, environment):
            result = await run_as_job(sandbox, environment.limits, argv, cwd, env or {}, timeout)
            if sandbox.closed:
                raise WorkspaceUnavailableError(_CLOSED)
            return result

    async def read_bytes(self, path: str) -> bytes:
        async with self._use() as (sandbox, _):
            return await sandbox.files.aread_bytes(path)

    async def write_bytes(self, path: str, data: bytes) -> None:
        async with self._use() as (sandbox, _):
            await sandbox.files.awrite(path, data)

    async def stat(self, path: str) -> FileEntry:
        async with self._use() as (sandbox, _):
            info = await sandbox.files.ainfo(path)
            if info.kind == "symlink":
                info = await sandbox.files.ainfo(await self.realpath(path))
        if info.kind == "symlink":
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), path)
        size = info.size if info.kind == "file" else None
        return FileEntry(name=posixpath.basename(path), path=path, is_dir=info.kind == "directory", size=size)

    async def exists(self, path: str) -> bool:
        try:
            await self.stat(path)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP):
                return False
            raise
        return True

    async def list_dir(self, path: str) -> Sequence[FileEntry]:
        entries = _find.parse(await self._output(_find.children(path)))
        return [
            FileEntry(name=posixpath.basename(entry.path), path=entry.path, is_dir=entry.is_dir, size=entry.size)
            for entry in entries
        ]

    async def make_dir(self, path: str) -> None:
        async with self._use() as (sandbox, _):
            await sandbox.files.amkdir(path, parents=True)

    async def remove(self, path: str) -> None:
        # A link is removed itself, so only the folder that holds it is resolved.
        parent, name = posixpath.split(posixpath.normpath(path))
        real_path = posixpath.join(await self.realpath(parent), name)
        if PurePosixPath(await self.working_dir()).is_relative_to(real_path):
            raise ValueError(f"cannot remove {path!r}: it is the working directory, or holds it")
        async with self._use() as (sandbox, _):
            await sandbox.files.aremove(real_path, recursive=True)

    async def realpath(self, path: str) -> str:
        output = await self._output(["realpath", "-mz", "--", path])
        return output.removesuffix(b"\0").decode(errors="surrogateescape")

    async def move(self, src: str, dst: str) -> None:
        await self.make_dir(posixpath.dirname(dst))
        await self._output(["mv", "-fT", "--", src, dst])

    async def copy(self, src: str, dst: str) -> None:
        # A copy that fails, or that has read a masked file as empty, must leave `dst` as it was.
        folder = posixpath.dirname(dst)
        draft = posixpath.join(folder, f".vbash-copy-{uuid.uuid4().hex}")
        await self.make_dir(folder)
        try:
            await self._output(["cp", "-RPT", "--preserve=mode,timestamps", "--", src, draft])
            await self.move(draft, dst)
        except BaseException:
            with suppress(OSError):
                await self.remove(draft)
            raise

    async def _output(self, argv: list[str]) -> bytes:
        """Runs one of our own commands, and raises the builtin error for whatever went wrong."""
        async with self._use() as (sandbox, environment):
            result = await sandbox.arun(["env", "LC_ALL=C", *argv])
            if sandbox.closed:
                raise WorkspaceUnavailableError(_CLOSED)
        notes = notes_on(result, environment.limits.timeout)
        if result.ok and not notes:
            return result.stdout_bytes

        message = join_lines(result.stderr, *notes).rstrip()
        if result.denials:
            raise PermissionError(errno.EACCES, message)
        codes = (code for code in errno.errorcode if message.endswith(f": {os.strerror(code)}"))
        raise OSError(next(codes, errno.EIO), message)

    @asynccontextmanager
    async def _use(self) -> AsyncIterator[tuple[Sandbox, _Environment]]:
        """Gives the sandbox, and turns its errors into those that pydantic-ai expects."""
        sandbox, environment = await self._attach()
        try:
            yield sandbox, environment
        except (ClosedError, CancelledError) as error:
            if sandbox.closed:
                raise WorkspaceUnavailableError(_CLOSED) from error
            raise
        except RefusedError as error:
            raise PermissionError(errno.EACCES, str(error)) from error

    async def _attach(self) -> tuple[Sandbox, _Environment]:
        # The thread runs to its end even if the caller is cancelled, so no new sandbox is lost.
        sandbox, environment = self._attached or await asyncio.to_thread(self._attach_once)
        if sandbox.closed:
            _opened_here.discard(sandbox)
            raise WorkspaceUnavailableError(_CLOSED)
        return sandbox, environment

    def _attach_once(self) -> tuple[Sandbox, _Environment]:
        with self._attaching:
            if self._attached is None:
                self._source = self._find_or_open()
                environment = _environment_of(self._source)
                self._ref = environment.ref
                self._attached = self._source, environment
            return self._attached

    def _find_or_open(self) -> Sandbox:
        if isinstance(self._source, Sandbox):
            return self._source
        if isinstance(self._source, WorkspaceRef):
            found = _sandboxes.get(self._source)
            if found is None:
                raise WorkspaceUnavailableError(f"this process has no open sandbox for {self._source}")
            return found
        opened = self._source()
        _opened_here.add(opened)
        return opened


def _environment_of(sandbox: Sandbox) -> _Environment:
    if sandbox.closed:
        _opened_here.discard(sandbox)
        raise WorkspaceUnavailableError(_CLOSED)
    if sandbox not in _environments:
        folder = sandbox.run(["pwd", "-P"], check=True).stdout_bytes.removesuffix(b"\n")
        ref = WorkspaceRef(provider="vbash", id=uuid.uuid4().hex)
        environment = _Environment(ref, folder.decode(errors="surrogateescape"), sandbox.enforcement)
        # Another workspace may have come first.
        _environments.setdefault(sandbox, environment)
    environment = _environments[sandbox]
    _sandboxes[environment.ref] = sandbox
    return environment
