"""The table of dot commands."""

import sqlite3
from collections.abc import Callable

from . import dump, files, importing, parameters, schema, settings, words
from .shell import Exit, Failure, Quit, Shell, Usage, not_implemented
from .streams import complain

LACKING = """archive auth check clone connection crlf dbconfig dbinfo dbtotxt excel expert filectrl imposter intck limit
    lint load log nonce progress recover scanstats session sha3sum stats testcase trace vfsinfo vfslist vfsname
    www""".split()
MODE_DETAILS = """\
   MODE is ascii, box, column, csv, html, insert, json, line, list, markdown, qbox, quote, table, tabs or tcl.
   --escape ascii|symbol|off   How control characters are shown
   --wrap N                    Break the cells of a table after N columns
   --wordwrap on|off, --ww     Break them between words
   --quote, --noquote          Write them as SQL literals, or not
   TABLE                       The table that the insert mode names"""
IMPORT_DETAILS = """\
   A missing TABLE is created, with the first row as its column names. A FILE that starts with | is a command.
   --csv, --ascii   Use these separators, and not those of the output mode
   --skip N         Leave out the first N rows
   --schema S       Look for TABLE in the database S
   -v               Say what was done"""
DUMP_DETAILS = """\
   --data-only         Write only the INSERT statements
   --newlines          Leave line breaks in text as they are
   --nosys             Leave out SQLite's own tables
   --preserve-rowids   Write each row's rowid too"""
OUTPUT_DETAILS = "   A FILE that starts with | is a command. --bom starts the output with a byte order mark."
OPEN_DETAILS = "   The options are --new, which erases FILE first, --readonly and --ifexists."
PARAMETER_DETAILS = "   CMD is init, list, clear, set NAME VALUE or unset NAME."

type Action = Callable[[Shell, list[str]], int | None]


class Command:
    def __init__(self, usage: str, shortest: int, action: Action, summary: str, details: str = "") -> None:
        self.name = usage.split()[0]
        self.usage = "." + usage
        # The length of its shortest abbreviation.
        self.shortest = shortest
        self.action = action
        self.summary = f"{self.usage:24} {summary}"
        self.details = details

    def help(self) -> str:
        return f"{self.summary}\n{self.details}".rstrip()


def version() -> str:
    """The library's version, and the date and hash of its source."""
    (source,) = sqlite3.connect(":memory:").execute("SELECT sqlite_source_id()").fetchone()
    return f"{sqlite3.sqlite_version} {source}"


def _exit(_shell: Shell, arguments: list[str]) -> None:
    status = words.integer(arguments[0]) if arguments else 0
    raise Exit(status & 0xFF) if status else Quit


def _help(shell: Shell, arguments: list[str]) -> None:
    topic = arguments[0].lstrip(".") if arguments else ""
    everything = words.option(topic) in ("-a", "-all")
    found = [command for command in COMMANDS if everything or command.name.startswith(topic)]
    for command in found:
        shell.print(command.help() if everything or len(found) == 1 else command.summary)
    if not found:
        shell.print(f"Nothing matches '{topic}'")


def _read(shell: Shell, arguments: list[str]) -> int:
    # A script runs commands in turn, so the two modules need each other.
    from . import script

    return script.read_command(shell, arguments)


