"""generate_series(). Python cannot define a table-valued function, so each call becomes a recursive query."""

import re

from . import tokens, values

NAME = "generate_series"
MISSING = f"no such table: {NAME}"
DEFAULTS = ("", "4294967295", "1")
QUERY = (
    "(WITH RECURSIVE series_given(a,b,c) AS MATERIALIZED"
    " (SELECT CAST(({}) AS INTEGER),CAST(({}) AS INTEGER),CAST(({}) AS INTEGER)),"
    " series_rows(value,b,c) AS"
    " (SELECT a,b,iif(c=0,1,c) FROM series_given WHERE c NOTNULL AND iif(c<0,a>=b,a<=b) UNION ALL"
    " SELECT value+c,b,c FROM series_rows WHERE typeof(value+c)='integer' AND iif(c<0,value+c>=b,value+c<=b))"
    " SELECT value FROM series_rows)"
)
STORED = re.compile(r"create\s+(temp\w*\s+)?(view|trigger)\b", re.IGNORECASE)


def _arguments(sql: str, following: list[re.Match[str]]) -> tuple[list[str], int]:
    """The arguments in the brackets with which `following` starts, and the number of tokens that they take."""
    arguments = []
    depth = 0
    start = following[0].end()
    for count, token in enumerate(following, 1):
        depth += (token[0] == "(") - (token[0] == ")")
        if depth == 0 or (depth == 1 and token[0] == ","):
            arguments.append(sql[start : token.start()])
            start = token.end()
        if depth == 0:
            return arguments, count
    return [], 0


def _is_alias(token: str) -> bool:
    if token.upper() == "AS" or token[0] in "\"'`[":
        return True
    return token.isidentifier() and token.upper() not in values.KEYWORDS


def expand(sql: str) -> tuple[str, list[tuple[str, str]]]:
    """The statement without the function, and each replacement with the text that it stands for."""
    replaced: list[tuple[str, str]] = []
    # A view or a trigger would keep our query in the schema.
    if STORED.match(sql, tokens.skip_blank(sql)):
        return sql, replaced
    found = tokens.scan(sql)
    # From the end, so that a call in another's arguments comes first.
    for index in reversed(range(1, len(found) - 1)):
        if found[index][0].lower() != NAME or found[index + 1][0] != "(":
            continue
        found = tokens.scan(sql)
        arguments, count = _arguments(sql, found[index + 1 :])
        if not 1 <= len(arguments) <= 3:
            continue
        query = QUERY.format(*arguments, *DEFAULTS[len(arguments) :])
        after = found[index + 1 + count :]
        if found[index - 1][0].upper() != "IN" and not (after and _is_alias(after[0][0])):
            query += f" AS {NAME}"
        start, end = found[index].start(), found[index + count].end()
        replaced.insert(0, (query, sql[start:end]))
        sql = sql[:start] + query + sql[end:]
    return sql, replaced
