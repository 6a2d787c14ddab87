"""The errors that this package raises. All derive from `SandboxError`."""

from __future__ import annotations

import errno
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ._result import Result


class SandboxError(Exception):
    """The base of every error."""

    option: str | None = None
    """The keyword of `Sandbox` to change, if there is one."""


class ConfigError(SandboxError, ValueError):
    """An option is malformed, or does not fit the others."""


class OptionTypeError(ConfigError, TypeError):
    """An option is unknown, or its value has the wrong type."""


class NotPermittedError(SandboxError):
    """A tenant asks for more than the permissions allow."""


class RefusedError(SandboxError):
    """Nothing ran, and the message says how to change that."""


class UnavailableError(SandboxError):
    """The backend cannot run on this machine, or cannot enforce the options."""


class UnsupportedError(SandboxError):
    """The backend does not have this feature."""


class InvalidRequestError(SandboxError, ValueError):
    """An argument makes no sense."""


class InvalidStateError(SandboxError):
    """A snapshot, a pickle or a session is damaged, or is from a later release."""


class ClosedError(SandboxError):
    """The sandbox is closed."""


class CancelledError(SandboxError):
    """`Sandbox.cancel` ended an operation. A script that is cancelled has a result instead."""


class ReentryError(SandboxError, RuntimeError):
    """The operation would wait for the very code that asks for it."""


class InternalError(SandboxError):
    """A fault in this package."""


class WaitTimeoutError(SandboxError, TimeoutError):
    """A job was still running when the wait for it ended. It runs on."""


class CommandError(SandboxError):
    """A call with `check=True` did not end with status 0."""

    def __init__(self, result: Result) -> None:
        super().__init__(result)
        self.result = result
        self.option = result.option or next((denial.option for denial in result.denials), None)

    def __str__(self) -> str:
        result = self.result
        ending = "was cancelled" if result.termination == "cancelled" else f"ended with status {result.exit_code}"
        lines = [result.message or f"the command {ending}", result.stderr[-2000:].rstrip()]
        lines += [denial.message for denial in result.denials if denial.message not in lines[1]]
        return "\n".join(filter(None, lines))


class FileError(OSError, SandboxError):
    """A file operation failed. It is also the builtin error for its `errno`, such as `FileNotFoundError`."""

    def __str__(self) -> str:
        # The message names the path already.
        return self.strerror or super().__str__()


class _FileNotFoundError(FileError, FileNotFoundError): ...


class _FileExistsError(FileError, FileExistsError): ...


class _PermissionError(FileError, PermissionError): ...


class _NotADirectoryError(FileError, NotADirectoryError): ...


class _IsADirectoryError(FileError, IsADirectoryError): ...


class _BrokenPipeError(FileError, BrokenPipeError): ...


class _TimeoutError(FileError, TimeoutError): ...


_BY_KIND: dict[str, type[SandboxError]] = {
    "config": ConfigError,
    "not_permitted": NotPermittedError,
    "refused": RefusedError,
    "unavailable": UnavailableError,
    "unsupported": UnsupportedError,
    "invalid_request": InvalidRequestError,
    "invalid_state": InvalidStateError,
    "closed": ClosedError,
    "cancelled": CancelledError,
    "reentry": ReentryError,
    "internal": InternalError,
}

_BY_CODE: dict[str, type[FileError]] = {
    "ENOENT": _FileNotFoundError,
    "EEXIST": _FileExistsError,
    "EACCES": _PermissionError,
    "ENOTDIR": _NotADirectoryError,
    "EISDIR": _IsADirectoryError,
    "EPIPE": _BrokenPipeError,
    "ETIMEDOUT": _TimeoutError,
}


def _from_failure(failure: dict[str, Any]) -> SandboxError:
    error: SandboxError
    if failure["kind"] == "io":
        code = failure["code"]
        error = _BY_CODE.get(code, FileError)(getattr(errno, code), failure["message"])
    else:
        error = _BY_KIND[failure["kind"]](failure["message"])
    error.option = failure["option"]
    return error


def _code_of(error: BaseException) -> str | None:
    """A name such as `ENOENT`, for an error that a callback raised."""
    if not isinstance(error, OSError):
        return None
    if isinstance(error.errno, int):
        return errno.errorcode.get(error.errno)
    # Libraries often raise `FileNotFoundError(path)`, which has no errno.
    return next((code for code, ours in _BY_CODE.items() if isinstance(error, ours.__bases__[1])), None)
