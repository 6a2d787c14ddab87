"""Starting programs: what `subprocess` stands on, `os.system`, `os.posix_spawn` and `os.exec*`."""

import _signal  # type: ignore[import-not-found]
import os
from collections.abc import Callable, Iterable, Sequence
from types import ModuleType

from . import kernel, patches
from .exports import export, export_to_os, os_error
from .launch import Launch, Variables, Word, encode_variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, TypedDict, Unpack

    class SpawnOptions(TypedDict, total=False):
        file_actions: Iterable[tuple[Any, ...]] | None
        setpgroup: int | None
        resetids: bool
        setsid: bool
        setsigmask: Iterable[int]
        setsigdef: Iterable[int]
        scheduler: object

    # The words, a list of them or an environment, as the letters in the function's name say.
    type SpawnArgument = Any


OPEN, CLOSE, DUP2, CLOSEFROM = range(4)
P_WAIT, P_NOWAIT = range(2)

# How `subprocess` expects to hear of each step at which a child can fail.
FAILED_STEPS = {"setup": "noexec", "chdir": "noexec:chdir", "exec": ""}


def fork_exec(
    args: Sequence[Word],
    files: Sequence[bytes],
    close_fds: bool,
    pass_fds: tuple[int, ...],
    cwd: Word | None,
    env: Sequence[bytes] | None,
    stdin: int,
    stdin_other_end: int,
    stdout_other_end: int,
    stdout: int,
    stderr_other_end: int,
    stderr: int,
    error_reader: int,
    error_writer: int,
    restore_signals: bool,
    start_new_session: bool,
    process_group: int,
    gid: int | None,
    gids: list[int] | None,
    uid: int | None,
    umask: int,
    preexec_fn: object,
    /,
) -> int:
    """Start a child process for `subprocess.Popen`."""
    if preexec_fn is not None:
        raise NotImplementedError(
            "preexec_fn is not supported in this sandbox, which cannot fork: "
            "use start_new_session, process_group or umask"
        )
    if (uid, gid, gids) != (None, None, None):
        raise ValueError("user, group and extra_groups are not supported: this sandbox has one user")
    if any(fd < 0 for fd in pass_fds):
        raise ValueError("bad value(s) in fds_to_keep")
    launch = Launch(files, args, encode_variables(None) if env is None else env)
    if close_fds:
        launch.descriptors = {fd: fd for fd in launch.descriptors if fd <= 2}
    launch.descriptors |= {fd: fd for fd in pass_fds if fd != error_writer}
    launch.descriptors |= {fd: source for fd, source in enumerate([stdin, stdout, stderr]) if source != -1}
    if restore_signals:
        launch.default_signals = [_signal.SIGPIPE, _signal.SIGXFSZ]
    launch.folder = cwd
    launch.umask = umask
    launch.starts_session = bool(start_new_session)
    launch.group = process_group
    pid, step, number = launch.try_spawn()
    if number:
        os.write(error_writer, f"OSError:{number:x}:{FAILED_STEPS[step]}".encode())
    return pid


def system(command: Word) -> int:
    """Run a command in a shell, and return its wait status."""
    pid = Launch(["/bin/sh"], ["sh", "-c", "--", command], encode_variables(None)).spawn("/bin/sh")
    return int(kernel.call("wait_in_foreground", pid)[0])


def check_argv(function: str, argv: Sequence[Word]) -> None:
    if not isinstance(argv, list | tuple):
        raise TypeError(f"{function}: argv must be a tuple or list")
    if not argv:
        raise ValueError(f"{function}: argv must not be empty")
    if not argv[0]:
        raise ValueError(f"{function}: argv first element cannot be empty")


def apply_file_action(launch: Launch, action: "tuple[Any, ...]", opened: list[int]) -> None:
    descriptors = launch.descriptors
    kind, fd, *rest = action
    if kind == OPEN:
        opened.append(os.open(*rest))
        descriptors[fd] = opened[-1]
    elif kind == CLOSE:
        descriptors.pop(fd, None)
    elif kind == DUP2:
        descriptors[rest[0]] = descriptors.get(fd, fd)
    elif kind == CLOSEFROM:
        launch.descriptors = {kept: source for kept, source in descriptors.items() if kept < fd}
    else:
        raise TypeError("Unknown file_actions identifier")


