"""Changes modules of the standard library as they are imported."""

import _frozen_importlib as machinery
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from importlib.machinery import ModuleSpec
    from types import ModuleType

LIBRARY = os.path.dirname(os.path.dirname(__file__))

_patches: dict[str, list[Callable[[ModuleType], None]]] = {}
_wrappers: dict[str, Callable[[Callable[[], ModuleType]], ModuleType]] = {}
_load: Callable[[ModuleSpec], ModuleType] = vars(machinery)["_load_unlocked"]


def on_import(name: str, patch: Callable[[ModuleType], None]) -> None:
    """Calls `patch` with that module whenever it has been loaded, and now if it is there already."""
    _patches.setdefault(name, []).append(patch)
    if name in sys.modules:
        patch(sys.modules[name])


def provide(name: str, module: ModuleType) -> None:
    """Adds a module, as if it were built in."""
    module.__spec__ = machinery.ModuleSpec(name, None, origin="built-in")
    sys.modules[name] = module


def around_import(name: str, wrapper: Callable[[Callable[[], ModuleType]], ModuleType]) -> None:
    """Has `wrapper` load a module from outside the standard library, with the function that it is given."""
    _wrappers[name] = wrapper


def keep_changes(*names: str) -> None:
    """A built-in module that a program removes and imports again gets all that was put into the first one."""
    for name in names:
        _patches.setdefault(name, []).append(copier_of(sys.modules[name]))


def copier_of(first: ModuleType) -> Callable[[ModuleType], None]:
    return lambda module: vars(module).update(vars(first))


def load_and_patch(spec: ModuleSpec) -> ModuleType:
    if spec.name in _wrappers:
        return _wrappers[spec.name](lambda: _load(spec))
    module = _load(spec)
    if spec.name in _patches and is_standard(spec):
        for patch in _patches[spec.name]:
            patch(module)
    return module


def is_standard(spec: ModuleSpec) -> bool:
    """A module of the user's may have the same name."""
    origin = spec.origin or ""
    return origin in ("built-in", "frozen") or origin.startswith(LIBRARY + "/")


def install() -> None:
    vars(machinery)["_load_unlocked"] = load_and_patch
