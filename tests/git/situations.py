"""Situations in which work could be lost, from situations.txt."""

import os
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runners import HERE, STRICT, Result, differs, must, real, state_differs, virtual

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
steps() {
  for n in "$@"; do
    echo "$n" > "f$n"
    echo "$n" > n
    git add -A
    git commit -qm "step $n"
  done
}
series() {
  git checkout -qb o
  echo 1 > one; git add one; git commit -qm one
  echo o > a; git commit -qam two -m 'Its body.'
  echo 3 > three; git add three; git commit -qm three
  git checkout -q main
  eval "$1"
  ci
  git format-patch -q -o .git/mails main..o
}
conflict() {
  "$@" || true
  test -n "$(git ls-files --unmerged)"
}
git init -q -b main
# Real git's `rebase --root` names this tree without storing it, which fsck then minds.
git hash-object -w -t tree /dev/null
mkdir d
echo a > a
echo b > b
echo x > d/x
ci
"""


def situation_differs(binary: str, scratch: Path, line: str) -> bool:
    setup, arrow, rest = re.split(r" (=[>!]) ", line)
    script, *messages = rest.split(" ## ")
    script, _, takeover = script.partition(" ++ ")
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
    if takeover and differs(f"real git, after {line}", must(takeover, theirs), real(STRICT + takeover, ours)):
        return True
    return state_differs(line, theirs, ours)


def compare_situations(binary: str, scratch: Path) -> int:
    lines = (HERE / "situations.txt").read_text().splitlines()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        outcomes = [
            pool.submit(situation_differs, binary, scratch / f"situation{number}", line)
            for number, line in enumerate(lines, 1)
            if not line.startswith("#")
        ]
        return sum(outcome.result() for outcome in outcomes)
