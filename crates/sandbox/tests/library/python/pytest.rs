//! Real pytest on a real package, against the verdicts of the host's Python.

use std::fs;
use std::path::Path;
use std::process::Command;

use harness::needs::Need;
use sandbox::{Access, Config, Exit, Sandbox};
use serde_json::json;

use super::with_python;
use crate::{from_json, printed};

const PACKAGES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../target/packages");
const FETCHED: Need = Need::Probe {
    what: "the packages that `scripts/setup --tests` fetches",
    script: "test -e ../../target/packages/fetched",
};

const UNPACK: &str = "set -e
    tar xzf /packages/inflection-*.tar.gz --strip-components 1
    for wheel in /packages/wheels/*.whl; do python3 -m zipfile -e $wheel .vendor; done";
const PYTEST: &str =
    "PYTHONPATH=.vendor python3 -m pytest -v --doctest-modules inflection test_*.py";

/// What the package's own tests leave out: fixtures, capturing, and every other verdict.
const MORE_TESTS: &str = r#"
import logging, os, subprocess, warnings
import pytest

def test_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a").write_text("text")
    assert os.listdir() == ["a"]

def test_capturing(capfd, caplog):
    print("printed", flush=True)
    subprocess.run(["echo", "child"], check=True)
    logging.warning("logged")
    assert (capfd.readouterr().out, caplog.messages) == ("printed\nchild\n", ["logged"])

def test_warnings():
    with pytest.warns(UserWarning), pytest.raises(KeyError):
        warnings.warn("careful")
        {}[1]

def test_skipped():
    pytest.importorskip("not_installed")

@pytest.mark.xfail
def test_known_fault():
    assert False
"#;
const FAULTY_TESTS: &str = r#"
def test_explained():
    assert [1, 2] == [1, 3]

def test_without_its_fixture(absent):
    pass
"#;

/// The line of each test, without the share that is done. Some run in the order of a set.
fn verdicts(report: &str) -> Vec<&str> {
    let tests = report.lines().filter(|line| line.ends_with("%]"));
    let mut verdicts: Vec<_> = tests
        .map(|line| line.rsplit_once('[').unwrap().0.trim_end())
        .collect();
    verdicts.sort_unstable();
    verdicts
}

fn on_the_host(project: &Path) -> (Exit, String) {
    let home = tempfile::tempdir().unwrap();
    let output = Command::new("sh")
        .args(["-c", PYTEST])
        .current_dir(project)
        .env("TMPDIR", home.path())
        .env("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        .output()
        .unwrap();
    let status = output.status.code().unwrap().try_into().unwrap();
    let report = String::from_utf8(output.stdout).unwrap();
    (Exit::Code(status), report)
}

#[test(needs = [PYTHON, FETCHED, program("python3")])]
fn pytest_gives_the_hosts_verdicts() {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path();
    let config = Config::new().workspace(project, Access::ReadWrite).mount(
        PACKAGES,
        "/packages",
        Access::ReadOnly,
    );
    let mut sandbox = with_python(config).open().unwrap();
    printed(&mut sandbox, &format!("({UNPACK})"));
    fs::write(project.join("test_more.py"), MORE_TESTS).unwrap();

    let report = printed(&mut sandbox, PYTEST);
    let (status, host_report) = on_the_host(project);
    assert_eq!(status, Exit::Code(0), "{host_report}");
    assert!(verdicts(&report).len() > 400, "{report}");
    assert_eq!(verdicts(&report), verdicts(&host_report));

    fs::write(project.join("test_faulty.py"), FAULTY_TESTS).unwrap();
    let damage = "sed -i s/octop/octoq/ inflection/__init__.py";
    let output = sandbox.exec(&format!("{damage}; {PYTEST}")).unwrap();
    let report = output.stdout_text();
    let (status, host_report) = on_the_host(project);
    assert_eq!((output.exit, status), (Exit::Code(1), Exit::Code(1)));
    assert_eq!(verdicts(&report), verdicts(&host_report));
    for part in [
        "[octopus-octopi] FAILED",
        "At index 1 diff: 2 != 3",
        "1 error",
    ] {
        assert!(report.contains(part), "{report}");
    }
}

#[test(needs = [PYTHON, FETCHED, program("python3")])]
fn pytest_sees_an_edit_in_the_same_second() {
    let config = from_json(json!({"fixed-clock": "2030-01-31T12:00:00Z"}));
    let config = config.mount(PACKAGES, "/packages", Access::ReadOnly);
    let mut sandbox = with_python(config).open().unwrap();
    printed(&mut sandbox, &format!("({UNPACK})"));
    for (value, status) in [(1, 0), (0, 1)] {
        let edit = format!("echo 'def test(): assert {value}' > test_edited.py");
        let script = format!("{edit}; PYTHONPATH=.vendor python3 -m pytest test_edited.py");
        assert_eq!(sandbox.exec(&script).unwrap().exit, Exit::Code(status));
    }
}
