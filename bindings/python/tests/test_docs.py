import re

import pytest
from conftest import ROOT, run_python

PAGES = ["README.md", "bindings/python/README.md", "docs/python-package.md"]


def examples_of(page):
    return re.findall(r"^```python\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("page", PAGES)
def test_the_examples_run(page, tmp_path, monkeypatch):
    """A page's examples are one program, which starts beside a folder named `project`."""
    (tmp_path / "project").mkdir()
    (tmp_path / "project/notes.txt").write_text("old\n")
    monkeypatch.chdir(tmp_path)
    assert examples_of(page)
    run_python("\n".join(examples_of(page)))
