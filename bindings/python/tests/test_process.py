"""What concerns the whole interpreter: signals, its exit, forks and memory."""

import asyncio
import gc
import os
import signal
import subprocess
import sys
import weakref

import pytest
import vbash
from conftest import LONG, python_command, run_python, wait_until

INTERRUPTED = """
    import asyncio, signal, sys, threading, vbash
    signal.signal(signal.SIGINT, signal.default_int_handler)
    commands = {"hang": lambda _: threading.Event().wait()} if "hang" in sys.argv[3] else {}
    box = vbash.Sandbox(backend=sys.argv[1], workspace=sys.argv[2], timeout="none", commands=commands)
    try:
        eval(sys.argv[3])
    except KeyboardInterrupt:
        print(box.exec("echo still usable").stdout, end="")
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux")
@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("virtual", "box.exec(': > up; while :; do :; done')"),
        ("virtual", "box.exec(': > up; sleep 600')"),
        ("virtual", "box.exec(': > up; hang')"),
        ("virtual", "list(box.stream(': > up; sleep 600'))"),
        ("virtual", "box.spawn('sleep 0.2; : > up; sleep 600').wait()"),
        ("virtual", "asyncio.run(box.aexec(': > up; sleep 600'))"),
        ("landlock", "box.exec(': > up; sleep 600')"),
        ("bwrap", "box.exec(': > up; while :; do :; done')"),
    ],
)
def test_ctrl_c(tmp_path, name, call):
    command = python_command(INTERRUPTED, name, tmp_path, call)
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        try:
            wait_until((tmp_path / "up").exists)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=LONG) == ("still usable\n", "")
        finally:
            child.kill()


def test_other_signal_handlers_run():
    code = """
        import signal, vbash
        box = vbash.Sandbox(timeout="none")
        signal.signal(signal.SIGALRM, lambda *_: box.cancel())
        signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
        print(box.exec("while :; do :; done").termination)
        signal.setitimer(signal.ITIMER_REAL, 0)
    """
    assert run_python(code).stdout == "cancelled\n"


def test_exit_waits_for_no_callback():
    code = """
        import asyncio, threading, vbash
        started = threading.Barrier(5)

        def hang(*_):
            started.wait()
            threading.Event().wait()

        async def ahang(_):
            await asyncio.to_thread(started.wait)
            await asyncio.sleep(600)

        def chatter(call):
            started.wait()
            while True:
                try:
                    call.stdout.write("x")
                except vbash.SandboxError:
                    pass

        box = vbash.Sandbox(commands={"hang": hang, "ahang": ahang, "chatter": chatter})
        box.spawn("hang & ahang & chatter > /dev/null")
        vbash._threads.PATIENCE = 0.05
        stuck = vbash.Sandbox(on_event=hang, on_warning=lambda _: None)
        stuck.exec("true")
        threading.Thread(target=vbash.Sandbox().exec, args=["while :; do :; done"], daemon=True).start()
        started.wait()
        print("end")
    """
    ended = run_python(code)
    assert ended.stdout == "end\n" and "Traceback" not in ended.stderr


def test_exit_closes_what_is_open(backend, tmp_path, monkeypatch):
    (tmp_path / "tmp").mkdir()
    (tmp_path / "work").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "tmp"))
    code = """
        import ctypes, os, sys, vbash
        box = vbash.Sandbox(backend=sys.argv[1], workspace=(sys.argv[2] + "/work", "overlay"))
        box.exec("echo > f")
        box.spawn("sleep 600")
        assert os.listdir(os.environ["TMPDIR"])
        # So that nothing but the handler at exit can close it.
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(box))
    """
    run_python(code, backend, tmp_path)
    assert [path for path in (tmp_path / "tmp").rglob("*") if path.name == "f"] == []


def test_a_warning_at_exit_is_not_lost(tmp_path):
    code = """
        import sys, vbash
        box = vbash.Sandbox(session=sys.argv[1])
        box.spawn("read; echo late > f").write("\\n")
        box.jobs()[0].wait()
        vbash.Sandbox(session=sys.argv[1]).exec("echo other > g")
    """
    assert "virtual.state" in run_python(code, tmp_path / "session").stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork")
def test_the_child_of_a_fork():
    code = """
        import asyncio, os, sys, warnings, vbash
        warnings.simplefilter("ignore", DeprecationWarning)

        async def seven(_):
            return 7

        def use():
            return asyncio.run(vbash.Sandbox(commands={"seven": seven}).aexec("seven")).exit_code

        box = vbash.Sandbox(commands={"seven": seven})
        job = box.spawn("seven; cat")
        use()
        if os.fork() == 0:
            try:
                box.exec("true")
            except vbash.ClosedError:
                sys.exit(use())
            sys.exit(1)
        print(os.waitstatus_to_exitcode(os.wait()[1]), box.exec("seven").exit_code, job.is_running)
    """
    assert run_python(code).stdout == "7 7 True\n"


def test_import_is_light():
    code = """
        import sys
        before = set(sys.modules)
        import threading, vbash
        with vbash.Sandbox() as box:
            box.exec("echo hi")
        print({"asyncio", "logging", "inspect", "fsspec"} & (set(sys.modules) - before), threading.active_count())
    """
    assert run_python(code).stdout == "set() 1\n"


async def test_a_dropped_sandbox_is_freed_without_the_collector():
    async def command(call):
        await call.stdout.awrite("x")

    gc.disable()
    try:
        box = vbash.Sandbox(commands={"a": command}, on_event=lambda _: None)
        box.exec("a", stdin=["x"])
        [chunk async for chunk in box.astream("a")]
        await box.files.aexists("none")
        box.files.exists("none")
        box.spawn("sleep 600")
        connection = weakref.ref(box._connection)
        del box
        await asyncio.to_thread(wait_until, lambda: connection() is None)
    finally:
        gc.enable()


def test_a_callback_that_refers_to_its_sandbox_is_collected():
    def make():
        box = vbash.Sandbox(commands={"a": lambda _: int(box.closed)})
        box.exec("a", check=True)
        return weakref.ref(box)

    reference = make()
    wait_until(lambda: gc.collect() is not None and reference() is None)


def test_cycles_leave_no_objects_behind():
    """The benchmark measures resident memory, over many more."""
    code = """
        import asyncio, gc, sys, vbash

        async def cycle():
            with vbash.Sandbox(commands={"a": lambda _: 0}, on_event=lambda _: None) as box:
                box.exec("a", stdin=["x"])
                await box.aexec("a")

        async def count_after(cycles):
            for _ in range(cycles):
                await cycle()
            gc.collect()
            return sys.getallocatedblocks()

        before = asyncio.run(count_after(50))
        print(asyncio.run(count_after(250)) - before)
    """
    assert int(run_python(code).stdout) < 200
