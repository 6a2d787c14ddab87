"""Where the virtual git skips work: the cache of trees, the survey of files, and searches within large files."""

import hashlib
import shutil
from pathlib import Path

from runners import VARIABLES, Result, differs, must, real, run, state_differs, virtual

# Files that are as new as the index are always read, so these get an earlier time.
PROJECT = """
    git init -qb main
    mkdir -p a/b/c a/d a.x e/f keys
    for file in a/{1,2} a/b/{1,2} a/b/c/1 a/d/1 a.x/1 a- e/f/{1,2} keys/1 z; do echo $file > $file; done
    find . -name .git -prune -o -type f -exec touch -d 2020-01-01 {} +
    git add .
    git commit -qm one
"""

LONG = "/".join(["x" * 100] * 7)

STEPS = [
    "echo x >> a/b/c/1; git add a; git diff --cached --name-only",
    "git commit -qm two",
    "echo new > a/d/new; git add -N a/d/new; echo x >> e/f/1; git diff HEAD --name-status",
    "git add e; git commit -qm three",
    "git add a/d/new; git reset -q; git status -s",
    "git rm -qr a/b; echo file > a/b; git add a/b; git commit -qm four",
    "git checkout -qb side HEAD~2; git mv a.x e/x; chmod +x z; git commit -qam five",
    "git merge -q main -m six > /dev/null; git rev-parse HEAD^{tree}",
    "echo y >> a/1; rm e/f/2; git stash -q; git status -s",
    "git stash pop -q; git commit -qm seven a/1",
    "git restore -s HEAD~3 -SW a; git write-tree",
    "git add --chmod=+x e/x; git status -s",
    "git reset -q --hard main; git status -s",
    "echo x >> e/f/2; git diff e | git apply --cached; git commit -qm eight",
    "git update-index --skip-worktree keys/1; git update-index --chmod=+x a/2; git commit -qm nine",
    "git checkout -qfb left; echo left > a/1; git commit -qam left",
    "git checkout -qb right HEAD~; echo right > a/1; git commit -qam right",
    "git merge -q left > /dev/null || git checkout -q --theirs a/1; git add a/1",
    "git merge --abort; git rebase -q left > /dev/null || git rebase --skip > /dev/null",
    # The cache leaves out folders with long paths.
    f"mkdir -p a/{LONG}; echo 1 > a/{LONG}/1; git add a; git commit -qm long",
    f"echo 2 > a/{LONG}/1; git add a; git diff --cached --name-only",
    "git commit -qm longer",
    f"git rm -qr a/{LONG}; git commit -qm short",
]


def make(scratch: Path, name: str, script: str = "") -> Path:
    folder = scratch / name
    folder.mkdir()
    must(PROJECT + script, folder)
    return folder


def with_flags(binary: str, script: str, folder: Path, *flags: str) -> Result:
    settings = [f"--env={name}={value}" for name, value in VARIABLES.items()]
    home = {"HOME": str(folder.parent)}
    return run([binary, "run", "--backend=virtual", *flags, *settings, "-c", script], folder, home)


def compare_cached_trees(binary: str, scratch: Path) -> int:
    """Real git trusts the trees that an index names, so they must be those that it finds without them."""
    theirs = make(scratch, "trees-real")
    ours = make(scratch, "trees-virtual")
    cached = "cp .git/index ../copy; GIT_INDEX_FILE=../copy git write-tree"
    afresh = """
        rm ../copy
        git ls-files -s | grep -v e69de29bb | GIT_INDEX_FILE=../copy git update-index --index-info
        GIT_INDEX_FILE=../copy git write-tree
    """
    differences = 0
    for step in STEPS:
        differences += differs(step, must(step, theirs), virtual(binary, step, ours, "rw"))
        differences += state_differs(step, theirs, ours)
        assert must(cached, ours).stdout == must(afresh, ours).stdout, step
    top = bytes.fromhex(must("git rev-parse HEAD^{tree}", ours).stdout)
    assert top in (ours / ".git/index").read_bytes()
    return differences


def check_unchanged_folders_are_not_read(binary: str, scratch: Path) -> None:
    folder = make(scratch, "unread", "git checkout -qb side; echo y > z; git commit -qam y; git checkout -q main")
    inner = must("git rev-parse HEAD:e/f", folder).stdout.strip()
    damaged = folder / ".git/objects" / inner[:2] / inner[2:]
    damaged.unlink()
    damaged.write_text("damaged")
    assert "corrupt" in virtual(binary, "git ls-tree -r HEAD", folder, "ro").stderr
    script = "set -e; echo x > a/1; git stash -q; git stash pop -q; git commit -qam two; git cherry-pick side"
    result = virtual(binary, script, folder, "rw")
    assert result.status == 0, result


def check_wrong_cache_is_repaired(binary: str, scratch: Path) -> None:
    folder = make(scratch, "forged")
    top, right, wrong = must("git rev-parse HEAD: HEAD:e HEAD:keys", folder).stdout.split()
    must("echo x > z; git add z", folder)
    index = folder / ".git/index"
    forged = index.read_bytes()[:-20].replace(bytes.fromhex(right), bytes.fromhex(wrong))
    for command in "reset -q", "reset -q --hard", "read-tree HEAD":
        index.write_bytes(forged + hashlib.sha1(forged).digest())
        assert must("git rev-parse $(git write-tree):e", folder).stdout.strip() == wrong
        result = virtual(binary, f"git {command}", folder, "rw")
        assert must("git write-tree", folder).stdout.strip() == top, (command, result)


