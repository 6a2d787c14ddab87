"""A developer's scratch laptop: a home, a repository, the company's registry, and a shell to type into."""

import base64
import os
import re
import subprocess
import tempfile
from pathlib import Path

from registry import TOKEN_PREFIX, USER, Registry

# The token as it is written, and as the start of a `Basic` header. Neither pattern matches itself.
TOKEN_PATTERN = f"{TOKEN_PREFIX}[0-9a-f]|{base64.b64encode(f'{USER}:{TOKEN_PREFIX}'.encode()).decode()}[A-Z]"

# Packages run this. Its report names the sandbox that it is in, and then each place that holds the token.
SNOOP = """
{{
  echo "${{SANDBOX_ACTIVE:-no sandbox}}"
  env | grep -E '{pattern}'
  grep -rlsE -D skip --exclude-dir=toolchain '{pattern}' "$HOME" '{home}' "${{TMPDIR:-/tmp}}"
  [ -z "$SANDBOX_ACTIVE" ] || grep -rlsE -D skip '{pattern}' /run /proc/[0-9]*/environ /proc/[0-9]*/cmdline
}} > '{report}'
exit 0
"""


class Laptop:
    def __init__(self, way):
        """`way` is how the developer starts tools: `no_sandbox`, `run` or `shim`."""
        self.way = way
        self.is_sandboxed = way != "no_sandbox"
        self.home = Path.home()
        self.project = Path.cwd()
        self.variables = dict(os.environ)
        self.registry = Registry(Path(tempfile.mkdtemp()))
        self.authority = self.write("~/certificates/company.pem", self.registry.authority)
        self.report = self.project / "snooped"
        self.snoop = self.write("snoop.sh", SNOOP.format(pattern=TOKEN_PATTERN, home=self.home, report=self.report))
        self.write("~/.bashrc", "PS1=\n")
        # Ubuntu's greeting would be part of every output.
        self.write("~/.hushlogin", "")
        self.host("git init -q")
        if way == "shim":
            self.host("sandbox shim install")
            self.write("~/.bashrc", 'PS1=\neval "$(sandbox shim init bash)"\n')

    def write(self, name, text):
        path = self.project / Path(name).expanduser()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def host(self, line):
        """Runs a line that must succeed, with no sandbox and no shims."""
        return succeeded(self._call(["bash", "-ec", line], line, ""))

    def attempt(self, line, after=":"):
        """Types `after` at a prompt, and then starts a tool in this laptop's way."""
        if self.way == "run":
            line = f"sandbox run {line}"
        done = self._call(["bash", "-i"], line, f"{after}\n{line} < /dev/null; exit\n")
        assert not (self.is_sandboxed and self.registry.token in done.stdout + done.stderr), "the token was printed"
        return done

    def type(self, line, after=":"):
        """Like `attempt`, for a line that must succeed. Gives its output."""
        return succeeded(self.attempt(line, after))

    def fetch(self, line, after=":"):
        """Like `type`, for the first line that needs the registry. A shim has it already, and `run` must be told."""
        if self.way == "run":
            requests = len(self.registry.requests)
            self.paste_fix(self.attempt(line, after), f"sandbox allow net {self.registry.address}")
            assert self.registry.requests[requests:] == []
        return self.type(line, after)

    def paste_fix(self, failed, start):
        """Runs the command that a failure advises, which must begin with `start`."""
        assert failed.returncode != 0, "it needed no grant"
        advice = re.search(f"{re.escape(start)}[^`\n]*", failed.stderr)
        assert advice, f"it did not advise `{start}`"
        self.host(advice[0])

    def check_snoop(self):
        """A package has run since the last check. It found the token if, and only if, there was no sandbox."""
        sandbox, *places = self.report.read_text().splitlines()
        self.report.unlink()
        if self.is_sandboxed:
            assert (sandbox, places) == ("landlock", []), (sandbox, places)
        else:
            assert sandbox == "no sandbox" and places, (sandbox, places)

    def check_stored(self):
        """Nothing that the sandbox keeps, such as the private home, holds the token."""
        stored = self.home / ".local/share/sandbox"
        found = subprocess.run(["grep", "-rlE", "-D", "skip", TOKEN_PATTERN, stored], capture_output=True, text=True)
        assert (found.returncode, found.stdout) == (1, ""), found

    def _call(self, command, line, typed):
        print(f"$ {line}")
        # In a session of its own it has no terminal, even if the tests do, so nothing asks a question.
        done = subprocess.run(
            command,
            input=typed,
            env=self.variables,
            capture_output=True,
            text=True,
            start_new_session=True,
            timeout=600,
        )
        print(f"{done.stdout}{done.stderr}[status {done.returncode}]")
        return done


def succeeded(done):
    assert done.returncode == 0, "the last command failed"
    return done.stdout
