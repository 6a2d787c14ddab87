"""Waiting for processes, signalling them, and their groups."""

import errno
from _operator import index

from . import kernel
from .exports import export_to_os, os_error

WNOHANG = 1
WUNTRACED = 2
WCONTINUED = 8

# A wait status holds the signal in its low seven bits, and the exit status in its second byte.
SIGNAL_BITS = 0x7F
STOPPED = 0x7F
CORE_DUMPED = 0x80
CONTINUED = 0xFFFF


def WIFEXITED(status: int) -> bool:
    """Return whether the process ended by itself."""
    return status & SIGNAL_BITS == 0


def WIFSIGNALED(status: int) -> bool:
    """Return whether a signal ended the process."""
    return status & SIGNAL_BITS not in (0, STOPPED)


def WIFSTOPPED(status: int) -> bool:
    """Return whether a signal stopped the process."""
    return status & 0xFF == STOPPED


def WIFCONTINUED(status: int) -> bool:
    """Return whether the process was continued."""
    return status == CONTINUED


def WCOREDUMP(status: int, /) -> bool:
    """Return whether the process dumped core."""
    return bool(status & CORE_DUMPED)


def WEXITSTATUS(status: int) -> int:
    """Return the exit status of the process."""
    return status >> 8 & 0xFF


def WSTOPSIG(status: int) -> int:
    """Return the signal that stopped the process."""
    return WEXITSTATUS(status)


def WTERMSIG(status: int) -> int:
    """Return the signal that ended the process."""
    return status & SIGNAL_BITS


def waitstatus_to_exitcode(status: int) -> int:
    """Return the exit status of a process, or the negated signal that ended it."""
    status = index(status)
    if WIFEXITED(status):
        return WEXITSTATUS(status)
    if WIFSIGNALED(status):
        return -WTERMSIG(status)
    if WIFSTOPPED(status):
        raise ValueError(f"process stopped by delivery of signal {WSTOPSIG(status)}")
    raise ValueError(f"unknown wait status: {status}")


def waitpid(pid: int, options: int, /) -> tuple[int, int]:
    """Wait for a child process, and return its id and its wait status."""
    if options & ~(WNOHANG | WUNTRACED | WCONTINUED):
        raise os_error(errno.EINVAL)
    found, status = kernel.call("wait", index(pid), index(options))
    return int(found), int(status)


def wait() -> tuple[int, int]:
    """Wait for any child process, and return its id and its wait status."""
    return waitpid(-1, 0)


def pidfd_open(pid: int, flags: int = 0) -> int:
    """Return a descriptor that becomes readable when this process or one of its children ends."""
    if flags:
        raise os_error(errno.EINVAL)
    return int(kernel.call("pidfd", index(pid))[0])


def kill(pid: int, signal: int, /) -> None:
    """Send a signal to a process."""
    kernel.call("kill", index(pid), int(index(signal)))


def killpg(pgid: int, signal: int, /) -> None:
    """Send a signal to a process group."""
    if pgid < 0:
        raise os_error(errno.EINVAL)
    kill(-pgid, signal)


def relatives(pid: int) -> list[int]:
    """The parent, the group and the session of a process. Zero is this one."""
    return [int(word) for word in kernel.call("relatives", index(pid))]


def getppid() -> int:
    """Return the id of the parent process."""
    return relatives(0)[0]


def getpgid(pid: int) -> int:
    """Return the group of a process."""
    return relatives(pid)[1]


def getpgrp() -> int:
    """Return the group of this process."""
    return getpgid(0)


def getsid(pid: int, /) -> int:
    """Return the session of a process."""
    return relatives(pid)[2]


def setpgid(pid: int, pgrp: int, /) -> None:
    """Move this process or one of its children to a group."""
    kernel.call("set_group", index(pid), index(pgrp))


def setpgrp() -> None:
    """Make this process the leader of a group."""
    setpgid(0, 0)


def setsid() -> None:
    """Make this process the leader of a new session."""
    kernel.call("start_session")


def install() -> None:
    export_to_os(WIFEXITED, WIFSIGNALED, WIFSTOPPED, WIFCONTINUED, WCOREDUMP)
    export_to_os(WEXITSTATUS, WSTOPSIG, WTERMSIG, waitstatus_to_exitcode)
    export_to_os(waitpid, wait, WNOHANG=WNOHANG, WUNTRACED=WUNTRACED, WCONTINUED=WCONTINUED)
    export_to_os(pidfd_open, kill, killpg)
    export_to_os(getppid, getpgid, getpgrp, getsid, setpgid, setpgrp, setsid)
