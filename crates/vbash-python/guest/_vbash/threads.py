"""Threads, `fork` and `multiprocessing`, which cannot work, and say so. Locks work as they are."""

import _thread
import errno
import gc
import os
from collections.abc import Callable
from types import ModuleType

from . import patches
from .exports import export, export_to_os

NO_THREADS = (
    "can't start new thread: threads are not supported in this sandbox; "
    "call the function directly, or use asyncio or subprocess"
)
NO_FORK = "fork is not supported in this sandbox; use subprocess"
NO_MULTIPROCESSING = "multiprocessing is not supported in this sandbox; call the function directly, or use subprocess"


def refuse_thread(*args: object, **options: object) -> None:
    raise RuntimeError(NO_THREADS)


def refuse_multiprocessing(*args: object, **options: object) -> None:
    # Libraries that can do without it expect this class.
    raise OSError(errno.ENOTSUP, NO_MULTIPROCESSING)


def fork() -> int:
    """Raise OSError, since this sandbox cannot copy a process."""
    raise OSError(errno.ENOTSUP, NO_FORK)


def forkpty() -> tuple[int, int]:
    """Raise OSError, since this sandbox cannot copy a process."""
    raise OSError(errno.ENOTSUP, NO_FORK)


def register_at_fork(
    *,
    before: Callable[[], object] | None = None,
    after_in_child: Callable[[], object] | None = None,
    after_in_parent: Callable[[], object] | None = None,
) -> None:
    """Accept functions to call around a fork. None ever happens."""
    if before is None and after_in_child is None and after_in_parent is None:
        raise TypeError("At least one argument is required.")


class SemLock:
    SEM_VALUE_MAX = 2**31 - 1

    def __init__(self, *args: object) -> None:
        refuse_multiprocessing()


def provide_refusing(name: str, *functions: str, **values: object) -> None:
    module = ModuleType(name)
    vars(module).update(values, **dict.fromkeys(functions, refuse_multiprocessing))
    patches.provide(name, module)


def refuse_processes(context: ModuleType) -> None:
    # `multiprocessing.dummy` has its own `Process`, which is a thread.
    context.process.BaseProcess.start = refuse_multiprocessing
    context.BaseContext.Pool = refuse_multiprocessing


def install() -> None:
    export(_thread, start_new_thread=refuse_thread, start_new=refuse_thread, start_joinable_thread=refuse_thread)
    export(_thread, get_native_id=os.getpid)
    export_to_os(fork, forkpty, register_at_fork)
    # Where `fork` exists, modules register this method of a lock. The types are closed to `setattr`.
    for lock_type in (_thread.LockType, _thread.RLock):
        (methods,) = gc.get_referents(vars(lock_type))
        methods["_at_fork_reinit"] = lambda lock: fork()
    provide_refusing("_multiprocessing", "sem_unlink", SemLock=SemLock, flags={})
    provide_refusing("_posixshmem", "shm_open", "shm_unlink")
    patches.on_import("multiprocessing.context", refuse_processes)
