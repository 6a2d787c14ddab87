import asyncio
import queue

import pytest
import vbash


def text_of(chunks, stream="stdout"):
    return "".join(chunk.text for chunk in chunks if chunk.stream == stream)


def test_output_comes_while_the_script_runs(any_box):
    answers = queue.SimpleQueue()
    script = "echo ask; read -r a; echo $a >&2; exit 4"
    with any_box.stream(script, stdin=iter(answers.get, None)) as stream:
        assert next(stream) == vbash.Chunk("stdout", "ask\n", b"ask\n")
        with pytest.raises(vbash.InvalidRequestError, match="no result"):
            _ = stream.result
        answers.put("answer\n")
        answers.put(None)
        assert text_of(stream, "stderr") == "answer\n"
    assert (stream.result.exit_code, stream.result.stdout) == (4, "")


def test_split_characters(box):
    gate = queue.SimpleQueue()
    stream = box.stream(r"printf '\303'; read; printf '\251\303'", stdin=iter(gate.get, None))
    assert next(stream) == ("stdout", "", b"\xc3")
    gate.put(None)
    assert list(stream) == [("stdout", "é", b"\xa9\xc3"), ("stdout", "\ufffd", b"")]


async def test_nothing_is_lost(any_box):
    expected = "".join(f"{n}\n" for n in range(1, 200_001))
    assert text_of(any_box.stream(["seq", "200000"])) == expected
    assert text_of([chunk async for chunk in any_box.astream("seq 200000")]) == expected


def test_leaving_early_cancels(backend):
    with vbash.Sandbox(backend=backend, timeout="none") as box:
        with box.stream("yes", check=True) as stream:
            next(stream)
        assert stream.result.termination == "cancelled"
        assert list(stream) == []
        for _ in box.stream("yes"):
            break
        assert box.exec("echo next").stdout == "next\n"


async def test_leaving_early_cancels_async():
    async with vbash.Sandbox(timeout="none") as box:
        async with box.astream("yes") as stream:
            await anext(stream)
        assert stream.result.termination == "cancelled"
        async for _ in box.astream("yes"):
            break
        stream = box.astream("echo up; sleep 600")
        await anext(stream)
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(anext(stream), 0.01)
        assert (await box.aexec("echo next")).stdout == "next\n"


async def test_the_reader_cannot_wait_for_itself(box):
    with box.stream("yes") as stream:
        with pytest.raises(vbash.ReentryError, match="stream"):
            box.exec("true")
    async with box.astream("yes") as stream:
        with pytest.raises(vbash.ReentryError, match="stream"):
            await box.aexec("true")
        other_task = asyncio.create_task(box.aexec("echo later"))
        await anext(stream)
    assert (await other_task).stdout == "later\n"


def test_check(box):
    with pytest.raises(vbash.CommandError):
        list(box.stream("echo a; false", check=True))
