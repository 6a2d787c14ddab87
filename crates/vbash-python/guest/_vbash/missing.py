"""Finds the stand-ins for modules that this build lacks, and says why the other ones cannot be imported."""

import _imp
import os
import sys
from _frozen_importlib_external import PathFinder

from . import patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import NoReturn

# As on Debian, a file of the user's can hide only those of the second kind.
BUILT_IN_STAND_INS = {"fcntl", "grp", "pwd"}
STAND_INS = {"_bz2", "_lzma", "resource", "termios"}
STAND_INS_FOLDER = os.path.join(os.path.dirname(__file__), "stand_ins")

USE_THE_HOST = "run the host's python3 as a host command instead"
NO_INSTALLER = f"cannot install packages; unpack pure-Python wheels into a folder on PYTHONPATH, or {USE_THE_HOST}"
# Each reason follows "the sandbox's Python".
REASONS = {
    "_ctypes": f"cannot call native code; {USE_THE_HOST}",
    "_curses": f"has no terminal; {USE_THE_HOST}",
    "_curses_panel": f"has no terminal; {USE_THE_HOST}",
    "_dbm": "has no ndbm; use dbm.sqlite3",
    "_gdbm": "has no gdbm; use dbm.sqlite3",
    "_interpreters": f"has only one interpreter in a process; {USE_THE_HOST}",
    "_ssl": f"has no sockets and no TLS; use the curl command, or {USE_THE_HOST}",
    "_tkinter": f"has no display; {USE_THE_HOST}",
    "_zstd": "has no Zstandard; use the zstd command",
    "mmap": f"cannot map files into memory; read the file, or {USE_THE_HOST}",
    "pip": NO_INSTALLER,
    "readline": "has no line editing",
    "syslog": "has no system log",
}


def install() -> None:
    sys.meta_path.insert(sys.meta_path.index(PathFinder), BuiltInStandIns)
    sys.meta_path.append(LastResort)
    vars(_imp)["create_dynamic"] = refuse_extension
    patches.on_import("runpy", explain_missing_program)
    patches.on_import("venv", refuse_environments)
    patches.on_import("ensurepip", refuse_pip)
    patches.on_import("_pyrepl.main", use_plain_prompt)


class BuiltInStandIns:
    """It comes before the search path."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> ModuleSpec | None:
        return PathFinder.find_spec(name, [STAND_INS_FOLDER]) if name in BUILT_IN_STAND_INS else None


class LastResort:
    """The last of `sys.meta_path`."""

    @staticmethod
    def find_spec(name: str, path: Sequence[str] | None = None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in STAND_INS:
            return PathFinder.find_spec(name, [STAND_INS_FOLDER])
        # `importlib.util.find_spec` only asks, and must get None.
        importer = sys._getframe(1).f_back
        if importer is None or importer.f_code.co_name != "_find_and_load_unlocked":
            return None
        # A finder that the program added may still know the module.
        for finder in sys.meta_path[sys.meta_path.index(LastResort) + 1 :]:
            if hasattr(finder, "find_spec") and (spec := finder.find_spec(name, path, target)):
                return spec
        if name in REASONS:
            raise ModuleNotFoundError(absence_of(name), name=name)
        if file := find_extension(name, sys.path if path is None else path):
            raise ImportError(about_extension(name, file), name=name, path=file)
        return None


def absence_of(name: str) -> str:
    return f"No module named '{name}': the sandbox's Python {REASONS[name]}"


def about_extension(name: str, file: str) -> str:
    return f"'{name}' is a C extension ({file}), which the sandbox's Python cannot load; {USE_THE_HOST}"


def find_extension(name: str, folders: Sequence[str]) -> str | None:
    """A module compiled for some other Python, among the files that the failed search has just listed."""
    start = name.rpartition(".")[2] + "."
    for folder in folders:
        finder = sys.path_importer_cache.get(folder or working_folder())
        for file in getattr(finder, "_path_cache", ()):
            if file.startswith(start) and file.endswith((".so", ".pyd")):
                return os.path.join(folder, file)
    return None


def working_folder() -> str:
    try:
        return os.getcwd()
    except OSError:
        return ""


def refuse_extension(spec: ModuleSpec, file: object = None) -> NoReturn:
    raise ImportError(about_extension(spec.name, str(spec.origin)), name=spec.name, path=spec.origin)


def explain_missing_program(runpy: ModuleType) -> None:
    """Gives `python3 -m pip` its reason."""
    find: Callable[[str, type[Exception]], object] = runpy._get_module_details

    def _get_module_details(mod_name: str, error: type[Exception] = ImportError) -> object:
        try:
            return find(mod_name, error)
        except error as failure:
            if mod_name in REASONS and str(failure) == f"No module named {mod_name}":
                raise error(absence_of(mod_name)) from None
            raise

    vars(runpy)["_get_module_details"] = _get_module_details


def refuse_environments(venv: ModuleType) -> None:
    def create(self: object, env_dir: object) -> NoReturn:
        raise NotImplementedError(f"the sandbox's Python has no virtual environments, and {NO_INSTALLER}")

    venv.EnvBuilder.create = create


def use_plain_prompt(prompt: ModuleType) -> None:
    """The one with line editing needs `termios`. Without a reason, the plain one starts with no warning."""
    vars(prompt).update(CAN_USE_PYREPL=False, FAIL_REASON="")


def refuse_pip(ensurepip: ModuleType) -> None:
    def _bootstrap(**options: object) -> NoReturn:
        raise SystemExit(f"ensurepip: the sandbox's Python {NO_INSTALLER}")

    vars(ensurepip)["_bootstrap"] = _bootstrap
