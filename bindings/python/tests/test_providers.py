import asyncio
import errno
from datetime import datetime, timezone

import pytest
import vbash


class Tree(vbash.Provider):
    """Files by path. A folder's content is None."""

    def __init__(self, **files):
        self.files = {"": None, **files}
        self.reads = []

    def stat(self, path):
        if path not in self.files:
            raise FileNotFoundError(path)
        content = self.files[path]
        modified = datetime(2020, 2, 3, tzinfo=timezone.utc)
        return vbash.FileStat(len(content or b""), is_folder=content is None, modified=modified)

    def list(self, path):
        inside = [name for name in self.files if name and name.rpartition("/")[0] == path]
        return {name.rpartition("/")[2]: Tree.stat(self, name) for name in inside}

    def read(self, path, offset, length):
        self.reads.append(length)
        return self.files[path][offset : offset + length]


class WritableTree(Tree):
    def write(self, path, content):
        self.files[path] = content

    def create_dir(self, path):
        self.files[path] = None

    def remove_file(self, path):
        del self.files[path]

    remove_dir = remove_file

    def rename(self, path, to):
        self.files[to] = self.files.pop(path)


def test_reading(caplog):
    tree = Tree(**{"d": None, "d/é a": b"\xff\r\n", "big": bytes(20_000_000)})
    with vbash.Sandbox(providers={"/data": tree}) as box:
        assert box.exec("find /data -type f | sort").stdout == "/data/big\n/data/d/é a\n"
        assert box.exec("stat -c %s /data/big; date -r /data/big +%F").stdout == "20000000\n2020-02-03\n"
        assert tree.reads == []
        assert box.exec("head -c 2 /data/big").stdout_bytes == b"\0\0" and sum(tree.reads) < 5_000_000
        assert box.files.read_bytes("/data/d/é a") == b"\xff\r\n"
        assert "No such file" in box.exec("cat /data/none").stderr
    assert caplog.text == ""


def test_writing_needs_rw():
    tree = WritableTree(old=b"1")
    script = "cd /data && mkdir d e && echo 2 > d/a && mv d/a d/b && rm old && rmdir e"
    assert "Read-only" in vbash.Sandbox(providers={"/data": tree}).exec(script).stderr
    assert tree.files == {"": None, "old": b"1"}
    vbash.Sandbox(providers={"/data": (tree, "rw")}).exec(script, check=True)
    assert tree.files == {"": None, "d": None, "d/b": b"2\n"}


def test_a_missing_method_fails():
    result = vbash.Sandbox(providers={"/data": (Tree(a=b""), "rw")}).exec("rm /data/a")
    assert not result.ok and "not supported" in result.stderr


async def test_an_async_provider():
    here = asyncio.get_running_loop()

    class Remote(Tree):
        async def read(self, path, offset, length):
            assert asyncio.get_running_loop() is here
            return super().read(path, offset, length)

        async def list(self, path):
            return super().list(path).items()

    async with await vbash.Sandbox.aopen(providers={"/data": Remote(a=b"x")}) as box:
        assert (await box.aexec("cat /data/*")).stdout == "x"


def test_errno_reaches_the_command():
    def read(*_):
        raise OSError(errno.EACCES, "not yours")

    tree = Tree(a=b"x")
    tree.read = read
    with pytest.raises(PermissionError):
        vbash.Sandbox(providers={"/data": tree}).files.read_bytes("/data/a")


@pytest.mark.parametrize(
    ("method", "fault", "words"),
    [
        ("read", lambda box: 1 / 0, "ZeroDivisionError"),
        ("read", lambda box: "text", "must return bytes"),
        ("read", lambda box: box.files.read_bytes("/data/a"), "ReentryError"),
        ("list", lambda box: ["ab"], "pairs"),
        ("list", lambda box: {"a": 1}, "FileStat"),
        ("list", lambda box: {"a": vbash.FileStat(-1)}, "size"),
        ("list", lambda box: {"\udcff": vbash.FileStat()}, "surrogate"),
    ],
)
def test_a_faulty_provider(caplog, method, fault, words):
    tree = Tree(a=b"x")
    box = vbash.Sandbox(providers={"/data": tree})
    setattr(tree, method, lambda *_: fault(box))
    assert not box.exec("ls /data && cat /data/a").ok
    assert words in caplog.text and "provider at '/data'" in caplog.text


def test_a_provider_that_never_returns(release):
    tree = Tree(a=b"x")
    tree.read = lambda *_: release.wait() and b""
    with vbash.Sandbox(providers={"/data": tree}, files={"lazy": lambda: release.wait() and ""}) as box:
        assert box.exec("cat /data/a", timeout=0.1).termination == "timeout"
        assert box.exec("cat lazy", timeout=0.1).termination == "timeout"
        assert box.exec("echo next").stdout == "next\n"


async def test_lazy_files(caplog):
    calls = []

    async def fetch():
        return b"async"

    files = {"a": lambda: calls.append(1) or "é", "b": fetch, "wrong": lambda: 5}
    box = vbash.Sandbox(files=files)
    assert box.exec("ls").stdout == "a\nb\nwrong\n" and calls == []
    assert (await box.aexec("cat a a b")).stdout == "ééasync" and calls == [1]
    assert not box.exec("cat wrong").ok and "must be str or bytes" in caplog.text


async def test_cancelling_an_opening_cancels_the_function_that_it_waits_for(tmp_path, backend):
    asked, cancelled = asyncio.Event(), asyncio.Event()

    async def never():
        asked.set()
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.set()

    # A file in a workspace is written at once.
    options = {"backend": backend, "workspace": tmp_path, "timeout": "none", "files": {"a": never}}
    opening = asyncio.ensure_future(vbash.Sandbox.aopen(**options))
    await asked.wait()
    opening.cancel()
    await cancelled.wait()
    assert not (tmp_path / "a").exists()
