"""Here-documents: their delimiters, their bodies, and the commands around them."""

from __future__ import annotations

import re

from subjects import Subject

SETUP = r"""
s='a  b' e= l=(x 'y z' '')
"""
# Each as it is written, and the line that it stands for.
DELIMITERS = [
    *[("E", "E")] * 6,
    ("'E'", "E"),
    ('"E"', "E"),
    (r"\E", "E"),
    ("E''F", "EF"),
    ("'E F'", "E F"),
    ("$s", "$s"),
    ('"$s"', "$s"),
    (r"'$s\'", "$s\\"),
    (r'"$s\a"', r"$s\a"),
    ("$'E'", "E"),
    ("'\tE'", "\tE"),
    ("''", ""),
]
TEXTS = ["a", " ", "\t", "E ", "'", '"', "*", "~", "{a,b}", "é", "$ ", "\\\\", r"\$s", r"\"", r"\a", r"\`", "\\\nb"]
EXPANSIONS = [
    *["$s", "$e", "$*", "$@", "${*}", "${*:2}", "${@:2}", "${l[*]}", "${l[@]}", "${l[*]:1}", "${!l[*]}", "${!l[@]}"],
    *[
        "${l[*]#x}",
        "${l[@]/x/w}",
        "${*^}",
        "${*/e/a}",
        "${l[*]/x}",
        "${l[*]@U}",
        "${l[*]@Q}",
        "${#l[*]}",
        "${u-$*}",
        "${u-${l[*]}}",
        '${u-"$*"}',
        "${*-a}",
    ],
    *["${u-'a'}", '${u-"a"}', r"${u-\"}", r"${u-\}}", "${u-$'a'}", "${s#'a'}", '${s/a/"&"}', "${s#$'a'}", "$'a'"],
    *["$((1 + 2))", '$(echo "$*")', r"`echo \"a\"`", "$(echo ')'\n)"],
]
# Here `%` stands for a redirection, and `@` for its body.
PLACES = [
    "cat %\n@",
    "cat %; echo after\n@",
    "cat % | cat -A\n@",
    "cat % |\n@cat",
    "cat % &&\n@echo after",
    "cat % # comment\n@",
    "cat % %\n@@",
    "cat %; cat %\n@@",
    "cat 3% <&3\n@",
    "{ cat; echo after; } %\n@",
    "(cat %\n@)",
    'show "$(cat %\n@)"',
    'while read -r line; do show "$line"; done %\n@',
    "if cat %\n@then echo yes; fi",
    "for i in 1 2; do cat %\n@done",
    "case a in a) cat %;;\n@esac",
]
WRAPPERS = ["%", "%", "f() {\n%\n}; f 1 2", 'f() {\n%\n}; eval "$(declare -f f)"; f 1 2']
BASH_FAULTS = [
    # Beside an `@` list, a `*` list is split into words and joined again by spaces.
    re.compile(r"^(?=.*[$[{]@)(?=.*[$[{]\*)", re.DOTALL),
    # Inside `$( )`, any line that starts with the delimiter and holds a `)` ends the document.
    re.compile(r"\$\(cat <<-?(?:''\n|.*\n\t*(?:E |\$s)[^\n]*\))", re.DOTALL),
]


class Documents(Subject):
    setup = SETUP
    bash_faults = BASH_FAULTS

    def line(self) -> str:
        text = self.several(lambda: self.choice(self.choice([TEXTS, EXPANSIONS])))
        return self.choice(["", "", "\t"]) + text + "\n"

    def any_script(self) -> str:
        written, delimiter = self.choice(DELIMITERS)
        operator = self.choice(["<<", "<<-"])
        indent = self.choice(["", "\t"]) if operator == "<<-" and "\t" not in delimiter else ""
        body = f"{self.several(self.line, least=0)}{indent}{delimiter}\n"
        place = self.choice(PLACES).translate({ord("%"): operator + written, ord("@"): body})
        return self.choice(["", "IFS=:; ", "IFS=; "]) + self.choice(WRAPPERS).replace("%", place)
