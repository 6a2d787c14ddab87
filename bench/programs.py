"""Work for the processor, of about half a second each in a native Python. The argument names one."""

import json
import re
import sqlite3
import sys


def calls(depth: int = 33) -> int:
    return depth if depth < 2 else calls(depth - 1) + calls(depth - 2)


def integers() -> int:
    total = 0
    for number in range(6_000_000):
        total += number * number % 7
    return total


def floats() -> float:
    value = 0.0
    for number in range(8_000_000):
        value = value * 0.5 + number / 3.0
    return value


def words() -> int:
    counts: dict[str, int] = {}
    for number in range(2_000_000):
        word = f"w{number % 5000}"
        counts[word] = counts.get(word, 0) + 1
    return len(counts)


def documents() -> int:
    records = [{"id": number, "name": "n" * (number % 9), "values": [number, number / 3]} for number in range(50_000)]
    return sum(len(json.loads(json.dumps(records))) for _ in range(4))


def patterns() -> int:
    text = "alpha beta@example.com 12345 gamma " * 400_000
    return len(re.findall(r"\w+@\w+\.\w+|\d+", text))


def sorting() -> int:
    return sorted(number * 7919 % 100_003 for number in range(2_000_000))[1000]


def queries() -> object:
    numbers = "with recursive n(i) as (select 1 union all select i + 1 from n limit 1000000)"
    query = f"{numbers} select count(*) from (select i % 1000, sum(i) from n group by 1)"
    return sqlite3.connect(":memory:").execute(query).fetchone()


if __name__ == "__main__":
    print(globals()[sys.argv[1]]())
