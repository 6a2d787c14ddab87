"""The output of EXPLAIN and EXPLAIN QUERY PLAN."""

from collections.abc import Iterable, Iterator
from typing import Any

from . import values
from .streams import decode

PROGRAM_COLUMNS = ["addr", "opcode", "p1", "p2", "p3", "p4", "p5", "comment"]
PROGRAM_WIDTHS = (4, 13, 4, 4, 4, 13, 2, 13)
LOOP_ENDS = ("Next", "Prev", "VPrev", "VNext", "SorterNext", "Return")
LOOP_STARTS = ("Yield", "SeekLT", "SeekGT", "RowSetRead", "Rewind")


def plan(rows: Iterable[Any]) -> Iterator[str]:
    children: dict[int, list[tuple[int, str]]] = {}
    for node, parent, _, detail in rows:
        children.setdefault(parent, []).append((node, decode(detail)))

    def branch(parent: int, prefix: str) -> Iterator[str]:
        nodes = children.pop(parent, [])
        for number, (node, detail) in enumerate(nodes, 1):
            last = number == len(nodes)
            yield prefix + ("`--" if last else "|--") + detail
            yield from branch(node, prefix + ("   " if last else "|  "))

    if children:
        yield "QUERY PLAN"
        yield from branch(0, "")


def _depths(rows: list[Any]) -> list[int]:
    """How many loops each instruction is in. A trigger's program follows the main one, and counts from 0 again."""
    depths = [0] * len(rows)
    for index, (address, opcode, p1, p2, *_) in enumerate(rows):
        target = p2 + index - address
        name = decode(opcode)
        jumps_back = name == "Goto" and 0 <= target < index and (p1 or decode(rows[target][1]) in LOOP_STARTS)
        if jumps_back or (name in LOOP_ENDS and target > 0):
            for inside in range(target, index):
                depths[inside] += 1
    return depths


def program(rows: list[Any]) -> Iterator[str]:
    yield "  ".join(map(str.ljust, PROGRAM_COLUMNS, PROGRAM_WIDTHS))
    yield "  ".join("-" * width for width in PROGRAM_WIDTHS)
    for row, depth in zip(rows, _depths(rows), strict=True):
        *cells, comment = (decode(values.plain(value, b"")) for value in row)
        line = ""
        for number, (cell, width) in enumerate(zip(cells, PROGRAM_WIDTHS, strict=False)):
            indent = "  " * depth if number == 1 else ""
            line += indent + cell.ljust(width) + (" " if len(cell) > width else "  ")
        yield line + comment
