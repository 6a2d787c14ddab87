"""The keywords of `Sandbox`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, Literal, Protocol, TypeAlias, TypedDict

from ._invocation import Command
from ._provider import MaybeAwaitable, Provider
from ._values import Access, Content, HostPath, Time

Backend: TypeAlias = Literal["virtual", "landlock", "bwrap"]
Event: TypeAlias = dict[str, Any]
Mount: TypeAlias = str | tuple[HostPath, HostPath] | tuple[HostPath, HostPath, Access]
Names: TypeAlias = str | Iterable[str]
HostPaths: TypeAlias = HostPath | Iterable[HostPath]
Quantity: TypeAlias = int | str


class FsspecFilesystem(Protocol):
    """What tells a filesystem of fsspec's from a `Provider`."""

    @property
    def cat_file(self) -> Callable[..., object]: ...

    @property
    def ls(self) -> Callable[..., object]: ...


class Secret:
    """A header that is added to HTTPS requests to `host`, out of the commands' sight. It grants no access.

    With `reads_below`, only requests that read get it, and only below that path.
    """

    __slots__ = ("host", "name", "reads_below", "value")

    def __init__(self, host: str, name: str, value: str, *, reads_below: str | None = None) -> None:
        self.host = host
        self.name = name
        self.value = value
        self.reads_below = reads_below

    def __repr__(self) -> str:
        return f"Secret(host={self.host!r}, name={self.name!r}, value=...)"


class Permissions(TypedDict, total=False):
    """What a `tenant` may ask for, besides what your own options do. Limits are ceilings."""

    allow_backend: Backend | Iterable[Backend]
    allow_mounts_under: Mapping[Any, Access]
    allow_lifting_guards: bool
    allow_sessions_under: HostPaths
    allow_audit_under: HostPaths
    allow_net_out: bool | Names
    allow_env: Names
    allow_git_write: bool
    allow_host_command: Names
    allow_gap: Names
    timeout: Time
    max_memory: Quantity
    max_disk: Quantity
    max_output: Quantity
    max_captured_output: Quantity
    max_processes: Quantity
    max_commands: Quantity


class Options(TypedDict, total=False):
    """The keywords of `Sandbox`. Without any, it sees nothing of the host. `None` stands for the default.

    A time is seconds, a `timedelta` or text such as "500ms", and a size is bytes or text such as "128M".
    The text "none" lifts a limit. One string or path stands for a list of one.
    """

    backend: Backend | None
    """What runs the commands. The default is "virtual"."""
    preset: Literal["public-bot", "trusted-maintenance"] | None
    """The bwrap backend's profile."""
    session: HostPath | None
    """A host folder that keeps the shell's state, the virtual files and the overlays' changes."""
    audit: HostPath | None
    """A host file that gets a line of JSON for each event."""
    accept_gap: Names | None
    """The gaps in enforcement that the sandbox may start with."""

    workspace: HostPath | tuple[HostPath, Access] | None
    """The host folder that commands start in: a path, `(path, access)` or "DIR:ACCESS". It is writable unless said."""
    mount: Mount | Iterable[Mount] | None
    """More host paths: each `(host, guest[, access])` or "HOST:GUEST[:ACCESS]". They are read-only unless said."""
    allow_read: HostPaths | None
    """Host paths to show read-only, each at its own place. Naming a masked file unmasks it."""
    allow_write: HostPaths | None
    """The same, writable. Naming a protected path lifts its protection."""
    deny: Names | None
    """Globs, as in `.gitignore`, for more to hide."""
    allow_net_out: bool | Names | None
    """The hosts that commands may connect to, or `True` for all."""
    offline: bool | None
    """Whether there is no network at all."""
    secret_header: Names | None
    """Headers to add to requests, as for `--secret-header`, with values from the host's variables."""
    env: Mapping[str, HostPath] | Names | None
    """Variables to set."""
    allow_env: bool | Names | None
    """The host's variables to pass, or `True` for all."""
    allow_git_write: bool | None
    """Whether the host's programs may commit."""
    no_saved_grants: bool | None
    """It matters only to the `sandbox` command, since this package never adds saved grants."""
    host_command: Names | None
    """Names that, in the virtual shell, run the host's program under Landlock."""

    timeout: Time | None
    """The wall time of one call: 30 seconds on the virtual backend, unless set."""
    max_memory: Quantity | None
    """Memory. On the virtual backend it includes the files."""
    max_disk: Quantity | None
    """By how much one call may grow the host's files and the overlays."""
    max_output: Quantity | None
    """How much may be written to each stream before the call is ended."""
    max_captured_output: Quantity | None
    """How much of each stream a result keeps: 16 MiB unless set."""
    max_processes: Quantity | None
    """Processes alive at once."""
    max_commands: Quantity | None
    """Commands run in one call, on the virtual backend."""

    files: Mapping[Any, Content | Callable[[], MaybeAwaitable[Content]]] | None
    """Files to start with, by path. A function, sync or async, is called when its file is first needed."""
    cwd: HostPath | None
    """The first working folder."""
    username: str | None
    """The virtual user's name."""
    hostname: str | None
    """The virtual host name."""
    fixed_clock: datetime | str | None
    """Stops the virtual clock at this time, which needs a time zone."""
    random_seed: int | None
    """Makes the virtual backend's random numbers repeatable."""

    providers: Mapping[Any, Provider | FsspecFilesystem | tuple[Provider | FsspecFilesystem, Access]] | None
    """Providers or fsspec filesystems, by where they are mounted. Each is read-only, unless it is `(it, "rw")`."""
    commands: Mapping[str, Command] | None
    """Custom commands for the virtual shell, by name. Each is sync or async."""
    on_event: Callable[[Event], object] | None
    """Gets every event, in order, as the dict that `audit` would write."""
    approve_host: Callable[[str, int], MaybeAwaitable[bool]] | None
    """Is asked about a host and port that are not granted, while the command waits."""
    on_warning: Callable[[str], object] | None
    """Gets the warnings, which otherwise go to the logger "vbash"."""
    secrets: Secret | Iterable[Secret] | None
    """Secret headers whose values are given outright."""
    trust_roots: HostPaths | None
    """PEM files with more certificate authorities to trust."""
    snapshot: bytes | None
    """The state to start from, as `Sandbox.snapshot` gave it."""
    keep_changes_in: HostPath | None
    """A host folder in which the overlays' changes outlive the sandbox."""
    python: HostPath | None
    """The folder of the virtual Python, if `install_python` was given one."""
    policy_file: HostPath | None
    """A policy file, on top of which these options go."""
    tenant: Mapping[str, object] | str | None
    """Untrusted settings, as a mapping or JSON. They go on top, and may ask for no more than yours do."""
    permissions: Permissions | None
    """What `tenant` may ask for besides."""
