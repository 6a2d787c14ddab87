"""Modes, owners, named pipes and disk space, none of which WASI knows."""

import errno
import os
import sys
from _operator import index

from . import kernel
from .exports import export_to_os, os_error

TYPE_CHECKING = False
if TYPE_CHECKING:
    type Path = str | bytes | os.PathLike[str] | os.PathLike[bytes]

BLOCK_SIZE = 4096
LONGEST_NAME = 255
# The least room that a file in memory takes, which bounds how many more there can be.
BYTES_PER_FILE = 512

native_link = os.link


def install() -> None:
    export_to_os(chmod, fchmod, chown, fchown, lchown, umask, mkfifo)
    export_to_os(statvfs, fstatvfs, fchdir, sync, get_terminal_size)
    export_to_os(link, major, minor, makedev, ST_RDONLY=1, ST_NOSUID=2, O_NDELAY=os.O_NONBLOCK)
    os.supports_fd.update([os.chmod, os.chown, os.statvfs])
    os.supports_dir_fd.update([os.chmod, os.chown, os.mkfifo])
    os.supports_follow_symlinks.update([os.chown, os.link])


def call_on(request: str, path: Path | int, dir_fd: int | None, *words: int) -> list[bytes]:
    """Makes a request about a file, which it names by a descriptor, a path from one, or a path alone."""
    if isinstance(path, int):
        if dir_fd is not None:
            raise ValueError(f"{request}: can't specify both dir_fd and fd")
        return kernel.call(request, path, b"", *words)
    name = os.fspath(path)
    encoded = os.fsencode(name)
    if b"\0" in encoded:
        raise ValueError(f"{request}: embedded null character in path")
    if not encoded:
        raise os_error(errno.ENOENT, name)
    try:
        return kernel.call(request, b"" if dir_fd is None else index(dir_fd), encoded, *words)
    except OSError as error:
        error.filename = name
        raise


def chmod(path: Path | int, mode: int, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> None:
    """Change the permissions of a file."""
    sys.audit("os.chmod", path, mode, -1 if dir_fd is None else dir_fd)
    if not follow_symlinks and not isinstance(path, int):
        kind = os.lstat(path, dir_fd=dir_fd).st_mode & 0o170000
        if kind == 0o120000:
            raise NotImplementedError("chmod: follow_symlinks unavailable on this platform")
    call_on("chmod", path, dir_fd, index(mode) & 0o7777)


def fchmod(fd: int, mode: int) -> None:
    """Change the permissions of an open file."""
    chmod(index(fd), mode)


def chown(path: Path | int, uid: int, gid: int, *, dir_fd: int | None = None, follow_symlinks: bool = True) -> None:
    """Change the owner and the group of a file. -1 leaves one as it is."""
    sys.audit("os.chown", path, uid, gid, -1 if dir_fd is None else dir_fd)
    call_on("chown", path, dir_fd, index(uid), index(gid), int(bool(follow_symlinks)))


def fchown(fd: int, uid: int, gid: int) -> None:
    """Change the owner and the group of an open file."""
    chown(index(fd), uid, gid)


def lchown(path: Path, uid: int, gid: int) -> None:
    """Change the owner and the group of a file, without following a symbolic link."""
    chown(path, uid, gid, follow_symlinks=False)


def umask(mask: int, /) -> int:
    """Set the permissions that new files do not get, and return the previous ones."""
    return int(kernel.call("umask", index(mask) & 0o777)[0])


def mkfifo(path: Path, mode: int = 0o666, *, dir_fd: int | None = None) -> None:
    """Create a named pipe."""
    try:
        call_on("mkfifo", os.fspath(path), dir_fd, index(mode) & 0o7777)
    except OSError as error:
        # Real Python names no file here.
        del error.filename
        raise


def link(
    src: Path, dst: Path, *, src_dir_fd: int | None = None, dst_dir_fd: int | None = None, follow_symlinks: bool = True
) -> None:
    """Give a file another name."""
    # The built-in function never follows a symbolic link.
    if follow_symlinks and os.path.islink(src):
        src = os.path.realpath(os.fsencode(src))
    native_link(src, dst, src_dir_fd=src_dir_fd, dst_dir_fd=dst_dir_fd)


def major(device: int, /) -> int:
    """Return the kind of device that a device number stands for."""
    return device >> 8 & 0xFFF


def minor(device: int, /) -> int:
    """Return which one of its kind a device is."""
    return device & 0xFF | device >> 12 & 0xFFFFFF00


def makedev(major: int, minor: int, /) -> int:
    """Return a device number."""
    return major << 8 | minor & 0xFF | (minor & ~0xFF) << 12


def statvfs(path: Path | int) -> os.statvfs_result:
    """Describe a filesystem. As for `df`, its room is the sandbox's memory budget."""
    used, available, files = map(int, call_on("statvfs", path, None))
    free_blocks = available // BLOCK_SIZE
    blocks = (used + available) // BLOCK_SIZE
    free_files = available // BYTES_PER_FILE
    room = (blocks, free_blocks, free_blocks, files + free_files, free_files, free_files)
    return os.statvfs_result((BLOCK_SIZE, BLOCK_SIZE, *room, 0, LONGEST_NAME, 0))


def fstatvfs(fd: int, /) -> os.statvfs_result:
    """Describe the filesystem of an open file."""
    return statvfs(index(fd))


def fchdir(fd: int) -> None:
    """Change to an open directory."""
    call_on("chdir", index(fd), None)


def sync() -> None:
    """Return at once, as the `sync` command does: the sandbox holds no writes back."""


def get_terminal_size(fd: int = 1, /) -> os.terminal_size:
    """Fail, since the sandbox has no terminal of its own."""
    os.fstat(fd)
    raise os_error(errno.ENOTTY)
