"""Reviewing what was done to overlays."""

from __future__ import annotations

import builtins
import os
from collections.abc import Iterable
from typing import Literal, NamedTuple, TypeAlias, cast

from ._files import Performer
from ._runtime import runtime
from ._values import HostPath, Reply, to_list, to_text

Paths: TypeAlias = HostPath | Iterable[HostPath] | None


class Change(NamedTuple):
    """One change. It is a conflict if the host's file has changed too.

    Its path is relative in the first folder that was overlaid, usually the workspace, and else absolute.
    """

    path: str
    kind: Literal["added", "modified", "deleted"]
    is_folder: bool
    is_conflict: bool


class Refusal(NamedTuple):
    """A change that was not applied, and is still kept."""

    change: Change
    reason: str


class Applied(NamedTuple):
    """What `apply` wrote, what it refused, and the paths that it left because git ignores them."""

    written: list[Change]
    refused: list[Refusal]
    ignored: list[str]


class Changes:
    """The changes that a sandbox has made to its overlays.

    Each method takes `paths`, as a `Change` has them or as the host does. Without any it takes every
    change, and with an empty list none. `ignored` also takes what git ignores.
    Each has an async form, whose name starts with `a`.
    """

    __slots__ = ("_performer",)

    def __init__(self, performer: Performer) -> None:
        self._performer = performer

    @classmethod
    def kept_in(cls, folder: HostPath) -> Changes:
        """The changes in a folder that a sandbox had as `keep_changes_in`."""
        return cls(_Folder(folder, is_session=False))

    @classmethod
    def of_session(cls, folder: HostPath) -> Changes:
        """The changes in a folder that a sandbox had as `session`."""
        return cls(_Folder(folder, is_session=True))

    def list(self, paths: Paths = None, *, ignored: bool = False) -> builtins.list[Change]:
        """Gives the changes."""
        return _changes_of(self._perform("list", paths, ignored))

    def summary(self, paths: Paths = None, *, ignored: bool = False) -> str:
        """Describes them for a person, with any commits."""
        return cast(str, self._perform("summary", paths, ignored))

    def diff(self, paths: Paths = None, *, ignored: bool = False, stat: bool = False) -> str:
        """Gives a diff to read, which only names binary files. With `stat` it has a line for each file."""
        return to_text(self._perform("stat" if stat else "diff", paths, ignored))

    def patch(self, paths: Paths = None, *, ignored: bool = False) -> bytes:
        """Gives a patch that `git apply` takes."""
        return cast(bytes, self._perform("patch", paths, ignored))

    def apply(self, paths: Paths = None, *, ignored: bool = False) -> Applied:
        """Writes them to the host. Look at `refused`, which has conflicts and protected files."""
        return _applied_of(self._perform("apply", paths, ignored))

    def discard(self, paths: Paths = None, *, ignored: bool = False) -> None:
        """Drops them."""
        self._perform("discard", paths, ignored)

    async def alist(self, paths: Paths = None, *, ignored: bool = False) -> builtins.list[Change]:
        return _changes_of(await self._aperform("list", paths, ignored))

    async def asummary(self, paths: Paths = None, *, ignored: bool = False) -> str:
        return cast(str, await self._aperform("summary", paths, ignored))

    async def adiff(self, paths: Paths = None, *, ignored: bool = False, stat: bool = False) -> str:
        return to_text(await self._aperform("stat" if stat else "diff", paths, ignored))

    async def apatch(self, paths: Paths = None, *, ignored: bool = False) -> bytes:
        return cast(bytes, await self._aperform("patch", paths, ignored))

    async def aapply(self, paths: Paths = None, *, ignored: bool = False) -> Applied:
        return _applied_of(await self._aperform("apply", paths, ignored))

    async def adiscard(self, paths: Paths = None, *, ignored: bool = False) -> None:
        await self._aperform("discard", paths, ignored)

    def _perform(self, action: str, paths: Paths, ignored: bool) -> Reply:
        return self._performer.perform(_review(action, paths, ignored))

    async def _aperform(self, action: str, paths: Paths, ignored: bool) -> Reply:
        return await self._performer.aperform(_review(action, paths, ignored))


class _Folder:
    """Leads a review to kept changes, in place of a sandbox."""

    def __init__(self, folder: HostPath, *, is_session: bool) -> None:
        self._place = {"folder": os.path.abspath(os.path.expanduser(folder)), "is_session": is_session}

    def perform(self, operation: Reply) -> Reply:
        return runtime.perform(runtime.library, {"changes": {**self._place, "review": operation["changes"]}})

    async def aperform(self, operation: Reply) -> Reply:
        return await runtime.aperform(runtime.library, {"changes": {**self._place, "review": operation["changes"]}})


def _review(action: str, paths: Paths, ignored: bool) -> object:
    named = None if paths is None else [os.fspath(path) for path in to_list(paths)]
    return {"changes": {"action": action, "paths": named, "ignored": ignored}}


def _changes_of(reply: Reply) -> list[Change]:
    return [Change(**change) for change in reply]


def _applied_of(reply: Reply) -> Applied:
    refused = [Refusal(Change(**refusal["change"]), refusal["reason"]) for refusal in reply["refused"]]
    return Applied(_changes_of(reply["written"]), refused, reply["ignored"])
