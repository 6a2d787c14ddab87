"""Drives `sandbox mcp` with the official client. Arguments: the binary and a backend."""

import base64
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
    assert sorted(tools) == ["bash", "changes", "edit_file", "jobs", "read_file", "write_file"]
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
    assert shown.startswith("1\n2\n") and shown.endswith("[exit status 3]")
    assert "100000\n[stderr]\noops\n" in shown
    assert "bytes omitted" in shown and len(shown) < 31_000
    kept = fields["output_files"][0]["path"]
    assert (await text(client, "read_file", path=kept, offset=50_000, limit=1)).startswith("50000\n[")


async def check_annotations(client, *, has_network):
    tools = (await client.list_tools()).tools

    def having(hint):
        return {tool.name for tool in tools if getattr(tool.annotations, hint)}

    assert len(having("title")) == len(tools)
    assert having("read_only_hint") == {"read_file", "changes"}
    assert having("destructive_hint") == {"bash", "jobs", "write_file", "edit_file"}
    assert having("idempotent_hint") == {"read_file", "changes", "write_file"}
    assert having("open_world_hint") == ({"bash"} if has_network else set())


async def check_images(client):
    await text(client, "bash", command=r"printf '\x89PNG\r\n\x1a\n\0\0' > /tmp/picture")
    image = (await client.call_tool("read_file", {"path": "/tmp/picture"})).content[1]
    assert (image.mime_type, base64.b64decode(image.data)) == ("image/png", b"\x89PNG\r\n\x1a\n\0\0")


async def check_progress(client):
    numbers = []
    with anyio.CancelScope() as scope:

        async def note(progress, total, message):
            numbers.append(progress)
            if message == "compiling" and len(numbers) > 1:
                scope.cancel()

        await client.call_tool("bash", {"command": "echo compiling; sleep 500"}, progress_callback=note)
    assert scope.cancelled_caught and numbers == sorted(set(numbers)), numbers


async def check_that_the_model_gains_nothing(client):
    assert "unknown field" in await text(client, "changes", fails=True, apply=True)
    assert "number of seconds" in await text(client, "bash", fails=True, command=":", timeout="none")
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
            await check_annotations(client, has_network=False)
            await check_images(client)
            await check_progress(client)
            await check_that_the_model_gains_nothing(client)
            await check_cancellation(client)
        async with server("--workspace", "project:overlay", "--timeout", "2s") as client:
            assert await text(client, "bash", fails=True, command="echo $x; sleep 500") == "kept\n[execution timeout]"
        async with server("--workspace", "project:overlay", "--allow-net-out=allowed.test") as client:
            await check_annotations(client, has_network=True)


anyio.run(main)
