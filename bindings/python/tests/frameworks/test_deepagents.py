"""The backend for deepagents: its suite, a real agent, and what the suite leaves out."""

import asyncio
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
import vbash
from deepagents import create_deep_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, ToolMessage
from langchain_tests.integration_tests import SandboxIntegrationTests
from vbash.adapters.deepagents import SandboxBackend


class TestSuite(SandboxIntegrationTests):
    @pytest.fixture(scope="class")
    @classmethod
    def sandbox(cls, backend_name):
        with vbash.Sandbox(backend=backend_name, timeout=120) as box:
            if backend_name == "landlock":
                # The suite runs `python`, a name that many systems lack.
                python = shutil.which("python3", path=os.defpath)
                box.exec('mkdir /tmp/bin && ln -s "$1" /tmp/bin/python && PATH=/tmp/bin:$PATH', args=[python])
            # The suite wants these two, against deepagents' protocol.
            yield SandboxBackend(box, overwrite=False, relative_glob=True)


class ScriptedModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
def test_a_deep_agent_completes_a_tool_loop(box, is_async):
    path = "/tmp/app/a.txt"
    steps = [
        ("write_file", {"file_path": path, "content": "draft"}, path),
        ("write_file", {"file_path": path, "content": "pear\napple\n"}, path),
        ("edit_file", {"file_path": path, "old_string": "pear", "new_string": "plum"}, "1 instance"),
        ("read_file", {"file_path": path}, "plum\napple"),
        ("ls", {"path": "/tmp/app"}, path),
        ("glob", {"pattern": "*.txt", "path": "/tmp"}, path),
        ("grep", {"pattern": "apple", "path": "/tmp/app", "output_mode": "content"}, "2: apple"),
        ("execute", {"command": f"sort {path}; exit 3"}, "apple\nplum\n\n[Command failed with exit code 3]"),
        ("delete", {"file_path": "/tmp/app"}, "/tmp/app"),
    ]
    calls = [
        AIMessage("", tool_calls=[{"id": str(number), "name": name, "args": arguments}])
        for number, (name, arguments, _) in enumerate(steps)
    ]
    agent = create_deep_agent(ScriptedModel(messages=iter([*calls, "done"])), backend=SandboxBackend(box))
    prompt = {"messages": [("user", "Go.")]}
    messages = (asyncio.run(agent.ainvoke(prompt)) if is_async else agent.invoke(prompt))["messages"]

    replies = [message for message in messages if isinstance(message, ToolMessage)]
    for reply, (_, _, expected) in zip(replies, steps, strict=True):
        assert reply.status == "success"
        assert expected in reply.content
    assert messages[-1].content == "done"
    assert not box.files.exists("/tmp/app")


def paths(entries):
    return [entry["path"] for entry in entries]


def test_glob_follows_the_protocol(box):
    backend = SandboxBackend(box)
    backend.upload_files([(f"/tmp/g/{name}", b"") for name in ("a.py", "src/b.py", "d.py/c.txt", ".ci/e.py")])
    assert paths(backend.glob("*.py", "/tmp/g/").matches) == ["/tmp/g/.ci/e.py", "/tmp/g/a.py", "/tmp/g/src/b.py"]
    assert paths(backend.glob("/*.{py,txt}", "/tmp/g").matches) == ["/tmp/g/a.py"]
    backend.execute("cd /tmp/g/src")
    assert paths(backend.glob("*").matches) == ["/tmp/g/src/b.py"]
    assert "traversal" in backend.glob("../*", "/tmp/g").error
    assert "No such file" in backend.glob("*", "/tmp/missing").error
    assert "not_a_directory" in backend.ls("/tmp/g/a.py").error


def test_names_and_patterns_stay_text(box):
    backend = SandboxBackend(box)
    path = "/tmp/-n $(touch ran) 'é'\n*:1:/-f"
    text = "-e $(touch /tmp/ran) \\ ."
    assert backend.write(path, f"first\n{text}\n").error is None
    backend.execute("grep() { :; }; find() { :; }")
    assert backend.grep(text, "/tmp").matches == [{"path": path, "line": 2, "text": text}]
    assert paths(backend.ls(os.path.dirname(path)).entries) == [path]
    assert not box.files.exists("/tmp/ran")
    assert "line break" in backend.grep("first\nother", "/tmp").error
    assert backend.grep("a\0b", "/tmp").error


