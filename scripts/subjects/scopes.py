"""Local variables, and the assignments in front of a command."""

from __future__ import annotations

import re

from subjects import Subject

STARTS = ["", "", "v=global;", "v=global;", "export v=global;", "v=(a b);", "declare -i v=1;", "declare -u v;"]
OPTIONS = ["", "", "", "", "set -o posix;", "shopt -s localvar_inherit;", "shopt -s localvar_unset;", "set -a;"]
DECLARATIONS = ["local", "local", "local", "declare", "declare -g", "local -x", "local -r", "local -a", "local -I"]
LOOK = "declare -p v || echo none"
# Parts of the patterns below. A function's body has no braces, so `WITHIN` stays in one function.
WITHIN = r"[^}]*"
LOCAL = r"(?:local|declare) (?:-[^pg] )?v"
PREFIXED_LOCAL = rf"v=\d+ (?:command )?{LOCAL}"
EVALUATED_LOCAL = rf"v=\d+ eval '{LOCAL}"
MARKED = r"(?:export v|readonly|local -[rx]|posix)"


def called_with_prefix(command: str) -> str:
    """Matches a script in which a function has this command, and is called with an assignment in front."""
    return rf"(?=.*(?P<name>[fg])\(\) {WITHIN}{command}.*v=\d+ (?P=name);)"


BASH_FAULTS = [
    # A local variable that inherits from a temporary one is temporary too, and can outlast its function.
    re.compile(rf"_inherit;.*{PREFIXED_LOCAL}|v=\d+ (?:command )?local -I"),
    re.compile(rf"^(?:.*_inherit; g\(\) {WITHIN}{LOCAL}|.*g\(\) {WITHIN}local -I)(?=.*v=\d+ (?:[fg];|eval '))"),
    # A function can have two variables of one name: a temporary one, and a local that is made from another.
    re.compile(rf"^{called_with_prefix(PREFIXED_LOCAL)}(?=.*(?:{MARKED}|unset v))"),
    re.compile(rf"^(?=.*{MARKED}).*v=\d+ (?:g;|eval '){WITHIN}{PREFIXED_LOCAL}"),
    re.compile(rf"(?:{EVALUATED_LOCAL}|{PREFIXED_LOCAL}){WITHIN}{PREFIXED_LOCAL}"),
    re.compile(rf"^(?=.*unset v).*{LOCAL}{WITHIN}{PREFIXED_LOCAL}"),
    # In POSIX mode, a temporary variable that is made local, exported or read-only can outlast a local one.
    re.compile(rf"posix;.*(?:{EVALUATED_LOCAL}|{PREFIXED_LOCAL}{WITHIN}v=\d+ (?:eval|:))"),
    re.compile(r"posix;.*v=\d+ (?:command |eval ')(?:export|readonly)"),
    re.compile(rf"posix;(?=.*v=\d+ (?:export|readonly|eval '.*(?:export|readonly)))(?=.*{LOCAL})"),
    re.compile(rf"posix;(?=.*(?:export v|readonly)).*{LOCAL}{WITHIN}v=\d+ eval"),
    # `export` writes past a read-only local that is made from a temporary variable, into the global one.
    re.compile(r"^(?=.*v=\d+ (?:command )?local -r v).*g\(\) [^}]*export (?:-n )?v=7"),
    # `local -a` empties a read-only variable.
    re.compile(r"^(?=.*local -a)(?=.*(?:readonly|local -r))"),
    # Of a temporary variable it leaves a value that is garbage to the next `local`, and that programs still get.
    re.compile(r"^(?=.*local -a)(?=.*v=\d+ (?:[fg];|eval '(?:export|local|declare)|(?:command )?local -a))"),
    # `set -a` marks an array for export after some kinds of assignment, and not after others.
    re.compile(
        r"^(?=.*set -a)(?=.*(?:v=\(|local -a))"
        r"(?=.*(?:[{;] v\+?=\d+;|read v|readonly v=|v=\d+ (?:command )?(?:let|export -n|readonly)))"
    ),
    # If the global variable is an array, `declare -g` assigns to the one that hides it.
    re.compile(r"^v=\(.*declare -g v="),
]


class Scopes(Subject):
    bash_faults = BASH_FAULTS

    def value(self) -> str:
        return str(self.randint(10, 99))

    def prefix(self) -> str:
        return self.choice(["", "", f"v={self.value()} "])

    def simple_command(self) -> str:
        return self.one_of(
            lambda: f"{self.choice(DECLARATIONS)} v",
            lambda: f"{self.choice(DECLARATIONS)} v={self.value()}",
            lambda: f"{self.choice(['export', 'export', 'readonly', 'export -n'])} v" + self.choice(["", "=7"]),
            lambda: self.choice(["unset v", "unset v", "read v <<<8", "let v=9", ":", "printenv v"]),
        )

    def command(self, callee: str) -> str:
        return self.one_of(
            lambda: self.prefix() + self.simple_command(),
            lambda: self.prefix() + self.simple_command(),
            lambda: f"{self.prefix()}command {self.simple_command()}",
            lambda: f"{self.prefix()}eval '{self.simple_command()}; {LOOK}'",
            lambda: f"v{self.choice(['=', '+='])}{self.value()}",
            lambda: self.prefix() + callee,
        )

    def body(self, callee: str) -> str:
        return self.several(lambda: f"{self.command(callee)}; {LOOK}; ", most=2)

    def any_script(self) -> str:
        inner = f"g() {{ {self.body('true')}}}"
        outer = f"f() {{ {self.body('g')}{self.prefix()}g; {LOOK}; }}"
        return f"{self.choice(STARTS)}{self.choice(OPTIONS)} {inner}; {outer}; {self.prefix()}f; {LOOK}"
