import os
import shutil
import socket
import subprocess
import time
import urllib.request
from pathlib import Path

import pytest
import vbash

# This comes before any test's file is read, and so before any framework is imported.
if [name for _, name in socket.if_nameindex()] != ["lo"]:
    raise pytest.UsageError(f"these tests need a network with only loopback: use {Path(__file__).with_name('run')}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """The frameworks' suites skip a test for what a backend lacks, which must not go unnoticed."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"the test was skipped: {report.longrepr}"
    return report


@pytest.fixture(scope="session", params=["virtual", "landlock"])
def backend_name(request):
    return request.param


@pytest.fixture
def open_box(backend_name, tmp_path, monkeypatch):
    """Opens sandboxes on each backend, with no Python runtime installed."""
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "no-data"))
    opened = []

    def open_box(**options):
        opened.append(vbash.Sandbox(backend=backend_name, **options))
        return opened[-1]

    yield open_box
    for box in opened:
        box.close()


@pytest.fixture
def box(open_box):
    return open_box()


@pytest.fixture
def project(tmp_path):
    """A host folder with a secret file."""
    folder = tmp_path / "project"
    folder.mkdir()
    (folder / ".env").write_text("TOKEN=fake-secret\n")
    (folder / "notes.txt").write_text("TOKEN=public\n")
    return folder


def is_ready(url):
    try:
        with urllib.request.urlopen(url + "/minio/health/cluster", timeout=5):
            return True
    except OSError:
        return False


@pytest.fixture(scope="session")
def s3_url(tmp_path_factory):
    assert shutil.which("minio"), "these tests need minio, or micromamba to install it"
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    settings = {
        "MINIO_ROOT_USER": os.environ["AWS_ACCESS_KEY_ID"],
        "MINIO_ROOT_PASSWORD": os.environ["AWS_SECRET_ACCESS_KEY"],
        "MINIO_BROWSER": "off",
        "MINIO_UPDATE": "off",
    }
    command = ["minio", "server", "--quiet", "--address", address, tmp_path_factory.mktemp("minio")]
    with subprocess.Popen(command, env=os.environ | settings) as server:
        try:
            deadline = time.monotonic() + 120
            while not is_ready(f"http://{address}"):
                assert server.poll() is None and time.monotonic() < deadline, "minio did not start"
                time.sleep(0.05)
            yield f"http://{address}"
        finally:
            server.kill()
