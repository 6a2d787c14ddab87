"""Which errors end a shell, in POSIX mode and out of it, and what else that mode changes."""

from __future__ import annotations

import re
import shlex

from subjects import Subject

SETUP = r"""
echo 'echo sourced' >good; echo 'if' >bad; : >ab
"""
START = "readonly fixed=1; v=old; w='a b'"
SHELLS = ["bash --posix", "bash --posix", "bash --posix", "bash --posix -e", "bash", "bash -e"]
BUILTINS = [
    *[":", "true", "eval 'if'", "eval false", "eval 'fixed=2'", "eval 'shift -z'", "eval -z", "exec", "exec -z"],
    *[". ./good", ". ./bad", ". ./missing", ". good", ".", "source ./missing", "times", "times -z"],
    *["export v", "export fixed=2", "export 1a", "export -z", "export v=$w", "export -f missing", "export 1a v=new"],
    *["readonly v", "readonly fixed=2", "readonly 1a", "declare fixed=2", "local v", "read fixed", "let 1+"],
    *["unset v", "unset fixed", "unset 1a", "unset -v 1a", "unset -z", "set -z", "set -o missing", "cd missing"],
    *["shift 9", "shift -1", "shift a", "return", "return a", "break", "break 0", "trap -z", "trap : NONE"],
    *["echo $((1 +))", "echo $((fixed = 2))", "echo ${u?}", "echo ${v!}", "echo ${fixed:a:-9}", "echo a=~", "missing"],
]
OTHERS = [
    *["fixed=2", "v=$((1 / 0))", "v[-9]=1", "fixed=(a)", "((fixed = 2))", "((1 +))", "[[ 1+ -eq 1 ]]"],
    *["for fixed in a; do :; done", "for 1a in a; do :; done", "a-b() { :; }", "exit() { :; }", "{ :; } <missing"],
]
PREFIXES = ["", "", "", "", "v=new ", "fixed=2 ", "command ", "command ", "v=new command ", "builtin "]
REDIRECTIONS = ["", "", "", "", "", " <missing", " >&7", " <a*", " <$w"]
PLACES = ["%", "%", "%", "% || echo failed", "if %; then echo yes; fi", "! %", "(%; echo in)", "f() { %; echo in; }; f"]
BASH_FAULTS = [
    # `!` does not negate the status of a compound command whose redirection fails.
    re.compile(r"! \{ :; \} <missing"),
    # Behind `builtin`, a failure in `eval` or `source` ends a shell under `set -e` although the status is tested.
    re.compile(r"^(?=.* -e )(?=.*builtin (?:\.|source|eval) )", re.DOTALL),
    # This one can loop for ever.
    re.compile(r"^(?=.*--posix -e )(?=.*v=new command )", re.DOTALL),
]


class Posix(Subject):
    setup = SETUP
    bash_faults = BASH_FAULTS

    def any_script(self) -> str:
        builtin = self.choice(PREFIXES) + self.choice(BUILTINS) + self.choice(REDIRECTIONS)
        command = self.choice([builtin, builtin, builtin, self.choice(OTHERS)])
        # `times` prints what differs from run to run.
        command = command.replace("times", "times >/dev/null")
        line = self.choice(PLACES).replace("%", command)
        script = shlex.quote(f'{START}\n{line}; echo "same line $?"\necho "next line $? $v"')
        shell = self.choice(SHELLS)
        return self.choice([f"{shell} -c {script}", f"echo {script} >script; {shell} script"])
