#!/usr/bin/env python3
"""Generates sequences of cp, mv, ln, rm and install, and compares the real tools with the virtual backend on them.

After each command, its status and the whole tree are compared: kinds, content, modes, the targets of symbolic links,
which names are one file, and the times that were kept. A seed always gives the same sequences.
"""

from __future__ import annotations

import argparse
import difflib
import os
import random
import re
import shlex
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import cases

BATCH = 25
# The times of the starting tree lie before this one, and all that a command makes lies after it.
RECENT = 1_000_000_000
# Each sequence starts two folders down, so that what `..` reaches is in its own tree.
FUNCTIONS = r"""
start() {
    echo "#sequence"
    top=/tmp/w/$1 far=/tmp/far/$1/there
    umask 022
    mkdir -p "$top/up/here" "$far" && cd "$top/up/here" || exit
}
opening=(-printf 'chmod 0%04m %p\n' -exec chmod u+rx {} \;)
survey() (cd / && find "$top" "${far%/*}" -mindepth 1 "$@")
step() {
    echo "#step"
    was_folder=false
    eval "[[ -d $2 ]]" && was_folder=true
    eval "$limit $1" >/tmp/output 2>/tmp/errors
    status=$?
    $was_folder && ! eval "[[ -d $2 ]]" && echo "the destination has gone"
    printf '%s\n' "$(</tmp/output)" "$(</tmp/errors)" "#tree $status"
    # What is closed is opened for a moment, to look inside.
    survey -printf '%p|%y|%m|%l|%D.%i|%Ts\n' -type d ! -perm -500 "${opening[@]}" >/tmp/listing
    survey -type f ! -perm -400 "${opening[@]}" >>/tmp/listing
    grep -r '' "$top" "$far"
    mapfile -t lines </tmp/listing
    for ((i = ${#lines[@]} - 1; i >= 0; i--)); do
        if [[ ${lines[i]} == 'chmod '* ]]; then ${lines[i]}; else echo "${lines[i]}"; fi
    done
}
"""
# `$far` is on another filesystem than the tree, which on the virtual backend takes a mount.
REAL_START = "ln -s /dev/shm /tmp/far; limit='timeout 3'\n"
NAMES = ["a", "b", "c", "d", "e"]
# Without -T, coreutils 9.1 puts a simple backup in the working folder, and not beside its file.
BACKUPS = ["-b", "-b", "--backup=numbered", "--backup=simple -T", "--backup=none", "-S .old"]
CLOSING_MODES = ["-m 644", "-m 500", "-m u=rw,g+X"]
INTO_ITSELF = "cannot copy a directory, .* into itself"
OPTIONS = {
    "cp": [
        *"-r -r -r -r -a -a -a -d -L -P -H -l -s -f -f -i -n -u -p -x --parents --remove-destination".split(),
        *"--preserve=links --preserve=mode --preserve=timestamps --no-preserve=mode --no-preserve=links".split(),
        *"--attributes-only --strip-trailing-slashes --reflink=auto".split(),
    ],
    "mv": "-f -i -n -u --strip-trailing-slashes".split(),
    "ln": "-s -s -s -sr -f -f -f -i -n -L -P -d".split(),
    "rm": "-r -r -r -f -f -d -i -I --one-file-system".split(),
    "install": ["-D", "-D", "-d", "-C", "-p", "-m 750", *CLOSING_MODES],
}


@dataclass
class Command:
    text: str
    destination: str = "/"


@dataclass
class Sequence:
    setup: list[str]
    commands: list[Command]


@dataclass
class Outcome:
    """What one command did."""

    messages: list[str]
    status: str
    tree: list[str]


