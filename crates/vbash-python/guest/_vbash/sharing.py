"""Keeps a process from writing to the pages of the warm memory, since each such page must be copied for it.

Merely using an object changes its count of references, unless it is immortal. A collection writes to every object
that it tracks. And a new object goes into a gap between old ones, if there is one.
"""

import gc
from types import CodeType

# The gaps are filled from the largest down, since the allocator takes the one that fits best.
SIZES = range(528, 16, -16)
# Objects in a row of this length come from fresh memory.
ROW_BYTES = 12 * 1024

_fillers: list[bytes] = []


def all_objects() -> list[object]:
    """What the host is to make immortal, which also ends their tracking."""
    gc.collect()
    pending = gc.get_objects()
    found: dict[int, object] = {}
    while pending:
        thing = pending.pop()
        if id(thing) in found or thing is pending or thing is found:
            continue
        found[id(thing)] = thing
        pending += gc.get_referents(thing)
        # The collector does not look into these.
        if type(thing) is CodeType:
            pending += (thing.co_consts, thing.co_names, thing.co_name, thing.co_qualname, thing.co_filename)
        elif type(thing) is dict:
            pending += thing
    return list(found.values())


def fill_gaps() -> None:
    gc.collect()
    for size in SIZES:
        row = 0
        last_address = 0
        while row < ROW_BYTES:
            filler = bytes(size - b"".__sizeof__())
            _fillers.append(filler)
            is_next = 0 < id(filler) - last_address < 2 * size
            row = row + size if is_next else 0
            last_address = id(filler)
