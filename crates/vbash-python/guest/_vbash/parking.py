"""Keeps the modules that were imported beforehand, until a program asks for them.

They are not in `sys.modules`, where they would win over a user's own `random.py`. One is handed out, with all that
its import would have loaded, only if a real import would have found the same files.
"""

import _frozen_importlib as machinery
import builtins
import sys

# By name, since a program's tests may replace those of `os`.
from posix import getcwd, listdir, stat

from . import freshness, patches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

    type Scope = Mapping[str, object] | None

# Every module that was parked, and the names of those that nobody has asked for yet.
_modules: dict[str, ModuleType] = {}
_waiting: set[str] = set()
# For each, all that must come with it, and the first parts of those names.
_needs: dict[str, tuple[tuple[str, ...], frozenset[str]]] = {}
_detached: set[str] = set()
_refreshers: dict[str, Callable[[ModuleType], None]] = {}
_finders: list[object] = []
# For a folder on the search path, its time of change and what it could supply.
_listings: dict[str, tuple[int, set[str]]] = {}
_find_and_load: Callable[[str, object], ModuleType] = vars(machinery)["_find_and_load"]


def on_handing_out(name: str, refresh: Callable[[ModuleType], None]) -> None:
    """Calls `refresh` with that module, to renew what each process must have for itself."""
    _refreshers[name] = refresh


class Recording:
    """While it is entered, it notes which module imports which. When it is left, they are all parked."""

    def __init__(self, kept: set[str]) -> None:
        self.kept = kept
        self.imports: dict[str, set[str]] = {}
        self.loading: list[str] = []

    def __enter__(self) -> None:
        self.plain_import = builtins.__import__
        self.plain_load: Callable[[ModuleSpec], ModuleType] = vars(machinery)["_load_unlocked"]
        vars(builtins)["__import__"] = self.note_import
        vars(machinery)["_load_unlocked"] = self.note_load

    def __exit__(self, *failure: object) -> None:
        vars(builtins)["__import__"] = self.plain_import
        vars(machinery)["_load_unlocked"] = self.plain_load
        for name in [name for name in sys.modules if name not in self.kept and not is_provided(name)]:
            _modules[name] = sys.modules.pop(name)
        for name in _modules:
            needed = self.closure(name)
            in_order = tuple(other for other in _modules if other in needed)
            _needs[name] = (in_order, frozenset(other.partition(".")[0] for other in in_order))
        for name in _modules.keys() & self.imports:
            detach_from_package(name)
        _waiting.update(_modules)
        _finders[:] = sys.meta_path
        vars(machinery)["_find_and_load"] = find_parked_or_load

    def note_import(
        self, name: str, globals: Scope = None, locals: Scope = None, fromlist: Sequence[str] = (), level: int = 0
    ) -> ModuleType:
        module = self.plain_import(name, globals, locals, fromlist, level)
        if self.loading:
            if level > 0 and globals is not None:
                name = vars(machinery)["_resolve_name"](name, globals["__package__"], level)
            self.imports[self.loading[-1]] |= {name, *(f"{name}.{member}" for member in fromlist or ())}
        return module

    def note_load(self, spec: ModuleSpec) -> ModuleType:
        self.imports[spec.name] = set()
        self.loading.append(spec.name)
        before = set(sys.modules)
        try:
            return self.plain_load(spec)
        finally:
            self.loading.pop()
            # Some modules add others by themselves, as `collections` does `collections.abc`.
            self.imports[spec.name] |= sys.modules.keys() - before

    def closure(self, name: str) -> set[str]:
        found: set[str] = set()
        pending = [name]
        while pending:
            name = pending.pop()
            if name in _modules and name not in found:
                found.add(name)
                pending.append(name.rpartition(".")[0])
                pending.extend(self.imports.get(name, ()))
        return found


def detach_from_package(name: str) -> None:
    """A package must not show a module that importing the package alone would not load."""
    package, _, member = name.rpartition(".")
    if package not in _modules or name in _needs[package][0]:
        return
    if vars(_modules[package]).get(member) is _modules[name]:
        delattr(_modules[package], member)
        _detached.add(name)


def is_provided(name: str) -> bool:
    """No import could load such a module again."""
    spec = getattr(sys.modules[name], "__spec__", None)
    return spec is not None and spec.loader is None


def find_parked_or_load(name: str, importer: object) -> ModuleType:
    if name in _waiting and name not in sys.modules and hand_out(name):
        return sys.modules[name]
    return _find_and_load(name, importer)


def hand_out(name: str) -> bool:
    needed, first_parts = _needs[name]
    absent = []
    for other in needed:
        if other in _waiting and other not in sys.modules:
            absent.append(other)
        elif sys.modules.get(other) is not _modules[other]:
            # The program has replaced it, or has removed it to have it loaded anew.
            return False
    if sys.meta_path[: len(_finders)] != _finders or could_be_hidden(first_parts):
        return False
    for other in absent:
        sys.modules[other] = _modules[other]
    _waiting.difference_update(absent)
    for other in _detached.intersection(absent):
        package, _, member = other.rpartition(".")
        setattr(_modules[package], member, _modules[other])
    for other in _refreshers.keys() & absent:
        _refreshers[other](_modules[other])
    return True


def could_be_hidden(names: frozenset[str]) -> bool:
    """Whether the search path could lead to another module of one of these names."""
    for entry in sys.path:
        if entry == patches.LIBRARY:
            return False
        try:
            if not names.isdisjoint(names_in(entry if entry[:1] == "/" else getcwd() + "/" + entry)):
                return True
        except FileNotFoundError:
            continue
        except OSError, TypeError, ValueError:
            # It may be a zip file, or a name that a hook understands.
            return True
    return True


def names_in(folder: str) -> set[str]:
    changed = stat(folder).st_mtime_ns
    listing = _listings.get(folder)
    if listing is not None and listing[0] == changed:
        return listing[1]
    names = {name.removesuffix(".pyc").removesuffix(".py") for name in listdir(folder)}
    if not freshness.is_now(changed / 1e9):
        _listings[folder] = (changed, names)
    return names
