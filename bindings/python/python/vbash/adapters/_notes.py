"""What a model must be told about a command, besides its output."""

from collections.abc import Iterable

from vbash import Denial, Result


def notes_on(result: Result, allowed: float | None, asked: float | None = None) -> list[str]:
    """A call's denials, cuts and limit. The sandbox `allowed` it so many seconds, and the model `asked` for so many."""
    notes = denial_notes(result.denials)
    if result.stdout_truncated:
        notes.append(note("standard output was too long, and its end is missing"))
    if result.stderr_truncated:
        notes.append(note("standard error was too long, and its end is missing"))

    if result.termination == "timeout":
        notes.append(timeout_note(asked, allowed))
    elif result.termination != "exited":
        notes.append(note(result.message or "the command was cancelled"))
    return notes


def denial_notes(denials: Iterable[Denial]) -> list[str]:
    return [note(denial.message) for denial in denials]


def timeout_note(asked: float | None, allowed: float | None) -> str:
    if allowed is None or (asked is not None and asked <= allowed):
        return note(f"the command timed out after {asked:g} s")
    if asked is None:
        return note(f"the command timed out after {allowed:g} s, which is the sandbox's limit")
    return note(f"the command timed out after {allowed:g} s: a timeout of {asked:g} s exceeds the sandbox's limit")


def note(message: str) -> str:
    return f"sandbox: {message}\n"


def join_lines(*texts: str) -> str:
    """Joins texts so that each starts on a line of its own."""
    joined = ""
    for text in texts:
        if text and joined and not joined.endswith("\n"):
            joined += "\n"
        joined += text
    return joined
