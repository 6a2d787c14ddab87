"""Requests to the host, for what WASI's C library lacks. `src/system/requests` answers them."""

from marshal import loads
from os import fsencode, read, write

# It is never open. The host takes a write to it for a request.
DESCRIPTOR = 2**31 - 1


def call(name: str, *words: bytes | str | int) -> list[bytes]:
    """A failure raises `OSError`. A signal's handler runs, and the request is then made again."""
    parts = [b"%d" % word if isinstance(word, int) else fsencode(word) for word in (name, *words)]
    request = b"\0".join(parts)
    if request.count(0) != len(words):
        raise ValueError("embedded null byte")
    length = write(DESCRIPTOR, request)
    if length == 0:
        return []
    reply: list[bytes] = loads(read(DESCRIPTOR, length))
    return reply