def spawn_first_of(
    files: Sequence[Word],
    name: Word,
    argv: Sequence[Word],
    env: Variables | None,
    *,
    file_actions: "Iterable[tuple[Any, ...]] | None" = None,
    setpgroup: int | None = None,
    resetids: bool = False,
    setsid: bool = False,
    setsigmask: Iterable[int] = (),
    setsigdef: Iterable[int] = (),
    scheduler: object = None,
) -> int:
    check_argv("posix_spawn", argv)
    if scheduler is not None or list(setsigmask):
        raise NotImplementedError("scheduler and setsigmask are not supported in this sandbox")
    launch = Launch(files, argv, encode_variables(env))
    launch.group = -1 if setpgroup is None else setpgroup
    launch.starts_session = bool(setsid)
    launch.default_signals = [int(signal) for signal in setsigdef]
    opened: list[int] = []
    try:
        for action in file_actions or ():
            apply_file_action(launch, action, opened)
        return launch.spawn(name)
    finally:
        for fd in opened:
            os.close(fd)


def posix_spawn(path: Word, argv: Sequence[Word], env: Variables | None, /, **options: "Unpack[SpawnOptions]") -> int:
    """Start the program at `path`, and return its process id."""
    return spawn_first_of([path], path, argv, env, **options)


def posix_spawnp(path: Word, argv: Sequence[Word], env: Variables | None, /, **options: "Unpack[SpawnOptions]") -> int:
    """Start a program that is found on the PATH, and return its process id."""
    return spawn_first_of(on_path(path, os.get_exec_path()), path, argv, env, **options)


def on_path(program: Word, folders: list[str]) -> list[str]:
    name = os.fsdecode(program)
    return [name] if "/" in name else [os.path.join(folder, name) for folder in folders]


def define_spawn(letters: str) -> Callable[..., int]:
    """One of `os.spawn*`. With "l" it takes the words one by one, "p" searches, and "e" takes an environment."""

    def spawn(mode: int, file: Word, *rest: "SpawnArgument") -> int:
        """Start a program. Return its exit code if `mode` is P_WAIT, and else its process id."""
        words, env = (rest[:-1], rest[-1]) if "e" in letters else (rest, None)
        (argv,) = (words,) if "l" in letters else words
        check_argv(spawn.__name__, argv)
        files = on_path(file, os.get_exec_path(env)) if "p" in letters else [file]
        pid, _, _ = Launch(files, argv, encode_variables(env)).try_spawn()
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) if mode == P_WAIT else pid

    spawn.__name__ = spawn.__qualname__ = f"spawn{letters}"
    return spawn


def become(path: Word, argv: Sequence[Word], env: Variables | None) -> int:
    """Returns only if the program cannot be run, with the error's number."""
    return int(kernel.call("exec", *Launch([path], argv, encode_variables(env)).words())[0])


def execv(path: Word, argv: Sequence[Word], /) -> None:
    """Replace this process with the program at `path`."""
    check_argv("execv()", argv)
    raise os_error(become(path, argv, None))


def execve(path: Word, argv: Sequence[Word], env: Variables) -> None:
    """Replace this process with the program at `path`, with the environment `env`."""
    check_argv("execve", argv)
    raise os_error(become(path, argv, env), os.fspath(path))


def install() -> None:
    module = ModuleType("_posixsubprocess")
    export(module, fork_exec)
    patches.provide(module.__name__, module)
    export_to_os(system, posix_spawn, posix_spawnp, execv, execve)
    export_to_os(POSIX_SPAWN_OPEN=OPEN, POSIX_SPAWN_CLOSE=CLOSE, POSIX_SPAWN_DUP2=DUP2)
    export_to_os(POSIX_SPAWN_CLOSEFROM=CLOSEFROM)
    export_to_os(*map(define_spawn, ["l", "le", "lp", "lpe", "v", "ve", "vp", "vpe"]))
    export_to_os(P_WAIT=P_WAIT, P_NOWAIT=P_NOWAIT, P_NOWAITO=P_NOWAIT)
