"""The tools for a model, which are those of the MCP server."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from ._connection import Connection
from ._threads import running_loop
from ._values import Reply


class Image(NamedTuple):
    """A picture that a tool has read."""

    media_type: str
    data: bytes


class ToolReply(NamedTuple):
    """`text` is for the model, and `data` is the same in the form of the tool's `output_schema`.

    `is_error` tells that the tool could not do its job. A script's status that is not 0 is an answer.
    """

    text: str
    is_error: bool
    data: dict[str, Any] | None
    image: Image | None

    def __str__(self) -> str:
        return self.text


class Tool:
    """One tool, with what a model's API needs to know of it."""

    def __init__(self, connection: Connection, described: dict[str, Any]) -> None:
        self._connection = connection
        self.name: str = described["name"]
        self.title: str = described["title"]
        self.description: str = described["description"]
        self.input_schema: dict[str, Any] = json.loads(described["input_schema"])
        output_schema = described["output_schema"]
        self.output_schema: dict[str, Any] | None = None if output_schema is None else json.loads(output_schema)
        self.is_read_only: bool = described["is_read_only"]

    def call(self, arguments: Mapping[str, object] | str = "") -> ToolReply:
        """Takes the model's arguments, parsed or as JSON text. What the model got wrong is a reply, not an error."""
        self._connection.expect_jobs(None)
        return _reply_of(self._connection.perform(self._operation(arguments)))

    async def acall(self, arguments: Mapping[str, object] | str = "") -> ToolReply:
        """The async form of `call`."""
        self._connection.expect_jobs(running_loop())
        return _reply_of(await self._connection.aperform(self._operation(arguments)))

    def _operation(self, arguments: Mapping[str, object] | str) -> object:
        text = arguments if isinstance(arguments, str) else json.dumps(dict(arguments))
        return {"call_tool": {"name": self.name, "arguments": text}}

    def __repr__(self) -> str:
        return f"Tool(name={self.name!r})"


def _reply_of(reply: Reply) -> ToolReply:
    data = None if reply["data"] is None else json.loads(reply["data"])
    image = None if reply["image"] is None else Image(reply["image"]["media_type"], reply["image"]["bytes"])
    return ToolReply(reply["text"], reply["is_error"], data, image)
