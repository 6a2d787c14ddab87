"""Splits the input of `.import` into records.

The csv module would not do: SQLite's rules for stray quotes and blank lines differ, and it reports them by line.
"""

import codecs
import re
from collections.abc import Iterator
from typing import IO

from .streams import complain

CHUNK = 64 * 1024


class Records:
    def __init__(self, file: IO[bytes], name: str, separators: tuple[str, str], quoting: bool) -> None:
        self.file = file
        self.name = name
        self.separator, self.terminator = separators
        self.quoting = quoting
        # The line on which the latest record starts, and the number of lines that have ended.
        self.line = 0
        self.lines_read = 0
        self.is_utf8 = True
        self._at_last_line = False
        separator = re.escape(self.separator)
        field = rf'"(?:[^"]++|"")*+"|(?!")[^{separator}]*+'
        self._well_formed = re.compile(rf"(?:{field})(?:{separator}(?:{field}))*+")
        self._field = re.compile(rf'(?:"((?:[^"]++|"")*+)"|([^{separator}]*+)){separator}')
        self._lines = self._read_lines()

    def _read_lines(self) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder("utf-8-sig" if self.quoting else "utf-8")("surrogateescape")
        unfinished: list[str] = []
        while True:
            data = self.file.read(CHUNK)
            text = decoder.decode(data, final=not data)
            if not text.isascii():
                try:
                    text.encode()
                except UnicodeEncodeError:
                    self.is_utf8 = False
            first, *others = text.split(self.terminator)
            unfinished.append(first)
            if others:
                yield "".join(unfinished)
                unfinished = [others.pop()]
                yield from others
            if not data:
                break
        if last := "".join(unfinished):
            self._at_last_line = True
            yield last

    def __iter__(self) -> Iterator[list[str]]:
        separator, quoting = self.separator, self.quoting
        for line in self._lines:
            self.line = self.lines_read = self.lines_read + 1
            bare = line.removesuffix("\r") if quoting and not self._at_last_line else line
            if not quoting or '"' not in bare:
                yield bare.split(separator)
            elif self._well_formed.fullmatch(bare):
                fields = self._field.findall(bare + separator)
                yield [plain or quoted.replace('""', '"') for quoted, plain in fields]
            else:
                yield self._irregular(line)
        if self._at_last_line:
            self.lines_read -= 1

    def _irregular(self, line: str) -> list[str]:
        """A record that has a line break in quotes, or a stray quote."""
        fields = []
        rest: str | None = line
        while rest is not None:
            if rest.startswith('"'):
                field, rest = self._quoted(rest[1:])
            elif self.separator in rest:
                field, _, rest = rest.partition(self.separator)
            else:
                field, rest = rest if self._at_last_line else rest.removesuffix("\r"), None
            fields.append(field)
        return fields

    def _quoted(self, text: str) -> tuple[str, str | None]:
        """The field whose opening quote comes before `text`, and the rest of the record if there is more."""
        first_line = self.lines_read
        parts = []
        start = 0
        while True:
            quote = text.find('"', start)
            if quote < 0:
                parts.append(text[start:] + ("" if self._at_last_line else self.terminator))
                following = next(self._lines, None)
                if following is None:
                    complain(f'{self.name}:{first_line}: unterminated "-quoted field')
                    return "".join(parts), None
                self.lines_read += 1
                text, start = following, 0
                continue
            parts.append(text[start:quote])
            start = quote + 1
            after = text[start : start + 2]
            if after in ("", "\r"):
                return "".join(parts), None
            if after[0] == self.separator:
                return "".join(parts), text[start + 1 :]
            parts.append('"')
            if after[0] == '"':
                start += 1
            elif after[0] != "\r":
                complain(f'{self.name}:{self.lines_read}: unescaped " character')
