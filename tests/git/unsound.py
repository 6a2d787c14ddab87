"""Answers that no sound server gives. Each must be an error that leaves nothing behind."""

import hashlib
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from runners import Result, must
from server import Server

KINDS = {"commit": 1, "tree": 2, "blob": 3}
DELTA_ON_ID = 7


@dataclass
class Object:
    kind: str
    data: bytes

    def id(self) -> bytes:
        return hashlib.sha1(f"{self.kind} {len(self.data)}\0".encode() + self.data).digest()

    def entry(self) -> bytes:
        return entry_header(KINDS[self.kind], len(self.data)) + zlib.compress(self.data)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def entry_header(kind: int, size: int) -> bytes:
    return bytes([128 | kind << 4 | size & 15]) + varint(size >> 4)


def delta(base: Object, result: bytes, claimed_size: int | None = None) -> bytes:
    data = varint(len(base.data)) + varint(claimed_size or len(result)) + bytes([len(result)]) + result
    return entry_header(DELTA_ON_ID, len(data)) + base.id() + zlib.compress(data)


def pack(entries: list[bytes], claimed_count: int | None = None) -> bytes:
    data = b"PACK\0\0\0\2" + (claimed_count or len(entries)).to_bytes(4) + b"".join(entries)
    return data + hashlib.sha1(data).digest()


def packet(data: bytes) -> bytes:
    return b"%04x" % (len(data) + 4) + data


def commit_of(tree: Object) -> Object:
    person = "A <a@example.test> 1 +0000"
    return Object("commit", f"tree {tree.id().hex()}\nauthor {person}\ncommitter {person}\n\nm\n".encode())


def answers(tip: Object, data: bytes, name: str = "refs/heads/main", head: str = "refs/heads/main") -> dict[str, bytes]:
    first = f"{tip.id().hex()} HEAD\0side-band-64k symref=HEAD:{head}\n"
    listing = packet(first.encode()) + packet(f"{tip.id().hex()} {name}\n".encode())
    return {"GET": listing + b"0000", "POST": packet(b"NAK\n") + packet(b"\1" + data) + b"0000"}


BLOB = Object("blob", b"text\n")
TREE = Object("tree", b"100644 file\0" + BLOB.id())
COMMIT = commit_of(TREE)
ENTRIES = [COMMIT.entry(), TREE.entry(), BLOB.entry()]
SOUND = answers(COMMIT, pack(ENTRIES))


def with_folders(*names: bytes) -> dict[str, bytes]:
    top = Object("tree", b"".join(b"40000 " + name + b"\0" + TREE.id() for name in names))
    return answers(commit_of(top), pack([commit_of(top).entry(), top.entry(), *ENTRIES[1:]]))


def with_entries(*entries: bytes) -> dict[str, bytes]:
    return answers(COMMIT, pack([*ENTRIES[:2], *entries]))


UNSOUND = [
    (answers(COMMIT, pack(ENTRIES), name="refs/heads/../../../../out"), "bad ref name"),
    (answers(COMMIT, pack(ENTRIES), name="config"), "bad ref name"),
    (answers(COMMIT, pack(ENTRIES), head="refs/heads/../../x"), "bad ref name"),
    (with_folders(b".."), "invalid path"),
    (with_folders(b".GIT"), "invalid path"),
    (with_folders(b"a/b"), "invalid path"),
    (with_folders(b"a", b"a"), "twice"),
    (answers(COMMIT, pack(ENTRIES)[:-30]), "corrupt"),
    (answers(COMMIT, pack(ENTRIES)[:-1] + b"?"), "corrupt"),
    (answers(COMMIT, pack(ENTRIES, claimed_count=2**32 - 1)), "corrupt"),
    (with_entries(entry_header(KINDS["blob"], 2**50) + zlib.compress(BLOB.data)), "corrupt"),
    (with_entries(BLOB.entry(), delta(BLOB, b"x", claimed_size=2**50)), "corrupt"),
    (with_entries(delta(BLOB, BLOB.data)), "unresolved delta"),
    (with_entries(BLOB.entry(), BLOB.entry()), "twice"),
    (with_entries(), "did not send all necessary objects"),
    (SOUND | {"POST": SOUND["POST"][:-20]}, "hung up"),
    (SOUND | {"POST": packet(b"\3no \x1b[2Jmore")}, "remote error: no ?[2Jmore"),
    (SOUND | {"GET": b"<html>"}, "bad line length"),
]


def check_unsound_answers(run: Callable[[str, Path], Result], folder: Path, server: Server) -> None:
    url = f"http://{server.host}/canned/x"
    assert run("git init -q own", folder).status == 0
    files = "find . -type f ! -name FETCH_HEAD -exec md5sum {} + -o -type d | sort; ls"
    before = must(files, folder).stdout
    fetch = f"git -C own fetch {url} '+refs/heads/*:refs/remotes/x/*'"
    for server.canned, complaint in UNSOUND:
        result = run(f"git clone {url}; echo $?; git clone --bare {url}; echo $?; {fetch}; echo $?", folder)
        assert result.stdout == "128\n" * 3 and result.stderr.count(complaint) == 3, (complaint, result)
        assert must(files, folder).stdout == before, complaint

    server.canned = SOUND
    assert run(f"git clone {url} && {fetch} && cat x/file", folder).stdout == "text\n"

    # A thin pack may build on what we have, but no object on itself: that would hide the sound copy.
    changed = Object("blob", b"changed\n")
    tree = Object("tree", b"100644 file\0" + changed.id())
    entries = [commit_of(tree).entry(), tree.entry(), delta(BLOB, changed.data)]
    server.canned = answers(commit_of(tree), pack([*entries, delta(changed, BLOB.data)]))
    assert "unresolved delta" in run(fetch, folder).stderr
    server.canned = answers(commit_of(tree), pack(entries))
    assert run(f"{fetch} && git -C own show x/main:file", folder).stdout == "changed\n"
    must("git fsck --strict; git verify-pack .git/objects/pack/*.idx", folder / "own")
