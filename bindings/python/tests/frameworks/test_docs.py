"""The examples in docs/frameworks.md, with scripted models."""

import re
from pathlib import Path

import fsspec
import s3fs
from agents.testing import ScriptedModel, assistant_message
from langchain_core.messages import AIMessage
from openai.types.responses import ResponseFunctionShellToolCall
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel
from test_deepagents import ScriptedModel as ScriptedChatModel

PAGE = (Path(__file__).parents[4] / "docs/frameworks.md").read_text()
EXAMPLES = dict(re.findall(r"^## ([^\n]+)\n(?:(?!^## ).)*?```python\n(.*?)```", PAGE, re.DOTALL | re.MULTILINE))
SORT = "sort /tmp/fruit"


def run_example(heading, **names):
    exec(compile(EXAMPLES[heading], heading, "exec"), names)
    return names


def test_every_example_has_a_test():
    assert list(EXAMPLES) == ["deepagents", "pydantic-ai", "OpenAI Agents SDK", "fsspec"]
    assert PAGE.count("```python") == len(EXAMPLES)


def test_deepagents():
    class Echo(ScriptedChatModel):
        def _generate(self, messages, *arguments, **options):
            if messages[-1].type == "tool":
                self.messages = iter([messages[-1].content])
            return super()._generate(messages, *arguments, **options)

    call = AIMessage("", tool_calls=[{"id": "1", "name": "execute", "args": {"command": SORT}}])
    assert run_example("deepagents", model=Echo(messages=iter([call])))["answer"].startswith("apple\npear\n")


def test_pydantic_ai():
    def model(messages, info):
        if len(messages) == 1:
            return ModelResponse([ToolCallPart("shell", {"command": SORT})])
        return ModelResponse([TextPart(messages[-1].parts[0].content)])

    assert run_example("pydantic-ai", model=FunctionModel(model))["answer"] == "apple\npear\nstatus 0"


def test_openai_agents():
    fields = {"id": "item", "call_id": "call", "status": "completed", "action": {"commands": [SORT]}}
    model = ScriptedModel([[ResponseFunctionShellToolCall(type="shell_call", **fields)], [assistant_message("done")]])
    assert run_example("OpenAI Agents SDK", model=model)["answer"] == "done"
    assert model.last_call.input[-1]["output"][0]["stdout"] == "apple\npear\n"


def test_fsspec(s3_url):
    store = s3fs.S3FileSystem(endpoint_url=s3_url)
    store.mkdir("logs")
    store.pipe_file("logs/2027/app.log", b"ERROR one\nINFO two\nERROR three\n")
    assert run_example("fsspec", endpoint=s3_url)["answer"] == "2\n"
    assert fsspec.filesystem("memory").cat_file("/reports/errors") == b"2\n"
