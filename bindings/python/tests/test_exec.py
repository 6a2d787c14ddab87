import asyncio
import io
import pickle
import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from pathlib import PurePosixPath

import pytest
import vbash
from conftest import LONG, wait_until


def test_result(any_box, backend):
    result = any_box.exec("echo é; printf 'a\\r\\n\\377' >&2; exit 3")
    assert (result.stdout, result.stderr, result.exit_code) == ("é\n", "a\r\n\ufffd", 3)
    assert (result.stdout_bytes, result.stderr_bytes) == ("é\n".encode(), b"a\r\n\xff")
    assert (result.termination, result.limit, result.denials, result.ok) == ("exited", None, [], False)
    assert result.duration > 0
    assert any_box.enforcement.backend == backend
    assert pickle.loads(pickle.dumps(result)).stderr_bytes == result.stderr_bytes


def test_state_lasts(any_box):
    any_box.exec("mkdir /tmp/d && cd /tmp/d && export A='é b'", check=True)
    assert any_box.exec('echo "$PWD $A"').stdout == "/tmp/d é b\n"
    assert any_box.cwd == "/tmp/d"


def test_arguments_stay_text(any_box):
    words = ["$(echo x)", "a b", b"\xff", "\udcfe", PurePosixPath("/p"), ""]
    expected = b"[$(echo x)][a b][\xff][\xfe][/p][]"
    assert any_box.exec('printf "[%s]" "$@"', args=words).stdout_bytes == expected
    assert any_box.run(["printf", "[%s]", *words]).stdout_bytes == expected


def test_a_string_is_one_argument(box):
    assert box.exec("echo $# $1", args="abc").stdout == "1 abc\n"
    assert box.run("whoami").stdout == "sandbox\n"


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda box: box.exec(["ls"]), TypeError, "the script must be str or bytes"),
        (lambda box: box.exec("", args=[1]), TypeError, "an argument"),
        (lambda box: box.exec("", stdin=5), TypeError, "stdin"),
        (lambda box: box.exec("", timeout="soon"), vbash.InvalidRequestError, "soon"),
        (lambda box: box.exec("", timeout=-1), vbash.InvalidRequestError, "timeout"),
        (lambda box: box.run([]), ValueError, "empty"),
    ],
)
def test_bad_arguments(box, call, error, words):
    with pytest.raises(error, match=words):
        call(box)
    assert box.exec("true").ok


async def pieces():
    for piece in ["é", b"", b"\n"]:
        await asyncio.sleep(0)
        yield piece


INPUTS = {
    "text": lambda: "é\n",
    "bytearray": lambda: bytearray("é\n".encode()),
    "text file": lambda: io.StringIO("é\n"),
    "binary file": lambda: io.BytesIO("é\n".encode()),
    "iterable": lambda: iter(["", b"\xc3", b"", b"\xa9\n"]),
    "async iterable": pieces,
}


@pytest.mark.parametrize("make", INPUTS.values(), ids=INPUTS)
async def test_stdin(box, make):
    assert box.exec("cat", stdin=make()).stdout == "é\n"
    assert (await box.arun(["cat"], stdin=make())).stdout == "é\n"


def test_large_and_endless_stdin(any_box):
    assert any_box.exec("wc -c", stdin=io.BytesIO(bytes(1_000_000))).stdout.strip() == "1000000"
    assert any_box.exec("head -n 1", stdin=iter(lambda: "y\n" * 5000, None)).stdout == "y\n"


def test_stdin_that_fails_is_not_taken_for_its_end(any_box):
    def source():
        yield "half"
        raise LookupError("the rest is gone")

    with pytest.raises(LookupError, match="the rest is gone"):
        any_box.exec("cat > /dev/null; echo > /tmp/committed", stdin=source())
    assert not any_box.files.exists("/tmp/committed")
    with pytest.raises(TypeError, match="each piece of stdin"):
        any_box.exec("cat", stdin=[1])


