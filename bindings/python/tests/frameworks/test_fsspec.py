"""FsspecProvider on memory, local, zip and S3 filesystems."""

import os
import tarfile
import uuid
import zipfile

import fsspec
import pytest
import s3fs
import vbash
from fsspec.implementations.asyn_wrapper import AsyncFileSystemWrapper
from fsspec.implementations.dirfs import DirFileSystem
from vbash.fsspec_provider import FsspecProvider


def mount(provider, access="rw"):
    box = vbash.Sandbox(providers={"/data": (provider, access)}, timeout=120)
    assert box.exec("cd /data").stderr == ""
    return box


def output(box, script):
    result = box.exec(script)
    assert (result.exit_code, result.stderr) == (0, "")
    return result.stdout


@pytest.fixture
def bucket(s3_url):
    fs = s3fs.S3FileSystem(endpoint_url=s3_url, skip_instance_cache=True)
    name = uuid.uuid4().hex
    fs.mkdir(name)
    return fs, name


@pytest.fixture(params=["memory", "local", "s3"])
def store(request, tmp_path):
    """A filesystem, and a root with two files. A third lies beside the root."""
    if request.param == "s3":
        fs, top = request.getfixturevalue("bucket")
    else:
        fs, top = fsspec.filesystem(request.param), str(tmp_path)
    fs.makedirs(f"{top}/root/sub", exist_ok=True)
    fs.pipe_file(f"{top}/root/a.txt", b"one\r\n\xff")
    fs.pipe_file(f"{top}/root/sub/é b.txt", b"two\n")
    fs.pipe_file(f"{top}/root-other", b"outside")
    return fs, f"{top}/root"


def test_commands_list_and_read(store):
    box = mount(FsspecProvider(*store), "ro")
    assert output(box, "find . -type f -printf '%p %s\\n' | sort") == "./a.txt 6\n./sub/é b.txt 4\n"
    assert box.exec("cat a.txt").stdout_bytes == b"one\r\n\xff"
    assert output(box, "tail -c 3 sub/*") == "wo\n"
    assert "No such file" in box.exec("cat missing").stderr
    assert "No such file" in box.exec("cat ../root-other").stderr


def test_a_read_stops_at_the_end(store):
    provider = FsspecProvider(*store)
    provider.write("empty", b"")
    assert provider.read("a.txt", 4, 100) == b"\n\xff"
    assert provider.read("a.txt", 6, 100) == b""
    assert provider.read("empty", 0, 100) == b""


def test_only_a_writable_mount_is_changed(store):
    fs, root = store
    script = "echo new > a.txt && echo more >> a.txt"
    assert "Read-only" in mount(FsspecProvider(fs, root), "ro").exec(script).stderr
    assert fs.cat_file(f"{root}/a.txt") == b"one\r\n\xff"
    output(mount(FsspecProvider(fs, root)), script)
    assert fs.cat_file(f"{root}/a.txt") == b"new\nmore\n"


def test_empty_and_implied_folders(store):
    fs, root = store
    box = mount(FsspecProvider(fs, root))
    assert output(box, "mkdir d && echo x > d/f && rm -r d && ls") == "a.txt\nsub\n"
    output(box, "mkdir -p p/q && rm sub/*")
    assert output(box, "find . -type d | sort") == ".\n./p\n./p/q\n./sub\n"
    assert "not empty" in box.exec("rmdir p").stderr
    output(box, "rm -r p sub a.txt")
    assert output(box, "ls -A; echo x > again; ls") == "again\n"
    assert fs.find(root) == [f"{root}/again"]


def test_moving_files_and_folders(store):
    fs, root = store
    output(mount(FsspecProvider(fs, root)), "echo old > b.txt && mv a.txt b.txt && mv sub moved")
    assert fs.find(root) == [f"{root}/b.txt", f"{root}/moved/é b.txt"]
    assert fs.cat_file(f"{root}/b.txt") == b"one\r\n\xff"


@pytest.mark.parametrize("name", ["*", "?.txt", "[a].txt", "zip::a.txt", "a b#c%20"])
def test_a_name_is_neither_a_glob_nor_a_url(store, name):
    fs, root = store
    script = 'echo mine > "$1" && cat "$1" && mv "$1" "$1$1" && mv "$1$1" "$1" && cat "$1" && rm "$1"'
    result = mount(FsspecProvider(fs, root)).exec(script, args=[name])
    assert (result.stdout, result.stderr) == ("mine\nmine\n", "")
    assert fs.find(root) == [f"{root}/a.txt", f"{root}/sub/é b.txt"]


def test_changes_from_outside_are_seen(store):
    fs, root = store
    box = mount(FsspecProvider(fs, root))
    assert output(box, "ls") == "a.txt\nsub\n"
    other = type(fs)(**fs.storage_options, skip_instance_cache=True)
    other.pipe_file(f"{root}/a.txt", b"longer than before")
    other.pipe_file(f"{root}/new", b"")
    assert output(box, "cat a.txt; echo; ls") == "longer than before\na.txt\nnew\nsub\n"


def test_a_missing_root_is_an_error_unless_it_is_created(store):
    fs, root = store
    with pytest.raises(FileNotFoundError, match="create=True"):
        FsspecProvider(fs, f"{root}/typo")
    with pytest.raises(NotADirectoryError):
        FsspecProvider(fs, f"{root}/a.txt")
    output(mount(FsspecProvider(fs, f"{root}/out", create=True)), "echo x > f")
    assert fs.cat_file(f"{root}/out/f") == b"x\n"


