"""A provider for any fsspec filesystem. It needs the extra `fsspec`.

Only fsspec's methods for a single path are used. `rm`, `cat` and `mv` would take a name for a glob.
"""

import errno
import os
import posixpath
import stat
import threading
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from vbash import FileStat, WritableProvider
from vbash.adapters._extras import needs_extra

# fsspec has no type annotations.
with needs_extra("fsspec", "fsspec"):
    from fsspec import AbstractFileSystem, url_to_fs  # type: ignore[import-untyped]
    from fsspec.archive import AbstractArchiveFileSystem  # type: ignore[import-untyped]
    from fsspec.implementations.asyn_wrapper import AsyncFileSystemWrapper  # type: ignore[import-untyped]
    from fsspec.implementations.cached import CachingFileSystem  # type: ignore[import-untyped]
    from fsspec.implementations.dirfs import DirFileSystem  # type: ignore[import-untyped]
    from fsspec.implementations.local import LocalFileSystem  # type: ignore[import-untyped]

__all__ = ["FsspecProvider"]

_FOLDER = FileStat(is_folder=True)
_TIME_KEYS = ("mtime", "LastModified", "last_modified")


class FsspecProvider(WritableProvider):
    """The files below `root` in `fs`, which is a filesystem or a URL such as `s3://bucket/data`.

    `storage_options` are for the filesystem that a URL names. The root must exist, unless `create` is set.
    A local filesystem and a store of buckets need a root, which is "/" for all of it.
    """

    def __init__(
        self,
        fs: AbstractFileSystem | str,
        root: str | os.PathLike[str] = "",
        *,
        create: bool = False,
        storage_options: Mapping[str, Any] | None = None,
    ) -> None:
        root = os.fspath(root)
        if isinstance(fs, str):
            fs, top = url_to_fs(fs, **(storage_options or {}))
            root = posixpath.join(top, root.lstrip("/")) or root
        elif storage_options is not None:
            raise ValueError("storage_options need a URL: a filesystem has its options already")

        self._fs, self._root = _unwrap(fs, root)
        self._is_local = isinstance(self._fs, LocalFileSystem)
        if self._is_local:
            self._root = self._fs._strip_protocol(os.path.realpath(self._root))

        # Others may share one connection or open file. It also keeps a rename from coming between
        # the check of a link and its use.
        self._lock: AbstractContextManager[object] = nullcontext() if self._fs.async_impl else threading.RLock()
        # An object store has a folder only while an object is in it, so we remember the rest.
        self._known_folders: set[str] = set()

        if create:
            self._create_root()
        self._check_root()

    def stat(self, path: str) -> FileStat:
        with self._lock:
            try:
                return self._describe(self._info(self._locate(path)))
            except FileNotFoundError:
                if path in self._known_folders:
                    return _FOLDER
                raise

    def list(self, path: str) -> dict[str, FileStat]:
        with self._lock:
            folder = self._locate(path)
            listing = {}
            for known in self._known_folders.copy():
                if known and posixpath.dirname(known) == path:
                    listing[posixpath.basename(known)] = _FOLDER

            entries = self._entries(path)
            # A key can be both an object and a prefix. `stat` then gives the object, so that comes last.
            for entry in sorted(entries, key=lambda entry: entry["type"] != "directory"):
                parent, name = posixpath.split(entry["name"].rstrip("/"))
                # This leaves out the folder's own marker.
                if parent.strip("/") == folder.strip("/") and name not in ("", ".", ".."):
                    listing[name] = self._describe(entry)
            return listing

    def read(self, path: str, offset: int, length: int) -> bytes:
        with self._lock:
            location = self._locate_file(path)
            try:
                return bytes(self._fs.cat_file(location, start=offset, end=offset + length))
            except OSError:
                # S3 takes a range beyond the end for an error.
                if offset >= self.stat(path).size:
                    return b""
                raise

    def write(self, path: str, content: bytes) -> None:
        with self._lock:
            self._fs.pipe_file(self._locate_file(path), content)

    def create_dir(self, path: str) -> None:
        # An archive's `mkdir` does nothing, and would pass for an object store's.
        if isinstance(self._fs, AbstractArchiveFileSystem):
            raise _error(errno.EROFS, path)
        with self._lock:
            self._fs.mkdir(self._locate(path), create_parents=False)
            self._remember_folder(path)

    def remove_file(self, path: str) -> None:
        with self._lock:
            self._fs.rm_file(self._locate(path))
            self._remember_folder(posixpath.dirname(path))

    def remove_dir(self, path: str) -> None:
        with self._lock:
            if self.list(path):
                raise _error(errno.ENOTEMPTY, path)

            folder = self._locate(path)
            if any(entry["name"] == folder + "/" and entry["type"] == "file" for entry in self._entries(path)):
                self._fs.rm_file(folder + "/")
            if self._exists(folder):
                self._fs.rmdir(folder)
            self._known_folders.discard(path)
            self._remember_folder(posixpath.dirname(path))

    def rename(self, path: str, to: str) -> None:
        with self._lock:
            if self._is_local:
                os.replace(self._locate(path), self._locate(to))
                return
            if self.stat(path).is_folder:
                # The sandbox then moves each file, within its limits.
                raise _error(errno.ENOTSUP, path)
            if path != to:
                self._fs.cp_file(self._locate_file(path), self._locate_file(to))
                self.remove_file(path)

    def _create_root(self) -> None:
        if not self._exists(self._root):
            self._fs.makedirs(self._root, exist_ok=True)
        self._remember_folder("")

    def _check_root(self) -> None:
        try:
            is_folder = self.stat("").is_folder
        except FileNotFoundError:
            raise FileNotFoundError(errno.ENOENT, "No such folder (create=True makes it)", self._root) from None
        if not is_folder:
            raise _error(errno.ENOTDIR, self._root)
        self._remember_folder("")

    def _remember_folder(self, path: str) -> None:
        if self._is_local:
            return
        self._known_folders.add(path)
        if path:
            self._remember_folder(posixpath.dirname(path))

    def _locate(self, path: str) -> str:
        """The filesystem's name for `path`. Its last name may be a link, but none before that."""
        if not path:
            return self._root
        location = posixpath.join(self._root or self._fs.root_marker, path)

        # A web server decodes escapes, and to a Windows one a backslash separates names.
        climbs = ".." in unquote(path).replace("\\", "/").split("/")
        names_another_file = self._fs._strip_protocol(location) != location or "?versionId=" in path
        if climbs or names_another_file:
            raise OSError(errno.EINVAL, "The filesystem would take this name for another", path)

        parent = os.path.dirname(location)
        if self._is_local and os.path.realpath(parent) != os.path.normpath(parent):
            raise PermissionError(errno.EACCES, "A link to a folder is not followed", path)
        return location

    def _locate_file(self, path: str) -> str:
        """As `_locate`, for reading or writing, which would follow a link."""
        location = self._locate(path)
        # The guards go by name, so even a link within the root would lead past them.
        may_have_links = self._is_local or isinstance(self._fs, AbstractArchiveFileSystem)
        if may_have_links and self._exists(location) and _is_special(self._info(location)):
            raise PermissionError(errno.EACCES, "A link or a special file is not opened", path)
        return location

    def _info(self, location: str) -> Mapping[str, Any]:
        # fsspec would fail on a link that leads nowhere.
        if self._is_local and os.path.islink(location):
            return {"name": location, "islink": True}
        self._fs.invalidate_cache(location)
        info: Mapping[str, Any] = self._fs.info(location)
        return info

    def _exists(self, location: str) -> bool:
        # fsspec's own `exists` takes every error for a no.
        try:
            self._info(location)
        except FileNotFoundError:
            return False
        return True

    def _entries(self, path: str) -> tuple[Mapping[str, Any], ...]:
        folder = self._locate(path)
        if self._is_local and os.path.islink(folder):
            raise _error(errno.ENOTDIR, path)
        self._fs.invalidate_cache(folder)
        try:
            return tuple(self._fs.ls(folder, detail=True))
        except FileNotFoundError:
            if path in self._known_folders:
                return ()
            raise

    def _describe(self, info: Mapping[str, Any]) -> FileStat:
        # Were a link shown as a folder, `rm -r` would empty its target. So it is a file that cannot
        # be read, and with no size it would pass for an empty one.
        if _is_special(info):
            return FileStat(size=1)
        if info["type"] == "directory":
            return FileStat(is_folder=True, modified=_modified(info))
        if info.get("size") is None:
            raise OSError(errno.EIO, "The filesystem does not tell this file's size", info["name"])
        is_executable = self._is_local and bool(info["mode"] & stat.S_IXUSR)
        return FileStat(size=info["size"], modified=_modified(info), is_executable=is_executable)


