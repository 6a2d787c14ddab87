import argparse
import asyncio
import contextvars
import json
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import vbash
from conftest import LONG


def test_a_command_sees_its_invocation():
    def show(call):
        call.files.write("made", call.stdin.read().upper())
        json.dump([call.name, call.args, call.cwd, call.env["A"], call.is_cancelled], call.stdout)
        print("note", file=call.stderr)
        return 7

    result = vbash.Sandbox(commands={"show": show}).exec("cd /tmp; echo é | A=1 show 'a b' $'\\xff'; echo $?; cat made")
    assert result.stdout == json.dumps(["show", ["a b", "\udcff"], "/tmp", "1", False]) + "7\nÉ\n"
    assert result.stderr == "note\n"


async def test_async_commands_form_a_pipeline():
    async def number(call):
        async for line in call.stdin:
            await call.stdout.awrite(f"{await call.files.aread_text('mark')}{line}")

    box = vbash.Sandbox(commands={"mark": number}, files={"mark": ">"})
    assert (await box.aexec("seq 2 | mark | mark")).stdout == ">>1\n>>2\n"


async def test_which_loop_runs_a_command():
    loops = []

    async def note(_):
        loops.append(asyncio.get_running_loop())

    here = asyncio.get_running_loop()
    box = vbash.Sandbox(commands={"note": note})
    await box.aexec("note")
    await asyncio.to_thread(box.exec, "note")
    await (await box.aspawn("note")).await_exit()
    assert loops == [here] * 3

    box.exec("note")
    box.spawn("note").wait()
    list(box.stream("note"))
    assert len(loops) == 6 and here not in loops[3:]

    async def elsewhere():
        await box.aexec("note")
        return asyncio.get_running_loop()

    assert await asyncio.to_thread(asyncio.run, elsewhere()) is loops[-1]


async def test_a_loop_is_given_up_only_if_it_waits_for_the_command():
    loops = []

    async def note(_):
        loops.append(asyncio.get_running_loop())

    inner = vbash.Sandbox(commands={"note": note})
    outer = vbash.Sandbox(commands={"nest": lambda _: inner.exec("note").exit_code})
    outer.exec("nest", check=True)
    task = asyncio.create_task(inner.aexec("sleep 0.02; note"))
    await asyncio.sleep(0)
    outer.exec("sleep 0.2")
    await task
    assert [loop is asyncio.get_running_loop() for loop in loops] == [False, True]


def test_a_sandbox_outlives_the_loop_that_opened_it():
    async def hello(call):
        await call.stdout.awrite("hello")

    box = asyncio.run(vbash.Sandbox.aopen(commands={"hello": hello}))
    assert box.exec("hello").stdout == asyncio.run(box.aexec("hello")).stdout == "hello"


def test_callbacks_have_the_context_of_the_opening():
    user = contextvars.ContextVar("user")
    user.set("ada")
    box = vbash.Sandbox(commands={"who": lambda call: print(user.get(), file=call.stdout)})
    user.set("bob")
    assert box.exec("who").stdout == "ada\n"


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


ERRORS = [ValueError("é \udcff"), KeyboardInterrupt(), GeneratorExit(), StopIteration(), SystemExit("x"), Unprintable()]


@pytest.mark.parametrize("error", [*ERRORS, asyncio.CancelledError()], ids=lambda error: type(error).__name__)
async def test_a_command_that_throws(error, caplog):
    def throw(_):
        raise error

    async def athrow(_):
        raise error

    box = vbash.Sandbox(commands={"throw": throw, "athrow": athrow})
    for name in ["throw", "athrow"]:
        caplog.clear()
        result = await box.aexec(f"{name}; echo $?")
        assert result.stdout == "1\n" and type(error).__name__ in result.stderr
        assert f"the command '{name}' raised" in caplog.text


@pytest.mark.parametrize("status", ["text", True, 256, -1, 1.0])
def test_a_wrong_status_fails(status):
    result = vbash.Sandbox(commands={"wrong": lambda _: status}).exec("wrong")
    assert result.exit_code == 1 and "status" in result.stderr


def test_exit_gives_a_status(caplog):
    commands = {"quit": lambda _: sys.exit(), "parse": lambda call: argparse.ArgumentParser().parse_args(call.args)}
    assert vbash.Sandbox(commands=commands).exec("quit; echo $?; parse -x; echo $?").stdout == "0\n2\n"
    assert caplog.text == ""


def test_a_reader_that_leaves_is_no_fault(caplog):
    def flood(call):
        while True:
            call.stdout.write("y\n" * 1000)

    result = vbash.Sandbox(commands={"flood": flood}).exec("flood | head -n 1")
    assert (result.stdout, result.stderr, caplog.text) == ("y\n", "", "")


def test_commands_that_never_return_block_nothing(release):
    started = threading.Barrier(41)
    commands = {"hang": lambda _: (started.wait(LONG), release.wait()) and 0, "ok": lambda _: 0}
    with vbash.Sandbox(commands=commands) as box:
        job = box.spawn("for i in {1..40}; do hang & done; wait")
        started.wait(LONG)
        assert box.exec("ok").ok
        job.kill()
        assert not job.wait().ok
    with vbash.Sandbox(commands={"hang": lambda _: release.wait() and 0}) as box:
        assert box.exec("hang", timeout=0.05).termination == "timeout"


