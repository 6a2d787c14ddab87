"""The parts of `_signal` that WASI lacks: timers, masks and waits."""

import _signal  # type: ignore[import-not-found]
import _thread
import errno
import os
from _operator import index
from collections.abc import Callable, Iterable
from types import FrameType, ModuleType

from . import kernel, patches
from .exports import export, os_error

type Handler = Callable[[int, FrameType | None], object] | int | None

SIG_DFL, SIG_IGN = range(2)
SIG_BLOCK, SIG_UNBLOCK, SIG_SETMASK = range(3)
ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF = range(3)
SIGRTMIN, SIGRTMAX = 34, 64
VALID = frozenset([*range(1, 32), *range(SIGRTMIN, SIGRTMAX + 1)])
UNCATCHABLE = frozenset([_signal.SIGKILL, _signal.SIGSTOP])
FAULTS = (_signal.SIGSEGV, _signal.SIGFPE, _signal.SIGABRT, _signal.SIGBUS, _signal.SIGILL)
MICROSECONDS = 1_000_000

set_native_handler = _signal.signal
get_native_handler = _signal.getsignal
# In WebAssembly it is the number of a function, not 1.
NATIVE_IGNORE = _signal.SIG_IGN

# The program's own handler of each blocked signal. The real one is `hold` meanwhile.
blocked: dict[int, Handler] = {}
held: set[int] = set()


class ItimerError(OSError):
    pass


def hold(signalnum: int, frame: FrameType | None) -> None:
    held.add(signalnum)


def from_native(handler: Handler) -> Handler:
    return SIG_IGN if handler is NATIVE_IGNORE else handler


def to_native(handler: Handler) -> Handler:
    return NATIVE_IGNORE if type(handler) is int and handler == SIG_IGN else handler


def signal(signalnum: int, handler: Handler, /) -> Handler:
    """Set the action for a signal, and return the previous one.

    The action is SIG_DFL, SIG_IGN, or a function that takes the signal's number and the current frame.
    """
    if signalnum in UNCATCHABLE:
        raise os_error(errno.EINVAL)
    if signalnum not in blocked:
        return from_native(set_native_handler(signalnum, to_native(handler)))
    if not callable(handler) and handler not in (SIG_DFL, SIG_IGN):
        raise TypeError("signal handler must be signal.SIG_IGN, signal.SIG_DFL, or a callable object")
    previous = blocked[signalnum]
    blocked[signalnum] = handler
    return previous


def getsignal(signalnum: int, /) -> Handler:
    """Return the action for a signal: SIG_DFL, SIG_IGN or a function."""
    if signalnum in blocked:
        return blocked[signalnum]
    return from_native(get_native_handler(signalnum))


def valid_signals() -> set[int]:
    """Return the numbers of all signals."""
    return set(VALID)


def check_range(signalnum: int) -> int:
    number = int(index(signalnum))
    if not 1 <= number <= SIGRTMAX:
        raise ValueError("signal number out of range")
    return number


def siginterrupt(signalnum: int, flag: bool, /) -> None:
    """Check the signal's number. Python resumes interrupted system calls by itself."""
    check_range(signalnum)


def raise_signal(signalnum: int, /) -> None:
    """Send a signal to this process."""
    os.kill(os.getpid(), signalnum)


def pthread_kill(thread_id: int, signalnum: int, /) -> None:
    """Send a signal to a thread."""
    if thread_id != _thread.get_ident():
        raise os_error(errno.ESRCH)
    raise_signal(signalnum)


def pause() -> None:
    """Wait until a signal is handled."""
    while True:
        held_before = len(held)
        kernel.call("pause")
        if len(held) == held_before:
            return


def pthread_sigmask(how: int, mask: Iterable[int], /) -> set[int]:
    """Change the set of blocked signals, and return the previous one."""
    named = {check_range(number) for number in mask} & (VALID - UNCATCHABLE)
    before = set(blocked)
    outcomes = {SIG_BLOCK: before | named, SIG_UNBLOCK: before - named, SIG_SETMASK: named}
    if how not in outcomes:
        raise os_error(errno.EINVAL)
    after = outcomes[how]
    for number in after - before:
        blocked[number] = from_native(set_native_handler(number, hold))
    for number in before - after:
        set_native_handler(number, to_native(blocked.pop(number)))
    for number in sorted(held - after):
        held.remove(number)
        raise_signal(number)
    return before


