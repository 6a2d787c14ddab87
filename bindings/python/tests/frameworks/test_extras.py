"""What happens without an extra, and outside the network namespace."""

import runpy
import socket
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("module", "package", "extra"),
    [
        ("adapters.deepagents", "deepagents", "deepagents"),
        ("adapters.pydantic_ai", "pydantic_ai", "pydantic-ai"),
        ("adapters.openai_agents", "agents", "openai-agents"),
        ("fsspec_provider", "fsspec", "fsspec"),
    ],
)
def test_a_missing_extra_is_named(module, package, extra):
    code = f"import sys; sys.modules['{package}'] = None; import vbash.{module}"
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    last_line = finished.stderr.splitlines()[-1]
    assert last_line.startswith("ImportError") and f"install the extra `{extra}`" in last_line


def test_these_tests_refuse_another_network(monkeypatch):
    monkeypatch.setattr(socket, "if_nameindex", lambda: [(1, "lo"), (2, "eth0")])
    with pytest.raises(pytest.UsageError, match="only loopback"):
        runpy.run_path(str(Path(__file__).with_name("conftest.py")))
