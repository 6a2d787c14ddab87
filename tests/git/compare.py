#!/usr/bin/env python3
"""Compares the virtual git with the real one: what reading commands print, and what writing commands leave."""

import argparse
import difflib
import os
import random
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PERSON = {"NAME": "Test Person", "EMAIL": "test@example.test", "DATE": "1710000000 +0100"}
VARIABLES = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in PERSON.items()}
VARIABLES |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_EDITOR": "true"}
VARIABLES |= {"LANG": "C.UTF-8", "TZ": "UTC"}
FILES = ["a", "b", "dir/c", "dir/sub/d", "'e f'", "x.log"]
BRANCHES = ["main", "one", "two"]

# Stops at the first command that fails, even in a pipeline or a substitution. Bash makes an exception of what comes
# before `&&` and after `!`, so a set-up uses neither.
STRICT = "set -euo pipefail; shopt -s inherit_errexit\n"

STATE = r"""
git fsck --strict --no-dangling 2>&1 | sed /^notice/d
git status --porcelain -b
git ls-files -s
git show-ref || test $? = 1  # a repository may have no refs
git stash list
find . -name .git -prune -o -type f -printf '%p %m ' -exec md5sum {} ';' -o -printf '%p %y %l\n' | sort
"""

# Runs before each line of situations.txt, which describes these functions.
SITUATION_START = """
ci() {
  git add -A
  git commit -qm c
}
sub() {
  git init -q "$1"
  (cd "$1"; echo s > s; ci)
  ci
}
fork() {
  git checkout -qb o
  eval "$1"
  ci
  git checkout -q main
  eval "$2"
  ci
}
conflict() {
  "$@" || true
  test -n "$(git ls-files --unmerged)"
}
git init -q -b main
mkdir d
echo a > a
echo b > b
echo x > d/x
ci
"""


@dataclass
class Result:
    stdout: str
    stderr: str
    status: int

    def compared_lines(self) -> list[str]:
        """Messages are worded differently, so they are left out."""
        return f"{self.stdout}status {self.status}".split("\n")


