"""The user and the machine, as `id`, `uname` and `nproc` describe them."""

import errno
import os
from _operator import index

from . import kernel, patches
from .exports import export_to_os, os_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from types import ModuleType

BUILD_SETTINGS = "_sysconfigdata__wasi_wasm32-wasi"

native_sysconf = os.sysconf


def install() -> None:
    export_to_os(getuid, geteuid, getresuid, setuid, seteuid, getgid, getegid, getresgid, setgid, setegid)
    export_to_os(getgroups, getlogin, sched_getaffinity, cpu_count, sysconf, getrandom)
    vars(os)["process_cpu_count"] = os.cpu_count
    patches.on_import("sysconfig", find_build_settings)
    patches.on_import(BUILD_SETTINGS, move_to_usr)
    patches.on_import("platform", name_no_libc)
    patches.on_import("_socket", add_host_name)


def accounts() -> list[tuple[str, int, str]]:
    """The name, id and home of root, and then of the user. Each has a group with the same name and id."""
    name, number, home = kernel.call("user")
    return [("root", 0, "/root"), (os.fsdecode(name), int(number), os.fsdecode(home))]


def getuid() -> int:
    """Return the user's id."""
    return int(kernel.call("user")[1])


def geteuid() -> int:
    """Return the effective user id, which is always the real one."""
    return getuid()


def getresuid() -> tuple[int, int, int]:
    """Return the real, effective and saved user ids."""
    return (getuid(),) * 3


def setuid(uid: int, /) -> None:
    """Fail for any id but the user's own, as for any ordinary user."""
    if index(uid) != getuid():
        raise os_error(errno.EPERM)


def seteuid(euid: int, /) -> None:
    """Fail for any id but the user's own."""
    setuid(euid)


def getgid() -> int:
    """Return the id of the user's group."""
    return getuid()


def getegid() -> int:
    """Return the effective group id, which is always the real one."""
    return getgid()


def getresgid() -> tuple[int, int, int]:
    """Return the real, effective and saved group ids."""
    return (getgid(),) * 3


def setgid(gid: int, /) -> None:
    """Fail for any group but the user's own."""
    if index(gid) != getgid():
        raise os_error(errno.EPERM)


def setegid(egid: int, /) -> None:
    """Fail for any group but the user's own."""
    setgid(egid)


def getgroups() -> list[int]:
    """Return the ids of the user's groups."""
    return [getgid()]


def getlogin() -> str:
    """Return the user's name."""
    return os.fsdecode(kernel.call("user")[0])


def cpu_count() -> int:
    """Return 1, since all processes of a sandbox take turns on one thread."""
    return 1


def sched_getaffinity(pid: int, /) -> Iterable[int]:
    """Return the processors that a process may use."""
    return set(range(cpu_count()))


def sysconf(name: str | int, /) -> int:
    """Return a number that describes the system. Its memory is the sandbox's budget."""
    number = os.sysconf_names.get(name) if isinstance(name, str) else name
    if number == os.sysconf_names["SC_OPEN_MAX"]:
        return 1024
    if number in (os.sysconf_names["SC_PHYS_PAGES"], os.sysconf_names["SC_AVPHYS_PAGES"]):
        room = os.statvfs("/")
        blocks = room.f_blocks if number == os.sysconf_names["SC_PHYS_PAGES"] else room.f_bavail
        return blocks * room.f_frsize // native_sysconf("SC_PAGE_SIZE")
    return native_sysconf(name)


def getrandom(size: int, flags: int = 0) -> bytes:
    """Return random bytes. It never has to wait for them."""
    return os.urandom(size)


def gethostname() -> str:
    """Return the host name."""
    return os.uname().nodename


def add_host_name(socket: ModuleType) -> None:
    vars(socket)["gethostname"] = gethostname


def find_build_settings(sysconfig: ModuleType) -> None:
    # It would make the name from `sys.platform`, which says "linux" here.
    vars(sysconfig)["_get_sysconfigdata_name"] = lambda: os.environ.get("_PYTHON_SYSCONFIGDATA_NAME", BUILD_SETTINGS)


def move_to_usr(module: ModuleType) -> None:
    """The settings name the folder in which this Python was built."""
    settings: dict[str, str | int] = module.build_time_vars
    built_in = str(settings["prefix"])
    for name, value in settings.items():
        if isinstance(value, str):
            settings[name] = value.replace(built_in, "/usr")


def name_no_libc(platform: ModuleType) -> None:
    # It would search the interpreter's executable, which has no content here.
    search = platform.libc_ver

    def libc_ver(executable: str | None = None, lib: str = "", version: str = "", chunksize: int = 16384) -> object:
        return search(executable, lib, version, chunksize) if executable else ("wasilibc", "")

    vars(platform)["libc_ver"] = libc_ver