def test_a_stopped_command_is_told():
    outcome = []
    ended = threading.Event()

    def work(call):
        box.cancel()
        outcome.append(call.wait_cancelled(LONG) and call.is_cancelled)
        with pytest.raises(vbash.SandboxError):
            call.files.write("late", "")
        ended.set()

    box = vbash.Sandbox(commands={"work": work})
    assert box.exec("work").termination == "cancelled"
    assert ended.wait(LONG) and outcome == [True] and not box.files.exists("late")


async def test_a_stopped_async_command_is_cancelled(caplog):
    started, cancelled = asyncio.Event(), asyncio.Event()

    async def hang(_):
        started.set()
        try:
            await asyncio.sleep(600)
        except asyncio.CancelledError:
            cancelled.set()
            raise

    box = vbash.Sandbox(commands={"hang": hang})
    task = asyncio.create_task(box.aexec("hang"))
    await started.wait()
    with pytest.raises(vbash.ReentryError, match="event loop"):
        box.exec("true")
    task.cancel()
    await cancelled.wait()
    assert (await box.aexec("true")).ok and caplog.text == ""


async def test_reentry():
    async def aagain(_):
        await asyncio.create_task(box.files.alist())

    commands = {
        "again": lambda _: box.exec("true").exit_code,
        "aagain": aagain,
        "fork": lambda _: box.fork() and 0,
        "around": lambda call: print(other.exec("back").stderr, file=call.stderr),
    }
    box = vbash.Sandbox(commands=commands, timeout="none")
    other = vbash.Sandbox(commands={"back": commands["again"]})
    for name in commands:
        assert "ReentryError" in box.exec(name).stderr
        assert "ReentryError" in (await box.aexec(name)).stderr
    assert other.exec("back").ok


def test_a_command_may_use_a_fork():
    commands = {
        "outer": lambda call: print(fork.exec("inner").stdout, file=call.stdout),
        "inner": lambda call: print("inner", file=call.stdout),
        "again": lambda _: box.exec("true").exit_code,
    }
    box = vbash.Sandbox(commands=commands)
    fork = box.fork()
    assert box.exec("outer").stdout == "inner\n\n"
    assert "ReentryError" in box.exec("again").stderr
    assert fork.exec("again").ok


def test_busy_forks_may_share_a_helper():
    box = vbash.Sandbox(commands={"ask": lambda _: helper.exec("sleep 0.01").exit_code})
    helper = box.fork()
    forks = [box.fork() for _ in range(6)]
    with ThreadPoolExecutor(6) as pool:
        assert [result.stderr for result in pool.map(lambda fork: fork.exec("ask; ask; ask"), forks)] == [""] * 6


@pytest.fixture
def busy_fork(monkeypatch):
    """A sandbox whose command `use NAME` runs the rest in a fork, and a way to keep the fork `helper` busy."""
    monkeypatch.setattr(vbash._connection, "_STANDSTILL", 0.05)
    started = threading.Event()
    forks = {}

    def hold(call):
        started.set()
        call.wait_cancelled(float(call.args[0]))

    def use(call):
        call.stderr.write(forks[call.args[0]].run(call.args[1:]).stderr)

    box = vbash.Sandbox(commands={"hold": hold, "use": use}, timeout="none")
    forks.update(box=box, helper=box.fork())
    with ThreadPoolExecutor(1) as pool, box, forks["helper"]:

        def occupy(script):
            call = pool.submit(forks["helper"].exec, script)
            assert started.wait(120)
            return call

        yield box, occupy


def test_a_command_waits_for_a_fork_that_is_busy_for_long(busy_fork):
    box, occupy = busy_fork
    occupy("hold 0.5")
    assert box.exec("use helper true").stderr == ""


def test_reentry_is_found_beside_a_busy_fork(busy_fork):
    box, occupy = busy_fork
    occupy("hold 0.2")
    assert "ReentryError" in box.exec("use box true").stderr
    assert "ReentryError" in box.exec("use helper use box true").stderr
    assert "ReentryError" in box.exec("use helper use helper true").stderr


@pytest.mark.parametrize("used", ["box", "helper"])
def test_forks_that_wait_for_each_other_do_not_hang(busy_fork, used):
    box, occupy = busy_fork
    other = occupy(f"hold 0.2; use {used} true")
    assert "ReentryError" in box.exec("use helper use box true").stderr + other.result().stderr


async def test_a_task_that_a_command_leaves_may_use_the_sandbox():
    tasks, go = [], asyncio.Event()

    async def later():
        await go.wait()
        return await box.aexec("echo later")

    async def schedule(_):
        tasks.append(asyncio.create_task(later()))

    box = vbash.Sandbox(commands={"schedule": schedule})
    await box.aexec("schedule")
    go.set()
    assert (await tasks[0]).stdout == "later\n"


def test_a_command_may_close_its_sandbox():
    box = vbash.Sandbox(commands={"quit": lambda _: box.close()}, timeout="none")
    assert box.exec("quit; sleep 600").termination == "cancelled"
    assert box.closed
