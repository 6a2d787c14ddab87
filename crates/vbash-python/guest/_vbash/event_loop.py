"""Lets `asyncio` do without sockets and threads. It watches its children with `os.pidfd_open`."""

import os
from types import ModuleType

from . import patches, sockets

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    # The type stubs leave out the private parts of an event loop.
    type Loop = Any


class PipeEnd:
    """As much of a socket as the loop needs to wake itself."""

    def __init__(self, fd: int) -> None:
        os.set_blocking(fd, False)
        self.fd = fd

    def fileno(self) -> int:
        return self.fd

    def recv(self, size: int) -> bytes:
        return os.read(self.fd, size)

    def send(self, data: bytes) -> int:
        return os.write(self.fd, data)

    def close(self) -> None:
        os.close(self.fd)
        self.fd = -1


def make_self_pipe(loop: "Loop") -> None:
    loop._ssock, loop._csock = map(PipeEnd, os.pipe())
    loop._internal_fds += 1
    loop._add_reader(loop._ssock.fileno(), loop._read_from_self)


async def refuse_lookup(*args: object, **options: object) -> None:
    """The original would complain about the thread that it wants for this."""
    sockets.refuse()


async def shutdown_default_executor(loop: "Loop", timeout: float | None = None) -> None:
    """The original starts a thread to wait for the executor's, of which there are none."""
    loop._executor_shutdown_called = True
    if loop._default_executor is not None:
        loop._default_executor.shutdown()


def adapt_base_loop(module: ModuleType) -> None:
    module.BaseEventLoop.getaddrinfo = refuse_lookup
    module.BaseEventLoop.getnameinfo = refuse_lookup
    module.BaseEventLoop.shutdown_default_executor = shutdown_default_executor


def adapt_selector_loop(module: ModuleType) -> None:
    module.BaseSelectorEventLoop._make_self_pipe = make_self_pipe


def install() -> None:
    patches.on_import("asyncio.base_events", adapt_base_loop)
    patches.on_import("asyncio.selector_events", adapt_selector_loop)
