"""deepagents' `glob` and `grep`. The sandbox walks and reads, and deepagents' own matcher picks the names."""

import posixpath
import re

from deepagents.backends.protocol import FileInfo, GlobResult, GrepMatch, GrepResult
from deepagents.backends.utils import compile_grep_include_glob

from vbash import InvalidRequestError, RefusedError, Result, Sandbox
from vbash.adapters import _find
from vbash.adapters._notes import join_lines, notes_on

# What the model can do something about. A sandbox that is closed, say, ends the run instead.
FAILURES = (OSError, ValueError, InvalidRequestError, RefusedError)

_MATCH = re.compile(rb"([^\0]+)\0(\d+):([^\n]*?)\r?\n")
# xargs ends with this if any grep finds nothing.
_SOME_GREP_FAILED = 123


def glob(sandbox: Sandbox, pattern: str, root: str, *, is_relative: bool) -> GlobResult:
    is_match = compile_grep_include_glob(pattern)
    walk = sandbox.run(_find.tree(root))
    entries = _find.parse(walk.stdout_bytes)
    trouble = problems(walk, sandbox)
    if trouble and len(entries) <= 1:
        return GlobResult(error=trouble)

    matches = []
    for entry in entries:
        name = _name_below(root, entry)
        if is_relative and entry.path != root and is_match(name):
            matches.append(file_info(entry, name))
        elif entry.is_file and is_match(name):
            matches.append(file_info(entry, entry.path))

    if walk.stdout_truncated or walk.termination != "exited":
        return GlobResult(matches=matches, truncated=True, truncation_reason="budget")
    if trouble:
        return GlobResult(matches=matches, truncated=True, truncation_reason="unreadable")
    return GlobResult(matches=matches)


def grep(sandbox: Sandbox, text: str, root: str, include: str | None, max_count: int | None) -> GrepResult:
    # grep would look for each line by itself.
    if "\n" in text:
        return GrepResult(error="The pattern has a line break, but grep looks at one line at a time.")
    is_included = compile_grep_include_glob(include) if include else lambda name: True
    walk = sandbox.run(_find.tree(root))
    entries = _find.parse(walk.stdout_bytes)
    files = [entry.path for entry in entries if entry.is_file and is_included(_name_below(root, entry))]

    # In a UTF-8 locale, grep would skip a text in another encoding as binary.
    command = ["env", "LC_ALL=C", "xargs", "-0", "-r", "grep", "-HnFZI", "-e", text]
    if max_count is not None:
        command += ["-m", str(max_count + 1)]
    names = "".join(path + "\0" for path in files).encode(errors="surrogateescape")
    found = sandbox.run([*command, "--"], stdin=names)

    matches: list[GrepMatch] = []
    for path, line, content in _MATCH.findall(found.stdout_bytes[: found.stdout_bytes.rfind(b"\n") + 1]):
        match_path = path.decode(errors="replace")
        matches.append({"path": match_path, "line": int(line), "text": content.decode(errors="replace")})

    trouble = join_lines(problems(walk, sandbox), problems(found, sandbox, good_statuses=(0, _SOME_GREP_FAILED)))
    is_capped = max_count is not None and len(matches) > max_count
    is_cut = any(result.stdout_truncated or result.termination != "exited" for result in (walk, found))
    return GrepResult(error=trouble or None, matches=matches[:max_count], truncated=is_capped or is_cut)


def problems(result: Result, sandbox: Sandbox, good_statuses: tuple[int, ...] = (0,)) -> str:
    """Why the output of one of our commands is incomplete. It is empty if all went well."""
    text = join_lines(result.stderr, *notes_on(result, sandbox.enforcement.timeout))
    if not text and result.exit_code not in good_statuses:
        return f"the search ended with status {result.exit_code}"
    return text


def file_info(entry: _find.Entry, path: str) -> FileInfo:
    # A name that is not UTF-8 could not be sent to a model.
    printable = path.encode(errors="surrogateescape").decode(errors="replace")
    info: FileInfo = {"path": printable, "is_dir": entry.is_dir}
    if entry.size is not None:
        info["size"] = entry.size
    return info


def _name_below(root: str, entry: _find.Entry) -> str:
    if entry.path == root:
        return posixpath.basename(root)
    return entry.path.removeprefix(root).lstrip("/")
