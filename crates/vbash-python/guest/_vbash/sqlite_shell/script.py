"""Reads input line by line, and runs its dot commands and SQL."""

import os
import re
import time
from typing import IO

from . import commands, statements, tokens
from .shell import Failure, Quit, Shell, Usage
from .statements import StatementError
from .streams import Stream, complain, decode, encode

MOST_NESTING = 25
MAY_END_STATEMENT = re.compile(r";\s*(?:$|--|/\*)|\*/")
# One row of constants, in UTF-8.
PLAIN_INSERT = re.compile(
    r"""(?:INSERT INTO|insert into) (?:\w++|"[\w ]++") ?(?:\([\w, ]++\) )?(?:VALUES|values) ?"""
    r"""\((?:[0-9, .+eNULX]++|-[0-9]|'[^'\udc80-\udcff]*+')*+\);""",
    re.ASCII,
)
OTHER_TERMINATOR = re.compile(r"\s*(?:/|go)\s*(?:--.*)?", re.IGNORECASE)


def run_argument(shell: Shell, text: str) -> int:
    """Runs one argument of the command line, and returns its status."""
    if text.startswith("."):
        return _run_command(shell, text)
    try:
        statements.run(shell, text)
    except StatementError as error:
        complain(f"Error: {'stepping' if error.prepared else 'in prepare'}, {error}")
        return error.code
    return 0


def _end_once(shell: Shell) -> None:
    if shell.redirected_once:
        shell.redirect(None)


def _run_command(shell: Shell, line: str) -> int:
    before = shell.redirection
    try:
        return commands.run(shell, line)
    finally:
        if shell.redirection is before:
            _end_once(shell)


def _report(failure: StatementError, line_number: int | None) -> None:
    place = "" if line_number is None else f" near line {line_number}"
    complain(f"{'Runtime' if failure.prepared else 'Parse'} error{place}: {failure}")


def _run_sql(shell: Shell, sql: str, line_number: int | None) -> int:
    started = (time.monotonic(), os.times()) if shell.timer else None
    failure = None
    try:
        statements.run(shell, sql)
    except StatementError as error:
        failure = error
    if started:
        real, now = time.monotonic() - started[0], os.times()
        user, system = now.user - started[1].user, now.system - started[1].system
        shell.print(f"Run Time: real {real:.6f} user {user:.6f} sys {system:.6f}")
    if failure:
        _report(failure, line_number)
    elif shell.count_changes:
        changes, total = shell.database.execute("SELECT changes(), total_changes()").fetchone()
        shell.print(f"changes: {changes}   total_changes: {total}")
    _end_once(shell)
    return 1 if failure else 0


def _echo(shell: Shell, text: str) -> None:
    if shell.echo:
        shell.print(text)


class Reader:
    def __init__(self, shell: Shell, prompting: bool) -> None:
        self.shell = shell
        self.prompting = prompting
        self.pending: list[str] = []
        self.first_line = 0
        self.failures = 0

    def read(self, file: IO[bytes]) -> None:
        shell = self.shell
        number = 0
        while self.prompting or not (self.failures and shell.bail):
            shell.out.flush()
            if self.prompting:
                shell.stdout.write(encode(shell.prompts[bool(self.pending)]))
                shell.stdout.flush()
            line = file.readline()
            if not line:
                if self.prompting:
                    shell.stdout.write(b"\n")
                break
            number += 1
            if b"\0" in line:
                complain(f"Error: line {number} has a NUL byte")
                self.failures += 1
                return
            self.take(decode(line[:-2] if line.endswith(b"\r\n") else line.removesuffix(b"\n")), number)
        if self.pending:
            self.run_pending()

    def take(self, line: str, number: int) -> None:
        if not self.pending:
            if line.startswith(("INSERT", "insert")) and self.insert(line, number):
                return
            if line.startswith((".", "#")):
                _echo(self.shell, line)
                if line[0] == ".":
                    self.failures += _run_command(self.shell, line)
                return
            if tokens.skip_blank(line) == len(line) and tokens.is_complete(";" + line):
                _echo(self.shell, line)
                return
            self.first_line = number
            line = line.lstrip(" \t\r\f")
        if OTHER_TERMINATOR.fullmatch(line) and tokens.is_complete("\n".join(self.pending) + ";"):
            line = ";"
        self.pending.append(line)
        if not MAY_END_STATEMENT.search(line):
            return
        sql = "\n".join(self.pending)
        if tokens.is_complete(sql):
            self.run_pending()
        elif tokens.skip_blank(sql) == len(sql) and tokens.is_complete(";" + sql):
            # It was all a comment, so a dot command may follow.
            _echo(self.shell, sql)
            self.pending.clear()

    def insert(self, line: str, number: int) -> bool:
        """A short way for the lines of which a dump consists. Tells whether this is such a line."""
        shell = self.shell
        is_watched = shell.echo or shell.timer or shell.count_changes or shell.show_plans or shell.redirected_once
        if is_watched or self.prompting or not PLAIN_INSERT.fullmatch(line):
            return False
        try:
            statements.run_plain(shell, line)
        except StatementError as failure:
            _report(failure, number)
            self.failures += 1
        return True

    def run_pending(self) -> None:
        sql = "\n".join(self.pending)
        self.pending.clear()
        _echo(self.shell, sql)
        self.failures += _run_sql(self.shell, sql, None if self.prompting else self.first_line)


def run_file(shell: Shell, file: IO[bytes], name: str, prompting: bool = False) -> int:
    """Returns 1 if anything failed."""
    if shell.nesting >= MOST_NESTING:
        complain(f"{name}: Input nesting limit ({MOST_NESTING}) reached. Check recursion.")
        return 1
    reader = Reader(shell, prompting)
    shell.nesting += 1
    try:
        reader.read(file)
    except Quit:
        pass
    finally:
        shell.nesting -= 1
    return min(reader.failures, 1)


def read_command(shell: Shell, arguments: list[str]) -> int:
    if len(arguments) != 1:
        raise Usage
    try:
        stream = Stream(arguments[0], writing=False)
    except OSError:
        raise Failure(f'Error: cannot open "{arguments[0]}"') from None
    try:
        return run_file(shell, stream.file, stream.name)
    finally:
        stream.close()
