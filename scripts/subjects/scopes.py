"""Local variables, and the assignments in front of a command."""

from __future__ import annotations

import re

from subjects import Subject

STARTS = ["", "", "v=global;", "v=global;", "export v=global;", "v=(a b);", "declare -i v=1;", "declare -u v;"]
OPTIONS = ["", "", "", "", "set -o posix;", "shopt -s localvar_inherit;", "shopt -s localvar_unset;", "set -a;"]
DECLARATIONS = ["local", "local", "local", "declare", "declare -g", "local -x", "local -r", "local -a", "local -I"]
LOOK = "declare -p v || echo none"
PREFIX = r"(?=.*v=\d+ \w)"
BASH_FAULTS = [
    # A local variable that is made from a temporary one can outlast its function, or leave a second one beneath it.
    re.compile(rf"^{PREFIX}(?=.*(?:_inherit|-I))(?=.*(?:export v|readonly|local -[rx]|unset v))"),
    re.compile(
        r"^(?=.*v=\d+ (?:command |eval ')?(?:local|declare))(?=.*(?:export|readonly|local -[arxI]|posix|unset v))"
    ),
    # In POSIX mode, exporting a temporary variable or making it read-only can carry it past a local one.
    re.compile(r"posix;.*v=\d+ (?:command |eval ')(?:export|readonly)"),
    re.compile(r"posix;(?=.*v=\d+ (?:export|readonly))(?=.*(?:local|declare) (?:-[^p] )?v)"),
    # `local -a` empties a read-only variable. Of a temporary one it leaves a value that is garbage to the next `local`.
    re.compile(r"^(?=.*local -a)(?=.*(?:readonly|local -r|v=\d+ [fg]))"),
    # `set -a` marks an array for export after some kinds of assignment, and not after others.
    re.compile(r"^(?=.*set -a)(?=.*(?:v=\(|local -a))"),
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
