"""How a call or a job ended."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, cast

from ._values import to_text
from .errors import CommandError

Termination = Literal["exited", "timeout", "limit", "cancelled"]


class Denial(NamedTuple):
    """Something that the policy blocked. `option` is the keyword that would allow it."""

    kind: str
    subject: str
    message: str
    option: str | None


class Ending:
    """How a call or a job ended."""

    __slots__ = ("_fields",)

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields

    @property
    def exit_code(self) -> int:
        """The status, as a shell would give it. It is not 0 after a limit or a cancellation."""
        return cast(int, self._fields["exit_code"])

    @property
    def ok(self) -> bool:
        """Whether it ran to its end with status 0."""
        return self.exit_code == 0

    @property
    def termination(self) -> Termination:
        """Whether it ended by itself, or why it was stopped."""
        return cast(Termination, self._fields["termination"])

    @property
    def limit(self) -> str | None:
        """The limit that stopped it, such as `time` or `memory`."""
        return self._fields.get("limit")

    @property
    def message(self) -> str | None:
        """After a limit, a sentence that tells how to raise it."""
        return self._fields.get("message")

    @property
    def option(self) -> str | None:
        """After a limit, the keyword that raises it."""
        return self._fields.get("option")

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._fields,)

    def __repr__(self) -> str:
        return f"Ending(exit_code={self.exit_code}, termination={self.termination!r})"


class Result(Ending):
    """The outcome of a call. A limit is a result and not an error: the output until then is here."""

    __slots__ = ("_stderr", "_stdout")
    _stdout: str
    _stderr: str

    @property
    def stdout(self) -> str:
        """Standard output as UTF-8, with U+FFFD for what is not valid."""
        if not hasattr(self, "_stdout"):
            self._stdout = to_text(self._fields["stdout"])
        return self._stdout

    @property
    def stderr(self) -> str:
        """Standard error, decoded in the same way."""
        if not hasattr(self, "_stderr"):
            self._stderr = to_text(self._fields["stderr"])
        return self._stderr

    @property
    def stdout_bytes(self) -> bytes:
        """Standard output, exactly."""
        return cast(bytes, self._fields["stdout"])

    @property
    def stderr_bytes(self) -> bytes:
        """Standard error, exactly."""
        return cast(bytes, self._fields["stderr"])

    @property
    def stdout_truncated(self) -> bool:
        """Whether there was more than `max_captured_output` keeps."""
        return cast(bool, self._fields["stdout_truncated"])

    @property
    def stderr_truncated(self) -> bool:
        """The same for standard error."""
        return cast(bool, self._fields["stderr_truncated"])

    @property
    def duration(self) -> float:
        """The wall time in seconds."""
        return cast(float, self._fields["duration"])

    @property
    def denials(self) -> list[Denial]:
        """What the policy blocked during the call."""
        return [Denial(**denial) for denial in self._fields["denials"]]

    def check(self) -> Result:
        """Returns this result, or raises `CommandError` unless it is `ok`."""
        if not self.ok:
            raise CommandError(self)
        return self

    def __repr__(self) -> str:
        ending = f"exit_code={self.exit_code}, termination={self.termination!r}"
        return f"Result({ending}, stdout={self.stdout!r}, stderr={self.stderr!r})"
