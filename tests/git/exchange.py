"""Moving history between repositories: over a path, and over HTTP from the real `git http-backend`."""

import base64
from pathlib import Path

from runners import HERE, VARIABLES, Result, differs, must, real, run
from server import Server, serving
from unsound import check_unsound_answers

START = """
show() { git "$@" 2>&1; echo "git $*: $?"; }
try() { git "$@"; echo "git $*: $?"; }
later() { git -c "url.$REMOTE/late.git.insteadOf=$REMOTE/early.git" "$@" 2>&1; echo "git $*: $?"; }
"""

STATE = """
for folder in */; do (
  cd "$folder"
  echo "$folder"
  git fsck --strict --no-dangling 2>&1 | sed /^notice/d
  git show-ref --head || true
  if [[ -d .git ]]; then git status --porcelain -b; cd .git; fi
  cat HEAD
  git config --local --list | sort
  [[ ! -e shallow ]] || uniq shallow
  [[ ! -e logs ]] || grep -r '' logs | sort
  find . -name '.vbash-*' -o -name '*.lock'
) done
"""

PUSHING = """
git clone -q --bare $REMOTE/early.git hub.git; git clone -q hub.git a; git clone -q hub.git b; cd a
ci() { echo "$1" > "$1"; git add .; git commit -qm "$1"; }
ci one; show push; show push
git checkout -qb topic; ci two; try push; show push -u origin HEAD | sort
git tag -am tag v9; show push --tags; show push origin :gone main:other
git commit -q --amend -m again; show push | grep -v hint; show push --force-with-lease
cd ../b; ci three; show push | grep -v hint; try push ../a main:topic; show push -f origin main
"""


def sandboxed(binary: str, script: str, folder: Path, *options: str, access: str = "rw") -> Result:
    folder.mkdir(parents=True, exist_ok=True)
    settings = [f"--env={name}={value}" for name, value in VARIABLES.items()]
    command = [binary, "run", f"--workspace={folder}:{access}", *settings, *options, "-c", script]
    return run(command, folder, {"HOME": str(folder.parent), "TOKEN": "fake-token-1234567890"})


def script_differs(binary: str, scratch: Path, server: Server, remote: str, script: str) -> bool:
    theirs = scratch / "real"
    ours = scratch / "virtual"
    theirs.mkdir(parents=True)
    whole = f"REMOTE={remote}\n{START}{script}"
    rights = [f"--allow-read={server.root}", f"--allow-net-out={server.host}"]
    label = f"with {remote}: {script}"
    if differs(label, real(whole, theirs), sandboxed(binary, whole, ours, *rights)):
        return True
    return differs(f"the state {label}", must(STATE, theirs), real(STATE, ours))


def check_policy(binary: str, scratch: Path, server: Server, other: Server) -> None:
    """The allowlist judges every request, and a secret reaches its own server alone."""
    allow = f"--allow-net-out={server.host}"
    allow_other = f"--allow-net-out={other.host}"

    def clone(name: str, arguments: str, *options: str) -> Result:
        result = sandboxed(binary, f"git clone {arguments} c", scratch / name, *options)
        assert (scratch / name / "c").exists() == (result.status == 0), result
        return result

    server.seen_authorizations.clear()
    assert allow in clone("closed", f"http://{server.host}/early.git").stderr
    assert server.seen_authorizations == []
    moved = f"http://{server.host}/to/{other.host}/early.git"
    assert allow_other in clone("moved-closed", moved, allow).stderr
    assert other.seen_authorizations == []

    server.authorization = "Bearer fake-token-1234567890"
    secret = f"--secret-header={server.host} Authorization: Bearer ${{TOKEN}}"
    private = f"http://{server.host}/private/early.git"
    assert "Authentication failed" in clone("no-secret", private, allow).stderr
    audit = scratch / "audit.jsonl"
    script = f"git clone {private} c && git -C c fetch && env && cat c/.git/config"
    result = sandboxed(binary, script, scratch / "secret", allow, secret, f"--audit={audit}")
    assert result.status == 0, result
    assert "fake-token" not in result.stdout + result.stderr + audit.read_text()
    assert str(server.server_port) in audit.read_text()
    must("if grep -r fake-token .; then exit 1; fi", scratch / "secret")
    assert "redirecting to" in clone("moved", moved, allow, allow_other, secret).stderr

    header = f"-c 'http.http://{server.host}/private.extraHeader=Authorization: {server.authorization}'"
    in_memory = "cd /tmp; git {} clone {}"
    assert sandboxed(binary, in_memory.format(header, private), scratch / "header", allow).status == 0
    elsewhere = header.replace("/private", "/priv")
    assert sandboxed(binary, in_memory.format(elsewhere, private), scratch / "header", allow).status == 128

    server.authorization = "Basic " + base64.b64encode(b"ann:fake@password").decode()
    login = "//ann:fake%40password@"
    assert clone("login", private.replace("//", login), allow).status == 0
    assert "fake" not in clone("wrong-login", private.replace("//", "//ann:fake@"), allow).stderr
    assert clone("moved-login", moved.replace("//", login), allow, allow_other).status == 0
    assert set(other.seen_authorizations) == {None}


