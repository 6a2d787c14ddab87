"""Helps to give built-in modules the functions and constants that WASI lacks."""

import os
import posix
from types import FunctionType, ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class BuiltIn(staticmethod):  # type: ignore[type-arg]
    """Like a function in C, it does not become a method when a class holds it."""

    __name__: str

    def __get__(self, instance: object, owner: type | None = None, /) -> Callable[..., object]:
        return self

    def __repr__(self) -> str:
        return f"<built-in function {self.__name__}>"

    def __reduce__(self) -> str:
        return self.__name__


def export(module: ModuleType, /, *functions: Callable[..., object], **values: object) -> None:
    """Adds functions and classes by their own names, and other values by the given ones."""
    for function in functions:
        # Pickle finds a function by its module and name.
        function.__module__ = module.__name__
        function.__qualname__ = function.__name__
        if isinstance(function, FunctionType):
            # `inspect.signature` would fail on a name that was imported only for type checking.
            function.__annotations__ = {}
            function = BuiltIn(function)
        vars(module)[function.__name__] = function
    vars(module).update(values)


def export_to_os(*functions: Callable[..., object], **values: object) -> None:
    """`os` has copied the names of `posix` already, so both need them."""
    export(posix, *functions, **values)
    added = {name: vars(posix)[name] for name in (*(function.__name__ for function in functions), *values)}
    vars(os).update(added)
    public: list[str] = vars(os)["__all__"]
    public += [name for name in added if name not in public]


def os_error(number: int, *path: object) -> OSError:
    return OSError(number, os.strerror(number), *path)


def descriptor_of(file: object) -> int:
    if isinstance(file, int):
        return file
    fileno = getattr(file, "fileno", None)
    if fileno is None:
        raise TypeError("argument must be an int, or have a fileno() method.")
    return int(fileno())
