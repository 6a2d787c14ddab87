"""The sandbox: opening, closing, and its state."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, cast

from . import _pickling
from ._changes import Changes
from ._connection import Connection, blocking_loop
from ._files import Files
from ._native import Target
from ._opening import Opening
from ._options import Backend, Options
from ._runtime import runtime
from ._shell import Shell
from ._tools import Tool
from ._values import Access, HostPath, Reply, to_name, to_variables
from .errors import InvalidRequestError

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

_OPEN_PLAIN: dict[str, object] = {"open": {}}


class Enforcement(NamedTuple):
    """What holds: the backend, its layers of confinement, and the gaps that were accepted.

    `has_python` tells whether the virtual Python is installed, and the last two are a call's limits,
    in seconds and in bytes.
    """

    backend: Backend
    layers: list[str]
    gaps: list[str]
    has_python: bool
    timeout: float | None
    max_captured_output: int | None


class Sandbox(Shell):
    """A shell that runs untrusted commands. With no options, it sees nothing of this machine.

    `Options` describes the keywords. Any thread or task may use a sandbox, and its operations take turns.
    It is closed at the end of its `with` block, when nothing refers to it, or when the interpreter exits.
    """

    # Pickles name the class, and must not depend on how this package is laid out.
    __module__ = "vbash"
    __slots__ = ("__weakref__",)

    def __init__(self, **options: Unpack[Options]) -> None:
        if options:
            self._open(options)
        else:
            self._connection = Connection(runtime.perform(runtime.library, _OPEN_PLAIN), None)

    @classmethod
    async def aopen(cls, **options: Unpack[Options]) -> Self:
        """Opens a sandbox without blocking the event loop, as a Linux backend or a session might."""
        opening = Opening(options)
        try:
            target = await runtime.aperform(runtime.library, {"open": opening.native})
        except InvalidRequestError as error:
            raise opening.blame(error) from None
        finally:
            if opening.callbacks is not None:
                await opening.callbacks.aflush()
        return cls._around(Connection(target, opening.callbacks, opening.local_options))

    def close(self) -> None:
        """Ends the running call and every job, and frees the sandbox. It can be repeated."""
        self._connection.close()

    async def aclose(self) -> None:
        """The async form of `close`."""
        await self._connection.aclose()

    @property
    def closed(self) -> bool:
        return self._connection.is_closed

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._connection.aclose()

    @property
    def files(self) -> Files:
        """The sandbox's files."""
        return Files(self._connection)

    @property
    def changes(self) -> Changes:
        """The changes to its overlays."""
        return Changes(self._connection)

    @property
    def cwd(self) -> str | None:
        """The shell's working folder, where the backend can tell."""
        return _folder_of(self._connection.perform("working_dir"))

    @property
    def variables(self) -> dict[str, str]:
        """A copy of the shell's exported variables. Only the virtual backend has it."""
        return to_variables(self._connection.perform("variables"))

    @property
    def enforcement(self) -> Enforcement:
        """What confines the commands."""
        described = self._connection.perform("describe")
        return Enforcement(*(described[field] for field in Enforcement._fields))

    @property
    def system_prompt(self) -> str:
        """Tells a model what this sandbox is like."""
        return cast(str, self._connection.perform("system_prompt"))

    async def acwd(self) -> str | None:
        """The async form of `cwd`."""
        return _folder_of(await self._connection.aperform("working_dir"))

    async def avariables(self) -> dict[str, str]:
        """The async form of `variables`."""
        return to_variables(await self._connection.aperform("variables"))

    def tools(self) -> list[Tool]:
        """Gives the tools for a model, which are those of the MCP server."""
        return [Tool(self._connection, described) for described in self._connection.perform("tools")]

    def explain(self, subject: HostPath | None = None) -> str:
        """Describes the policy, or why one path, host or variable is allowed or not."""
        named = None if subject is None else os.fspath(subject)
        return cast(str, self._connection.perform({"explain": {"subject": named}}))

    def fork(self) -> Self:
        """Copies a virtual sandbox in constant time. The copy shares its mounts, overlays and callbacks."""
        return self._adopt_fork(self._connection.perform("fork"))

    async def afork(self) -> Self:
        """The async form of `fork`."""
        return self._adopt_fork(await self._connection.aperform("fork"))

    def snapshot(self) -> bytes:
        """Saves the shell's state and the virtual files. It holds no rights, and no mounted files."""
        return cast(bytes, self._connection.perform("snapshot"))

    async def asnapshot(self) -> bytes:
        """The async form of `snapshot`."""
        return cast(bytes, await self._connection.aperform("snapshot"))

    def restore(self, snapshot: bytes) -> None:
        """Goes back to a snapshot. It is refused while a job runs."""
        self._connection.perform({"restore": bytes(memoryview(snapshot))})

    async def arestore(self, snapshot: bytes) -> None:
        """The async form of `restore`."""
        await self._connection.aperform({"restore": bytes(memoryview(snapshot))})

    def mount(self, host: HostPath, guest: HostPath, access: Access = "ro") -> None:
        """Shows a host path in a virtual sandbox."""
        self._connection.perform({"mount": {"host": os.fspath(host), "guest": os.fspath(guest), "access": access}})

    def unmount(self, guest: HostPath) -> None:
        """Removes the mount at this path of the sandbox."""
        self._connection.perform({"unmount": os.fspath(guest)})

    def __getstate__(self) -> dict[str, Any]:
        # A subclass may have attributes.
        return {**_pickling.save(self._connection), "attributes": getattr(self, "__dict__", {})}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._open(_pickling.options_of(state))
        if state["attributes"]:
            vars(self).update(state["attributes"])

    def __copy__(self) -> Self:
        return self.fork()

    def __repr__(self) -> str:
        # It takes no turn, so it is safe in a debugger and in a callback.
        return f"<vbash.Sandbox at {id(self):#x}, {'closed' if self.closed else 'open'}>"

    def _open(self, options: Mapping[str, Any]) -> None:
        opening = Opening(options)
        with blocking_loop(opening.callbacks):
            try:
                target = runtime.perform(runtime.library, {"open": opening.native})
            except InvalidRequestError as error:
                raise opening.blame(error) from None
            finally:
                if opening.callbacks is not None:
                    opening.callbacks.flush()
        self._connection = Connection(target, opening.callbacks, opening.local_options)

    def _adopt_fork(self, target: Target) -> Self:
        callbacks = self._connection.callbacks
        if callbacks is not None:
            callbacks.has_forks = True
        fork = self._around(Connection(target, callbacks, self._connection.local_options))
        if hasattr(self, "__dict__"):
            vars(fork).update(vars(self))
        return fork

    @classmethod
    def _around(cls, connection: Connection) -> Self:
        sandbox = cls.__new__(cls)
        sandbox._connection = connection
        return sandbox


def _folder_of(reply: Reply) -> str | None:
    return None if reply is None else to_name(reply)
