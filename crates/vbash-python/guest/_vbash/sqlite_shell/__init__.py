"""The `sqlite3` command."""

import os
import signal
import sqlite3

from . import command_line
from .shell import Exit, Shell
from .streams import complain


def main(argv: list[str]) -> int:
    """Runs the command with the arguments that follow its name, and returns its exit status."""
    # Python would not see a signal until SQLite had finished its statement.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        shell = Shell()
        try:
            return command_line.run(shell, argv)
        except Exit as end:
            return end.status
        finally:
            shell.finish()
    except MemoryError:
        complain("Error: out of memory")
    except OSError as error:
        complain(f"Error: {os.strerror(error.errno) if error.errno else error}")
    except sqlite3.Error as error:
        complain(f"Error: {error}")
    return 1
