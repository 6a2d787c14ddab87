"""Pipes, copies of descriptors, and Linux's numbers for `select`."""

import errno
import os
import select
from _operator import index
from types import ModuleType

from . import kernel, patches
from .exports import export, export_to_os, os_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from _typeshed import FileDescriptorLike

# The host's `poll` takes and gives these numbers.
EVENTS = {
    "POLLIN": 0x1,
    "POLLPRI": 0x2,
    "POLLOUT": 0x4,
    "POLLERR": 0x8,
    "POLLHUP": 0x10,
    "POLLNVAL": 0x20,
    "POLLRDNORM": 0x40,
    "POLLRDBAND": 0x80,
    "POLLWRNORM": 0x100,
    "POLLWRBAND": 0x200,
    "POLLMSG": 0x400,
    "POLLRDHUP": 0x2000,
}
USUAL_EVENTS = EVENTS["POLLIN"] | EVENTS["POLLPRI"] | EVENTS["POLLOUT"]

# WASI's is 0, which `pipe2` could not see.
O_CLOEXEC = 0x80000

new_native_poll = select.poll


def descriptor(fd: int) -> int:
    """Checks what can be checked of a descriptor without asking the kernel."""
    fd = index(fd)
    if fd < 0:
        raise os_error(errno.EBADF)
    return fd


def pipe() -> tuple[int, int]:
    """Create a pipe, and return its reading and writing descriptors."""
    reader, writer = kernel.call("pipe")
    return int(reader), int(writer)


def pipe2(flags: int, /) -> tuple[int, int]:
    """Create a pipe with the flags O_NONBLOCK and O_CLOEXEC."""
    if flags & ~(os.O_NONBLOCK | O_CLOEXEC):
        raise os_error(errno.EINVAL)
    ends = pipe()
    for end in ends:
        os.set_blocking(end, not flags & os.O_NONBLOCK)
        os.set_inheritable(end, not flags & O_CLOEXEC)
    return ends


def dup(fd: int, /) -> int:
    """Return a copy of a file descriptor."""
    return int(kernel.call("dup", descriptor(fd), 0)[0])


def dup2(fd: int, fd2: int, inheritable: bool = True) -> int:
    """Make fd2 a copy of fd."""
    if fd == fd2 and not inheritable:
        raise os_error(errno.EINVAL)
    kernel.call("dup2", descriptor(fd), descriptor(fd2))
    if not inheritable:
        os.set_inheritable(fd2, False)
    return fd2


def inheritable_descriptors() -> list[int]:
    return [int(fd) for fd in kernel.call("inheritable")]


class poll:
    """Waits for events on descriptors. The built-in object has WASI's numbers for its default events."""

    __slots__ = ("_register", "modify", "poll", "unregister")

    def __init__(self) -> None:
        native = new_native_poll()
        self._register = native.register
        self.modify = native.modify
        self.poll = native.poll
        self.unregister = native.unregister

    def register(self, fd: "FileDescriptorLike", eventmask: int = USUAL_EVENTS, /) -> None:
        self._register(fd, eventmask)


def complete_select(module: ModuleType) -> None:
    export(module, poll, PIPE_BUF=4096, **EVENTS)


def install() -> None:
    export_to_os(pipe, pipe2, dup, dup2, O_CLOEXEC=O_CLOEXEC)
    patches.on_import("select", complete_select)
