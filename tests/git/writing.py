"""Seeded sequences of commands that write."""

import random
from pathlib import Path

from runners import STATE, differs, must, real, state_differs, virtual

FILES = ["a", "b", "dir/c", "dir/sub/d", "'e f'", "x.log"]
BRANCHES = ["main", "one", "two"]


def writing_step(chance: random.Random, turn: int) -> str:
    file, other = chance.sample(FILES, 2)
    branch = chance.choice(BRANCHES)
    number = chance.randrange(1, 13)
    # These come in turn, so that a short run has each of them.
    if turn % 4 == 3:
        steps = history_steps(chance, file, branch, number)
        return steps[turn // 4 % len(steps)]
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
        "commit --amend --no-edit --allow-empty",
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


def history_steps(chance: random.Random, file: str, branch: str, number: int) -> list[str]:
    """Steps that rewrite, search or exchange history. One that may stop also says how it goes on."""
    commit = f"git add -A; git commit -qm h{number} > /dev/null"
    change = f"mkdir -p $(dirname {file}); echo {number} >> {file}; git add -A"
    # The branch side gets two commits of its own, and the current one gets one, which may conflict.
    fork = (
        f"{commit}; git switch -qC side; {change}; git commit -qm s; echo {number} >> s; {commit}; "
        f"git checkout -q -; echo ours >> {chance.choice([file, 'o', 'o'])}; {commit}"
    )

    def finished(command: str) -> str:
        ending = chance.choice(["--abort", "--skip", "--continue"])
        resolve = "git add -A; " if ending == "--continue" else ""
        return f"{{ {resolve}git {command} {ending} || git {command} --abort; }} > /dev/null"

    rebase = finished("rebase")
    joining = chance.choice(["--rebase", "--no-rebase --no-edit"])
    return [
        f"{fork}; git rebase side || {rebase}",
        f"{commit}; git rebase --onto {branch} HEAD~2 || {rebase}",
        f"git add -A; git rebase --autostash -x 'git log -1 --format=%s' {branch} > /dev/null || {rebase}",
        f"{change}; git commit -q --fixup HEAD~; git rebase -i --autosquash --root > /dev/null || {rebase}",
        f"{fork}; git cherry-pick ..side > /dev/null || {finished('cherry-pick')}",
        # Without -m, both refuse a merge, and then only real git passes over it at --continue.
        f"{commit}; git revert -m1 --no-edit HEAD~ HEAD > /dev/null || {finished('revert')}",
        f"{fork}; git merge --squash side; {commit}",
        f"{fork}; git format-patch --stdout -2 side > mail.log; git am -3 mail.log > /dev/null || {finished('am')}",
        f"{commit}; git bisect start HEAD HEAD~3 && git bisect run grep -qs + {file}; git bisect reset",
        f"{{ git worktree add tree.log {branch} || git worktree add -B tree tree.log; }} && "
        f"(cd tree.log; {change}; git commit -m w); git worktree remove tree.log",
        f"git update-ref refs/heads/{branch} HEAD~",
        f"git update-index --add --remove {file}; "
        "git update-ref HEAD $(git commit-tree -p HEAD -m p $(git write-tree))",
        f"{commit}; git clone -q . copy.log; (cd copy.log; {change}; git commit -m c); "
        "echo 0 >> b; git add b; git commit -qm d; "
        f"git pull {joining} copy.log || git rebase --abort || git merge --abort; rm -rf copy.log",
        f"git fetch . {branch}:refs/remotes/here/{branch}",
    ]


def compare_writing(binary: str, scratch: Path, seed: int, steps: int) -> int:
    theirs = scratch / f"real{seed}"
    ours = scratch / f"virtual{seed}"
    theirs.mkdir()
    ours.mkdir()
    chance = random.Random(seed)
    scripts = ["git init -q -b main; echo '*.log' > .gitignore; seq -f a%g 12 > a; git add .; git commit -m first"]
    scripts += [writing_step(chance, seed * steps + turn) for turn in range(steps)]
    for index, script in enumerate(scripts):
        earlier = "; ".join(scripts[max(0, index - 3) : index])
        label = f"{script}  # step {index + 1} of seed {seed}, after: {earlier}"
        # The first step is the set-up. A random one may fail, if it does so in both gits.
        expected = must(script, theirs) if index == 0 else real(script, theirs)
        if differs(label, expected, virtual(binary, script, ours, "rw")):
            return 1
        if index == 0:
            # Real git's `rebase --root` names the empty tree without storing it, which fsck then minds.
            must("git hash-object -w -t tree /dev/null", theirs)
        if state_differs(label, theirs, ours):
            return 1
    # If fsck had anything to say, that would come before the branch.
    state = must(STATE, ours)
    assert state.stdout.startswith("## "), state
    return 0
