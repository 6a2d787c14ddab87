"""Ends a process, in place of `Py_FinalizeEx`.

That function frees every object, which would take most of a short program's time. This one does only what can be seen
from outside: it runs the exit handlers and the finalizers, and flushes the streams.
"""

import _io
import atexit
import gc
import sys
from types import FunctionType, ModuleType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

# A finalizer may make further objects that have one.
MAX_ROUNDS = 8
# These lead to everything, and belong to no one object.
SHARED_KINDS = (type, ModuleType, FunctionType)


def finish() -> int:
    """Returns -1 if the standard output could not be written, and else 0."""
    shut_down_threads = getattr(sys.modules.get("threading"), "_shutdown", None)
    if shut_down_threads is not None:
        attempt(shut_down_threads, "on threading shutdown")
    vars(atexit)["_run_exitfuncs"]()
    is_flushed = flush_streams()

    # As in a real interpreter, finalizers print to the streams that the process started with.
    sys.stdout, sys.stderr = getattr(sys, "__stdout__", None), getattr(sys, "__stderr__", None)
    # Nor can they import this, so a warning does not suggest it.
    sys.modules.setdefault("tracemalloc", None)  # type: ignore[arg-type]
    finalize_all()
    return 0 if is_flushed and flush_streams() else -1


def flush_streams() -> bool:
    is_flushed = True
    for name, activity in (("stdout", "while flushing sys.stdout"), ("stderr", None)):
        stream: Any = getattr(sys, name, None)
        if is_open(stream):
            is_flushed &= attempt(lambda: stream.flush(), activity)  # noqa: B023
    return is_flushed


def is_open(stream: object) -> bool:
    try:
        return stream is not None and not getattr(stream, "closed", False)
    except ValueError:
        # It has handed its buffer on, with `detach`.
        return False


def finalize_all() -> None:
    gc.unfreeze()
    gc.disable()
    # Holding an object keeps it from being freed, and so from being finalized twice.
    passed = {id(layer): layer for layer in standard_layers()}
    for _ in range(MAX_ROUNDS):
        waiting = [thing for thing in with_finalizers() if id(thing) not in passed]
        if not waiting:
            return
        passed.update((id(thing), thing) for thing in waiting)
        for thing in in_safe_order(waiting):
            finalize(thing)


def standard_layers() -> list[object]:
    """The standard streams stay open to the end."""
    layers: list[object] = []
    for name in ("__stdin__", "__stdout__", "__stderr__"):
        stream = getattr(sys, name, None)
        layers += [stream, *gc.get_referents(stream)]
    buffers = [layer for layer in layers if isinstance(layer, _io._BufferedIOBase)]
    return layers + gc.get_referents(*buffers)


def with_finalizers() -> list[object]:
    objects = gc.get_objects()
    # By identity, since a metaclass may make a class unhashable.
    kinds = list(map(type, objects))
    distinct = dict(zip(map(id, kinds), kinds, strict=True))
    wanted = {key for key, kind in distinct.items() if any("__del__" in vars(base) for base in kind.__mro__)}
    return [thing for thing, kind in zip(objects, kinds, strict=True) if id(kind) in wanted]


def in_safe_order(things: list[object]) -> list[object]:
    """Files close last, and each before the one that it writes to, so that nothing that was written is lost."""
    files = {id(thing): thing for thing in things if issubclass(type(thing), _io._IOBase)}
    inner_first: list[object] = []

    def add(file: object) -> None:
        referents = gc.get_referents(file)
        attributes = [value for table in referents if type(table) is dict for value in table.values()]
        for inner in referents + attributes:
            if files.pop(id(inner), None) is not None:
                add(inner)
        inner_first.append(file)

    others = [thing for thing in things if id(thing) not in files]
    while files:
        add(files.popitem()[1])
    return owners_first(others) + inner_first[::-1]


def owners_first(things: list[object]) -> list[object]:
    """Puts an object before those that it holds, which its finalizer may need, as counting references does.

    The main program's classes tie its variables into a cycle, so real Python takes their objects as they were made.
    """
    owners = {id(thing) for thing in things if is_from_library(getattr(type(thing), "__del__", None))}
    if not owners or len(things) == 1:
        return things
    wanted = set(map(id, things))
    seen: set[int] = set()
    held_first: list[object] = []
    pending = [(thing, False) for thing in things]
    while pending:
        thing, is_explored = pending.pop()
        if is_explored:
            held_first.append(thing)
        elif id(thing) not in seen and not issubclass(type(thing), SHARED_KINDS):
            seen.add(id(thing))
            if id(thing) in wanted:
                pending.append((thing, True))
            if id(thing) in owners or id(thing) not in wanted:
                pending += [(held, False) for held in filter(gc.is_tracked, gc.get_referents(thing))]
    return held_first[::-1] + [thing for thing in things if id(thing) not in seen]


def is_from_library(finalizer: object) -> bool:
    return isinstance(finalizer, FunctionType) and finalizer.__module__ != "__main__"


def finalize(thing: object) -> None:
    if not gc.is_finalized(thing):
        finalizer = getattr(type(thing), "__del__")  # noqa: B009
        attempt(lambda: finalizer(thing), f"while calling deallocator {finalizer!r}")


def attempt(step: Callable[[], object], activity: str | None) -> bool:
    """Tells whether the step succeeded. A failure is reported if the activity has a name."""
    try:
        step()
    except BaseException as error:
        failure = error
    else:
        return True
    if activity is not None:
        attempt(lambda: report(failure, activity), None)
    return False


def report(error: BaseException, activity: str) -> None:
    print(f"Exception ignored {activity}:", file=sys.stderr)
    sys.__excepthook__(type(error), error, error.__traceback__)
