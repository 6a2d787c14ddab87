"""Awkward keys of an associative array, in every place that takes a subscript."""

from __future__ import annotations

import shlex

from subjects import Subject

# A key that is expanded once too often changes, or runs `ran`.
SETUP = r"""
ran() { : >marker; echo 1; }
x=other
"""
CHECK = "[[ -e marker ]] && rm marker"
PIECES = ["a", "1", " ", "]", "[", "'", '"', "\\", "$x", "$(ran)", "`ran`", "@", "*", "~", "=", "+", ",", "é", "[0]"]
OPTIONS = ["", "", "shopt -s assoc_expand_once; "]
SUBSCRIPTS = ["m[$k]", 'm["$k"]', "m[${k}]", "m[a$k]"]
OPERANDS = ["m[$k]", 'm["$k"]', '"m[$k]"', "'m[$k]'", "'m[\"$k\"]'", '"$element"']
# Here `%` stands for an element as the shell's own syntax has it.
SYNTAX = [
    "%=7",
    "%+=7",
    'show "${%}" "${#%}"',
    'show "${%:=7}"',
    "((%++))",
    "((% += 2))",
    "echo $((% + 1))",
    "[[ % -eq 5 ]]",
    "[[ 6 -gt %+0 ]]",
    "[[ -v % ]]",
    "l=(a b c d e f); show ${l[%]}",
    "s=abcdefg; show ${s:%}",
    "for ((j = %; j < 6; j++)); do echo $j; done",
]
# And here for a builtin's operand.
BUILTINS = [
    "unset %",
    "unset -v %",
    "test -v %",
    "[[ -v % ]]",
    "[[ % -eq 5 ]]",
    "printf -v % 7",
    "read % <<<7",
    "let %++",
    "let %=7",
    "declare %=7",
    "declare -n r=%; r=7",
    'declare -n r=%; show "$r"',
    'r=%; show "${!r}"',
    "r=%; echo $((r))",
    "declare -i n; n=%; echo $n",
]
LISTS = ["m=([$k]=7)", 'm+=(["$k"]=7)', "m+=([$k]+=7)", 'm=("$k" 7)', 'eval "$(declare -p m)"', 'eval "m=(${m[*]@K})"']


class Keys(Subject):
    setup = SETUP

    def any_script(self) -> str:
        key = shlex.quote(self.several(lambda: self.choice(PIECES), most=2))
        start = f'declare -A m=([other]=1); k={key}; element="m[$k]"; ' + self.choice(["m[$k]=5; ", "m[$k]=5; ", ""])
        use = self.one_of(
            lambda: self.choice(SYNTAX).replace("%", self.choice(SUBSCRIPTS)),
            lambda: self.choice(BUILTINS).replace("%", self.choice(OPERANDS)),
            lambda: self.choice(BUILTINS).replace("%", self.choice(OPERANDS)),
            lambda: self.choice(LISTS),
        )
        return f"set -f; {self.choice(OPTIONS)}{start}{use}; echo $?; declare -p m; {CHECK}"
