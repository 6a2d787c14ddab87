"""Runs untrusted commands safely, in a virtual bash or under Linux's own confinement.

    with vbash.Sandbox(files={"fruit.txt": "pear\\napple\\n"}) as box:
        print(box.exec("sort fruit.txt").stdout)

`Sandbox` holds a `Connection`, which performs operations on the native module through the `Runtime`. That
module never calls Python: it sends messages, which one thread passes to `Callbacks` or to a stream.
"""

from . import _library
from ._changes import Applied, Change, Changes, Refusal
from ._files import FileInfo, Files
from ._input import Stdin
from ._invocation import Command, Invocation
from ._job import Job, JobInput, JobOutput, NewOutput
from ._library import diagnose, install_python
from ._options import Backend, Event, Options, Permissions, Secret
from ._pipes import Reader, Writer
from ._provider import FileStat, Provider, WritableProvider
from ._result import Denial, Ending, Result
from ._sandbox import Enforcement, Sandbox
from ._stream import AsyncStream, Chunk, Stream
from ._tools import Image, Tool, ToolReply
from ._values import Access
from .errors import (
    CancelledError,
    ClosedError,
    CommandError,
    ConfigError,
    FileError,
    InternalError,
    InvalidRequestError,
    InvalidStateError,
    NotPermittedError,
    OptionTypeError,
    ReentryError,
    RefusedError,
    SandboxError,
    UnavailableError,
    UnsupportedError,
    WaitTimeoutError,
)

__version__ = _library.version()

__all__ = [
    "Access",
    "Applied",
    "AsyncStream",
    "Backend",
    "CancelledError",
    "Change",
    "Changes",
    "Chunk",
    "ClosedError",
    "Command",
    "CommandError",
    "ConfigError",
    "Denial",
    "Ending",
    "Enforcement",
    "Event",
    "FileError",
    "FileInfo",
    "FileStat",
    "Files",
    "Image",
    "InternalError",
    "InvalidRequestError",
    "InvalidStateError",
    "Invocation",
    "Job",
    "JobInput",
    "JobOutput",
    "NewOutput",
    "NotPermittedError",
    "OptionTypeError",
    "Options",
    "Permissions",
    "Provider",
    "Reader",
    "ReentryError",
    "Refusal",
    "RefusedError",
    "Result",
    "Sandbox",
    "SandboxError",
    "Secret",
    "Stdin",
    "Stream",
    "Tool",
    "ToolReply",
    "UnavailableError",
    "UnsupportedError",
    "WaitTimeoutError",
    "WritableProvider",
    "Writer",
    "diagnose",
    "install_python",
]
