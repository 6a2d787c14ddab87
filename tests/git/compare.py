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
from pathlib import Path

HERE = Path(__file__).resolve().parent
PERSON = {"NAME": "Test Person", "EMAIL": "test@example.test", "DATE": "1710000000 +0100"}
VARIABLES = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in PERSON.items()}
VARIABLES |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_EDITOR": "true"}
VARIABLES |= {"LANG": "C.UTF-8", "TZ": "UTC"}
FILES = ["a", "b", "dir/c", "dir/sub/d", "'e f'", "x.log"]
BRANCHES = ["main", "one", "two"]
STATE = "git fsck --strict --no-dangling 2>&1 | grep -v ^notice; git status --porcelain -b"
STATE += "; git ls-files -s; git show-ref; git stash list"
STATE += "; find . -name .git -prune -o -type f -printf '%p %m ' -exec md5sum {} ';' -o -printf '%p %y %l\\n' | sort"


def run(command, folder, variables):
    done = subprocess.run(command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    text = done.stdout.decode(errors="backslashreplace").replace(str(folder), "TOP")
    return f"{text}status {done.returncode}\n", done.stderr.decode(errors="replace")


def real(script, folder, **variables):
    host = {"PATH": os.environ["PATH"], "HOME": str(folder.parent)}
    return run(["bash", "-c", script], folder, VARIABLES | host | variables)


def virtual(binary, script, folder, access, **variables):
    settings = [f"--env={name}={value}" for name, value in (VARIABLES | variables).items()]
    mounts = [f"--mount={path}:{path}" for path in variables.values()]
    return run([binary, "run", f"--workspace={folder}:{access}", *settings, *mounts, "-c", script], folder, {})


def differs(label, expected, actual):
    if expected[0] != actual[0]:
        lines = list(difflib.unified_diff(expected[0].split("\n"), actual[0].split("\n"), lineterm="", n=1))
        print(f"$ {label}", *lines[2:30], f"real: {expected[1][:300]}", f"virtual: {actual[1][:300]}", "", sep="\n")
    return expected[0] != actual[0]


def compare_reading(binary, scratch):
    folder, shallow = scratch / "history", str(scratch / "shallow")
    folder.mkdir()
    built = real(f'. "{HERE}/history.sh"; git clone -q --depth 2 "file://$PWD" "{shallow}"', folder)
    assert built[0] == "status 0\n", built
    scripts = (HERE / "reading.sh").read_text().splitlines()
    results = [(real(s, folder, SHALLOW=shallow), virtual(binary, s, folder, "ro", SHALLOW=shallow)) for s in scripts]
    return sum(differs(script, *result) for script, result in zip(scripts, results, strict=True))


def writing_step(chance):
    file, other, branch, number = *chance.sample(FILES, 2), chance.choice(BRANCHES), chance.randrange(1, 13)
    edits = [
        f"mkdir -p $(dirname {file}); test -e {file} || seq -f {file}%g 12 > {file}; sed -i '{number}s/$/+/' {file}",
        f"rm -f {file}",
        f"test -L {file} || chmod +x {file}",
        f"ln -sfn nowhere{number} link",
    ]
    commands = f"""add {file}|add -A|add -A|add -u|add -f {file}|add dir|rm {file}|rm -rf dir|rm --cached {file}
        mv {file} {other}|mv {file} dir|commit -m m{number}|commit -am m{number}
        commit -am m{number}|commit -m only {file}
        commit --amend --no-edit|restore {file}|restore --staged {file}|restore -SW .|restore -s HEAD~ {file}
        checkout {branch}|checkout -b {branch}|checkout -f {branch}|checkout -- {file}|checkout {branch} -- dir
        checkout -q HEAD~|switch {branch}|switch -C {branch}|switch -|reset|reset --hard|reset --soft HEAD~
        reset HEAD~|reset {file}|reset --hard {branch}|stash|stash -u|stash pop|stash apply|stash drop
        stash push -m m {file}|tag -f t{number}|tag -am m t{number}|branch -D {branch}|branch -m {branch}|clean -fd
        diff > ../patch; git restore .; git apply ../patch|diff --cached > ../patch; git apply --cached -R ../patch"""
    if chance.random() < 0.4:
        return chance.choices(edits, [8, 1, 1, 1])[0]
    commands += f"|commit -qam m; git merge --no-edit {branch}"
    commands += f"|cherry-pick {branch} > /dev/null|revert --no-edit HEAD > /dev/null"
    command = chance.choice(commands.replace("\n", "|").split("|")).strip()
    return "git " + command.replace("../patch", ".git/patch")


def compare_writing(binary, scratch, seed, steps):
    theirs, ours, chance = scratch / f"real{seed}", scratch / f"virtual{seed}", random.Random(seed)
    theirs.mkdir()
    ours.mkdir()
    scripts = ["git init -q -b main; echo '*.log' > .gitignore; seq -f a%g 12 > a; git add .; git commit -m first"]
    scripts += [writing_step(chance) for _ in range(steps)]
    for count, script in enumerate(scripts, 1):
        label = f"{script}  # step {count} of seed {seed}, after: {'; '.join(scripts[max(0, count - 4) : count - 1])}"
        if differs(label, real(script, theirs), virtual(binary, script, ours, "rw")):
            return 1
        state = real(STATE, ours)
        if differs(f"the state after {label}", real(STATE, theirs), state):
            return 1
        assert state[0].startswith("## "), state
    return 0


def compare_situations(binary, scratch):
    """Each line is what real git prepares, and then a script. After `=>`, both gits must agree on its output, its
    success and the state that it leaves. After `=!`, ours must refuse it and change nothing."""
    start = "git init -q -b main; mkdir d; echo a > a; echo b > b; echo x > d/x"
    start += "; ci() { git add -A; git commit -qm c; }; ci"
    start += "; sub() { git init -q $1; (cd $1; echo s > s; ci); ci; }"
    start += "; fork() { git checkout -qb o; eval $1; ci; git checkout -q main; eval $2; ci; }"
    lines = [line for line in (HERE / "situations.txt").read_text().splitlines() if not line.startswith("#")]
    differences = 0
    for number, line in enumerate(lines):
        setup, arrow, script = re.split(r" (=[>!]) ", line)
        theirs, ours = (scratch / f"situation{number}" / name for name in ("real", "virtual"))
        for folder in theirs, ours:
            folder.mkdir(parents=True)
            real(f"{start}; {setup}", folder)
        script = f"({script}) && echo succeeded || echo failed"
        expected = real(script, theirs) if arrow == "=>" else ("failed\nstatus 0\n", "")
        has_other_output = differs(line, expected, virtual(binary, script, ours, "rw"))
        differences += has_other_output or differs(f"the state after {line}", real(STATE, theirs), real(STATE, ours))
    return differences


def compare_many_files(binary, scratch):
    """Enough files and folders to be looked at in several batches, on two threads."""
    folder = scratch / "many"
    folder.mkdir()
    setup = "git init -q; mkdir d{1..40}; touch {1..1500} d{1..40}/{1..9}; git add .; git commit -qm m"
    real(f"{setup}; echo x | tee *7 d*/3; rm *55 d9/*; chmod +x *01; mv d5 e; ln -s e d5", folder)
    script = "git status -s"
    return differs(f"{script}  # of many files", real(script, folder), virtual(binary, script, folder, "ro"))


def check_guards(binary, scratch):
    """Real git runs a repository's programs and ours does not; a lock is respected; a timeout damages nothing."""
    folder = scratch / "guards"
    folder.mkdir()
    setup = "git init -q; echo 'touch .git/ran' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit"
    setup += "; git config filter.f.clean 'touch .git/ran; cat'; echo '*.f filter=f' > .gitattributes; touch a a.f"
    real(setup, folder)
    marker, lock = folder / ".git/ran", folder / ".git/index.lock"
    for script, complaint in [("git add a; git commit -q --allow-empty -m m", ""), ("git add a.f", "never run")]:
        assert complaint in virtual(binary, script, folder, "rw")[1] and not marker.exists(), script
        real(script, folder)
        marker.unlink()
    real("git config --unset filter.f.clean; rm .git/hooks/pre-commit; touch .git/index.lock", folder)
    assert "index.lock" in virtual(binary, "git add .", folder, "rw")[1]
    lock.unlink()
    churn = "for ((i = 0; ; i++)); do seq $i 99 > f$((i % 9)); git add .; git commit -qm $i; git reset -q HEAD~; done"
    for milliseconds in range(20, 200, 7):
        command = [binary, "run", f"--workspace={folder}:rw", f"--timeout={milliseconds}ms"]
        command += [f"--env={name}={value}" for name, value in VARIABLES.items()]
        assert run([*command, "-c", churn], folder, {})[0].endswith("status 124\n")
        state = real("git fsck --strict --no-dangling && git status > /dev/null && find . -name '*.lock'", folder)
        assert state[0] == "status 0\n", state


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default=HERE.parent.parent / "target/debug/sandbox", type=os.path.abspath)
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
