"""Traps, together with functions, subshells, sourced files and `set -e`. No script depends on timing."""

from __future__ import annotations

import re
import shlex

from . import Subject

OPTIONS = ["", "", "", "set -e;", "set -E;", "set -T;", "set -eE;", "set -ET;", "set -o pipefail;"]
CONDITIONS = ["EXIT", "EXIT", "ERR", "ERR", "RETURN", "DEBUG", "USR1"]
PLAIN = [":", "false", "echo a", 'echo "$?"', "(exit 3)", "[[ a = b ]]", "((0))", "v=1", "/bin/false"]
ENDINGS = ["", "", "", "; false", "; [ a b ]"]


class Traps(Subject):
    setup = """
printf 'echo in\\nfalse\\n' >fails
printf 'echo in\\nreturn 4\\n' >returns
exec 3>&1
"""
    bash_faults = (
        # One of these that is ignored, reset and ignored again is no longer listed.
        re.compile(r"^(?=.*trap -p)(?=.*trap - (ERR|RETURN))(?:.*trap '' \1){2}"),
        # Under `set -e`, a negated command that is alone in a subshell is not exempt.
        re.compile(r"^set -e.*\( ! "),
        # A failure within two `eval`s leaves all functions before the EXIT trap runs. The driver has the outer one.
        re.compile(r"^set -e(?=.*EXIT).*\(\) \{.*(?:eval|\. \./)"),
        # A trap's action counts as such an `eval`.
        re.compile(r"^set -e(?=.*EXIT).*(?:RETURN|ERR) [^']*; (?:false|\[)"),
    )

    def trap(self) -> str:
        condition = self.choice(CONDITIONS)
        # Descriptor 3 is the script's output, wherever the trap runs.
        action = f'echo "{condition} $? [${{FUNCNAME-}}]" >&3'
        # A DEBUG trap that fails runs the ERR trap at points that the manual does not give.
        if condition != "DEBUG":
            action += self.choice(ENDINGS)
        if condition in ("EXIT", "ERR", "USR1") and self.random() < 0.2:
            action += self.choice(["; exit", "; exit 6"])
        action = self.choice([action, action, action, action, "-", ""])
        return f"trap {shlex.quote(action)} {condition}"

    def simple(self, functions: str) -> str:
        return self.one_of(
            lambda: self.choice(PLAIN),
            lambda: self.choice(PLAIN),
            self.trap,
            lambda: self.choice(functions or ":"),
            lambda: self.choice([". ./fails", ". ./returns", "exit 2", "trap -p ERR RETURN", "eval false"]),
            lambda: "trap 'echo \"USR2 $?\" >&3' USR2; kill -USR2 $BASHPID",
        )

    def command(self, depth: int, functions: str) -> str:
        def inner() -> str:
            return self.commands(depth - 1, functions)

        if depth == 0 or self.random() < 0.5:
            return self.simple(functions)
        return self.one_of(
            lambda: f"( {inner()} )",
            lambda: f"{{ {inner()}; }}",
            lambda: f"{{ {inner()}; }} >/dev/null",
            lambda: f'v=$( {inner()} ); echo "[$v]"',
            lambda: f"{{ {inner()}; }} {self.choice(['&&', '||'])} {{ {inner()}; }}",
            lambda: f"! {{ {inner()}; }}",
            lambda: f"if {inner()}; then {inner()}; fi",
            lambda: f"for i in 1 2; do {inner()}; done",
            # Where its status is tested, bash's eval takes the ERR trap away. Only commands about traps would notice.
            lambda: f"eval {shlex.quote(self.several(lambda: self.choice(PLAIN), between='; '))}",
            lambda: f"{self.choice(functions or ':')} >/dev/null",
        )

    def commands(self, depth: int, functions: str) -> str:
        return self.several(lambda: self.command(depth, functions), most=2, between="; ")

    def function(self, name: str, functions: str) -> str:
        ending = self.choice(["", "", "; return", "; return 7"])
        return f"{name}() {{ {self.commands(1, functions)}{ending}; }};"

    def any_script(self) -> str:
        definitions = self.function("f", "") + self.function("g", "f")
        traps = self.several(self.trap, between="; ")
        body = self.commands(2, "fg")
        return f'{self.choice(OPTIONS)}{definitions} {traps}; {body}; echo "end $?"'
