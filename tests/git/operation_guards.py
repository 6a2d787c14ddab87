"""The guards in rebases, mail, bisections and worktrees. Each test also shows what happens without its guard."""

from collections.abc import Callable
from pathlib import Path

from runners import VARIABLES, Result, must, real, run

START = """
git init -q -b main
echo a > a; git add .; git commit -qm one
git switch -qc side
echo side > a; git commit -qam side
echo b > b; git add .; git commit -qm more
git switch -q main
echo main > a; git commit -qam main
"""


class Project:
    """A repository in which the branch side conflicts with main."""

    def __init__(self, binary: str, scratch: Path, name: str) -> None:
        self.binary = binary
        self.home = scratch / name
        self.top = self.home / "project"
        self.top.mkdir(parents=True)
        self.host(START)

    def host(self, script: str) -> str:
        return must(script, self.top).stdout

    def sandbox(self, *words: str) -> Result:
        return run([self.binary, *words], self.top, {"HOME": str(self.home)})

    def call(self, script: str, *options: str, access: str = "rw") -> Result:
        variables = [f"--env={name}={value}" for name, value in VARIABLES.items()]
        return self.sandbox("run", f"--workspace=.:{access}", *variables, *options, "-c", f"set -e; {script}")

    def allows(self, script: str, *options: str, access: str = "rw") -> str:
        result = self.call(script, *options, access=access)
        assert result.status == 0, (script, result)
        return result.stdout

    def refuses(self, script: str, complaint: str, *options: str) -> None:
        look = "find . -path ./.git/objects -prune -o ! -name ORIG_HEAD -print | sort; git show-ref; git status -s"
        before = self.host(look)
        result = self.call(script, *options)
        assert result.status != 0 and complaint in result.stderr, (script, result)
        assert self.host(look) == before, script

    def has(self, path: str) -> bool:
        return (self.top / path).exists()


def real_git_runs_no_command_of_ours(project: Project) -> None:
    start = "git rebase -x 'touch ran' main side || true"
    finish = "git add a; git rebase --continue; git switch -q main"
    project.host("git tag before side")
    assert "real git would pass over them" in project.call(start).stderr
    project.host(finish)
    assert not project.has("ran")
    project.host(f"git branch -f side before; {start}; {finish}")
    assert project.has("ran")


def the_users_own_commands_stay(project: Project) -> None:
    project.host("git rebase -x 'echo ran >> .git/runs' main side || true")
    assert "pass over" not in project.call("git add a; git rebase --continue").stderr
    project.host("git rebase --continue")
    assert project.host("cat .git/runs") == "ran\n"


def no_option_writes_the_files_of_an_operation(project: Project) -> None:
    for start, end, file in [
        ("git cherry-pick main..side", "git cherry-pick --abort", "sequencer/opts"),
        ("git format-patch --stdout main..side | git am", "git am --abort", "rebase-apply/apply-opt"),
        ("git rebase side", "git rebase --abort", "rebase-merge/strategy"),
    ]:
        project.allows(f"{start} || true")
        attempt = f"git config -f .git/{file} options.strategy mine"
        project.refuses(attempt, "Read-only file system")
        folder = f"$PWD/.git/{Path(file).parent}"
        as_repository = f"mkdir /tmp/g; cp .git/HEAD /tmp/g; echo {folder} > /tmp/g/commondir; export GIT_DIR=/tmp/g"
        project.refuses(f"git init -q --bare {folder} || true; {as_repository}; {attempt}", "Read-only file system")
        project.host(f": > .git/{file}")
        project.allows(attempt, "--allow-write=.git")
        project.host(f"grep -q mine .git/{file}; : > .git/{file}")
        project.allows(end)


def mail_changes_no_guarded_file(project: Project) -> None:
    for path in ".vscode/tasks.json", ".env":
        project.host(f"mkdir -p .vscode; echo old > {path}; git add .; git commit -qm old")
        project.host(f"echo new | tee a > {path}; git commit -qam new; git format-patch -1 --stdout > .git/mail")
        project.host("git reset -q --hard HEAD~")
        for attempt in "git am", "git am -3":
            assert project.call(f"{attempt} .git/mail").status == 128
            project.allows("git am --abort")
            assert project.host(f"cat a {path}; git status -s") == "main\nold\n"
        project.allows("git am .git/mail", f"--allow-write={path}")
        assert project.host(f"cat {path}; echo main > a; git commit -qam back") == "new\n"


