import base64
import json
import sys

import pytest
import vbash
from conftest import ROOT


async def test_forks_are_independent(box):
    box.exec("a=1; echo 1 > f")
    for fork in [box.fork(), await box.afork()]:
        assert fork.exec("echo $a; cat f; a=2; echo 2 > f").stdout == "1\n1\n"
        fork.close()
    assert box.exec("echo $a; cat f").stdout == "1\n1\n"


async def test_snapshots(box):
    box.exec("export a=1; cd /tmp; echo 1 > f")
    snapshot = box.snapshot()
    assert vbash.Sandbox(snapshot=await box.asnapshot()).exec("cat f").stdout == "1\n"
    box.exec("a=2; cd /")
    await box.arestore(snapshot)
    assert ((await box.avariables())["a"], await box.acwd()) == ("1", "/tmp")
    with pytest.raises(vbash.InvalidStateError):
        box.restore(snapshot[:-1])
    assert box.files.read_text("f") == "1\n"


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux")
def test_what_only_the_virtual_backend_has():
    with vbash.Sandbox(backend="landlock") as box, pytest.raises(vbash.UnsupportedError):
        box.fork()
    with pytest.raises(vbash.SandboxError, match="virtual"):
        vbash.Sandbox(backend="landlock", commands={"a": lambda _: 0})


def test_session(backend, tmp_path):
    with vbash.Sandbox(backend=backend, session=tmp_path / "session") as box:
        box.exec("export A=kept")
    with vbash.Sandbox(backend=backend, session=tmp_path / "session") as box:
        assert box.exec("echo $A").stdout == "kept\n"


def test_mount_and_unmount(box, tmp_path):
    (tmp_path / "f").write_text("x")
    box.mount(tmp_path, "/m")
    assert box.exec("cat /m/f").stdout == "x" and not box.exec("rm /m/f").ok
    assert str(tmp_path) in box.explain() and "/m" in box.explain("/m/f")
    box.unmount("/m")
    assert not box.files.exists("/m/f")


async def test_tools(any_box):
    tools = {tool.name: tool for tool in any_box.tools()}
    bash = tools["bash"]
    assert bash.description and "command" in bash.input_schema["properties"] and any_box.system_prompt
    assert tools["read_file"].is_read_only and not bash.is_read_only
    reply = bash.call({"command": "echo é; exit 3"})
    assert "é" in reply.text and not reply.is_error and reply.data["exit_code"] == 3
    assert not (await tools["write_file"].acall(json.dumps({"path": "/tmp/f", "content": "x"}))).is_error
    assert any_box.files.read_text("/tmp/f") == "x"
    assert bash.call("{not json").is_error and bash.call({}).is_error


def test_a_tool_reads_a_picture(box):
    png = base64.b64decode(
        "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
    )
    box.files.write("a.png", png)
    [read_file] = [tool for tool in box.tools() if tool.name == "read_file"]
    assert read_file.call({"path": "a.png"}).image == vbash.Image("image/png", png)


def test_the_virtual_python(box):
    assert not box.enforcement.has_python
    assert "install_python()" in box.exec("python3 -c 1").stderr
    # scripts/test-python has installed it there, and compiling it again would take minutes.
    folder = ROOT / "target/python-data/sandbox/python"
    assert vbash.install_python(folder, archive_file=ROOT / "target/python-archive.crate") == str(folder)
    with vbash.Sandbox(python=folder, timeout=100) as box:
        assert box.enforcement.has_python
        assert box.run(["python3", "-c", "print(int(input()) * 7)"], stdin="6").stdout == "42\n"


def test_a_wrong_archive_is_refused(tmp_path):
    (tmp_path / "archive").write_text("not it")
    with pytest.raises(vbash.SandboxError, match="archive"):
        vbash.install_python(tmp_path / "python", archive_file=tmp_path / "archive")


def test_diagnose():
    assert "virtual backend" in vbash.diagnose()
