"""Seeded input files: about 45 MB of data at scale 1, trees of files, and a git repository."""

import json
import random
import string
import subprocess
from collections.abc import Callable, Iterable
from pathlib import Path


def cached(folder: Path, fill: Callable[[Path], None]) -> Path:
    """The folder, filled the first time. A run that is cut short leaves no half of it."""
    if not folder.exists():
        draft = folder.with_suffix(".draft")
        subprocess.run(["rm", "-rf", draft], check=True)
        draft.mkdir(parents=True)
        fill(draft)
        draft.rename(folder)
    return folder


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        file.writelines(f"{line}\n" for line in lines)


def write_data(folder: Path, scale: int) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(2, 9))) for _ in range(5000)]

    def word() -> str:
        return words[int(len(words) * chance.random() ** 4)]

    def log_line(number: int) -> str:
        level = chance.choices(["INFO", "WARN", "ERROR"], [20, 3, 1])[0]
        service = chance.choice(["search", "mail", "billing", "login", "images"])
        return (
            f"{1700000000 + number} {level} {service} {word()} {chance.randrange(99999)} took={number % 977} {word()}"
        )

    def source_line() -> str:
        forms = [f"    {word()} = {word()}({word()})", f"def load_{chance.randrange(999)}():", f"# FIXME {word()}"]
        return chance.choices(forms, [90, 9, 1])[0]

    rows, records = range(400_000 * scale), range(80_000 * scale)
    write_lines(folder / "service.log", map(log_line, rows))
    write_lines(
        folder / "sales.csv", (f"{n},shop{chance.randrange(40)},{word()},{chance.randrange(9999)}" for n in rows)
    )
    write_lines(folder / "text.txt", (" ".join(word() for _ in range(10)) for _ in records))
    tagged = ({"id": n, "tags": [word() for _ in range(n % 5)], "size": {"w": n % 90, "h": 4.5}} for n in records)
    write_lines(folder / "records.jsonl", map(json.dumps, tagged))
    for number in range(2000 * scale):
        write_lines(folder / f"project/part{number % 60}/module{number}.py", (source_line() for _ in range(80)))


def write_sources(folder: Path) -> None:
    """A repository's worth of source: 25,000 files of 5 to 150 lines, and some that git ignores."""
    chance = random.Random(2)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 10))) for _ in range(3000)]
    lines = ["    let {} = {}({});".format(*chance.choices(words, k=3)) for _ in range(20_000)]
    lines += [f"fn parse_{word}() {{" for word in words[:40]] + ["// FIXME: check the length"]
    for number in range(25_000):
        ending = chance.choices(["rs", "py", "md", "log"], [10, 5, 2, 1])[0]
        path = folder / f"part{number // 500}/folder{number // 20}/file{number}.{ending}"
        write_lines(path, chance.choices(lines, k=chance.randint(5, 150)))
    write_lines(folder / ".gitignore", ["*.log"])
    subprocess.run(["git", "init", "--quiet"], cwd=folder, check=True)


def write_patterns(folder: Path) -> None:
    """10,000 regexes, and a text in which one line in ten matches one of them."""
    chance = random.Random(3)
    write_lines(folder / "patterns", (f"host{number}.example" for number in range(0, 100_000, 10)))
    write_lines(folder / "requests", (f"GET host{chance.randrange(100_000)}-example /" for _ in range(10_000)))


def write_array(folder: Path) -> None:
    """One JSON array of 215 MB."""
    with (folder / "array.json").open("w") as file:
        number = 0
        while file.tell() < 215 * 10**6:
            record = {"id": number, "name": f"user {number}", "tags": ["a", f"t{number % 50}"], "score": number / 8}
            file.write(("," if number else "[") + json.dumps(record))
            number += 1
        file.write("]")


def write_empty_files(folder: Path) -> None:
    for number in range(50_000):
        write_lines(folder / f"part{number // 1000}/folder{number // 25}/file{number}.js", [])


def write_repository(folder: Path) -> None:
    """20,000 files and 5,000 commits, packed."""
    chance, stream = random.Random(1), []
    for commit in range(5000):
        stream.append(f"commit refs/heads/main\ncommitter A <a@example.test> {1700000000 + commit} +0000")
        stream.append(f"data <<END\nChange {commit}\nEND")
        for number in chance.sample(range(20_000), 3) if commit else range(20_000):
            path = f"part{number // 1000}/folder{number // 20}/file{number}.txt"
            stream.append(f"M 644 inline {path}\ndata <<END\n{path}\nversion {commit}\nEND")
    # Files that are as new as the index must be read, so the index is written again a second later.
    script = "git init -qb main; git fast-import --quiet; git reset -q --hard; git gc -q; sleep 1; git status -s"
    subprocess.run(["bash", "-ec", script], cwd=folder, input="\n".join(stream) + "\n", text=True, check=True)