def a_worktree_gets_no_protected_file(project: Project) -> None:
    project.host("mkdir .vscode; echo {} > .vscode/tasks.json; git add .; git commit -qm tasks")
    added = project.call("git worktree add deep/w; cd deep/w; echo w > a; git add -A; git commit -qm w")
    assert added.status == 0 and '".vscode/tasks.json" is protected' in added.stderr, added
    assert not project.has("deep/w/.vscode")
    assert project.host("git -C deep/w status -s; git diff --name-only main w") == "a\n"
    project.host("echo 1 > .vscode/tasks.json; git commit -qam 1; git tag first")
    project.allows("git -C deep/w merge -q first")
    project.host("git reset -q --hard HEAD~; echo 2 > .vscode/tasks.json; git commit -qam 2")
    project.refuses("git -C deep/w merge main", "cannot update '.vscode/tasks.json'")
    project.allows("git worktree remove deep/w")
    assert project.allows("git worktree add -qd /tmp/w; cat /tmp/w/.vscode/tasks.json") == "2\n"
    project.host("git worktree add -q mine")
    project.refuses("git worktree remove mine", ".vscode/tasks.json")
    project.allows("git worktree remove mine", "--allow-write=mine/.vscode")


def a_worktree_keeps_its_secrets(project: Project) -> None:
    project.host("git worktree add -q w; echo KEY=1 > w/.env")
    project.refuses("git worktree remove -f w", ".env")
    assert "KEY" not in project.call("git worktree move w v; cat v/.env").stdout
    project.host("rm v/.env")
    project.allows("git worktree remove v")


def a_worktree_leads_only_to_a_guarded_folder(project: Project) -> None:
    in_memory = "git clone -q . /tmp/r; git -C /tmp/r worktree add -q"
    project.refuses(f"{in_memory} $PWD/w", "could not create the worktree")
    project.allows(f"{in_memory} /tmp/w")
    project.refuses("git worktree add node_modules/w", "could not create the worktree")
    project.host("git clone -q --bare . bare")
    project.refuses("git -C bare worktree add -d ../w", "could not create the worktree")
    project.allows("git worktree add w")
    for path in "w/.git", ".git/worktrees/w/commondir", ".git/worktrees/w/gitdir", ".git/worktrees/w/config.worktree":
        project.refuses(f"echo x > {path}", "Read-only file system", "--allow-git-write")
        project.refuses(f"GIT_INDEX_FILE=$PWD/{path} git -C w read-tree HEAD", "Read-only file system")


def a_new_worktree_has_its_hooks_guarded(project: Project) -> None:
    plant = "git worktree add -qd $w; mkdir -p $w/tools; echo true > $w/tools/pre-commit"
    project.allows(f"w=plain; {plant}")
    project.host("git config core.hooksPath tools")
    assert project.call(f"w=mounted; {plant}").status != 0
    project.allows(f"w=overlaid; {plant}", access="overlay")
    assert project.sandbox("changes", "apply").status == 1
    assert project.has("mounted/a")
    assert not project.has("mounted/tools/pre-commit") and not project.has("overlaid/tools/pre-commit")


def a_worktree_out_of_sight_is_not_pruned(project: Project) -> None:
    project.host("git worktree add -q ../outside; git worktree add -q inside; rm -r inside")
    project.allows("git worktree add -q /tmp/memory")
    project.allows("git worktree prune", "--deny=outside")
    project.allows("git worktree prune", f"--mount={project.top}/.git/refs:{project.home}/outside")
    project.allows("git worktree prune")
    project.refuses("git worktree remove -f outside", "outside the sandbox")
    assert project.host("ls .git/worktrees") == "outside\n"
    project.allows("echo /nowhere/.git > .git/worktrees/outside/gitdir", access="overlay")
    assert project.sandbox("changes", "apply").status == 1
    assert "nowhere" not in project.host("git worktree list")


