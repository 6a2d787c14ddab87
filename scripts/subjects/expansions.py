"""Words that expand, quote and calculate."""

from __future__ import annotations

import re

from subjects import Subject

SETUP = r"""
: >a; : >ab; : >'b c'; : >.d
e= s=abcabc w=' a  b ' g='a*' c=a:b::c: q="it's \"x\"" m=éaÉ n=3 k=-2 x=n+1 r=s
l=(a 'b c' '' d) z=() p=([2]=x [5]='y z')
declare -A h=([a]=1 ['b c']='2 3')
"""
PREFIXES = ["", "", "", "IFS=:;", "IFS=': ';", "IFS=;", "set --;", "set -u;", "set -f;", "shopt -s nullglob;"]
SCALARS = ["e", "s", "w", "g", "c", "q", "m", "n", "u", "1", "2", "4", "l", "l[1]", "l[-1]", "p[n]", "h[a]", "!r"]
LISTS = ["@", "*", "l[@]", "l[*]", "z[@]", "z[*]", "p[@]", "h[@]"]
LITERALS = ["a", "b", "c", "ab", ":", "=", "-", "é", "1", ".", "x"]
WILDCARDS = ["*", "?", "[ab]", "[!a]", "[a-c]", "[[:space:]]", r"\*", "'?'", '"$g"', "$g", "a", "b", "c", ":", "' '"]
QUOTED = [r"\ ", r"\*", r"\\", r"\$", r"\"", "''", "'a b'", "'*'", "'$s'", r"$'\t'", r"$'a\'b'", r"$'\x41'"]
IN_QUOTES = [" ", "*", "'", r"\"", r"\\", r"\$", r"\a", "~", "{a,b}"]
NUMBERS = ["0", "1", "2", "7", "63", "010", "0x1f", "2#101", "36#z", "9223372036854775807"]
OPERANDS = ["n", "k", "x", "u", "e", "$n", "$k", "$x", "${#s}", "h[a]", "z[n]", "n++", "--k"]
BINARY = "+ - * / % ** << >> < <= > >= == != & ^ | && || ,".split()
ASSIGNING = "= += -= *= /= %= <<= >>= &= ^= |=".split()
BASH_FAULTS = [
    re.compile(r"^IFS=;.*\[[@*]\](?:[#%]|:[^-+}]*:|:-)", re.DOTALL),
    re.compile(r"^IFS=;v=.*\$\(.*\*", re.DOTALL),
    re.compile(r"^(?=.*\[@\]|.*\$\{?@).*(?:\$\{\*|\[\*\])[#%/^,@:]", re.DOTALL),
    re.compile(r"\*\* ?(?:\+\()*(?:\$?k|-|~|\(?[nku] [-+*/%<>&^|]*=)"),
]


class Expansions(Subject):
    setup = SETUP
    bash_faults = BASH_FAULTS

    def arithmetic(self, depth: int) -> str:
        def inner() -> str:
            return self.arithmetic(depth - 1)

        if depth <= 0:
            return self.choice(self.choice([NUMBERS, OPERANDS]))
        return self.one_of(
            lambda: self.arithmetic(0),
            lambda: f"{inner()} {self.choice(BINARY)} {inner()}",
            lambda: f"{inner()}{self.choice(BINARY)}{inner()}",
            lambda: f"{self.choice('+-!~')}({inner()})",
            lambda: f"{inner()} ? {inner()} : {inner()}",
            lambda: f"({self.choice(['n', 'k', 'u', 'z[1]'])} {self.choice(ASSIGNING)} {inner()})",
        )

    def pattern(self) -> str:
        return self.several(lambda: self.choice(WILDCARDS))

    def parameter(self, depth: int, quoted: bool) -> str:
        name = self.choice(self.choice([SCALARS, SCALARS, LISTS]))

        def offset() -> str:
            return self.choice(["0", "1", "2", "n", " -1", " -3", "9"])

        def operand() -> str:
            return self.several(lambda: self.part(depth - 1, quoted, is_operand=True), least=0)

        operator = self.one_of(
            lambda: "",
            lambda: self.choice(["-", ":-", "+", ":+"]) + operand(),
            lambda: self.choice(["#", "##", "%", "%%"]) + self.pattern(),
            lambda: self.choice(["/", "//", "/#", "/%"]) + self.pattern() + self.choice(["", "/_", "/[&]", '/"$w"']),
            lambda: f":{offset()}" + self.choice(["", f":{offset()}"]),
            lambda: self.choice(["^", "^^", ",,", "@Q", "@U", "@E"]),
        )
        return f"${{{name}{operator}}}"

    def part(self, depth: int, quoted: bool, is_operand: bool = False) -> str:
        if depth < 0:
            return self.choice(LITERALS)
        # Bash's splitting of a list inside an operand follows no rule, so those stay out. See docs/compatibility.md.
        plain = ["$s", "$w", "$e", "$c", "$g", "$1", "${#m}"] + ([] if is_operand else ["$@", "$*", "${!p[@]}"])
        makers = [
            lambda: self.choice(LITERALS),
            lambda: self.choice(plain),
            lambda: self.choice(plain) if is_operand else self.parameter(depth, quoted),
            lambda: self.choice(plain) if is_operand else self.parameter(depth, quoted),
            lambda: f"$(({self.arithmetic(1)}))",
            lambda: f"$(printf '%s\\n' {self.word(depth - 1)})",
        ]
        if quoted:
            return self.one_of(*makers, lambda: self.choice(LITERALS if is_operand else IN_QUOTES))
        return self.one_of(
            *makers,
            lambda: self.choice(QUOTED),
            lambda: self.choice(["*", "?", "[ab]"] + ([" "] if is_operand else ["{a,b}", "{1..2}", "{,x}"])),
            lambda: '"' + self.several(lambda: self.part(depth - 1, True, is_operand), least=0) + '"',
            lambda: '"' + self.several(lambda: self.part(depth, True, is_operand)) + '"',
        )

    def word(self, depth: int) -> str:
        return self.several(lambda: self.part(depth, False))

    def any_script(self) -> str:
        return self.choice(PREFIXES) + self.one_of(
            lambda: f"show {self.word(1)}",
            lambda: f"show {self.word(1)} {self.word(0)}",
            lambda: f'v={self.word(1)}; show "$v"',
            lambda: f"v=({self.word(1)}); declare -p v",
            lambda: f'printf "%q\\n" {self.word(1)}',
            lambda: f"[[ $s$w == {self.pattern()}{self.pattern()} ]]",
            lambda: f'read a b <<<{self.word(0)}; show "$a" "$b"',
            lambda: f"echo $(({self.arithmetic(3)})) $n $k ${{u-}} ${{z[@]}}",
        )
