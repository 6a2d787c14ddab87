import asyncio
import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
import vbash
from conftest import wait_until

DOUBLER = "while read -r n; do echo $((n * 2)); done; echo bye >&2; exit 5"


def test_conversation(any_box):
    job = any_box.spawn(DOUBLER)
    job.write("21\n")
    assert job.stdout.readline() == "42\n"
    assert job.is_running and job.pids and job.denials == []
    assert [other.id for other in any_box.jobs()] == [job.id]
    print(1, 2, sep="\n", file=job.stdin)
    job.close_stdin()
    assert list(job.stdout) == ["2\n", "4\n"]
    assert job.stderr.read() == "bye\n"
    assert job.wait().exit_code == 5
    with pytest.raises(BrokenPipeError):
        job.write("1\n")


async def test_conversation_async(any_box):
    job = await any_box.aspawn(DOUBLER)
    await job.awrite(b"21\n1\n")
    assert await job.stdout.areadline() == "42\n"
    job.stdin.close()
    assert [line async for line in job.stdout] == ["2\n"]
    assert await job.stderr.aread() == "bye\n"
    assert (await job.await_exit()).exit_code == 5
    assert len(await any_box.ajobs()) == 1


def test_more_than_the_pipes_hold(any_box):
    content = bytes(range(256)) * 12_000
    job = any_box.spawn(["cat"])
    with ThreadPoolExecutor() as pool:
        output = pool.submit(job.stdout.read_bytes)
        job.write(content)
        job.close_stdin()
        assert output.result() == content


async def test_a_cancelled_read_loses_nothing(box):
    async with await box.aspawn("printf 'half '; read; echo whole; sleep 600") as job:
        assert await job.stdout.aread_bytes(1) == b"h"
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(job.stdout.areadline(), 0.05)
        await job.awrite("\n")
        assert await job.stdout.areadline() == "alf whole\n"
    assert not job.is_running


def test_wait_and_kill(any_box):
    with any_box.spawn("sleep 600") as job:
        with pytest.raises(TimeoutError):
            job.wait(0.01)
        assert job.is_running
    assert not job.is_running and not job.wait().ok
    assert any_box.spawn("sleep 600", timeout=0.05).wait().termination == "timeout"


def test_new_output_has_what_a_reader_left(box):
    job = box.spawn("printf 'a\\nb\\n'; echo c >&2")
    assert job.stdout.readline() == "a\n"
    job.wait()
    assert job.new_output() == ("b\n", "c\n", b"b\n", b"c\n", 0, 0)
    assert job.new_output().stdout == ""


def test_a_closed_output_holds_up_nothing(box):
    job = box.spawn("seq 500000")
    assert job.stdout.readline() == "1\n"
    job.stdout.close()
    assert job.wait().ok
    output = job.new_output()
    assert output.stdout.endswith("\n500000\n") and output.stdout_dropped > 0


def test_leave_jobs(any_box):
    any_box.exec("sleep 600 &", leave_jobs=True)
    [job] = any_box.jobs()
    assert job.is_running
    any_box.close()
    wait_until(lambda: not job.is_running)


def test_a_job_may_last_until_its_daemons_end(any_box):
    daemon = "until [ -e /tmp/go ]; do sleep 0.01; done; : > /tmp/done"
    job = any_box.spawn('setsid -f sh -c "$1" &> /dev/null; echo left', args=[daemon], leave_jobs=True)
    assert job.stdout.readline() == "left\n"
    any_box.files.write("/tmp/go", "")
    job.wait()
    wait_until(lambda: any_box.files.exists("/tmp/done"))


def test_parts_keep_their_sandbox_alive():
    job = vbash.Sandbox().spawn("cat")
    stdin, stdout = job.stdin, job.stdout
    files = vbash.Sandbox(files={"f": "x"}).files
    tool = vbash.Sandbox().tools()[0]
    del job
    gc.collect()
    stdin.write("a\n")
    assert stdout.readline() == "a\n"
    assert files.read_text("f") == "x"
    assert "hi" in tool.call({"command": "echo hi"}).text
