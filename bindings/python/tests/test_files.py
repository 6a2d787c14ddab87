import errno
import pickle
from pathlib import PurePosixPath

import pytest
import vbash


def test_round_trip(any_box):
    files = any_box.files
    files.write("/tmp/é d/a", "x\r\n")
    files.write(b"/tmp/\xc3\xa9 d/\xff", b"\x00\xff")
    assert files.read_text(PurePosixPath("/tmp/é d/a")) == "x\r\n"
    assert files.list("/tmp/é d") == ["a", "\udcff"]
    assert files.read_bytes("/tmp/é d/\udcff") == b"\x00\xff"
    assert any_box.exec("cat '/tmp/é d/a'").stdout == "x\r\n"
    assert files.info("/tmp/é d/a")[:2] == ("file", 3)
    assert files.exists("/tmp/é d") and not files.exists("/tmp/é d/a/b")
    files.mkdir("/tmp/é d/b/c", parents=True)
    files.remove("/tmp/é d", recursive=True)
    assert not files.exists("/tmp/é d")


async def test_round_trip_async(box):
    files = box.files
    await files.amkdir("d")
    await files.awrite("d/a", "é")
    assert (await files.aread_text("d/a"), await files.alist("d")) == ("é", ["a"])
    assert (await files.ainfo("d")).kind == "directory"
    await files.aremove("d/a")
    assert not await files.aexists("d/a")
    with pytest.raises(FileNotFoundError) as caught:
        await files.aread_bytes("d/a")
    assert caught.value.filename == "d/a"


@pytest.mark.parametrize(
    ("method", "path", "builtin", "number"),
    [
        ("read_bytes", "/tmp/none", FileNotFoundError, errno.ENOENT),
        ("read_bytes", "/tmp/d", IsADirectoryError, errno.EISDIR),
        ("list", "/tmp/d/f", NotADirectoryError, errno.ENOTDIR),
        ("mkdir", "/tmp/d", FileExistsError, errno.EEXIST),
        ("remove", "/tmp/d", OSError, errno.ENOTEMPTY),
    ],
)
def test_errors_are_the_builtin_ones(any_box, method, path, builtin, number):
    any_box.files.write("/tmp/d/f", "")
    with pytest.raises(builtin) as caught:
        getattr(any_box.files, method)(path)
    for error in [caught.value, pickle.loads(pickle.dumps(caught.value))]:
        assert isinstance(error, vbash.SandboxError) and isinstance(error, builtin)
        assert (error.errno, error.filename) == (number, path)
        assert path in str(error)


def test_guards_hold(backend, tmp_path):
    (tmp_path / ".env").write_text("KEY=fake")
    with vbash.Sandbox(backend=backend, workspace=(tmp_path, "ro")) as box:
        assert "fake" not in box.exec("cat .env").stdout
        with pytest.raises(vbash.FileError):
            box.files.write("new", "")
    with vbash.Sandbox(backend=backend, workspace=tmp_path, allow_read=tmp_path / ".env") as box:
        assert box.exec("cat .env").stdout == "KEY=fake"
        box.files.write("new", "")
    assert (tmp_path / "new").exists()


def test_changes(backend, tmp_path):
    (tmp_path / "old").write_text("1\n")
    with vbash.Sandbox(backend=backend, workspace=(tmp_path, "overlay")) as box:
        box.exec("echo 2 > old; echo 3 > new; echo 4 > junk", check=True)
        changes = box.changes
        assert changes.list(tmp_path / "old") == [vbash.Change("old", "modified", False, False)]
        assert "-1\n+2\n" in changes.diff() and b"+3\n" in changes.patch()
        assert "junk" in changes.summary() and "junk" in changes.diff(stat=True)
        changes.discard([])
        assert changes.apply([]).written == [] and len(changes.list()) == 3
        changes.discard("junk")
        assert (tmp_path / "old").read_text() == "1\n"
        assert len(changes.apply().written) == 2
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "2\n", "new": "3\n"}


async def test_a_conflict_is_refused(tmp_path):
    (tmp_path / "f").write_text("1\n")
    async with vbash.Sandbox(workspace=f"{tmp_path}:overlay") as box:
        await box.aexec("echo 2 > f")
        (tmp_path / "f").write_text("the host's\n")
        [refusal] = (await box.changes.aapply()).refused
        assert refusal.change.is_conflict and refusal.reason
        assert "+2" in await box.changes.adiff() and b"+2" in await box.changes.apatch()
        assert "f" in await box.changes.asummary()
        await box.changes.adiscard()
        assert await box.changes.alist() == []
    assert (tmp_path / "f").read_text() == "the host's\n"


@pytest.mark.parametrize(
    ("option", "reopen"), [("keep_changes_in", vbash.Changes.kept_in), ("session", vbash.Changes.of_session)]
)
async def test_kept_changes(tmp_path, option, reopen):
    (tmp_path / "work").mkdir()
    with vbash.Sandbox(workspace=(tmp_path / "work", "overlay"), **{option: tmp_path / "kept"}) as box:
        box.exec("echo 1 > f")
    assert len(await reopen(tmp_path / "kept").alist()) == 1
    reopen(tmp_path / "kept").apply()
    assert (tmp_path / "work/f").read_text() == "1\n"
    with pytest.raises(vbash.SandboxError, match="mistyped"):
        reopen(tmp_path / "mistyped").list()