def sigpending() -> set[int]:
    """Return the signals that have come while they were blocked."""
    return set(held)


def sigwait(sigset: Iterable[int], /) -> int:
    """Wait for one of the signals, and return it without running its handler."""
    wanted = set(sigset)
    before = pthread_sigmask(SIG_BLOCK, wanted)
    try:
        while not held & wanted:
            kernel.call("pause")
        number = min(held & wanted)
        held.remove(number)
        return number
    finally:
        pthread_sigmask(SIG_SETMASK, before)


def check_timer(which: int) -> None:
    if which in (ITIMER_VIRTUAL, ITIMER_PROF):
        raise ItimerError(errno.ENOTSUP, "timers of processor time are not supported in this sandbox: use ITIMER_REAL")
    if which != ITIMER_REAL:
        raise ItimerError(errno.EINVAL, os.strerror(errno.EINVAL))


def to_microseconds(seconds: float) -> int:
    if seconds < 0:
        raise ItimerError(errno.EINVAL, os.strerror(errno.EINVAL))
    # Rounding down could turn a short delay into none.
    return max(round(seconds * MICROSECONDS), 1) if seconds else 0


def getitimer(which: int, /) -> tuple[float, float]:
    """Return the delay and the interval of a timer."""
    check_timer(which)
    delay, interval = kernel.call("timer")
    return int(delay) / MICROSECONDS, int(interval) / MICROSECONDS


def setitimer(which: int, seconds: float, interval: float = 0.0, /) -> tuple[float, float]:
    """Have SIGALRM sent after `seconds` and then at each `interval`. Return the previous values."""
    previous = getitimer(which)
    kernel.call("set_timer", to_microseconds(seconds), to_microseconds(interval))
    return previous


def alarm(seconds: int, /) -> int:
    """Have SIGALRM sent after `seconds`. Return what was left of the previous alarm."""
    left, _ = setitimer(ITIMER_REAL, index(seconds))
    return max(round(left), 1) if left else 0


def keep_faults_fatal(faulthandler: ModuleType) -> None:
    """Only Python's handlers ever run, so a signal that `faulthandler` had taken over would do nothing."""
    native_enable = faulthandler.enable

    def enable(*args: object, **options: object) -> None:
        """Enable the fault handler, which prints nothing in this sandbox."""
        native_enable(*args, **options)
        for number in FAULTS:
            set_native_handler(number, get_native_handler(number))

    export(faulthandler, enable)


def install() -> None:
    patches.on_import("faulthandler", keep_faults_fatal)
    export(_signal, SIGCLD=_signal.SIGCHLD)
    export(_signal, signal, getsignal, valid_signals, siginterrupt, SIG_IGN=SIG_IGN)
    export(_signal, raise_signal, pthread_kill, pause, SIGRTMIN=SIGRTMIN, SIGRTMAX=SIGRTMAX)
    export(_signal, pthread_sigmask, sigpending, sigwait)
    export(_signal, SIG_BLOCK=SIG_BLOCK, SIG_UNBLOCK=SIG_UNBLOCK, SIG_SETMASK=SIG_SETMASK)
    export(_signal, alarm, getitimer, setitimer, ItimerError)
    export(_signal, ITIMER_REAL=ITIMER_REAL, ITIMER_VIRTUAL=ITIMER_VIRTUAL, ITIMER_PROF=ITIMER_PROF)
    ItimerError.__module__ = "signal"


def start() -> None:
    """Does for this process what CPython did for the one that made the snapshot."""
    ignored = [int(number) for number in kernel.call("ignored_signals")]
    set_native_handler(_signal.SIGINT, _signal.default_int_handler)
    for number in [*ignored, _signal.SIGPIPE, _signal.SIGXFSZ]:
        set_native_handler(number, NATIVE_IGNORE)