def test_crlf_other_encodings_and_links(box):
    backend = SandboxBackend(box)
    backend.upload_files([("/tmp/t/crlf", b"a\r\nb\x0cc\r\nd\r\n"), ("/tmp/t/latin", b"caf\xe9 d\n")])
    backend.execute("ln -s crlf /tmp/t/link")
    window = backend.read("/tmp/t/link", offset=1, limit=1)
    assert (window.file_data["content"], window.total_lines, window.next_offset) == ("b\x0cc", 3, 2)
    assert [(match["line"], match["text"]) for match in backend.grep("d", "/tmp/t").matches] == [
        (3, "d"),
        (1, "caf\ufffd d"),
        (3, "d"),
    ]
    assert backend.edit("/tmp/t/crlf", "a\nb", "x\ny").occurrences == 1
    assert box.files.read_bytes("/tmp/t/crlf") == b"x\r\ny\x0cc\r\nd\r\n"
    assert backend.edit("/tmp/t/latin", "d", "e").error
    assert box.files.read_bytes("/tmp/t/latin") == b"caf\xe9 d\n"


def test_parallel_edits_lose_nothing(box):
    backend = SandboxBackend(box)
    backend.write("/tmp/f", "a b c d e f")
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda letter: backend.edit("/tmp/f", letter, letter.upper()), "abcdef"))
    assert box.files.read_text("/tmp/f") == "A B C D E F"


def test_incomplete_answers_say_so(open_box):
    backend = SandboxBackend(open_box(max_captured_output=1000))
    long = backend.execute("seq 1000")
    assert long.truncated and "its end is missing" in long.output

    backend.execute("mkdir -p /tmp/few/locked /tmp/many; seq 3 | sed s/^/x/ > /tmp/few/f; touch /tmp/many/{1..200}")
    assert backend.glob("*", "/tmp/many").truncation_reason == "budget"
    assert "its end is missing" in backend.ls("/tmp/many").error
    assert not backend.grep("x", "/tmp/few", max_count=3).truncated
    capped = backend.grep("x", "/tmp/few", max_count=2)
    assert (len(capped.matches), capped.truncated) == (2, True)

    backend.execute("chmod 0 /tmp/few/locked; truncate -s 65M /tmp/huge")
    assert backend.glob("*", "/tmp/few").truncation_reason == "unreadable"
    assert "Permission denied" in backend.grep("x", "/tmp/few").error
    assert "sed -n" in backend.read("/tmp/huge").error


def test_a_timeout_cannot_exceed_the_sandboxs(open_box):
    assert "timed out after 1 s\n" in SandboxBackend(open_box()).execute("sleep 600", timeout=1).output
    response = SandboxBackend(open_box(timeout=0.5)).execute("sleep 600", timeout=900)
    assert response.exit_code == 124
    assert "after 0.5 s: a timeout of 900 s exceeds the sandbox's limit" in response.output


def test_guards_hold_and_are_told(open_box, project):
    box = open_box(workspace=(project, "rw"))
    backend = SandboxBackend(box)
    root = box.exec("pwd").stdout.strip()
    assert "secret file" in backend.read(f"{root}/.env").error
    assert "secret file" in backend.execute("cat .env").output
    assert backend.edit(f"{root}/.env", "TOKEN", "X").error
    assert backend.delete(f"{root}/.env").error
    assert backend.write(f"{root}/.vscode/tasks.json", "{}").error
    search = backend.grep("TOKEN")
    assert [match["text"] for match in search.matches] == ["TOKEN=public"]
    assert "secret file" in search.error
    assert not (project / ".vscode/tasks.json").exists()
    assert (project / ".env").read_text() == "TOKEN=fake-secret\n"

    granted = SandboxBackend(open_box(workspace=(project, "rw"), allow_read=[project / ".env"]))
    assert granted.read(f"{root}/.env").file_data["content"] == "TOKEN=fake-secret"


async def test_cancelling_ends_the_command(open_box):
    backend = SandboxBackend(open_box(timeout=3600))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(backend.aexecute("sleep 3600"), 0.2)
    assert (await asyncio.wait_for(backend.aexecute("echo next"), 120)).output == "next\n"