def test_stdin_that_never_comes(any_box, release):
    assert any_box.exec("cat", stdin=iter(release.wait, True), timeout=0.2).termination == "timeout"


def test_stdin_cannot_use_its_sandbox(box):
    with pytest.raises(vbash.ReentryError):
        box.exec("cat", stdin=(box.exec("echo").stdout for _ in range(1)))


def test_timeout(any_box):
    result = any_box.exec("sleep 600", timeout=timedelta(milliseconds=100))
    assert (result.termination, result.limit, result.option, result.ok) == ("timeout", "time", "timeout", False)
    assert "timeout" in result.message
    assert any_box.exec("true").ok


def test_limits_name_their_keyword():
    with vbash.Sandbox(max_commands=5, max_captured_output=4) as box:
        result = box.exec("echo abcdefg; while :; do :; done")
    assert (result.termination, result.option) == ("limit", "max_commands")
    assert (result.stdout, result.stdout_truncated, result.stderr_truncated) == ("abcd", True, False)


async def test_check(box):
    with pytest.raises(vbash.CommandError, match="status 2\nwhy") as caught:
        box.exec("echo why >&2; exit 2", check=True)
    assert pickle.loads(pickle.dumps(caught.value)).result.exit_code == 2
    with pytest.raises(vbash.CommandError):
        await box.aexec("cat; false", stdin=["a"], check=True)


def test_two_threads_run_two_scripts_at_once(backend, tmp_path):
    """Each script spins until it sees the other's file, so neither ends if it holds the GIL."""

    def meet(mine, theirs):
        with vbash.Sandbox(backend=backend, workspace=tmp_path, timeout=LONG) as box:
            return box.exec(': > "$1"; until [[ -e $2 ]]; do :; done', args=[mine, theirs]).ok

    with ThreadPoolExecutor() as pool:
        other = pool.submit(meet, "a", "b")
        wait_until((tmp_path / "a").exists)
        assert meet("b", "a") and other.result()


def test_threads_take_turns(box):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(box.exec, ["n=$((n + 1))"] * 200))
    assert box.exec("echo $n").stdout == "200\n"


@pytest.mark.parametrize("stop", ["cancel", "close"])
def test_another_thread_stops_a_call(backend, tmp_path, stop):
    with vbash.Sandbox(backend=backend, workspace=tmp_path) as box:
        thread = threading.Thread(target=lambda: (wait_until((tmp_path / "up").exists), getattr(box, stop)()))
        thread.start()
        assert box.exec(": > up; sleep 600").termination == "cancelled"
        thread.join()


async def test_cancelling_the_task_ends_the_script(backend, tmp_path):
    async with await vbash.Sandbox.aopen(backend=backend, workspace=tmp_path, timeout="none") as box:
        task = asyncio.create_task(box.aexec(": > up; while :; do :; done"))
        while not (tmp_path / "up").exists():
            await asyncio.sleep(0.005)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        assert (await box.aexec("echo next")).stdout == "next\n"
    assert box.closed


async def test_many_tasks(box):
    results = await asyncio.gather(*(box.aexec("echo $1", args=[str(n)]) for n in range(50)))
    assert [result.stdout for result in results] == [f"{n}\n" for n in range(50)]


def test_a_closed_loop_is_harmless(box, capfd):
    loop = asyncio.new_event_loop()
    call = box.aexec("sleep 0.1; echo done > f")
    loop.call_soon(call.send, None)
    loop.run_until_complete(asyncio.sleep(0))
    loop.close()
    wait_until(lambda: box.files.exists("f"))
    assert asyncio.run(box.aexec("cat f")).stdout == "done\n"
    call.close()
    assert capfd.readouterr().err == ""


async def test_closed(any_box):
    files = any_box.files
    any_box.close()
    await any_box.aclose()
    any_box.cancel()
    for use in [lambda: any_box.exec("true"), files.list, any_box.jobs, lambda: list(any_box.stream("true"))]:
        with pytest.raises(vbash.ClosedError):
            use()
    with pytest.raises(vbash.ClosedError):
        await any_box.aexec("true")