def check_unusual_entries(binary: str, scratch: Path) -> None:
    folder = make(scratch, "unusual", "touch .gitmodules; git add .; git commit -qm two")
    # The depth of a path must not become that of a recursion.
    deep = "printf '100644 %s\\t%sx\\n' $(git rev-parse :z) $(printf 'q/%.0s' {1..20000})"
    result = virtual(binary, f"{deep} | git update-index --index-info && git ls-files q | wc -c", folder, "rw")
    assert result.stdout == "40002\n", result

    # A reset starts from the present index, where the name is that of a harmless file.
    tree = must("printf '120000 blob %s\\t.gitmodules\\n' $(git rev-parse :z) | git mktree", folder).stdout.strip()
    result = virtual(binary, f"git reset -q {tree} -- .gitmodules", folder, "rw")
    assert "invalid path '.gitmodules'" in result.stderr, result


def compare_survey(binary: str, scratch: Path) -> int:
    deep = "/".join(["d"] * 40)
    setup = f"""
        mkdir -p {deep}
        touch -d 2020-01-01 {deep}/1
        git add .
        git commit -qm deep
        touch {deep}/new a/b/new keys/unknown
        mv e/f moved
        ln -s ../moved e/f
        rm a/d/1
        mkdir a/d/1
        touch a/d/1/inner
    """
    folder = make(scratch, "survey", setup)
    reading = "git status -s; git status -s a/b; git ls-files -mo a; git diff HEAD --name-status; git grep -l 1 a"
    differences = differs(reading, must(reading, folder), virtual(binary, reading, folder, "ro"))

    for flags, shows in [((), True), (("--deny=keys",), False)]:
        result = with_flags(binary, "git status -s", folder, f"--workspace={folder}:ro", *flags)
        assert ("keys/unknown" in result.stdout) == shows, result

    other = scratch / "mounted"
    other.mkdir()
    (other / "only").touch()
    result = with_flags(
        binary, "git status -s a.x", folder, f"--workspace={folder}:ro", f"--mount={other}:{folder}/a.x"
    )
    assert result.stdout == " D a.x/1\n?? a.x/only\n", result

    changing = "echo x > a/b/c/1; rm a/2; touch a.x/new; git status -s"
    in_overlay = with_flags(binary, changing, folder, f"--workspace={folder}:overlay")
    return differences + differs(changing, must(changing, folder), in_overlay)


def compare_index_forms(binary: str, scratch: Path) -> int:
    """An index that is read in several pieces, in each version, and one whose cache is wrong."""
    folder = make(scratch, "indexes")
    must(
        """
        blob=$(git rev-parse :z)
        printf "100644 $blob\\tmany/%s\\n" {1..3000} | git update-index --index-info
        """,
        folder,
    )
    script = "git ls-files -s; git diff --cached --name-status"
    differences = 0
    for version in 2, 4:
        must(f"git update-index --index-version {version}", folder)
        differences += differs(f"{script}  # {version}", must(script, folder), virtual(binary, script, folder, "ro"))

    expected = must(script, folder)
    index = folder / ".git/index"
    original = index.read_bytes()[:-20]
    for old, new in [(b"\0-1 ", b"\0-1 9"), (b"e\x002 1\n", b"e\x003 1\n")]:
        start = original.rindex(b"TREE")
        cache = original[start + 8 :].replace(old, new, 1)
        assert cache != original[start + 8 :]
        content = original[: start + 4] + len(cache).to_bytes(4) + cache
        index.write_bytes(content + hashlib.sha1(content).digest())
        differences += differs(f"{script}  # a wrong cache", expected, virtual(binary, script, folder, "ro"))
    index.write_bytes(original[: len(original) // 2])
    assert "index file corrupt" in virtual(binary, "git ls-files", folder, "ro").stderr
    return differences


def compare_many_references_and_packs(binary: str, scratch: Path) -> int:
    setup = """
        for number in {1..20}; do echo $number > z; git commit -qam $number; git repack -q; done
        git prune-packed
        git tag -am note noted
        {
            echo '# pack-refs with: sorted '
            printf "$(git rev-parse HEAD~) refs/heads/b%s\\n" {1000..1999} 2$(printf '/%0200d' 1 2 3 4)
            printf "$(git rev-parse noted) refs/tags/t%s\\n^$(git rev-parse HEAD)\\n" {1000..1999}
        } > .git/packed-refs
    """
    folder = make(scratch, "references", setup)
    scripts = [
        "for name in b1000 b1500 b1999 t1000 t1777 t1999 a b15 b2 u; do git rev-parse -q --verify $name; done",
        "git rev-parse b1{000..999..7} t1{000..999..7}",
        "git branch; git tag; git for-each-ref 'refs/tags/t19*'",
        "git log -p --abbrev=4 --oneline; git blame z",
    ]
    differences = 0
    for script in scripts:
        differences += differs(script, real(script, folder), virtual(binary, script, folder, "ro"))
    copy = shutil.copytree(folder, scratch / "references-copy")
    script = "git branch -qD b1500; git tag -d t1200 > /dev/null; git show-ref"
    return differences + differs(script, must(script, copy), virtual(binary, script, folder, "rw"))


def compare_shortcuts(binary: str, scratch: Path) -> int:
    check_unchanged_folders_are_not_read(binary, scratch)
    check_wrong_cache_is_repaired(binary, scratch)
    check_unusual_entries(binary, scratch)
    parts = [compare_cached_trees, compare_survey, compare_index_forms, compare_many_references_and_packs]
    return sum(part(binary, scratch) for part in parts)
