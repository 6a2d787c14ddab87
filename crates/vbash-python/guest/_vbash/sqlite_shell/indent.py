"""The layout of `.schema --indent`: a long definition gets a line for each column."""

import re

from . import tokens

LONGEST_LINE = 78
PART = re.compile(rf"{tokens.QUOTED}|--[^\n]*|\w+|.", re.DOTALL)


def _squeezed(sql: str) -> str:
    """One space at most between words, and none next to the inside of a bracket or before an opening one."""
    parts: list[str] = []
    for part in PART.findall(sql.strip()):
        last = parts[-1] if parts else ""
        if part.isspace():
            if last.startswith("--") or not (last.isspace() or last == "("):
                parts.append("\n" if part == "\r" else part)
            continue
        if part in "()" and last.isspace() and not parts[-2].startswith("--"):
            parts.pop()
        parts.append(part)
    return "".join(parts)


def indented(sql: str) -> str:
    if sql.startswith(("CREATE VIEW", "CREATE TRIGGER")):
        return sql
    sql = _squeezed(sql)
    if len(sql) <= LONGEST_LINE:
        return sql
    is_index = sql.startswith(("CREATE INDEX", "CREATE UNIQUE INDEX"))
    result = ""
    depth = 0
    in_where = False
    for part in PART.findall(sql):
        if part.isspace() and result.endswith("\n  "):
            continue
        if part.startswith("--") and result.endswith(",\n  "):
            result = result.removesuffix("\n  ") + " "
        depth += (part == "(") - (part == ")")
        if part == ")" and depth == 0 and not in_where:
            result = result.removesuffix("\n  ") + "\n)"
        elif depth == 1 and part in ("(", ",", "\n") and not in_where:
            result += part.strip() + "\n  "
        elif in_where and part.upper() == "AND":
            result += "\n    " + part
        else:
            result += part
        in_where = in_where or (is_index and depth == 0 and part.upper() == "WHERE")
    return result