def _unwrap(fs: AbstractFileSystem, root: str) -> tuple[AbstractFileSystem, str]:
    """Takes off the wrappers that would hide a local filesystem, and so its links."""
    if isinstance(fs, DirFileSystem):
        return _unwrap(fs.fs, posixpath.join(fs.path, root.lstrip("/")))
    if isinstance(fs, AsyncFileSystemWrapper):
        return _unwrap(fs.sync_fs, root)
    if isinstance(fs, CachingFileSystem):
        inner, inner_root = _unwrap(fs.fs, root)
        if isinstance(inner, LocalFileSystem):
            return inner, inner_root
    if not root:
        _refuse_if_unbounded(fs)
    return fs, fs._strip_protocol(root)


def _refuse_if_unbounded(fs: AbstractFileSystem) -> None:
    advice = "name a folder with vbash.fsspec_provider.FsspecProvider(fs, root)"
    if isinstance(fs, LocalFileSystem):
        raise ValueError(f"a local filesystem without a root would show this process's working folder; {advice}")
    # The stores that have buckets split a path into a bucket and a key.
    if hasattr(fs, "split_path"):
        raise ValueError(f'a store without a root would show every bucket; {advice}, or "/" for all')


def _is_special(info: Mapping[str, Any]) -> bool:
    # A tar archive calls a link a file, and gives its target as `linkname`.
    is_link = info.get("islink") or info.get("linkname")
    return bool(is_link) or info["type"] not in ("file", "directory")


def _modified(info: Mapping[str, Any]) -> float | None:
    for key in _TIME_KEYS:
        time = info.get(key)
        if isinstance(time, datetime):
            return time.timestamp()
        if isinstance(time, int | float):
            return time
    return None


def _error(code: int, path: str) -> OSError:
    return OSError(code, os.strerror(code), path)
