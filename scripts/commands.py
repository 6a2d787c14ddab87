#!/usr/bin/env python3
"""Writes docs/commands.md from the command table, through each command's `--help`."""

import argparse
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
PAGE = ROOT / "docs/commands.md"
HEAD = """\
# Commands of the virtual sandbox

`scripts/commands.py` writes this page from the command table. `NAME --help` explains each option, and an option that is
not listed there is an error. [compatibility.md](compatibility.md) lists the differences from the real tools.
"""
DESCRIBE = 'for name; do echo "=== $name"; if [[ -f /usr/bin/$name ]]; then /usr/bin/"$name" --help; fi; done 2>&1'
# These have the real programs' own options, and their `--help` needs the runtime.
PYTHON = "CPython 3.14, with its own command line. See [python.md](python.md)."
WITH_OWN_PAGE = {
    "python": PYTHON,
    "python3": PYTHON,
    "python3.14": PYTHON,
    "sqlite3": "The shell of SQLite. See [sqlite.md](sqlite.md).",
}


def describe(name: str, text: str) -> str:
    if name in WITH_OWN_PAGE:
        return f"### {name}\n\n{WITH_OWN_PAGE[name]}"
    lines = [line for line in text.splitlines() if not line.startswith(("Usage:", "  or: "))]
    rows = [line for line in lines if re.match(r" {2,6}-", line)]
    labels = (re.split(r"(?<=\S) {2}", row.strip())[0] for row in rows)
    options = [option for label in labels for option in re.findall(r"(?:^|, )(-[^\s,=\[]+)", label)]
    listed = " ".join(option for option in options if option not in ("--help", "--version"))
    prose = [line for line in lines if line and not line.startswith(" ")]
    escaped = " ".join(prose).replace("*", r"\*").replace("](", r"]\(").replace("<", "&lt;")
    paragraphs = [f"### {name}", escaped, listed and f"`{listed}`"]
    return "\n\n".join(filter(None, paragraphs))


def page(binary: str) -> str:
    names = subprocess.check_output([binary, "commands"], text=True).split()
    output = subprocess.run([binary, "run", "-c", DESCRIBE, "bash", *names], stdout=subprocess.PIPE, text=True).stdout
    helps = dict(zip(names, re.split(r"^=== .*\n", output, flags=re.MULTILINE)[1:], strict=True))
    builtins = " ".join(name for name, text in helps.items() if not text)
    programs = [describe(name, text) for name, text in helps.items() if text]
    sections = ["## Builtins", f"`{builtins}`", "`help NAME` gives the usage of each.", "## Programs", *programs]
    return "\n".join([HEAD, "\n\n".join(sections), ""])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default=str(ROOT / "target/debug/sandbox"), help="default: the debug build")
    parser.add_argument("--check", action="store_true", help="fail if the page is out of date, and write nothing")
    args = parser.parse_args()
    text = page(args.binary)
    if not args.check:
        PAGE.write_text(text, "utf-8")
    elif PAGE.read_text("utf-8") != text:
        print("docs/commands.md is out of date: run scripts/commands.py")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
