"""Seeded sequences of commands that write."""

import random
from pathlib import Path

from runners import STATE, differs, must, real, state_differs, virtual

FILES = ["a", "b", "dir/c", "dir/sub/d", "'e f'", "x.log"]
BRANCHES = ["main", "one", "two"]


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
