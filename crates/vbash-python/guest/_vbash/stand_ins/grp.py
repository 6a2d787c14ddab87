"""The groups: one for each user."""

from _operator import index

from _vbash.identity import accounts
from _vbash.records import Record

__all__ = ["getgrall", "getgrgid", "getgrnam", "struct_group"]


class struct_group(Record):
    """A group."""

    __slots__ = ()
    __match_args__ = ("gr_name", "gr_passwd", "gr_gid", "gr_mem")


def getgrall() -> list[struct_group]:
    """Return all groups."""
    return [struct_group((name, "x", number, [])) for name, number, _ in accounts()]


def getgrgid(id: int) -> struct_group:
    """Return the group with this id."""
    for group in getgrall():
        if group[2] == index(id):
            return group
    raise KeyError(f"getgrgid(): gid not found: {id}")


def getgrnam(name: str) -> struct_group:
    """Return the group with this name."""
    for group in getgrall():
        if group[0] == name:
            return group
    raise KeyError(f"getgrnam(): name not found: {name!r}")