def check_guards(binary: str, scratch: Path, server: Server) -> None:
    """A clone writes no protected file and sets no key that runs a program. An overlay takes both."""
    setup = """
        git init -q -b main editor
        cd editor
        git commit -q --allow-empty -m empty
        git branch plain
        mkdir .vscode
        echo {} > .vscode/tasks.json
        git add .
        git commit -qm tasks
    """
    must(setup, server.root)
    url = f"http://{server.host}/editor"
    allow = f"--allow-net-out={server.host}"
    folder = scratch / "guarded"
    for script, complaint in [
        (f"git clone -c core.fsmonitor=x {url} deep/c", "only settings that run no program"),
        (f"git clone --bare -c core.fsmonitor=x {url}", "hooks and config"),
    ]:
        result = sandboxed(binary, script, folder, allow)
        assert result.status == 128 and complaint in result.stderr, result
        assert list(folder.iterdir()) == [], script
        assert sandboxed(binary, script, folder, allow, access="overlay").status == 0, script
        assert list(folder.iterdir()) == [], script

    script = f"git clone {url} part && cd part && git commit -qam same --allow-empty && git diff HEAD~ && ls -A"
    assert sandboxed(binary, script, folder, allow, access="overlay").stdout == ".git\n.vscode\n"
    result = sandboxed(binary, script, folder, allow)
    assert (result.stdout, result.status) == (".git\n", 0) and "was left out" in result.stderr, result
    complete = "git ls-files -z | git update-index -z --no-skip-worktree --stdin; git checkout-index -aq"
    assert must(f"{complete}; git status -s; ls .vscode", folder / "part").stdout == "tasks.json\n"

    result = sandboxed(binary, f"git clone -b plain {url} c; git -C c pull origin main", folder, allow)
    assert result.status != 0 and not (folder / "c/.vscode").exists(), result

    must("head -c 300000 /dev/urandom > large; git add large; git commit -qm large", server.root / "editor")
    large = f"git clone -n {url} large"
    assert sandboxed(binary, large, folder, allow, "--max-disk=100K").status != 0
    assert not (folder / "large").exists()
    assert sandboxed(binary, large, folder, allow).status == 0


def compare_exchange(binary: str, scratch: Path) -> int:
    scratch = scratch / "exchange"
    root = scratch / "served"
    root.mkdir(parents=True)
    must((HERE / "exchange.sh").read_text(), root)
    scripts = (HERE / "exchange.txt").read_text().split("\n\n")[1:]
    with serving(root) as server, serving(root) as other:
        fetching, shallow, cloning, *_ = scripts
        trials = [(f"http://{server.host}", script) for script in scripts]
        trials += [(f"http://{server.host}/old", script) for script in scripts[:4]]
        trials += [(f"file://{root}", shallow)]
        trials += [(str(root), script) for script in (fetching, cloning, PUSHING)]
        differences = 0
        for number, (remote, script) in enumerate(trials):
            differences += script_differs(binary, scratch / str(number), server, remote, script)
        check_policy(binary, scratch, server, other)
        check_guards(binary, scratch, server)

        def run_here(script: str, folder: Path) -> Result:
            return sandboxed(binary, script, folder, f"--allow-net-out={server.host}")

        check_unsound_answers(run_here, scratch / "unsound", server)
    return differences
