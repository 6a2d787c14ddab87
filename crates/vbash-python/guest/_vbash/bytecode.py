"""Makes the bytecode in `__pycache__` depend on a source's content rather than on its time.

By default Python compares seconds and a size. Here many edits fit in one second, and all do under a fixed clock, so
it would silently run the old code.
"""

import _frozen_importlib_external as machinery
import _imp
from _io import FileIO

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import CodeType

_with_time: Callable[[CodeType, int, int], bytes] = vars(machinery)["_code_to_timestamp_pyc"]
_with_hash: Callable[[CodeType, bytes, bool], bytes] = vars(machinery)["_code_to_hash_pyc"]


def with_checked_hash(code: CodeType, mtime: int = 0, source_size: int = 0) -> bytes:
    """Both an import and `py_compile` make their files' content here."""
    try:
        with FileIO(code.co_filename) as file:
            source = file.readall()
    except OSError:
        return _with_time(code, mtime, source_size)
    magic = int.from_bytes(machinery.MAGIC_NUMBER, "little")
    return _with_hash(code, _imp.source_hash(magic, source), True)


def install() -> None:
    vars(machinery)["_code_to_timestamp_pyc"] = with_checked_hash
