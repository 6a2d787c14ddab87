"""Name references, and what can be done through them."""

from __future__ import annotations

import re

from subjects import Subject

SETUP = r"""
s=text n=3 l=(a b c)
declare -A h=([k]=v)
declare -r fixed=s
"""
TARGETS = ["s", "s", "n", "l", "h", "u", "fixed", "'l[1]'", "'h[k]'", "'u[2]'"]
VALUES = ["s", "u", "5", "'a b'", "''"]
FORMS = ["%", "%[0]", "%[1]", "%[@]", "!%", "#%", "#%[@]", "!%[@]", "%-unset", "%:=new", "%@a", "%@A", "%:1", "%^^"]
ELEMENT = r"^(?=.*-n [qr]='\w\[)"
BASH_FAULTS = [
    # Through a reference to an element, `${#r}` is 0, `-v` is false, and `:=` can crash.
    re.compile(r"-n ([qr])='\w\[.*(?:\{#\1\}|\[ -v \1|\1:=)"),
    re.compile(r"^(?=.*q=r;).*-n r='\w\[.*(?:\{#q\}|\[ -v q|q:=)"),
    # `declare` removes an empty reference if it is given a value that is no name.
    re.compile(r"^declare -n r;.*declare (?:-g |\+n )?r=[5']"),
    # `unset` takes an element through a reference although the array is read-only.
    re.compile(ELEMENT + r"(?=.*declare -r [qr].*unset '?[qr])"),
    # `declare` follows a global reference through a local one when it is about to hide it.
    re.compile(r"q=r; f\(\).*-n r=.*declare (?!-n q=)(?:\S+ )?q"),
    # `declare -g` loses its value, or gives it to another variable, if a local one hides a reference on the way.
    re.compile(r"f\(\).*(?:local|declare) (?:[-+][^gp]n? )?([qr]).*declare -g \1"),
    re.compile(r"q=r; f\(\).*declare (?:\S+ )?[qr].*declare -g q"),
    # A read-only reference to an element refuses a temporary assignment, though the element takes any other.
    re.compile(ELEMENT + r"(?=.*q=r;.*declare -rn r.*q=\S* ?\S* eval)"),
    # An empty reference that is read-only can still be changed, and one that is an integer cannot be set.
    re.compile(r"^declare -n r;.*declare -(?:r|rn|i) r.*(?:mapfile|read -a|declare -[aA]|declare \+n|unset|for) "),
    re.compile(
        r"(?:declare -rn q|f\(\).*declare -rn r)"
        r".*(?:mapfile -t|read -a|declare -[aA]|declare \+n|unset|unset -n) '?[qr]"
    ),
    # An empty reference that converts its value crashes bash, or refuses any value, at the next `declare`.
    re.compile(r"^declare -n r;.*declare -[iu] r.*declare (?:[-+][^p] |-rn )?r"),
    # `declare +n` loses the value of a local reference to a variable that does not exist.
    re.compile(r"(?:local -n r=u|f\(\).*declare -n [qr]=u).*declare \+n"),
    re.compile(r"local -n r=s; .*unset (?:r|q|s);.*declare \+n"),
    # Through a reference to an element, `declare +n` takes effect although it fails on a read-only array.
    re.compile(ELEMENT + r"(?=.*declare -r [qr].*declare \+n [qr]=)"),
    # `unset` turns an array that was made from an empty reference into that reference again.
    re.compile(r"^declare -n r;.*declare -[aA] r.*unset r"),
    # An empty reference loses its other attributes when it becomes an array.
    re.compile(r"^declare -n r;.*declare -[xiu] r.*declare -[aA] r"),
    # An empty reference cannot be set through another one.
    re.compile(r"q=r; f\(\).*declare -r?n r;"),
    # In a function, `declare` makes a local variable whose name holds the subscript.
    re.compile(r"f\(\) .*-n ([qr])='\w\[.*declare (?:[-+][^gp] )?(?<!-n )\1"),
    re.compile(r"q=r; f\(\) .*-n r='\w\[.*declare (?!-[gn])(?:\S+ )?q"),
]


class Namerefs(Subject):
    setup = SETUP
    bash_faults = BASH_FAULTS

    def command(self) -> str:
        name, value = self.choice(["r", "r", "q"]), self.choice(VALUES)
        return self.one_of(
            lambda: f"declare -n {name}={self.choice(TARGETS)}",
            lambda: f"declare {self.choice(['-n', '+n', '-i', '-a', '-A', '-r', '-x', '-u', '-rn'])} {name}",
            lambda: f"{self.choice(['declare', 'export', 'readonly', 'declare +n', 'declare -g'])} {name}={value}",
            lambda: f"{name}{self.choice(['=', '+=', '[1]='])}{value}",
            lambda: f"{name}{self.choice(['=', '+='])}({value} z)",
            lambda: f'show "${{{self.choice(FORMS).replace("%", name)}}}"',
            lambda: f'show "${{{self.choice(FORMS).replace("%", name)}}}"',
            lambda: "unset " + self.choice([name, f"-n {name}", f"'{name}[1]'", "s"]),
            lambda: self.choice(["[[ -v % ]]", "[[ -R % ]]", "((%++))", "((% = 4))"]).replace("%", name),
            lambda: self.choice(["read %", "read -a %", "mapfile -t %", "printf -v % n"]).replace("%", name) + " <<<n",
            lambda: f'for {name} in s n; do show "${name}"; done',
            lambda: f'{name}={value} eval \'show "${name}" "$s"\'',
        )

    def commands(self) -> str:
        return self.several(lambda: f"{self.command()}; echo $?", between="; ")

    def any_script(self) -> str:
        start = self.one_of(
            lambda: f"declare -n r={self.choice(TARGETS)}",
            lambda: f"declare -n r={self.choice(TARGETS)} q=r",
            lambda: "declare -n r",
        )
        body = self.one_of(
            self.commands,
            self.commands,
            lambda: f"f() {{ local -n r={self.choice(TARGETS)}; {self.commands()}; }}; f",
            lambda: f"f() {{ local s=own; {self.commands()}; }}; f",
        )
        return f"{start}; {body}; declare -p r q s n l h u"
