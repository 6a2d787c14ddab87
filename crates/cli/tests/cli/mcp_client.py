"""Drives `sandbox mcp` with the official client. Arguments: the binary and a backend."""

import os
import sys
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

BINARY, BACKEND = sys.argv[1:]


def server(*flags):
    arguments = ["mcp", "--backend", BACKEND, "--session", "session", *flags]
    return Client(StdioServerParameters(command=BINARY, args=arguments, env=dict(os.environ)))


async def text(client, tool, *, fails=False, **arguments):
    result = await client.call_tool(tool, arguments)
    assert bool(result.is_error) == fails, result
    return result.content[0].text


async def check_tools(client):
    tools = {tool.name: tool for tool in (await client.list_tools()).tools}
    assert sorted(tools) == ["bash", "changes", "read_file", "write_file"]
    for fact in ["the user reviews changes", "There is no network", "time 10m"]:
        assert fact in tools["bash"].description, tools["bash"].description

    await text(client, "write_file", path="dir/né", content="café\n")
    assert await text(client, "bash", command="cd dir; x=kept; cat né -") == "café\n"
    assert await text(client, "read_file", path="né") == "café\n"
    assert "No such file" in await text(client, "read_file", fails=True, path="missing")
    assert "+café" in await text(client, "changes")

    result = await client.call_tool("bash", {"command": "seq 100000; echo oops >&2; exit 3"})
    fields = result.structured_content
    assert (fields["exit_code"], fields["stderr"], fields["stdout_truncated"]) == (3, "oops\n", True)
    shown = result.content[0].text
    assert shown.startswith("1\n2\n") and shown.endswith("100000\n[stderr]\noops\n[exit status 3]")
    assert "bytes omitted" in shown and len(shown) < 31_000


async def check_that_the_model_gains_nothing(client):
    assert "unknown field" in await text(client, "changes", fails=True, apply=True)
    assert "unknown field" in await text(client, "bash", fails=True, command=":", timeout="none")
    assert list(Path("project").iterdir()) == []


async def check_cancellation(client):
    with anyio.move_on_after(1) as scope:
        await client.call_tool("bash", {"command": "sleep 500; touch late"})
    assert scope.cancelled_caught
    assert await text(client, "bash", command="ls; echo $x") == "né\nkept\n"


async def main():
    with anyio.fail_after(200):
        async with server("--workspace", "project:overlay", "--timeout", "10m") as client:
            await check_tools(client)
            await check_that_the_model_gains_nothing(client)
            await check_cancellation(client)
        async with server("--workspace", "project:overlay", "--timeout", "2s") as client:
            assert await text(client, "bash", fails=True, command="echo $x; sleep 500") == "kept\n[execution timeout]"


anyio.run(main)
