"""The arguments of dot commands."""

import re

from .streams import complain, decode, encode

WORD = re.compile(r"""'([^']*)'?|"((?:\\.|[^"])*)"?|(\S+)""", re.DOTALL | re.ASCII)
ESCAPE = re.compile(rb"\\(?:([0-7]{1,3})|x([0-9a-fA-F]{1,2})|(.))", re.DOTALL)
LETTERS = dict(zip(b"abtnvfr", b"\a\b\t\n\v\f\r", strict=True))
INTEGER = re.compile(r"[-+]?(?:0x[0-9a-fA-F]+|[0-9]+)")


def _unescape(found: re.Match[bytes]) -> bytes:
    octal, hexadecimal, other = found.groups()
    if other:
        return bytes([LETTERS.get(other[0], other[0])])
    return bytes([int(octal, 8) & 0xFF if octal else int(hexadecimal, 16)])


def split(line: str) -> list[str]:
    """Only double quotes give backslashes a meaning."""
    words = []
    for found in WORD.finditer(line):
        if found[2] is None:
            words.append(found[1] or found[3] or "")
        else:
            words.append(decode(ESCAPE.sub(_unescape, encode(found[2])).partition(b"\0")[0]))
    return words


def option(word: str) -> str:
    """An option has one dash or two. This gives it one, and leaves other words as they are."""
    return word[1:] if word.startswith("--") else word


def integer(word: str) -> int:
    found = INTEGER.match(word)
    return int(found[0], 16 if "x" in found[0] else 10) if found else 0


def boolean(word: str) -> bool:
    if INTEGER.fullmatch(word):
        return integer(word) != 0
    if word.lower() not in ("on", "yes", "off", "no"):
        complain(f'ERROR: Not a boolean value: "{word}". Assuming "no".')
    return word.lower() in ("on", "yes")
