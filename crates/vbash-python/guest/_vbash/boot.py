"""Where the host enters: once to prepare the warm memory, and in each process before its program runs."""

import sys

# What a real interpreter has imported when a program starts.
AT_START = {*sys.modules, "errno"}
# Each has `install()`, which runs once for a memory, and may have `start()`, which runs in each process.
PARTS = """
    errors bytecode executable sqlite_time
    files identity clock digests missing
    descriptors processes spawning sockets threads event_loop
    descriptors processes spawning signals threads sockets event_loop
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_starters: list[Callable[[], None]] = []
_resume: list[Callable[[bool], None]] = []


def install(is_for_saving: bool) -> None:
    from . import parking, patches

    sys.platform = "linux"
    patches.install()
    with parking.Recording(kept=AT_START):
        for name in PARTS.split():
            part = __import__(f"{__package__}.{name}", fromlist=["install"])
            if hasattr(part, "install"):
                part.install()
            if hasattr(part, "start"):
                _starters.append(part.start)
        if is_for_saving:
            from . import preloading, resuming

            preloading.preload()
            resuming.suspend()
            _resume.append(resuming.resume)


def prepare() -> None:
    import gc

    install(is_for_saving=True)
    gc.collect()
    # A collection would write to every object, and so copy the pages that the processes share.
    gc.freeze()


def start(is_unbuffered: bool = False) -> None:
    for resume in _resume:
        resume(is_unbuffered)
    for starter in _starters:
        starter()


def start_unbuffered() -> None:
    start(is_unbuffered=True)


def start_cold() -> None:
    # A module on `PYTHONPATH` must not take the place of one that is needed here.
    search_path = sys.path[:]
    sys.path[:] = [vars(sys)["_stdlib_dir"]]
    install(is_for_saving=False)
    sys.path[:] = search_path
    start()
