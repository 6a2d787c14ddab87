"""The C library would accept the name of any locale, and then format numbers and dates as C does."""

from types import ModuleType

from . import patches
from .exports import export

# What `locale -a` lists. The empty name stands for the environment's.
INSTALLED = {"", "c", "posix", "c.utf8", "c.utf-8"}
# What the C library calls C.UTF-8 when it is asked about all categories.
ALL_OF_UTF8 = "C.UTF-8;C;C;C;C;C"


def install() -> None:
    patches.on_import("_locale", refuse_other_locales)


def refuse_other_locales(module: ModuleType) -> None:
    native = module.setlocale
    reported: set[str] = set()

    def setlocale(category: int, locale: str | None = None, /) -> str:
        """Choose the locale of a category, or tell which it is."""
        # A program may put back the one that it started with, whatever that was called.
        if isinstance(locale, str) and locale not in reported and locale.lower() not in INSTALLED:
            raise module.Error("unsupported locale setting")
        name: str = native(category, locale)
        reported.add(name)
        return "C.UTF-8" if name == ALL_OF_UTF8 else name

    export(module, setlocale)
