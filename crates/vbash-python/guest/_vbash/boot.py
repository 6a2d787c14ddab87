"""Where the host enters: once to prepare the warm memory, and in each process before and after its program."""

import sys

# What a real interpreter has imported when a program starts.
AT_START = {*sys.modules, "errno"}
# Each may have `install()`, which runs once for a memory, and `start()`, which runs in each process.
PARTS = """
    errors bytecode freshness executable sqlite_time packages
    files folders identity clock locales digests missing
    descriptors processes spawning signals threads sockets event_loop
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_starters: list[Callable[[], None]] = []


def install(is_for_saving: bool) -> None:
    from . import parking, patches

    sys.platform = "linux"
    patches.install()
    with parking.Recording(kept=AT_START):
        for name in ["ending", *PARTS.split()]:
            part = __import__(f"{__package__}.{name}", fromlist=["install"])
            if hasattr(part, "install"):
                part.install()
            if hasattr(part, "start"):
                _starters.append(part.start)
        patches.keep_changes("errno", "posix", "time", "_signal", "_thread")
        if is_for_saving:
            from . import preloading, resuming, sharing  # noqa: F401

            preloading.preload()


def prepare() -> list[object]:
    """Gives the objects that the host makes immortal, before it calls `seal`."""
    install(is_for_saving=True)
    from . import sharing

    return sharing.all_objects()


def seal() -> None:
    from . import resuming, sharing

    sharing.fill_gaps()
    resuming.suspend()


def start_cold() -> Callable[[], int]:
    # A module on `PYTHONPATH` must not take the place of one that is needed here.
    search_path = sys.path[:]
    sys.path[:] = [vars(sys)["_stdlib_dir"]]
    install(is_for_saving=False)
    sys.path[:] = search_path
    return start_parts()


def start_warm(is_unbuffered: bool = False) -> Callable[[], int]:
    from . import resuming

    resuming.resume(is_unbuffered)
    return start_parts()


def start_unbuffered() -> Callable[[], int]:
    return start_warm(is_unbuffered=True)


def start_parts() -> Callable[[], int]:
    """Gives the function that ends the process."""
    from . import ending

    for starter in _starters:
        starter()
    return ending.finish
