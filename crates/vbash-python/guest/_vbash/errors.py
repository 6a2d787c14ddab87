"""Gives errors Linux's numbers. `src/system/errors.rs` translates those that C code raises."""

import errno
import gc

from . import kernel

# Those that WASI lacks, and that programs for Linux name.
FURTHER = {"ENOTBLK": 15, "ENODATA": 61, "ETIME": 62, "ESOCKTNOSUPPORT": 94, "ESHUTDOWN": 108, "EHOSTDOWN": 112}


def install() -> None:
    # The interpreter's private table, by which `OSError` chooses a subclass.
    tables = (referrer for referrer in gc.get_referrers(FileNotFoundError) if isinstance(referrer, dict))
    classes = next(table for table in tables if table.get(errno.ENOENT) is FileNotFoundError)

    [linux_numbers] = kernel.call("show_linux_errors")
    renumber(classes, linux_numbers)
    renumber(vars(errno)["errorcode"], linux_numbers)
    for name, number in list(vars(errno).items()):
        if not name.startswith("E"):
            continue
        if number < len(linux_numbers):
            setattr(errno, name, linux_numbers[number])
        else:
            delattr(errno, name)
    for name, number in FURTHER.items():
        setattr(errno, name, number)
        vars(errno)["errorcode"][number] = name


def renumber[T](table: dict[int, T], new_numbers: bytes) -> None:
    rows = [(new_numbers[number], value) for number, value in table.items() if number < len(new_numbers)]
    table.clear()
    table.update(rows)
