"""What this process has used, and its limits. Only the sandbox's own limits are enforced, so none can be lowered."""

import errno
import time

from _vbash import kernel
from _vbash.records import Record

RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_DATA, RLIMIT_STACK, RLIMIT_CORE = range(5)
RLIMIT_RSS, RLIMIT_NPROC, RLIMIT_NOFILE, RLIMIT_MEMLOCK, RLIMIT_AS = range(5, 10)
RLIM_INFINITY = -1
RUSAGE_SELF, RUSAGE_CHILDREN, RUSAGE_THREAD = 0, -1, 1

error = OSError

# What `ulimit` starts with.
_limits = dict.fromkeys(range(10), (RLIM_INFINITY, RLIM_INFINITY)) | {
    RLIMIT_STACK: (8 << 20, RLIM_INFINITY),
    RLIMIT_CORE: (0, RLIM_INFINITY),
    RLIMIT_NOFILE: (1024, 1024),
    RLIMIT_MEMLOCK: (8 << 20, 8 << 20),
}


class struct_rusage(Record):
    """What a process has used. Only its time and its memory are counted."""

    __slots__ = ()
    __match_args__ = (
        *("ru_utime", "ru_stime", "ru_maxrss", "ru_ixrss", "ru_idrss", "ru_isrss", "ru_minflt", "ru_majflt"),
        *("ru_nswap", "ru_inblock", "ru_oublock", "ru_msgsnd", "ru_msgrcv", "ru_nsignals", "ru_nvcsw", "ru_nivcsw"),
    )


def getrusage(who: int, /) -> struct_rusage:
    """Return this process's time in seconds, and the size of its memory in KiB."""
    if who == RUSAGE_CHILDREN:
        raise OSError(errno.ENOTSUP, "the sandbox does not count what child processes use")
    if who not in (RUSAGE_SELF, RUSAGE_THREAD):
        raise ValueError("invalid who parameter")
    memory = int(kernel.call("memory_size")[0])
    return struct_rusage((time.process_time(), 0.0, memory >> 10, *[0] * 13))


def getpagesize() -> int:
    """Return the size of WebAssembly's pages."""
    return 64 << 10


def getrlimit(resource: int, /) -> tuple[int, int]:
    """Return a soft and a hard limit."""
    if resource not in _limits:
        raise ValueError("invalid resource specified")
    return _limits[resource]


def setrlimit(resource: int, limits: tuple[int, int], /) -> None:
    """Record a limit. One that would have to be enforced is refused."""
    soft, hard = limits
    old_soft, old_hard = getrlimit(resource)
    if _exceeds(soft, hard):
        raise ValueError("current limit exceeds maximum limit")
    if _exceeds(hard, old_hard):
        raise ValueError("not allowed to raise maximum limit")
    if _exceeds(old_soft, soft):
        raise OSError(errno.ENOTSUP, "a limit cannot be lowered, since only the sandbox's own limits are enforced")
    _limits[resource] = (soft, hard)


def _exceeds(first: int, second: int) -> bool:
    return second != RLIM_INFINITY and (first == RLIM_INFINITY or first > second)
