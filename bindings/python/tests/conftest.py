import asyncio
import http.server
import inspect
import os
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

import pytest
import vbash

ROOT = Path(__file__).parents[3]
LINUX_BACKENDS = ["landlock", "bwrap"]

# Only a test that is about to fail waits this long.
LONG = 30


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Runs an async test on a loop of its own."""
    if not inspect.iscoroutinefunction(pyfuncitem.obj):
        return None
    names = inspect.signature(pyfuncitem.obj).parameters
    asyncio.run(pyfuncitem.obj(**{name: pyfuncitem.funcargs[name] for name in names}))
    return True


@pytest.fixture(autouse=True)
def scratch_home(tmp_path_factory, monkeypatch):
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    for name in list(os.environ):
        if name.startswith("XDG_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


@pytest.fixture(params=["virtual", *LINUX_BACKENDS])
def backend(request):
    if request.param != "virtual" and sys.platform != "linux":
        pytest.skip("it needs Linux")
    return request.param


@pytest.fixture
def box():
    with vbash.Sandbox() as box:
        yield box


@pytest.fixture
def any_box(backend):
    with vbash.Sandbox(backend=backend) as box:
        yield box


@pytest.fixture
def release():
    """What a callback that never returns waits for, so that its thread ends with the test."""
    event = threading.Event()
    yield event
    event.set()


@pytest.fixture
def server():
    """A loopback server that keeps each request's headers in `seen`."""

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.seen.append(self.headers)
            self.send_response(200)
            self.send_header("Content-Length", "5")
            self.end_headers()
            self.wfile.write(b"hello")

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.seen = []
        server.host = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def wait_until(condition):
    deadline = time.monotonic() + LONG
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.005)


def python_command(code, *args):
    return [sys.executable, "-W", "error", "-c", textwrap.dedent(code), *map(str, args)]


def run_python(code, *args):
    """Runs a program that must end with status 0."""
    ended = subprocess.run(python_command(code, *args), capture_output=True, text=True, timeout=3 * LONG)
    assert ended.returncode == 0, ended.stderr
    return ended