def run(command: list[str], folder: Path, variables: dict[str, str]) -> Result:
    done = subprocess.run(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    stdout = done.stdout.decode(errors="backslashreplace").replace(str(folder), "TOP")
    return Result(stdout, done.stderr.decode(errors="replace"), done.returncode)


def real(script: str, folder: Path, **variables: str) -> Result:
    host = {"PATH": os.environ["PATH"], "HOME": str(folder.parent)}
    return run(["bash", "-c", script], folder, VARIABLES | host | variables)


def must(script: str, folder: Path) -> Result:
    """Runs a script with the real tools, and ends the whole comparison if any part of it fails."""
    result = real(STRICT + script, folder)
    if result.status != 0:
        sys.exit(f"this failed with status {result.status} in {folder}:\n{script}\n{result.stdout}{result.stderr}")
    return result


def virtual(binary: str, script: str, folder: Path, access: str, **variables: str) -> Result:
    settings = [f"--env={name}={value}" for name, value in (VARIABLES | variables).items()]
    mounts = [f"--mount={path}:{path}" for path in variables.values()]
    return run([binary, "run", f"--workspace={folder}:{access}", *settings, *mounts, "-c", script], folder, {})


def differs(label: str, expected: Result, actual: Result) -> bool:
    changes = list(difflib.unified_diff(expected.compared_lines(), actual.compared_lines(), lineterm="", n=1))
    if not changes:
        return False
    print(f"$ {label}")
    print(*changes[2:30], sep="\n")
    print(f"real: {expected.stderr[:300]}")
    print(f"virtual: {actual.stderr[:300]}\n")
    return True


def state_differs(label: str, theirs: Path, ours: Path) -> bool:
    # Ours may be damaged, which is a difference to report and no fault of the set-up.
    return differs(f"the state after {label}", must(STATE, theirs), real(STRICT + STATE, ours))


def compare_reading(binary: str, scratch: Path) -> int:
    folder = scratch / "history"
    shallow = str(scratch / "shallow")
    folder.mkdir()
    must(f'. "{HERE}/history.sh"', folder)
    must(f'git clone -q --depth 2 "file://$PWD" "{shallow}"', folder)
    differences = 0
    for script in (HERE / "reading.sh").read_text().splitlines():
        expected = real(script, folder, SHALLOW=shallow)
        actual = virtual(binary, script, folder, "ro", SHALLOW=shallow)
        differences += differs(script, expected, actual)
    return differences


def writing_step(chance: random.Random) -> str:
    file, other = chance.sample(FILES, 2)
    branch = chance.choice(BRANCHES)
    number = chance.randrange(1, 13)
    edits = [
        f"mkdir -p $(dirname {file}); test -e {file} || seq -f {file}%g 12 > {file}; sed -i '{number}s/$/+/' {file}",
        f"rm -f {file}",
        f"test -L {file} || chmod +x {file}",
        f"ln -sfn nowhere{number} link",
    ]
    if chance.random() < 0.4:
        return chance.choices(edits, [8, 1, 1, 1])[0]
    # A command that is listed twice is chosen twice as often.
    commands = [
        f"add {file}",
        "add -A",
        "add -A",
        "add -u",
        f"add -f {file}",
        "add dir",
        f"rm {file}",
        "rm -rf dir",
        f"rm --cached {file}",
        f"mv {file} {other}",
        f"mv {file} dir",
        f"commit -m m{number}",
        f"commit -am m{number}",
        f"commit -am m{number}",
        f"commit -m only {file}",
        "commit --amend --no-edit",
        f"restore {file}",
        f"restore --staged {file}",
        "restore -SW .",
        f"restore -s HEAD~ {file}",
        f"checkout {branch}",
        f"checkout -b {branch}",
        f"checkout -f {branch}",
        f"checkout -- {file}",
        f"checkout {branch} -- dir",
        "checkout -q HEAD~",
        f"switch {branch}",
        f"switch -C {branch}",
        "switch -",
        "reset",
        "reset --hard",
        "reset --soft HEAD~",
        "reset HEAD~",
        f"reset {file}",
        f"reset --hard {branch}",
        "stash",
        "stash -u",
        "stash pop",
        "stash apply",
        "stash drop",
        f"stash push -m m {file}",
        f"tag -f t{number}",
        f"tag -am m t{number}",
        f"branch -D {branch}",
        f"branch -m {branch}",
        "clean -fd",
        "diff > patch.log; git restore .; git apply patch.log",
        "diff --cached > patch.log; git apply --cached -R patch.log",
        f"commit -qam m; git merge --no-edit {branch}",
        f"cherry-pick {branch} > /dev/null",
        "revert --no-edit HEAD > /dev/null",
    ]
    return "git " + chance.choice(commands)


def compare_writing(binary: str, scratch: Path, seed: int, steps: int) -> int:
    theirs = scratch / f"real{seed}"
    ours = scratch / f"virtual{seed}"
    theirs.mkdir()
    ours.mkdir()
    chance = random.Random(seed)
    scripts = ["git init -q -b main; echo '*.log' > .gitignore; seq -f a%g 12 > a; git add .; git commit -m first"]
    scripts += [writing_step(chance) for _ in range(steps)]
    for index, script in enumerate(scripts):
        earlier = "; ".join(scripts[max(0, index - 3) : index])
        label = f"{script}  # step {index + 1} of seed {seed}, after: {earlier}"
        # The first step is the set-up. A random one may fail, if it does so in both gits.
        expected = must(script, theirs) if index == 0 else real(script, theirs)
        if differs(label, expected, virtual(binary, script, ours, "rw")):
            return 1
        if state_differs(label, theirs, ours):
            return 1
        # If fsck had anything to say, that would come before the branch.
        state = must(STATE, ours)
        assert state.stdout.startswith("## "), state
    return 0


def situation_differs(binary: str, scratch: Path, line: str) -> bool:
    setup, arrow, rest = re.split(r" (=[>!]) ", line)
    script, *messages = rest.split(" ## ")
    is_refusal = arrow == "=!"
    if is_refusal != bool(messages) or not all(message.strip() for message in messages):
        sys.exit(f"each =! line, and no other, must end with ' ## MESSAGE': {line}")

    theirs = scratch / "real"
    ours = scratch / "virtual"
    for folder in theirs, ours:
        folder.mkdir(parents=True)
        must(SITUATION_START + setup, folder)

    script = f"({script}) && echo succeeded || echo failed"
    expected = Result("failed\n", "", 0) if is_refusal else real(script, theirs)
    actual = virtual(binary, script, ours, "rw")
    if differs(line, expected, actual):
        return True
    for message in messages:
        if message not in actual.stderr:
            print(f"$ {line}\nthe refusal lacks {message!r}:\n{actual.stderr}")
            return True
    return state_differs(line, theirs, ours)


def compare_situations(binary: str, scratch: Path) -> int:
    differences = 0
    for number, line in enumerate((HERE / "situations.txt").read_text().splitlines(), 1):
        if not line.startswith("#"):
            differences += situation_differs(binary, scratch / f"situation{number}", line)
    return differences


def compare_many_files(binary: str, scratch: Path) -> int:
    """Enough files and folders to be looked at in several batches, on two threads."""
    folder = scratch / "many"
    folder.mkdir()
    setup = """
        git init -q
        mkdir d{1..40}
        touch {1..1500} d{1..40}/{1..9}
        git add .
        git commit -qm m
        echo x | tee 7 [0-9]*7 d*/3
        rm *55 d9/*
        chmod +x *01
        mv d5 e
        ln -s e d5
    """
    must(setup, folder)
    script = "git status -s"
    return differs(f"{script}  # of many files", must(script, folder), virtual(binary, script, folder, "ro"))


def check_guards(binary: str, scratch: Path) -> None:
    """Real git runs a repository's programs and ours does not; a lock is respected; a timeout damages nothing."""
    folder = scratch / "guards"
    folder.mkdir()
    setup = """
        git init -q
        echo 'touch .git/ran' > .git/hooks/pre-commit
        chmod +x .git/hooks/pre-commit
        git config filter.f.clean 'touch .git/ran; cat'
        echo '*.f filter=f' > .gitattributes
        touch a a.f
    """
    must(setup, folder)
    marker = folder / ".git/ran"
    for script, complaint in [("git add a; git commit -q --allow-empty -m m", ""), ("git add a.f", "never run")]:
        result = virtual(binary, script, folder, "rw")
        assert complaint in result.stderr, result
        assert not marker.exists(), script
        must(script, folder)
        assert marker.exists(), script
        marker.unlink()
    must("git config --unset filter.f.clean; rm .git/hooks/pre-commit", folder)

    lock = folder / ".git/index.lock"
    lock.touch()
    assert "index.lock" in virtual(binary, "git add .", folder, "rw").stderr
    lock.unlink()

    churn = "for ((i = 0; ; i++)); do seq $i 99 > f$((i % 9)); git add .; git commit -qm $i; git reset -q HEAD~; done"
    for milliseconds in range(20, 200, 7):
        command = [binary, "run", f"--workspace={folder}:rw", f"--timeout={milliseconds}ms"]
        command += [f"--env={name}={value}" for name, value in VARIABLES.items()]
        assert run([*command, "-c", churn], folder, {}).status == 124
        leftovers = must("git fsck --strict --no-dangling; git status > /dev/null; find . -name '*.lock'", folder)
        assert leftovers.stdout == "", leftovers


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default=str(HERE.parent.parent / "target/debug/sandbox"), type=os.path.abspath)
    parser.add_argument("--seeds", type=int, default=6, help="how many sequences of writing commands")
    parser.add_argument("--steps", type=int, default=60, help="how many commands in each")
    args = parser.parse_args()
    os.umask(0o022)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        check_guards(args.binary, scratch)
        reading = compare_reading(args.binary, scratch) + compare_many_files(args.binary, scratch)
        situations = compare_situations(args.binary, scratch)
        writing = sum(compare_writing(args.binary, scratch, seed, args.steps) for seed in range(args.seeds))
    print(f"git: {reading} reading scripts, {situations} situations and {writing} writing sequences differ")
    return 1 if reading + situations + writing else 0


if __name__ == "__main__":
    sys.exit(main())
