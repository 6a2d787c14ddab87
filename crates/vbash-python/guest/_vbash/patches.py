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


def replace_in_machinery(name: str, function: Callable[..., object]) -> None:
    """The function takes the machinery's file name, so that tracebacks and warnings pass it over."""
    file_name = _load.__code__.co_filename
    function.__code__ = function.__code__.replace(co_filename=file_name)
    vars(machinery)[name] = function


def load_and_patch(spec: ModuleSpec) -> ModuleType:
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
    replace_in_machinery("_load_unlocked", load_and_patch)
