"""The users: root, and the sandbox's own."""

from _operator import index

from _vbash.identity import accounts
from _vbash.records import Record

__all__ = ["getpwall", "getpwnam", "getpwuid", "struct_passwd"]


class struct_passwd(Record):
    """A user."""

    __slots__ = ()
    __match_args__ = ("pw_name", "pw_passwd", "pw_uid", "pw_gid", "pw_gecos", "pw_dir", "pw_shell")


def getpwall() -> list[struct_passwd]:
    """Return all users."""
    return [struct_passwd((name, "x", number, number, "", home, "/bin/bash")) for name, number, home in accounts()]


def getpwuid(uid: int, /) -> struct_passwd:
    """Return the user with this id."""
    for user in getpwall():
        if user[2] == index(uid):
            return user
    raise KeyError(f"getpwuid(): uid not found: {uid}")


def getpwnam(name: str, /) -> struct_passwd:
    """Return the user with this name."""
    for user in getpwall():
        if user[0] == name:
            return user
    raise KeyError(f"getpwnam(): name not found: {name!r}")
