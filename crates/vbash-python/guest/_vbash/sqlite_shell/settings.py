"""The dot commands that change or show a setting."""

from collections.abc import Callable

from . import columns, values, words
from .shell import Failure, Shell, Usage, not_implemented
from .streams import decode, encode
from .values import Style

ESCAPES = ("ascii", "symbol", "off")
# In the order in which an abbreviation picks them.
MODES = "lines columns list html tcl csv tabs insert quote ascii markdown table box count off json".split()
SEPARATORS = {
    "list": (b"|", b"\n"),
    "tcl": (b" ", b"\n"),
    "csv": (b",", b"\r\n"),
    "quote": (b",", b"\n"),
    "ascii": (b"\x1f", b"\x1e"),
}


def _only(arguments: list[str]) -> str:
    if len(arguments) != 1:
        raise Usage
    return arguments[0]


def switch(attribute: str) -> Callable[[Shell, list[str]], None]:
    """The command that turns one of the shell's attributes on or off."""
    return lambda shell, arguments: setattr(shell, attribute, words.boolean(_only(arguments)))


def headers(shell: Shell, arguments: list[str]) -> None:
    shell.style.headers = words.boolean(_only(arguments))
    shell.style.headers_chosen = True


def nullvalue(shell: Shell, arguments: list[str]) -> None:
    shell.style.null = encode(_only(arguments))


def separator(shell: Shell, arguments: list[str]) -> None:
    if len(arguments) not in (1, 2):
        raise Usage
    shell.style.column_separator = encode(arguments[0])
    if len(arguments) == 2:
        shell.style.row_separator = encode(arguments[1])


def width(shell: Shell, arguments: list[str]) -> None:
    shell.style.widths = [max(-30000, min(words.integer(word), 30000)) for word in arguments]


def prompt(shell: Shell, arguments: list[str]) -> None:
    shell.prompts[: len(arguments)] = arguments


def timeout(shell: Shell, arguments: list[str]) -> None:
    shell.database.execute(f"PRAGMA busy_timeout={words.integer(arguments[0]) if arguments else 0}")


def eqp(shell: Shell, arguments: list[str]) -> None:
    if _only(arguments) in ("full", "trigger"):
        raise not_implemented(f".eqp {arguments[0]}")
    shell.show_plans = words.boolean(arguments[0])


def explain(shell: Shell, arguments: list[str]) -> None:
    if arguments != ["auto"] and (not arguments or words.boolean(arguments[0])):
        raise not_implemented(".explain on")
    shell.explain = "auto" if arguments == ["auto"] else "off"


def _describe_mode(style: Style) -> str:
    if style.mode not in columns.MODES:
        return style.mode
    quote = "--quote" if style.quote else "--noquote"
    return f"{style.mode} --wrap {style.wrap} --wordwrap {_on_off(style.word_wrap)} {quote}"


def _on_off(setting: bool) -> str:
    return "on" if setting else "off"


def escape_named(name: str) -> str:
    if name.lower() not in ESCAPES:
        raise Failure(f'unknown control character escape mode "{name}" - choices: {" ".join(ESCAPES)}')
    return name.lower()


def _set_mode(style: Style, abbreviation: str) -> None:
    name = next((mode for mode in MODES if mode.startswith(abbreviation)), None)
    if name is None:
        choices = "ascii box column csv html insert json line list markdown qbox quote table tabs tcl"
        raise Failure(f"Error: mode should be one of: {choices}")
    style.mode = {"lines": "line", "columns": "column", "tabs": "list"}.get(name, name)
    if name in SEPARATORS:
        style.column_separator, style.row_separator = SEPARATORS[name]
    elif name == "tabs":
        style.column_separator = b"\t"
    elif name in ("lines", "columns"):
        style.row_separator = b"\n"
    if name == "columns" and not style.headers_chosen:
        style.headers = True


def mode(shell: Shell, arguments: list[str]) -> None:
    style = shell.style
    wrap, word_wrap, quote = 60, False, False
    names: list[str] = []
    remaining = arguments[::-1]
    while remaining:
        word = remaining.pop()
        match words.option(word):
            case "-wrap" if remaining:
                wrap = words.integer(remaining.pop())
            case "-wordwrap" if remaining:
                word_wrap = words.boolean(remaining.pop())
            case "-ww":
                word_wrap = True
            case "-quote" | "-noquote":
                quote = word.endswith("-quote")
            case "-escape" if remaining:
                style.escape = escape_named(remaining.pop())
            case "qbox" if not names:
                names.append("box")
                wrap, word_wrap, quote = 60, False, True
            case _ if word.startswith("-"):
                raise Usage(f"unknown option: {word}")
            case _ if len(names) == 2:
                raise Failure(f'extra argument: "{word}"')
            case _:
                names.append(word)
    if not arguments:
        shell.print(f"current output mode: {_describe_mode(style)} --escape {style.escape}")
        return
    if names:
        _set_mode(style, names[0])
    if style.mode == "insert" and names:
        style.table = values.name_for_sql(names[1] if len(names) == 2 else "table")
    if style.mode in columns.MODES:
        style.wrap, style.word_wrap, style.quote = wrap, word_wrap, quote


def show(shell: Shell, arguments: list[str]) -> None:
    if arguments:
        raise Usage
    style = shell.style
    settings = {
        "echo": _on_off(shell.echo),
        "eqp": _on_off(shell.show_plans),
        "explain": shell.explain,
        "headers": _on_off(style.headers),
        "mode": _describe_mode(style),
        "nullvalue": decode(values.c_string(style.null)),
        "output": shell.redirection.name if shell.redirection else "stdout",
        "colseparator": decode(values.c_string(style.column_separator)),
        "rowseparator": decode(values.c_string(style.row_separator)),
        "stats": "off",
        "width": "".join(f"{width} " for width in style.widths),
        "filename": shell.filename,
    }
    for name, value in settings.items():
        shell.print(f"{name:>12}: {value}")
