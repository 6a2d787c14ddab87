"""Locks, and the flags of descriptors. Only the processes of this sandbox see the locks."""

import errno
import os
from _operator import index

from _vbash import kernel
from _vbash.exports import descriptor_of, os_error

LOCK_SH, LOCK_EX, LOCK_NB, LOCK_UN = 1, 2, 4, 8
F_DUPFD, F_GETFD, F_SETFD, F_GETFL, F_SETFL, F_GETLK, F_SETLK, F_SETLKW = range(8)
F_RDLCK, F_WRLCK, F_UNLCK = range(3)
F_DUPFD_CLOEXEC = 1030
FD_CLOEXEC = 1

_KINDS = {LOCK_SH: "shared", LOCK_EX: "exclusive", LOCK_UN: "none"}


def flock(fd: object, operation: int, /) -> None:
    """Lock a file for as long as this opening of it lasts. The `flock` command takes the same locks."""
    _lock("opening", fd, operation)


def lockf(fd: object, cmd: int, len: int = 0, start: int = 0, whence: int = 0, /) -> None:
    """Lock a whole file for this process."""
    if (len, start, whence) != (0, 0, os.SEEK_SET):
        raise OSError(errno.ENOTSUP, "the sandbox's Python can lock only a whole file")
    _lock("process", fd, cmd)


def _lock(owner: str, file: object, operation: int) -> None:
    kind = _KINDS.get(index(operation) & ~LOCK_NB)
    if kind is None:
        raise os_error(errno.EINVAL)
    kernel.call("lock", descriptor_of(file), owner, kind, int(not operation & LOCK_NB))


def fcntl(fd: object, cmd: int, arg: int = 0, /) -> int:
    """Copy a descriptor, or get or set its flags."""
    fd = descriptor_of(fd)
    if cmd == F_GETFD:
        return 0 if os.get_inheritable(fd) else FD_CLOEXEC
    if cmd == F_GETFL:
        return int(kernel.call("status_flags", fd)[0])
    if cmd in (F_DUPFD, F_DUPFD_CLOEXEC):
        copy = int(kernel.call("dup", fd, index(arg))[0])
        os.set_inheritable(copy, cmd == F_DUPFD)
        return copy
    if cmd == F_SETFD:
        os.set_inheritable(fd, not index(arg) & FD_CLOEXEC)
    elif cmd == F_SETFL:
        if index(arg) & os.O_APPEND and not fcntl(fd, F_GETFL) & os.O_APPEND:
            raise OSError(errno.ENOTSUP, "the sandbox's Python can set O_APPEND only when it opens a file")
        os.set_blocking(fd, not index(arg) & os.O_NONBLOCK)
    else:
        raise OSError(errno.ENOTSUP, f"the sandbox's Python lacks fcntl command {cmd}; for locks, use flock or lockf")
    return 0


def ioctl(fd: object, request: int, arg: object = 0, mutate_flag: bool = True, /) -> int:
    """Fail, since the sandbox has no terminal, and no device that takes requests."""
    os.fstat(descriptor_of(fd))
    raise os_error(errno.ENOTTY)
