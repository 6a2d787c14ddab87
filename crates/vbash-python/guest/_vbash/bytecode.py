"""Makes the bytecode in `__pycache__` depend on a source's content rather than on its time.

By default Python compares seconds and a size. Here many edits fit in one second, and all do under a fixed clock, so
it would silently run the old code.
"""

import _frozen_importlib_external as machinery
import _imp

# The flags of a file that holds its source's hash, which is checked.
CHECKED_HASH = (0b11).to_bytes(4, "little")
HEADER_LENGTH = 16

_cache_bytecode = vars(machinery.SourceFileLoader)["_cache_bytecode"]


def cache_with_hash(loader: machinery.SourceFileLoader, source_path: str, bytecode_path: str, data: bytes) -> None:
    try:
        source = loader.get_data(source_path)
    except OSError:
        return
    magic = machinery.MAGIC_NUMBER
    source_hash = _imp.source_hash(int.from_bytes(magic, "little"), source)
    _cache_bytecode(loader, source_path, bytecode_path, magic + CHECKED_HASH + source_hash + data[HEADER_LENGTH:])


def install() -> None:
    setattr(machinery.SourceFileLoader, "_cache_bytecode", cache_with_hash)  # noqa: B010