class Generator(random.Random):
    has_permissions = True
    is_on_mount = False
    paths: list[str]

    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def any_path(self) -> str:
        return "/".join(self.choices(NAMES, k=self.choice([1, 1, 1, 2, 2, 3])))

    def operand(self, exists: float) -> str:
        path = self.choice(self.paths) if self.chance(exists) else self.any_path()
        if self.chance(0.8):
            return path
        forms = ["{}/", "{}/", "{}/", "{}//", "./{}", "{}/.", "{}/..", "../here/{}", "$PWD/{}", "{}~", "{}/a", "."]
        return self.choice(forms).format(path)

    def link_target(self, folder: str) -> str:
        way_up = "../" * folder.count("/")
        return self.choice([self.choice(NAMES), way_up + self.operand(exists=0.9)]).replace(way_up + "$", "$")

    def tree(self) -> list[str]:
        """Commands that make a starting tree, in which each file has its own content."""
        self.paths = []
        folders, files, commands, modes = [""], [], [], []
        for _ in range(self.randint(4, 12)):
            folder = self.choice(["", *folders])
            path = folder + self.choice(NAMES) + "~" * self.chance(0.05)
            if path in self.paths:
                continue
            self.paths.append(path)
            kind = self.choice(["file", "file", "file", "folder", "folder", "folder", "symlink", "symlink", "link"])
            if kind == "folder":
                folders.append(path + "/")
                commands.append(f"mkdir {path}")
                if self.chance(0.25):
                    closed = ["555", "555", "500"] if self.has_permissions else []
                    # On a mount, listing a folder needs both r and x, and so does removing one in an overlay.
                    if not self.is_on_mount:
                        closed += ["300", "600", "0"]
                    modes.append(f"chmod {self.choice(['700', '777', '1777', *closed])} {path}")
            elif kind == "symlink":
                files.append(path)
                commands.append(f"ln -s {self.link_target(folder)} {path}")
            elif kind == "link" and files:
                commands.append(f"ln {self.choice(files)} {path}")
            else:
                files.append(path)
                commands.append(f"echo {len(commands)} >{path}")
                if self.chance(0.3):
                    closed = ["444", "444", "200", "0"] if self.has_permissions else []
                    # A file on a mount cannot be made set-id.
                    set_id = [] if self.is_on_mount else ["4755"]
                    modes.append(f"chmod {self.choice(['600', '755', '666', *closed, *set_id])} {path}")
        older = self.sample(self.paths, len(self.paths) // 2)
        commands.append(f"touch -hd @2000 . .. {' '.join(self.paths)}")
        commands.append(f"touch -hd @1000 . {' '.join(older)}")
        return [*commands, *reversed(modes), f"umask {self.choice(['022', '022', '077', '002'])}"]

    def command(self, is_first: bool) -> Command:
        tool = self.choice(["cp", "cp", "cp", "cp", "mv", "mv", "ln", "ln", "rm", "install"])
        # Which of two files that were just made is the newer depends on the clock.
        choices = [option for option in OPTIONS[tool] if is_first or option != "-u"]
        if self.is_on_mount:
            choices = [option for option in choices if option not in CLOSING_MODES]
        options = self.choices(choices, k=self.choice([0, 1, 1, 2, 2, 3, 4]))
        operands = [self.operand(exists=0.95) for _ in range(self.choice([1, 1, 1, 2, 2, 3]))]
        # The real mv links a source that it skipped before to its own destination, which changes the folder's time.
        if tool == "mv" and "-u" in options:
            operands = list(dict.fromkeys(operands))
        # The way to `$far` is not the same on both sides.
        may_go_far = self.is_on_mount and "-sr" not in options
        if may_go_far and self.chance(0.2):
            operands[0] = f"$far/{self.choice(NAMES)}"
        destination = "/"
        if tool != "rm":
            # The real mv renames before it notices that these two conflict.
            if self.chance(0.25) and not (tool == "mv" and "-n" in options):
                options.append(self.choice(BACKUPS))
            if self.chance(0.15):
                options.append("-T")
            destination = self.operand(exists=0.75)
            if may_go_far and self.chance(0.4):
                destination = self.choice(["$far", f"$far/{self.choice(NAMES)}"])
            # With two operands, the real mv first tries the name with its slashes, and keeps that failure.
            is_option = self.chance(0.1) or (tool == "mv" and "--strip-trailing-slashes" in options)
            operands.append(f"-t {destination}" if is_option else destination)
        if self.chance(0.5):
            options.append("-v")
        answers = f"< <(yes {self.choice('yyn')})" if {"-i", "-I"} & set(options) else ""
        # Coreutils 9.1 fails to give the parents of an absolute path their attributes.
        if "--parents" in options and any(option.startswith(("-a", "-p", "--preserve")) for option in options):
            operands = [operand.replace("$PWD/", "").replace("$far/", "") for operand in operands]
        return Command(" ".join([tool, *options, *operands, answers]).strip(), destination)

    def sequence(self) -> Sequence:
        setup = self.tree()
        commands = [self.command(is_first=index == 0) for index in range(self.randint(2, 6))]
        # The first step shows the starting tree.
        return Sequence(setup, [Command("true"), *commands])


def describe_tree(lines: list[str]) -> list[str]:
    """Puts the first name of each file in place of its inode, and `new` in place of a recent time."""
    first_names: dict[str, str] = {}
    described = []
    for line in sorted(lines):
        if line.count("|") == 5:
            name, kind, mode, target, inode, time = line.split("|")
            age = "new" if time.isdigit() and int(time) > RECENT else time
            line = f"{name}: {kind} {mode} {target} time={age} file={first_names.setdefault(inode, name)}"
        described.append(line)
    return described


def outcomes(sequences: list[Sequence], runner: cases.Runner, start: str = "") -> list[list[Outcome]]:
    script = cases.START + start + FUNCTIONS
    for number, sequence in enumerate(sequences):
        calls = [shlex.join(["step", command.text, command.destination]) for command in sequence.commands]
        script += "\n".join([f"start {number}", *sequence.setup, *calls, ""])
    output = "".join(line.partition(" ")[2] + "\n" for line in runner(script + "echo '#end'"))
    # What the sandbox itself says at the end is no part of the last tree.
    output = output.partition("#end\n")[0]
    results = []
    for text in output.split("#sequence\n")[1:]:
        steps = []
        for step in text.split("#step\n")[1:]:
            messages, _, rest = step.partition("#tree ")
            status, *tree = rest.splitlines() or ["none"]
            steps.append(Outcome(sorted(filter(None, messages.splitlines())), status, describe_tree(tree)))
        results.append(steps)
    return results


def names(tree: list[str]) -> set[str]:
    return {line.partition(": ")[0] for line in tree if ": " in line}


def links(tree: list[str]) -> set[str]:
    return names([line for line in tree if ": l " in line])


def says(side: Outcome, pattern: str) -> bool:
    return any(re.search(pattern, line) for line in side.messages)


def is_one_name_behind_link(before: Outcome, virtual: Outcome) -> bool:
    """Whether two paths that end alike were called the same file, where a folder of either may be a symbolic link."""
    link_names = {Path(link).name for link in links(before.tree)}
    for line in virtual.messages:
        if match := re.search(r"'(.*)' and '(.*)' are the same file", line):
            source, target = map(Path, match.groups())
            if source.name == target.name and link_names & {source.parent.name, target.parent.name}:
                return True
    return False


def known_difference(command: Command, before: Outcome, real: Outcome, virtual: Outcome) -> str | None:
    """Names the difference, if it is one that docs/compatibility.md describes. The trees differ from here on."""
    words = command.text.split()
    # The real ln follows some loops of links for ever.
    if real.status == "124":
        return "endless loop"
    # The real tools remove the destination first, even if the way to the source leads through it.
    if says(real, "cannot open .* for reading: No such file") and names(before.tree) - names(real.tree):
        return "source removed"
    # Coreutils 9.1 also puts a backup in the working folder if it cannot read the destination's.
    if any(re.search(r"/here/[^/]+(~|\.old)$", name) for name in names(real.tree) - names(virtual.tree)):
        if any(": d 300 " in line for line in before.tree):
            return "misplaced backup"
    # Once the real cp has made one source's parents, it can take the next source's destination to be missing.
    if "--parents" in words and says(real, "^cp: cannot create .*: File exists"):
        return "--parents"
    # With -f, the real cp replaces a link that leads round in a loop, in spite of -n.
    if {"cp", "-f", "-n"} <= set(words) and links(before.tree) & links(virtual.tree) - links(real.tree):
        return "-n overridden"
    if virtual.status == "0":
        return None
    # The real tools hold the destination open, so they go on after one source has taken away the path to it.
    if says(virtual, "^the destination has gone"):
        return "destination gone"
    if says(virtual, "^ln: .* would point at itself"):
        return "link to itself"
    if is_one_name_behind_link(before, virtual) and not says(real, "are the same file"):
        return "same file behind a link"
    if real.status == "0":
        return None
    # How much is copied before this is noticed depends on the order of a folder's entries.
    if says(virtual, INTO_ITSELF) and says(real, INTO_ITSELF):
        return "copy into itself"
    # Where the real tools fail after they have removed a destination, or renamed it to its backup, these keep it.
    kept = names(virtual.tree) - names(real.tree)
    renamed = {re.sub(r"(~|\.old|\.~\d+~)$", "", name) for name in names(real.tree)}
    if words[0] != "rm" and kept & (names(before.tree) | renamed):
        return "destination kept"
    return None


def compared_lines(side: Outcome, args: argparse.Namespace) -> list[str]:
    tree = side.tree
    # On a mount, new content is written beside its file, which changes the folder's time.
    if args.mount:
        tree = [re.sub(r"(: d .*)time=\w+", r"\1", line) for line in tree]
    return [f"status {side.status}", *tree, *(side.messages if args.messages else [])]


def report(sequence: Sequence, real: list[Outcome], virtual: list[Outcome], args: argparse.Namespace) -> str:
    """Gives `same`, the name of a known difference, or `different` after printing the first difference."""
    for index, sides in enumerate(zip(real, virtual, strict=True)):
        expected, actual = (compared_lines(side, args) for side in sides)
        if expected == actual:
            continue
        if index > 0 and (known := known_difference(sequence.commands[index], real[index - 1], *sides)):
            return known
        print("; ".join([*sequence.setup, *(command.text for command in sequence.commands[1:index])]))
        print(f"$ {sequence.commands[index].text}")
        for label, side in zip(("real", "virtual"), sides, strict=True):
            print(*(f"{label}: {line}\n" for line in side.messages), sep="", end="")
        changes = difflib.unified_diff(expected, actual, lineterm="", n=0)
        print(*(line for line in list(changes)[2:] if not line.startswith("@@")), "", sep="\n")
        return "different"
    return "same"


def on_mount(binary: str, mode: str) -> cases.Runner:
    def run(script: str) -> list[str]:
        # An overlay keeps its changes in the home folder.
        with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
            mount = f"{folder}:/tmp/w:{mode}"
            return cases.execute(
                [binary, "run", "--backend", "virtual", "--mount", mount, "-c", script], {"HOME": home}
            )

    return run


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--binary", default=str(cases.ROOT / "target/debug/sandbox"), help="default: the debug build")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=100, help="how many sequences")
    parser.add_argument(
        "--mount", choices=["rw", "overlay"], help="work in a scratch folder of the host, not in memory"
    )
    parser.add_argument("--messages", action="store_true", help="also compare the lines that the commands print")
    args = parser.parse_args()

    generator, verdicts = Generator(args.seed), Counter[str]()
    # The host does not hold root to permissions.
    generator.has_permissions = not args.mount or os.geteuid() != 0
    generator.is_on_mount = bool(args.mount)
    with tempfile.TemporaryDirectory() as scratch:
        real = cases.real(Path(scratch), programs={})
        virtual = on_mount(args.binary, args.mount) if args.mount else cases.virtual(args.binary)
        for done in range(0, args.count, BATCH):
            sequences = [generator.sequence() for _ in range(min(BATCH, args.count - done))]
            expected = outcomes(sequences, real, REAL_START)
            for compared in zip(sequences, expected, outcomes(sequences, virtual), strict=True):
                verdicts[report(*compared, args)] += 1
    different = verdicts.pop("different", 0)
    del verdicts["same"]
    for name, count in verdicts.most_common():
        print(f"{count} ended at a known difference: {name}")
    print(f"{args.count} sequences, {different} different")
    return 1 if different else 0


if __name__ == "__main__":
    sys.exit(main())
