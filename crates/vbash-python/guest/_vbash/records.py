"""Tuples with named fields, like those that modules written in C return."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable


class Record(tuple[object, ...]):
    """A subclass names its fields in `__match_args__`."""

    __slots__ = ()
    __match_args__: tuple[str, ...] = ()

    def __init_subclass__(cls) -> None:
        for index, name in enumerate(cls.__match_args__):
            setattr(cls, name, property(getter_of(index)))

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={value!r}" for name, value in zip(self.__match_args__, self, strict=True))
        return f"{type(self).__module__}.{type(self).__name__}({fields})"


def getter_of(index: int) -> Callable[[Record], object]:
    return lambda record: record[index]
