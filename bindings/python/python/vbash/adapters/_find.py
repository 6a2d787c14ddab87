"""Listing files with `find`, which every backend has, in one call however many there are."""

from dataclasses import dataclass

# The kind, the kind after following a link, the size and the path.
_PRINT = ["-printf", r"%y%Y %s %p\0"]


@dataclass(frozen=True)
class Entry:
    """`is_dir` and `is_file` follow a link. `size` is known only for a file that is no link."""

    path: str
    is_dir: bool
    is_file: bool
    size: int | None


def children(folder: str) -> list[str]:
    """The command that lists an absolute `folder`. It fails for a file."""
    return ["find", folder.rstrip("/") + "/", "-mindepth", "1", "-maxdepth", "1", *_PRINT]


def tree(root: str) -> list[str]:
    """The command that lists an absolute `root` and all below it, without following links below it."""
    if root != "/":
        return ["find", "-H", root, *_PRINT]
    kernel_folders = ["(", "-path", "/proc", "-o", "-path", "/sys", "-o", "-path", "/dev", ")"]
    return ["find", root, *kernel_folders, "-prune", "-o", *_PRINT]


def parse(output: bytes) -> list[Entry]:
    """The entries, sorted. One that a limit has cut short is left out."""
    entries = []
    for record in output.decode(errors="surrogateescape").split("\0")[:-1]:
        kinds, size, path = record.split(" ", 2)
        is_dir = kinds[1] == "d"
        is_file = kinds[1] == "f"
        entries.append(Entry(path, is_dir, is_file, int(size) if kinds == "ff" else None))
    return sorted(entries, key=lambda entry: entry.path)
