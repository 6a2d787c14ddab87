"""Runs a script with real git or with the virtual one, and compares the outcomes."""

import difflib
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
PERSON = {"NAME": "Test Person", "EMAIL": "test@example.test", "DATE": "1710000000 +0100"}
VARIABLES = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in PERSON.items()}
VARIABLES |= {"GIT_CONFIG_NOSYSTEM": "1", "GIT_OPTIONAL_LOCKS": "0", "GIT_EDITOR": "true"}
VARIABLES |= {"LANG": "C.UTF-8", "TZ": "UTC"}

# Stops at the first command that fails, even in a pipeline or a substitution. Bash makes an exception of what comes
# before `&&` and after `!`, so a set-up uses neither.
STRICT = "set -euo pipefail; shopt -s inherit_errexit\n"

STATE = r"""
git fsck --strict --no-dangling 2>&1 | sed /^notice/d
git status --porcelain -b
git ls-files -s
git show-ref || test $? = 1  # a repository may have no refs
git stash list
git worktree list --porcelain
test ! -e .git/BISECT_LOG || cat .git/BISECT_LOG
for name in MERGE_HEAD CHERRY_PICK_HEAD REVERT_HEAD rebase-merge rebase-apply sequencer; do
  test ! -e .git/$name || echo "$name exists"
done
find . -name .git -prune -o -type f -printf '%p %m\n' -exec md5sum {} + -o -printf '%p %y %l\n' | sort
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