def test_s3_folder_markers(bucket):
    fs, name = bucket
    for key in ("empty/", "full/", "full/f"):
        fs.call_s3("put_object", Bucket=name, Key=key, Body=b"")
    box = mount(FsspecProvider(fs, name))
    assert output(box, "find . -printf '%y %p\\n' | sort") == "d .\nd ./empty\nd ./full\nf ./full/f\n"
    output(box, "rm -r empty full")
    assert fs.call_s3("list_objects_v2", Bucket=name)["KeyCount"] == 0


def test_s3_names_that_would_reach_another_key_are_refused(bucket):
    fs, name = bucket
    fs.pipe_file(f"{name}/a", b"kept")
    assert "Invalid argument" in mount(FsspecProvider(fs, name)).exec("echo x > 'a?versionId=1'").stderr
    assert "Invalid argument" in mount(FsspecProvider(fs, "/")).exec(f"echo x > s3::{name}/a").stderr
    assert fs.cat_file(f"{name}/a") == b"kept"


def test_s3_head_fetches_only_a_range(bucket, s3_url):
    fs, name = bucket
    fs.pipe_file(f"{name}/large", b"0123456789abcdef" * (2 << 20))
    fetched = []
    fs.s3.meta.events.register("after-call.s3.GetObject", lambda parsed, **_: fetched.append(parsed["ContentLength"]))

    box = mount(FsspecProvider(fs, name), "ro")
    assert output(box, "stat -c %s large; find large -mmin -60") == f"{32 << 20}\nlarge\n"
    assert fetched == []
    assert output(box, "head -c 10 large") == "0123456789"
    assert 0 < sum(fetched) <= 1 << 20

    from_url = FsspecProvider(f"s3://{name}", storage_options={"endpoint_url": s3_url})
    assert output(mount(from_url, "ro"), "tail -c 3 large") == "def"


def test_zip_from_a_chained_url(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("top/marked/", "")
        archive.writestr("top/implied/f", "hello\n")
    box = mount(FsspecProvider(f"zip://::{tmp_path}/a.zip"))
    assert (
        output(box, "find . | sort; cat top/*/f") == ".\n./top\n./top/implied\n./top/implied/f\n./top/marked\nhello\n"
    )
    assert box.exec("echo x > new").exit_code != 0
    assert box.exec("mkdir folder").exit_code != 0
    assert output(mount(FsspecProvider(f"zip://top::{tmp_path}/a.zip", "implied")), "ls") == "f\n"


@pytest.mark.parametrize(
    "open_provider",
    [
        lambda root: FsspecProvider(str(root)),
        lambda root: FsspecProvider(DirFileSystem(str(root), fsspec.filesystem("file"))),
        lambda root: FsspecProvider(f"simplecache::file://{root}"),
        lambda root: FsspecProvider(AsyncFileSystemWrapper(fsspec.filesystem("file")), root),
    ],
    ids=["local", "dir", "cache", "async"],
)
def test_no_local_link_is_followed(tmp_path, open_provider):
    root = tmp_path / "root"
    (root / "sub").mkdir(parents=True)
    (root / "sub/inside").write_text("inside\n")
    (tmp_path / "root-secret").write_text("secret\n")
    links = {"in": "sub/inside", "out": "../root-secret", "up": "..", "dangling": "../planted", "folder": "sub"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    provider = open_provider(root)
    box = mount(provider)

    assert output(box, "cat sub/inside") == "inside\n"
    reads = [f"cat {path}" for path in ("in", "out", "up/root-secret", "folder/inside")]
    writes = [f"echo x > {path}" for path in ("in", "out", "dangling", "up/planted", "folder/inside")]
    for script in reads + writes:
        result = box.exec(script)
        assert (result.exit_code, result.stdout) == (1, ""), script
    with pytest.raises(PermissionError):
        provider.read("up/root-secret", 0, 10)
    assert (root / "out").read_text() == "secret\n"
    assert (root / "in").read_text() == "inside\n"

    output(box, "rm -r in out up dangling folder")
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["inside", "root", "root-secret", "sub"]
    assert (tmp_path / "root-secret").read_text() == "secret\n"


@pytest.mark.parametrize("kind", ["folder", "tar"])
def test_a_link_does_not_lead_past_a_guard(project, tmp_path, kind):
    (project / "link").symlink_to(".env")
    with tarfile.open(tmp_path / "a.tar", "w") as archive:
        archive.add(project, "project")
    provider = FsspecProvider(str(project) if kind == "folder" else f"tar://project::{tmp_path}/a.tar")

    result = mount(provider).exec("cat link .env notes.txt")
    assert result.stdout == "TOKEN=public\n"
    assert "link: Permission denied" in result.stderr
    assert provider.read(".env", 0, 100) == b"TOKEN=fake-secret\n"


def test_a_bare_filesystem_needs_a_root_if_it_would_show_too_much(bucket, tmp_path):
    fs, name = bucket
    local = fsspec.filesystem("file")
    for bare, shown in ((fs, "every bucket"), (local, "working folder")):
        with pytest.raises(vbash.ConfigError, match=f"{shown}.*FsspecProvider"):
            vbash.Sandbox(providers={"/data": bare})
    assert name in output(mount(FsspecProvider(fs, "/")), "ls")

    (tmp_path / "f").touch()
    assert output(mount(DirFileSystem(str(tmp_path), local)), "ls") == "f\n"


def test_a_local_fifo_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "fifo")
    assert "Permission denied" in mount(FsspecProvider(str(tmp_path))).exec("cat fifo").stderr
