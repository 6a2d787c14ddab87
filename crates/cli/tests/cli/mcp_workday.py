"""An agent's day on a real Python package and a real npm one. Arguments: the binary and a backend.

The official client is the agent, and `Project` is the user at the keyboard.
"""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

BINARY, BACKEND = sys.argv[1:]
ROOT = Path(__file__).resolve().parents[4]
PACKAGES = ROOT / "target/packages"

Path("gitconfig").write_text("[user]\nname = Ada Tester\nemail = ada@example.test\n")
os.environ["GIT_CONFIG_GLOBAL"] = str(Path("gitconfig").resolve())


class Project:
    def __init__(self, name, archive, ignored):
        self.path = Path(name).resolve()
        self.session = self.path.with_suffix(".session")
        self.path.mkdir()
        self.run("tar", "xf", PACKAGES / archive, "--strip-components=1", "--no-same-owner")
        (self.path / ".gitignore").write_text("".join(f"{pattern}\n" for pattern in ignored))
        self.run("git", "init", "--initial-branch=main")
        self.run("git", "add", ".")
        self.run("git", "commit", "-m", "Import the release")

    def run(self, *command):
        done = subprocess.run(command, cwd=self.path, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done
        return done.stdout

    def changes(self, action):
        return self.run(BINARY, "changes", action, "--session", self.session)

    def read(self, name):
        return (self.path / name).read_text()

    def connect(self, *flags):
        """Starts the server as the manual's block does, or with its options for another backend."""
        block = (ROOT / "docs/agents.md").read_text().split("```json")[1].split("```")[0]
        block = block.replace("/path/to/project", str(self.path)).replace("/path/to/session", str(self.session))
        arguments = [*json.loads(block)["mcpServers"]["sandbox"]["args"], *flags]
        at = arguments.index("--backend")
        if BACKEND != arguments[at + 1]:
            arguments[at : at + 2] = ["--host-command", "*"] if BACKEND == "virtual" else ["--backend", BACKEND]
        if BACKEND == "bwrap":
            # Its lookup would be a denial. The other backends turn it off themselves.
            arguments += ["--env", "npm_config_update_notifier=false"]
        return Client(StdioServerParameters(command=BINARY, args=arguments, env=dict(os.environ)))


class Agent:
    def __init__(self, client):
        self.client = client

    async def call(self, tool, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert not result.is_error, (tool, arguments, result.content[0].text)
        return result

    async def text(self, tool, **arguments):
        return (await self.call(tool, **arguments)).content[0].text

    async def bash(self, command, *, status=0):
        result = await self.call("bash", command=command)
        fields = result.structured_content
        assert (fields["exit_code"], fields["denials"]) == (status, []), (command, result.content[0].text)
        return fields["stdout"]

    async def edit(self, path, old, new):
        await self.call("edit_file", path=path, old_text=old, new_text=new)

    async def serve(self, command, url):
        """Starts a server, waits until it answers, and gives its job."""
        [job] = (await self.call("bash", command=command)).structured_content["jobs"]
        assert job["running"], await self.text("jobs", id=job["id"])
        await self.bash(f"until curl -so /dev/null {url}; do kill -0 $server || exit; sleep 0.2; done")
        return job["id"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def assert_has(text, *parts):
    assert all(part in text for part in parts), (parts, text)


async def commit_and_apply(agent, project, subject, added_line):
    await agent.bash(f"git add -A && git commit -qm '{subject}'")
    assert await agent.bash("git status --short") == ""

    assert subject not in project.run("git", "log", "--all", "--format=%s")
    assert_has(project.changes("list"), subject)
    patch = project.changes("diff")
    assert_has(patch, f"\n+{added_line}\n")
    assert len(patch) < 10_000, patch[:10_000]
    assert_has(await agent.text("changes"), f"\n+{added_line}\n")

    project.changes("apply")
    latest = project.run("git", "log", "-1", "--format=%an <%ae> %s", "work")
    assert latest == f"Ada Tester <ada@example.test> {subject}\n", latest
    assert project.run("git", "status", "--short", "--branch") == "## work\n"
    project.run("git", "fsck", "--strict")
    assert await agent.bash("git status --short; git log -1 --format=%s") == f"{subject}\n"


async def work_on_inflection():
    ignored = [".venv/", "__pycache__/", ".pytest_cache/"]
    project = Project("inflection", "inflection-0.5.1.tar.gz", ignored)
    source = "inflection/__init__.py"
    async with project.connect("--allow-read", str(PACKAGES / "wheels")) as client:
        agent = Agent(client)
        assert_has(await agent.bash("ls; git log --oneline"), "setup.py", "Import the release")
        line = int(await agent.bash(f"grep -n 'def dasherize' {source} | cut -d: -f1"))
        assert_has(await agent.text("read_file", path=source, offset=line, limit=10), "word.replace('_', '-')")

        await agent.bash("set -euo pipefail; python3 -m venv .venv; source .venv/bin/activate")
        await agent.bash(f"pip install --quiet --no-index --find-links '{PACKAGES}/wheels' pytest")
        assert (await agent.bash("command -v pytest")).endswith("/.venv/bin/pytest\n")
        test = "import inflection\n\n\ndef test_spaces():\n    assert inflection.dasherize('a b_c') == 'a-b-c'\n"
        await agent.call("write_file", path="test_spaces.py", content=test)
        assert_has(await agent.bash("pytest -q", status=1), "1 failed")
        fixed = "    return re.sub(r'[_ ]', '-', word)"
        await agent.edit(source, "    return word.replace('_', '-')", fixed)
        assert_has(await agent.bash("pytest -q | tail -1; .venv/bin/pytest -q test_spaces.py"), "1 passed")

        port = free_port()
        url = f"localhost:{port}/README.rst"
        job = await agent.serve(f"python -m http.server -b 127.0.0.1 {port} & server=$!", url)
        await agent.edit("README.rst", "Inflection is a string", "Inflection is a small string")
        assert_has(await agent.bash(f"curl -fsS {url}"), "a small string")
        assert_has(await agent.text("jobs", id=job), "GET /README.rst")

        await agent.bash("git switch -c work")
        await commit_and_apply(agent, project, "Turn spaces into dashes", fixed)
        assert_has(project.read(source), fixed)
        assert not (project.path / ".venv").exists()

        fixed_again = "    return re.sub(r'[_ ]+', '-', word)"
        await agent.edit(source, fixed, fixed_again)
        await agent.bash("sed -i 's/a small string/a tiny string/' README.rst; git mv test_spaces.py test_dashes.py")
        assert_has(await agent.bash(f"curl -fsS {url}; pytest -q"), "a tiny string", " passed")
        await commit_and_apply(agent, project, "Join runs of them", fixed_again)
        assert_has(project.read("README.rst"), "a tiny string")
        assert [path.name for path in sorted(project.path.glob("test_*"))] == ["test_dashes.py", "test_inflection.py"]

        await agent.bash(f"kill $server; while curl -so /dev/null {url}; do sleep 0.2; done")
        assert_has(await agent.text("jobs", id=job, wait=60), f"job {job} has ended")


DEV_SERVER = """'use strict';
require('http').createServer(function (request, response) {
	delete require.cache[require.resolve('..')];
	console.log('parsing', request.url);
	response.end(JSON.stringify(require('..')(request.url.slice(1).split('/'))));
}).listen(process.env.PORT, '127.0.0.1');
"""

BINARY_TEST = """'use strict';
require('tape')('binary numbers', function (t) {
	t.equal(require('..')(['-n', '0b11']).n, 3);
	t.end();
});
"""


async def work_on_minimist():
    project = Project("minimist", "minimist-1.2.8.tgz", ["node_modules/"])
    shutil.copytree(PACKAGES / "node_modules", project.path / "node_modules", symlinks=True)
    async with project.connect() as client:
        agent = Agent(client)
        assert_has(await agent.bash("find test -name '*.js' | sort; grep -n 0x index.js"), "test/num.js", "return true")
        assert_has(await agent.text("read_file", path="package.json", limit=3), '"minimist"')

        await agent.bash("npm pkg set scripts.unit='tape test/*.js' scripts.dev='node example/server.js'")
        await agent.call("write_file", path="test/binary.js", content=BINARY_TEST)
        assert_has(await agent.bash("npm run unit", status=1), "# fail  1")
        hexadecimal = "\tif ((/^0x[0-9a-f]+$/i).test(x)) { return true; }"
        binary = "\tif ((/^0b[01]+$/i).test(x)) { return true; }"
        await agent.edit("index.js", hexadecimal, f"{hexadecimal}\n{binary}")
        assert_has(await agent.bash("npm run unit > /tmp/log && node_modules/.bin/tape test/binary.js"), "# ok")
        assert_has(await agent.text("read_file", path="/tmp/log"), "# ok")

        port = free_port()
        url = f"localhost:{port}/-b/0b11/-o/0o17"
        await agent.call("write_file", path="example/server.js", content=DEV_SERVER)
        job = await agent.serve(f"PORT={port} npm run dev & server=$!", url)
        assert await agent.bash(f"curl -fsS {url}") == '{"_":[],"b":3,"o":"0o17"}'

        await agent.bash("git checkout -b work")
        await commit_and_apply(agent, project, "Read binary numbers", binary)
        assert project.run("node", "-p", "require('.')(['0b11'])._[0]") == "3\n"

        octal = "\tif ((/^0o[0-7]+$/i).test(x)) { return true; }"
        await agent.edit("index.js", binary, f"{binary}\n{octal}")
        assert await agent.bash(f"curl -fsS {url}") == '{"_":[],"b":3,"o":15}'
        await agent.bash("npm run unit")
        await commit_and_apply(agent, project, "Read octal numbers", octal)
        assert project.run("node", "-p", "require('.')(['0o17'])._[0]") == "15\n"

        assert_has(await agent.text("jobs", action="stop", id=job), f"job {job} was stopped", "parsing /-b")
        await agent.bash(f"curl -s {url}", status=7)


async def main():
    with anyio.fail_after(1500):
        await work_on_inflection()
        await work_on_minimist()


anyio.run(main)
