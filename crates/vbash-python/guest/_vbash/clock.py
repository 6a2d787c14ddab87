"""The local time zone, the database of zones, and glibc's extensions to `strftime`."""

import io
import os
import time
from types import ModuleType

from . import kernel, patches
from .exports import export

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    type Moment = time.struct_time | tuple[int, int, int, int, int, int, int, int, int]

YEAR = 365 * 86400 + 6 * 3600
# The letters that the C library here formats as glibc does.
NATIVE_LETTERS = frozenset("aAbBcCdDeFgGhHIjmMnprRStTuUVwWxXyY%")
FLAGS = "-_0^#"
MOST_REMEMBERED = 256

native_strftime = time.strftime
native_formats: set[str] = set()


def install() -> None:
    export(time, tzset, strftime)
    # A process has one thread.
    export(time, thread_time=time.process_time, thread_time_ns=time.process_time_ns)
    patches.on_import("zoneinfo._common", add_bundled_zones)
    patches.on_import("zoneinfo._tzpath", list_bundled_zones)


def start() -> None:
    if "TZ" in os.environ:
        describe_zone()


def tzset() -> None:
    """Take the local time zone from the variable TZ."""
    kernel.call("set_zone", os.environb.get(b"TZ", b""))
    describe_zone()


def describe_zone() -> None:
    january = int(time.time()) // YEAR * YEAR
    seasons = time.localtime(january), time.localtime(january + YEAR // 2)
    winter, summer = sorted(seasons, key=lambda season: season.tm_gmtoff)
    export(time, timezone=-winter.tm_gmtoff, altzone=-summer.tm_gmtoff, tzname=(winter.tm_zone, summer.tm_zone))
    export(time, daylight=int(winter.tm_gmtoff != summer.tm_gmtoff))


def strftime(format: str, /, *moment: Moment) -> str:
    """Format a time, or the present one."""
    if not isinstance(format, str) or format in native_formats or len(moment) > 1:
        return native_strftime(format, *moment)
    pieces = list(split_format(format))
    if all(piece[0] != "%" or piece[1:] in NATIVE_LETTERS for piece in pieces):
        if len(native_formats) < MOST_REMEMBERED:
            native_formats.add(format)
        return native_strftime(format, *moment)
    when = moment[0] if moment else time.localtime()
    return "".join(expand(piece, when) if piece[0] == "%" else piece for piece in pieces)


def split_format(format: str) -> Iterator[str]:
    """Each directive, with its flags and width, and each text between two."""
    while format:
        if format[0] == "%":
            rest = format[1:].lstrip(FLAGS).lstrip("0123456789")
            rest = rest[2:] if rest.startswith(("E", "O")) else rest[1:]
            end = len(format) - len(rest)
        else:
            end = len(format.partition("%")[0])
        yield format[:end]
        format = format[end:]


def expand(directive: str, when: Moment) -> str:
    letter = directive[1:][-1:]
    text = field(letter, when)
    if text is None:
        return directive
    modifiers = directive[1:-1].rstrip("EO")
    digits = modifiers.lstrip(FLAGS)
    flags = modifiers.removesuffix(digits)
    if "#" in flags and letter in "pZ":
        text = text.lower()
    elif ("^" in flags and letter != "P") or ("#" in flags and letter in "aAbBh"):
        text = text.upper()

    padding = flags.replace("^", "").replace("#", "")[-1:]
    width = int(digits or 0)
    if not text.strip().isdigit():
        return text.rjust(width, "0" if padding == "0" else " ")
    if padding != "-":
        width = max(width, len(text))
    has_blanks = padding in ("_", "-") or (not padding and letter in "ekls")
    return str(int(text)).rjust(width, " " if has_blanks else "0")


def field(letter: str, when: Moment) -> str | None:
    match letter:
        case "k":
            return native_strftime("%H", when)
        case "l":
            return native_strftime("%I", when)
        case "P":
            return native_strftime("%p", when).lower()
        case "s":
            return str(int(time.mktime(when)))
        case "z":
            offset = getattr(when, "tm_gmtoff", None) or 0
            hours, minutes = divmod(abs(offset) // 60, 60)
            return "" if when[8] < 0 else f"{'-' if offset < 0 else '+'}{hours:02}{minutes:02}"
        case "Z":
            return getattr(when, "tm_zone", None) or ("" if when[8] < 0 else time.tzname[when[8] > 0])
    return native_strftime("%" + letter, when) if letter in NATIVE_LETTERS else None


def add_bundled_zones(common: ModuleType) -> None:
    """`zoneinfo` calls this function for a zone that is in no folder of `TZPATH`."""
    from_package: Callable[[str], object] = common.load_tzdata

    def load_tzdata(key: str) -> object:
        found = kernel.call("zone_file", key) if key.isascii() and key.isprintable() else []
        return io.BytesIO(found[0]) if found else from_package(key)

    export(common, load_tzdata)


def list_bundled_zones(tzpath: ModuleType) -> None:
    installed: Callable[[], set[str]] = tzpath.available_timezones

    def available_timezones() -> set[str]:
        """Return the names of all time zones."""
        return installed() | {name.decode() for name in kernel.call("zone_names")}

    export(tzpath, available_timezones)
