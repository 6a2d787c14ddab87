"""Where the virtual git must be safer than the real one."""

from pathlib import Path

from runners import VARIABLES, must, run, virtual


def check_extension(binary: str, folder: Path) -> None:
    """`git NAME` gives `git-NAME` none of git's own right to write in the repository."""
    program = "echo 'git rev-parse HEAD > .git/refs/heads/planted' > /tmp/git-plant; chmod +x /tmp/git-plant"
    script = f"{program}; PATH=$PATH:/tmp git plant"
    planted = folder / ".git/refs/heads/planted"
    assert "Read-only file system" in virtual(binary, script, folder, "rw").stderr
    assert not planted.exists()
    run([binary, "run", f"--workspace={folder}:rw", "--allow-git-write", "-c", script], folder, {})
    assert planted.exists()
    planted.unlink()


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
    check_extension(binary, folder)
