"""mypy checks this file, and nothing runs it. Each `type: ignore` marks a mistake that it must find."""

from datetime import timedelta
from pathlib import Path

import vbash


class Greetings:
    def stat(self, path: str) -> vbash.FileStat:
        return vbash.FileStat(5, is_folder=not path)

    def list(self, path: str) -> dict[str, vbash.FileStat]:
        return {"hello": vbash.FileStat(5)}

    async def read(self, path: str, offset: int, length: int) -> bytes:
        return b"hello"[offset : offset + length]


async def shout(call: vbash.Invocation) -> None:
    await call.stdout.awrite((await call.stdin.aread()).upper())


async def use() -> str:
    box = await vbash.Sandbox.aopen(
        workspace=(Path("."), "ro"),
        timeout=timedelta(seconds=5),
        files={"a": "text", Path("b"): lambda: b"lazy"},
        providers={"/a": Greetings(), "/b": (Greetings(), "rw")},
        commands={"shout": shout, "fail": lambda call: 1},
        permissions={"allow_net_out": "example.com"},
    )
    vbash.Sandbox(timout=5)  # type: ignore[call-arg]
    vbash.Sandbox(backend="docker")  # type: ignore[arg-type]
    vbash.Sandbox(providers={"/a": "text"})  # type: ignore[dict-item]
    with open("input", "rb") as file:
        return box.fork().exec("shout", stdin=file).stdout
