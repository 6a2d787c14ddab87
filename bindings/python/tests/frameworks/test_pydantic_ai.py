"""The workspace backend for pydantic-ai: its suite, a real agent, and what the suite leaves out."""

import asyncio

import pytest
from pydantic_ai import Agent, RunContext
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from pydantic_ai.workspaces import (
    Workspace,
    WorkspaceOutputLimitError,
    WorkspaceRef,
    WorkspaceTimeoutError,
    WorkspaceUnavailableError,
)
from pydantic_ai.workspaces.conformance import WorkspaceBackendSuite
from vbash.adapters.pydantic_ai import SandboxWorkspace


@pytest.fixture
def anyio_backend():
    return "asyncio"


class TestSuite(WorkspaceBackendSuite):
    @pytest.fixture
    def backend(self, box):
        return SandboxWorkspace(box)

    @pytest.fixture
    def fresh_backend(self, open_box):
        return lambda: SandboxWorkspace(open_box)

    @pytest.fixture
    def attach_backend(self):
        return SandboxWorkspace

    @pytest.fixture
    def destroy_environment(self):
        return SandboxWorkspace.destroy


@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
def test_an_agent_completes_a_tool_loop(box, is_async):
    calls = [
        ToolCallPart("save", {"path": "src/fruit", "text": "pear\napple\n"}),
        ToolCallPart("shell", {"command": "sort fruit | tee sorted", "cwd": "src"}),
    ]

    def model(messages, info):
        return ModelResponse([calls.pop(0) if calls else TextPart(messages[-1].parts[0].content)])

    agent = Agent(FunctionModel(model))

    @agent.tool
    async def save(ctx: RunContext, path: str, text: str) -> None:
        await ctx.workspace.write_text(path, text)

    @agent.tool
    async def shell(ctx: RunContext, command: str, cwd: str) -> str:
        return (await ctx.workspace.run(command, shell=True, cwd=cwd)).stdout

    workspace = SandboxWorkspace(box)
    run = asyncio.run(agent.run("Go.", workspace=workspace)) if is_async else agent.run_sync("Go.", workspace=workspace)
    assert run.output == box.files.read_text("src/sorted") == "apple\npear\n"
    assert run.response.workspace_ref == workspace.ref


async def test_cwd_and_env_stay_text(box):
    workspace = Workspace(SandboxWorkspace(box))
    text = "-n $(exit 1) 'é'\n* a=b"
    await workspace.make_dir(text)
    script = 'printf "%s|%s" "${PWD##*/}" "$VALUE"'
    result = await workspace.run(script, shell=True, cwd=text, env={"VALUE": text, "PATH": "/nowhere"})
    assert (result.exit_code, result.stdout, result.stderr) == (0, f"{text}|{text}", "")
    assert [entry.name for entry in await workspace.list_dir(".")] == [text]
    with pytest.raises(ValueError, match="A=B"):
        await workspace.run(["true"], env={"A=B": "c"})


async def test_the_working_dir_stays_where_it_was(box):
    backend = SandboxWorkspace(box)
    start = await backend.working_dir()
    await box.aexec("cd /")
    assert (await SandboxWorkspace(backend.ref).run(["pwd"])).stdout == f"{start}\n"


async def test_a_timeout_cannot_exceed_the_sandboxs(open_box):
    box = open_box(timeout=2)
    with pytest.raises(WorkspaceTimeoutError, match="after 2 s: a timeout of 900 s exceeds the sandbox's limit"):
        await SandboxWorkspace(box).run(["sleep", "3600"], timeout=900)
    assert box.jobs()[-1].wait(120).termination == "cancelled"


async def test_too_much_output_is_an_error(open_box):
    backend = SandboxWorkspace(open_box(max_captured_output=1000))
    assert len((await backend.run(["head", "-c", "1000", "/dev/zero"])).stdout) == 1000
    for command in (["head", "-c", "1001", "/dev/zero"], ["yes"]):
        with pytest.raises(WorkspaceOutputLimitError, match="max_captured_output") as raised:
            await backend.run(command)
        assert len(raised.value.stdout) == raised.value.limit == 1000


async def test_a_background_process_can_print_without_end(box):
    backend = SandboxWorkspace(box)
    await backend.run("(until [ -f go ]; do sleep 0.1; done; head -c 5000000 /dev/zero; touch finished) &", shell=True)
    waited = await backend.run("touch go; until [ -f finished ]; do sleep 0.1; done", shell=True, timeout=120)
    assert waited.exit_code == 0


async def test_a_killed_command_has_its_status(box):
    assert (await SandboxWorkspace(box).run("kill -9 $$", shell=True)).exit_code == 137


async def test_a_limit_is_told(open_box):
    result = await SandboxWorkspace(open_box(max_processes=20)).run("while :; do sleep 600 & done", shell=True)
    assert result.exit_code != 0 and "max_processes" in result.stderr


async def test_guards_hold_and_are_told(open_box, project):
    workspace = Workspace(SandboxWorkspace(open_box(workspace=(project, "rw"))))
    result = await workspace.run(["cat", ".env"])
    assert result.stdout == "" and "secret file" in result.stderr
    with pytest.raises(PermissionError, match="secret file"):
        await workspace.read_bytes(".env")
    with pytest.raises(PermissionError, match="secret file"):
        await workspace.copy(".env", "notes.txt")
    with pytest.raises(PermissionError):
        await workspace.write_text(".vscode/tasks.json", "{}")
    assert not (project / ".vscode/tasks.json").exists()
    assert not list(project.glob(".vbash-*"))
    assert (project / "notes.txt").read_text() == "TOKEN=public\n"

    granted = Workspace(SandboxWorkspace(open_box(workspace=(project, "rw"), allow_read=[project / ".env"])))
    assert await granted.read_text(".env") == "TOKEN=fake-secret\n"


async def test_an_unknown_ref_is_unavailable():
    with pytest.raises(WorkspaceUnavailableError, match="this process"):
        await SandboxWorkspace(WorkspaceRef(provider="vbash", id="other")).working_dir()