COMMANDS = [
    Command("backup ?DB? FILE", 3, files.backup, "Copy a database to FILE"),
    Command("bail on|off", 3, settings.switch("bail"), "Stop at the first error"),
    Command("cd DIRECTORY", 2, files.change_folder, "Change the working folder"),
    Command("changes on|off", 3, settings.switch("count_changes"), "Say how many rows each statement changed"),
    Command("databases", 2, schema.databases, "List the attached databases"),
    Command("dump ?OBJECTS?", 1, dump.command, "Write the database, or what matches, as SQL", DUMP_DETAILS),
    Command("echo on|off", 1, settings.switch("echo"), "Write each command before it runs"),
    Command("eqp on|off", 2, settings.eqp, "Write each statement's query plan"),
    Command("exit ?CODE?", 2, _exit, "End with this exit status"),
    Command("explain auto|off", 3, settings.explain, "Lay out the results of EXPLAIN, or not"),
    Command("fullschema ?--indent?", 2, schema.fullschema, "Write the schema and the planner's statistics"),
    Command("headers on|off", 1, settings.headers, "Write the names of the columns"),
    Command("help ?-all? ?COMMAND?", 3, _help, "Describe the commands"),
    Command("import FILE TABLE", 2, importing.command, "Add the rows of FILE to TABLE", IMPORT_DETAILS),
    Command("indexes ?TABLE?", 2, schema.indexes, "List the indexes"),
    Command("indices ?TABLE?", 4, schema.indexes, "The same as .indexes"),
    Command("mode ?MODE? ?OPTIONS?", 1, settings.mode, "Choose how rows are written", MODE_DETAILS),
    Command("nullvalue STRING", 1, settings.nullvalue, "Write STRING for NULL"),
    Command("once ?--bom? ?FILE?", 2, files.once, "Send the next command's output to FILE", OUTPUT_DETAILS),
    Command("open ?OPTIONS? ?FILE?", 2, files.open_database, "Close the database and open FILE", OPEN_DETAILS),
    Command("output ?--bom? ?FILE?", 1, files.output, "Send output to FILE, or back to stdout", OUTPUT_DETAILS),
    Command("parameter CMD ...", 3, parameters.command, "Give values to SQL parameters", PARAMETER_DETAILS),
    Command("print STRING...", 3, lambda shell, arguments: shell.print(" ".join(arguments)), "Write a line"),
    Command("prompt MAIN CONTINUE", 1, settings.prompt, "Change the prompts"),
    Command("quit", 1, lambda shell, _: _exit(shell, []), "Stop reading this input"),
    Command("read FILE", 3, _read, "Run the commands in FILE, or in the output of |COMMAND"),
    Command("restore ?DB? FILE", 3, files.restore, "Replace the database with a copy of FILE"),
    Command("save ?DB? FILE", 3, files.backup, "The same as .backup"),
    Command("schema ?--indent? ?--nosys? ?LIKE-PATTERN?", 3, schema.schema, "Write the CREATE statements"),
    Command("separator COL ?ROW?", 2, settings.separator, "Change the separators of columns and rows"),
    Command("shell CMD ARGS...", 2, files.system, "Run a shell command"),
    Command("show", 3, settings.show, "List the settings"),
    Command("system CMD ARGS...", 2, files.system, "The same as .shell"),
    Command("tables ?TABLE?", 2, schema.tables, "List the tables and views that match a LIKE pattern"),
    Command("timeout MS", 5, settings.timeout, "Wait this long for a locked database"),
    Command("timer on|off", 5, settings.switch("timer"), "Say how long each statement took"),
    Command("version", 1, lambda shell, _: shell.print(f"SQLite {version()}"), "Write SQLite's version"),
    Command("width NUM1 NUM2 ...", 2, settings.width, "Set the columns' widths; a negative one aligns right"),
]


def _find(name: str) -> Command:
    for command in COMMANDS:
        if len(name) >= command.shortest and command.name.startswith(name):
            return command
    for lacking in LACKING:
        if name and lacking.startswith(name):
            raise not_implemented(f".{lacking}")
    raise Failure(f'Error: unknown command or invalid arguments:  "{name}". Enter ".help" for help')


def run(shell: Shell, line: str) -> int:
    """Runs a line that starts with a dot, and returns 1 if it failed."""
    parts = words.split(line[1:])
    if not parts:
        return 0
    try:
        command = _find(parts[0])
        return command.action(shell, parts[1:]) or 0
    except Usage as mistake:
        complain(f"ERROR: {mistake}. Usage:\n{command.help()}" if mistake.args else f"Usage: {command.usage}")
    except Failure as failure:
        complain(str(failure))
    except (sqlite3.Error, UnicodeError) as error:
        complain(f"Error: {error}")
    return 1
