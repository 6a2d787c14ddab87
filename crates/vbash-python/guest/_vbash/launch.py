"""A program to start, as the host's `spawn` and `exec` requests take it."""

import os
import posix
from collections.abc import Iterable, Mapping

from . import kernel
from .descriptors import inheritable_descriptors
from .exports import os_error

type Word = str | bytes | os.PathLike[str] | os.PathLike[bytes]
type Variables = Mapping[str, str] | Mapping[bytes, bytes]


def encode(word: Word) -> bytes:
    encoded = os.fsencode(word)
    if b"\0" in encoded:
        raise ValueError("embedded null byte")
    return encoded


def encode_variables(variables: Variables | None) -> list[bytes]:
    """Without `variables`, those of this process, which `os.putenv` changes too."""
    if variables is None:
        variables = vars(posix)["_create_environ"]()
    entries = []
    for name, value in variables.items():
        encoded = encode(name)
        if not encoded or b"=" in encoded[1:]:
            raise ValueError("illegal environment variable name")
        entries.append(encoded + b"=" + encode(value))
    return entries


class Launch:
    def __init__(self, files: Iterable[Word], argv: Iterable[Word], environment: Iterable[bytes]) -> None:
        # The first of these that can be run is the program.
        self.files = [encode(file) for file in files]
        self.argv = [encode(word) for word in argv]
        self.environment = [encode(entry) for entry in environment]
        # Each descriptor of the program, and the one of this process that it is a copy of.
        self.descriptors = {fd: fd for fd in inheritable_descriptors()}
        self.default_signals: list[int] = []
        self.folder: Word | None = None
        self.umask = -1
        self.starts_session = False
        self.group = -1

    def words(self) -> list[bytes | int]:
        words: list[bytes | int] = [self.umask, int(self.starts_session), self.group]
        folders = [] if self.folder is None else [encode(self.folder)]
        pairs = [fd for pair in self.descriptors.items() for fd in pair]
        for part in (folders, self.files, self.argv, self.environment, self.default_signals, pairs):
            words.append(len(part))
            words.extend(part)
        return words

    def try_spawn(self) -> tuple[int, str, int]:
        """Gives the child's id, and if it has already failed, the step and the error's number."""
        pid, step, number = kernel.call("spawn", *self.words())
        return int(pid), step.decode(), int(number)

    def spawn(self, name: Word) -> int:
        pid, _, number = self.try_spawn()
        if number:
            os.waitpid(pid, 0)
            raise os_error(number, os.fspath(name))
        return pid
