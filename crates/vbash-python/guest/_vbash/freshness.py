"""Keeps what trusts a file's time from giving old answers. Under a fixed clock, a change leaves that time as it was."""

import _frozen_importlib_external as machinery
from time import time, time_ns

from . import patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# More than two floats for the same instant can differ by.
SECONDS_OF_ROUNDING = 1e-5

_find_spec = machinery.FileFinder.find_spec


def install() -> None:
    setattr(machinery.FileFinder, "find_spec", find_spec)  # noqa: B010
    patches.on_import("filecmp", compare_contents)


def is_now(seconds: float) -> bool:
    """Whether a file with this time could change and keep it."""
    return abs(time() - seconds) < SECONDS_OF_ROUNDING


def find_spec(finder: machinery.FileFinder, fullname: str, target: ModuleType | None = None) -> ModuleSpec | None:
    spec = _find_spec(finder, fullname, target)
    if is_now(vars(finder)["_path_mtime"]):
        finder.invalidate_caches()
    return spec


def compare_contents(filecmp: ModuleType) -> None:
    """It takes two files with the same size and time for equal."""
    signature: Callable[[object], tuple[int, int, float]] = filecmp._sig

    def without_time(status: object) -> tuple[int, int, object]:
        kind, size, changed = signature(status)
        is_clock_fixed = time_ns() == time_ns()
        return kind, size, object() if is_clock_fixed else changed

    vars(filecmp)["_sig"] = without_time