def an_overlay_hands_everything_over(project: Project) -> None:
    for script, sequel in [
        ("git worktree add -q w side; git -C w commit -q --allow-empty -m w", "git -C w log -1 --format=%s | grep w"),
        ("git worktree remove w; git worktree add -q v/w side", "git worktree list | grep /v/w; git -C v/w status"),
        ("git worktree remove v/w", "test ! -e v/w; test ! -e .git/worktrees/w; git branch -f side side~"),
        ("git worktree add -qd /tmp/only-in-memory", "test -e .git/worktrees/only-in-memory"),
        ("git worktree prune", "test ! -e .git/worktrees/only-in-memory"),
        ("git format-patch --stdout main..side | git am -3 || true", "git am --skip; git reset --hard HEAD~"),
        ("git cherry-pick -x main..side || true", "git cherry-pick --skip; git reset --hard HEAD~"),
        ("git bisect start side side~2 -- a b ':!c'", "git bisect good; git bisect reset"),
        ("git rebase -x 'touch ran' main side || true", "git rebase --skip; test ! -e ran"),
    ]:
        project.allows(script, access="overlay")
        applied = project.sandbox("changes", "apply")
        assert applied.status == 0, (script, applied)
        project.host(f"{sequel}; git fsck --no-dangling")


def an_overlay_holds_back_what_git_would_obey(project: Project) -> None:
    for script, path in [
        ('git worktree add -q w; echo "gitdir: $PWD/mine" > w/.git', "w/.git"),
        ("git worktree add -q w; echo ../../../mine > .git/worktrees/w/commondir", ".git/worktrees/w/commondir"),
        ("git worktree add -q w; echo [core] > .git/worktrees/w/config.worktree", ".git/worktrees/w/config.worktree"),
        ("git cherry-pick ..side || git config -f .git/sequencer/opts options.strategy x", ".git/sequencer/opts"),
        ("git cherry-pick ..side || git config -f .git/sequencer/opts options.gpg-sign x", ".git/sequencer/opts"),
        ("mkdir .git/rebase-merge; echo -S > .git/rebase-merge/gpg_sign_opt", ".git/rebase-merge/gpg_sign_opt"),
        (
            "git init -q r; mkdir r/.git/sequencer; git config -f r/.git/sequencer/opts options.strategy x",
            "r/.git/sequencer/opts",
        ),
        (
            "mkdir .git/rebase-apply; echo \"'--unsafe-paths'\" > .git/rebase-apply/apply-opt",
            ".git/rebase-apply/apply-opt",
        ),
    ]:
        project.allows(script, access="overlay")
        assert project.sandbox("changes", "apply").status == 1, script
        assert not project.has(path), script
        project.sandbox("changes", "discard")
        project.host("rm -rf w .git/{worktrees,sequencer,rebase-*}; git reset -q --hard; git branch -D w || true")


def a_timeout_loses_nothing(project: Project) -> None:
    churn = """while :; do
        git rebase -q --autostash -f -x true HEAD~; git rebase -q --autostash side || git rebase --abort
        git worktree add -qd w; git worktree remove w
    done"""
    project.host("echo keep > keep; git add .; git commit -qm keep; echo work >> keep")
    for milliseconds in range(30, 330, 23):
        assert project.call(churn, f"--timeout={milliseconds}ms").status == 124
        assert project.host("git fsck --strict --no-dangling; find . -name '*.lock'") == ""
        real("git rebase --abort; git stash list | grep . && git reset --hard && git stash pop", project.top)
        project.host("rm -rf w; git worktree prune")
        assert project.host("cat keep; git branch --show-current") == "keep\nwork\nmain\n", milliseconds


CHECKS: list[Callable[[Project], None]] = [
    real_git_runs_no_command_of_ours,
    the_users_own_commands_stay,
    no_option_writes_the_files_of_an_operation,
    mail_changes_no_guarded_file,
    a_worktree_gets_no_protected_file,
    a_worktree_keeps_its_secrets,
    a_worktree_leads_only_to_a_guarded_folder,
    a_new_worktree_has_its_hooks_guarded,
    a_worktree_out_of_sight_is_not_pruned,
    an_overlay_hands_everything_over,
    an_overlay_holds_back_what_git_would_obey,
    a_timeout_loses_nothing,
]


def check_operation_guards(binary: str, scratch: Path) -> None:
    for check in CHECKS:
        check(Project(binary, scratch, check.__name__))
