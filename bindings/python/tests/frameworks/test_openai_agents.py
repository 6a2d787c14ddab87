"""The shell tool of the OpenAI Agents SDK, in its own runner."""

import asyncio

import pytest
from agents import Agent, Runner, ShellTool
from agents.testing import ScriptedModel, assistant_message
from openai.types.responses import ResponseFunctionShellToolCall
from vbash.adapters.openai_agents import SandboxExecutor


def converse(box, *actions, is_async=True):
    """Has the model make each shell call in turn, and gives the outputs that it was sent."""
    steps = []
    for number, action in enumerate(actions):
        call = {"id": f"item{number}", "call_id": f"call{number}", "status": "completed", "action": action}
        steps.append([ResponseFunctionShellToolCall(type="shell_call", **call)])
    model = ScriptedModel([*steps, [assistant_message("done")]])
    agent = Agent("tester", model=model, tools=[ShellTool(executor=SandboxExecutor(box))])
    run = asyncio.run(Runner.run(agent, "Go.")) if is_async else Runner.run_sync(agent, "Go.")

    assert run.final_output == "done"
    replies = [item for item in model.last_call.input if item.get("type") == "shell_call_output"]
    return [output for reply in replies for output in reply["output"]]


@pytest.mark.parametrize("is_async", [False, True], ids=["sync", "async"])
def test_an_agent_completes_a_tool_loop(box, is_async):
    first = {"commands": ["cd /tmp; echo é > f; sleep 600 &", "echo oops >&2; exit 3"]}
    assert converse(box, first, {"commands": ["cat f"]}, is_async=is_async) == [
        {"stdout": "", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}},
        {"stdout": "", "stderr": "oops\n", "outcome": {"type": "exit", "exit_code": 3}},
        {"stdout": "é\n", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}},
    ]


def test_a_timeout_cannot_exceed_the_sandboxs(open_box):
    actions = [{"commands": ["sleep 600"], "timeout_ms": time} for time in (100, 900_000)]
    short, long = converse(open_box(timeout=0.5), *actions)
    assert short["outcome"] == long["outcome"] == {"type": "timeout"}
    assert short["stderr"] == "sandbox: the command timed out after 0.1 s\n"
    assert "after 0.5 s: a timeout of 900 s exceeds the sandbox's limit" in long["stderr"]


@pytest.mark.parametrize("length", [None, 1000])
def test_long_output_hides_neither_a_denial_nor_the_next_command(open_box, project, length):
    action = {"commands": ["cat .env; seq 20000", "cat notes.txt"], "max_output_length": length}
    long, short = converse(open_box(workspace=(project, "ro")), action)
    assert long["stdout"].startswith("1\n2\n") and long["stdout"].endswith("\n20000\n")
    assert "[cut here: 108894 characters in all]" in long["stdout"]
    assert len(long["stdout"]) < (length or 30_000)
    assert "secret file" in long["stderr"]
    assert short["stdout"] == "TOKEN=public\n"
