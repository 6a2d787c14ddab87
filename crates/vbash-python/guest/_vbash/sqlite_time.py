"""The modifiers 'localtime' and 'utc' of SQLite's date functions. This build lacks both, and would give NULL.

Each function is replaced only for calls that have a modifier. The replacement turns these two into a number of
seconds, and leaves the rest to SQLite's own function on another connection.
"""

import sys
import time

from . import patches
from .exports import export

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from sqlite3 import Cursor
    from types import ModuleType
    from typing import Any

# Each with the position of its time value.
FUNCTIONS = {"date": 0, "time": 0, "datetime": 0, "julianday": 0, "unixepoch": 0, "strftime": 1}
MOST_MODIFIERS = 10
POSITION_OF_FACTORY = 5
ZONE_MODIFIERS = ("localtime", "utc")

_cursors: list[Cursor] = []


def evaluate(name: str, arguments: Sequence[object]) -> object:
    if not _cursors:
        _cursors.append(sys.modules["_sqlite3"]._plain_connect(":memory:", check_same_thread=False).cursor())
    return _cursors[0].execute(f"SELECT {name}(?{',?' * (len(arguments) - 1)})", arguments).fetchone()[0]


def is_in_utc(value: object) -> bool:
    """Whether a time value says by itself that it is not a local time."""
    if not isinstance(value, str):
        return False
    text = value.rstrip().lower()
    has_offset = text[-6:-5] in ("+", "-") and text[-3:-2] == ":" and ":" in text[:-6]
    return text in ("now", "subsec", "subsecond") or text.endswith("z") or has_offset


def offset_from_utc(instant: int) -> int:
    return time.localtime(instant).tm_gmtoff


def offset_to_utc(local: int) -> int:
    instant = local
    # Each guess corrects the last one, which may lie across a change of the clocks.
    for _ in range(4):
        instant = local - offset_from_utc(instant)
    return instant - local


def without_zones(value: object, modifiers: Sequence[object]) -> list[object]:
    result = [value]
    zone = "utc" if is_in_utc(value) else ""
    for modifier in modifiers:
        word = modifier.lower() if isinstance(modifier, str) else ""
        if word not in ZONE_MODIFIERS:
            result.append(modifier)
        elif word != zone:
            seconds = evaluate("unixepoch", result)
            if not isinstance(seconds, int):
                return [None]
            shift = offset_to_utc(seconds) if word == "utc" else offset_from_utc(seconds)
            result.append(f"{shift:+} seconds")
            zone = word
    return result


def replacement(name: str, position: int) -> Callable[..., object]:
    def function(*arguments: object) -> object:
        return evaluate(name, [*arguments[:position], *without_zones(arguments[position], arguments[position + 1 :])])

    return function


REPLACEMENTS = [
    (name, position + 1 + modifiers, replacement(name, position))
    for name, position in FUNCTIONS.items()
    for modifiers in range(1, MOST_MODIFIERS + 1)
]


def patch(module: ModuleType) -> None:
    native_connect = module.connect
    native: Any = module.Connection

    class Connection(native):  # type: ignore[misc]
        """SQLite database connection object."""

        __slots__ = ()
        __module__ = "sqlite3"
        __qualname__ = "Connection"

        def __init__(self, *arguments: object, **options: object) -> None:
            native.__init__(self, *arguments, **options)
            for name, count, function in REPLACEMENTS:
                native.create_function(self, name, count, function, deterministic=True)

    def connect(*arguments: object, **options: object) -> object:
        if len(arguments) <= POSITION_OF_FACTORY:
            options.setdefault("factory", Connection)
        return native_connect(*arguments, **options)

    connect.__doc__ = native_connect.__doc__
    export(module, connect, Connection=Connection, _plain_connect=native_connect)


def install() -> None:
    patches.on_import("_sqlite3", patch)
