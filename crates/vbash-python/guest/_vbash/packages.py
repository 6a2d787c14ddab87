"""Helps two widely used packages, which would otherwise fail here for reasons that are not theirs."""

import os
import sys
from time import time
from types import ModuleType

from . import patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

BYTES_IN_LONG = 4


def install() -> None:
    patches.around_import("_pytest.assertion.rewrite", cache_only_settled_tests)
    patches.around_import("sympy.external.gmpy", tell_size_of_long)


def cache_only_settled_tests(load: Callable[[], ModuleType]) -> ModuleType:
    """pytest knows a test file by its size and its time in seconds, and would miss an edit in the same second."""
    rewrite = load()
    write: Callable[..., bool] | None = getattr(rewrite, "_write_pyc", None)
    if write is None:
        return rewrite

    def write_if_settled(*arguments: object) -> bool:
        seconds = [int(status.st_mtime) for status in arguments if isinstance(status, os.stat_result)]
        # It may have read the file in the second before.
        now = int(time())
        return now not in seconds and now - 1 not in seconds and write(*arguments)

    vars(rewrite)["_write_pyc"] = write_if_settled
    return rewrite


def tell_size_of_long(load: Callable[[], ModuleType]) -> ModuleType:
    """SymPy imports `ctypes` only to ask for `sizeof(c_long)`."""
    if "ctypes" in sys.modules:
        return load()
    ctypes = sys.modules["ctypes"] = ModuleType("ctypes")
    c_long = object()
    vars(ctypes).update(c_long=c_long, sizeof={c_long: BYTES_IN_LONG}.__getitem__)
    try:
        return load()
    finally:
        del sys.modules["ctypes"]
