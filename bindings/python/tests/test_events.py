import asyncio
import json
import time

import pytest
import vbash


async def test_events_have_arrived_when_the_call_returns(backend, tmp_path):
    events = []

    def slowly(event):
        time.sleep(0.01)
        events.append(event)

    with vbash.Sandbox(backend=backend, on_event=slowly, audit=tmp_path / "audit") as box:
        box.exec("ls; exit 1")
        assert (events[0]["event"], events[-1]["event"], events[-1]["exit_code"]) == ("call-started", "call-ended", 1)
        await box.aexec("exit 2")
        assert events[-1]["exit_code"] == 2
        list(box.stream("exit 3"))
        assert events[-1]["exit_code"] == 3
    assert events == [json.loads(line) for line in (tmp_path / "audit").read_text().splitlines()]


async def test_an_async_listener_keeps_the_order():
    programs = []

    async def listen(event):
        await asyncio.sleep(0.02 if event.get("program") == "/usr/bin/ls" else 0)
        programs.append(event.get("program"))

    box = vbash.Sandbox(on_event=listen)
    await box.aexec("ls; date")
    box.exec("ls; date")
    assert programs == [None, "/usr/bin/ls", "/usr/bin/date", None] * 2


def test_a_listener_that_throws_or_reenters(caplog):
    seen = []

    def listen(event):
        seen.append(event["event"])
        if len(seen) == 1:
            raise SystemExit(3)
        box.exec("true")

    box = vbash.Sandbox(on_event=listen)
    assert box.exec("true").ok
    assert seen == ["call-started", "call-ended"]
    assert "SystemExit" in caplog.text and "ReentryError" in caplog.text


async def test_a_listener_that_never_returns(release, monkeypatch, caplog):
    monkeypatch.setattr(vbash._threads, "PATIENCE", 0.05)
    with vbash.Sandbox(on_event=lambda _: release.wait()) as box:
        assert box.exec("true").ok and (await box.aexec("true")).ok
    assert "listener" in caplog.text


def test_approval(server, backend):
    asked = []

    async def approve(host, port):
        asked.append(f"{host}:{port}")
        return len(asked) > 1

    with vbash.Sandbox(backend=backend, approve_host=approve) as box:
        # A real curl would take the loopback for the sandbox's own.
        proxied = [] if backend == "virtual" else ["--noproxy", ""]
        curl = ["curl", "-sf", *proxied, f"http://{server.host}"]
        assert not box.run(curl).ok and server.seen == []
        assert box.run(curl).stdout == box.run(curl).stdout == "hello"
    assert asked == [server.host] * 2


@pytest.mark.parametrize(
    ("approve", "words"),
    [
        (lambda box: "no", "True or False"),
        (lambda box: 1 / 0, "ZeroDivisionError"),
        (lambda box: box.exec("true").ok, "ReentryError"),
    ],
)
def test_a_faulty_approver_refuses(server, caplog, approve, words):
    box = vbash.Sandbox(approve_host=lambda host, port: approve(box))
    assert box.run(["curl", f"http://{server.host}"]).denials
    assert server.seen == [] and words in caplog.text


def test_an_approver_that_never_returns(server, release):
    with vbash.Sandbox(approve_host=lambda host, port: release.wait()) as box:
        assert box.run(["curl", f"http://{server.host}"], timeout=0.1).termination == "timeout"
    assert server.seen == []
