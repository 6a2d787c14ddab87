"""Files and pipes that the shell reads and writes. Text that is not UTF-8 passes through unchanged."""

import os
from collections.abc import Callable
from typing import IO


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def decode(data: bytes | bytearray) -> str:
    return data.decode("utf-8", "surrogateescape")


def complain(message: str) -> None:
    """Writes a line to standard error."""
    data = encode(message + "\n")
    try:
        while data:
            data = data[os.write(2, data) :]
    except OSError:
        pass  # There is nowhere else to say it, and the exit status still tells.


class Stream:
    """A file, or a pipe to or from a command if the name starts with `|`."""

    def __init__(self, name: str, writing: bool) -> None:
        self.name = name
        self.file: IO[bytes]
        self._wait: Callable[[], int] = int
        if not name.startswith("|"):
            self.file = open(name, "wb" if writing else "rb")
            return
        import subprocess

        pipe = subprocess.PIPE
        child = subprocess.Popen(
            name[1:], shell=True, stdin=pipe if writing else None, stdout=None if writing else pipe
        )
        end = child.stdin or child.stdout
        assert end is not None
        self.file = end
        self._wait = child.wait

    def close(self) -> None:
        try:
            self.file.close()
        finally:
            self._wait()
