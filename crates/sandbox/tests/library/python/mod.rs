//! Giving a sandbox the Python runtime.

mod bad_input;
mod guards;
mod install;
mod processes;
mod pytest;
mod surroundings;

use std::fs;
use std::io::Write;

use sandbox::python::PythonRuntime;
use sandbox::tools::Tool;
use sandbox::{
    Builder, BuiltInPython, CancelHandle, Config, Handle, Permissions, Request, Sandbox,
};
use serde_json::json;

use crate::{assert_mentions, open, printed};

const ANSWER: &str = "python3 -c 'print(6 * 7)'";

pub(crate) fn runtime() -> PythonRuntime {
    PythonRuntime::at(harness::python::data_home().unwrap().join("sandbox/python"))
}

fn with_python(config: Config) -> Builder {
    Builder::new(config, Permissions::all()).python(runtime())
}

fn reply_to(sandbox: &mut Handle, script: &str) -> String {
    let arguments = serde_json::from_value(json!({"command": script})).unwrap();
    let reply = Tool::Bash.call(sandbox, arguments, &CancelHandle::new());
    reply.unwrap().text
}

#[test]
fn without_a_runtime_the_script_and_the_model_are_told() {
    let mut sandbox = open(Config::new());
    assert_eq!(sandbox.built_in_python(), BuiltInPython::NotInstalled);
    assert_mentions(Tool::Bash.description(&sandbox), "do not work until");
    let reply = reply_to(&mut sandbox, ANSWER);
    assert_mentions(reply, "not installed; install it with `python::Installer`");
    assert!(!reply_to(&mut sandbox, "pytest").contains("python3"));
}

#[test(needs = [PYTHON])]
fn the_model_is_told_what_this_python_can_do() {
    let mut sandbox = with_python(Config::new()).open().unwrap();
    assert_mentions(Tool::Bash.description(&sandbox), "CPython 3.14");
    assert_mentions(reply_to(&mut sandbox, "pip list"), "installs nothing");
    assert_mentions(reply_to(&mut sandbox, "pytest"), "python3 -m unittest");
}

#[test(needs = [PYTHON])]
fn the_model_is_told_of_a_program_that_python_cannot_find() {
    let mut sandbox = with_python(Config::new()).open().unwrap();
    let mut reply_to_start = |name: &str| {
        let script = format!("python3 -c 'import subprocess; subprocess.run(\"{name}\")'");
        reply_to(&mut sandbox, &format!("PATH=/tmp:$PATH; {script}"))
    };
    assert_mentions(reply_to_start("pip"), "pip was not found: this python3");
    for name in ["uname", "./pip"] {
        assert!(!reply_to_start(name).contains("was not found"), "{name}");
    }
}

#[cfg(unix)]
#[test(needs = [PYTHON])]
fn a_runtime_that_changes_under_a_sandbox_is_checked_again() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("python.runtime");
    let good = fs::read(runtime().folder().join("python.runtime")).unwrap();
    let mut flipped = good.clone();
    flipped[good.len() / 2] ^= 1;
    let builder = with_python(Config::new()).python(PythonRuntime::at(folder.path()));
    let mut sandbox = builder.open().unwrap();

    fs::create_dir(&file).unwrap();
    assert_mentions(reply_to(&mut sandbox, ANSWER), "is not a regular file");
    fs::remove_dir(&file).unwrap();
    for damaged in [&good[..1000], &[], &flipped] {
        fs::write(&file, &good).unwrap();
        assert_eq!(printed(&mut sandbox, ANSWER), "42\n");
        fs::write(&file, damaged).unwrap();
        assert_mentions(reply_to(&mut sandbox, ANSWER), "is damaged");
    }
}

#[test(needs = [PYTHON])]
fn forks_snapshots_sessions_and_jobs_keep_the_runtime() {
    let mut first = with_python(Config::new()).open().unwrap();
    assert_eq!(printed(&mut first, ANSWER), "42\n");
    assert_eq!(printed(&mut first.fork().unwrap(), ANSWER), "42\n");

    let snapshot = open(Config::new()).snapshot().unwrap();
    first.restore(&snapshot).unwrap();
    assert_eq!(printed(&mut first, ANSWER), "42\n");
    let mut restored = with_python(Config::new()).restore(snapshot).open().unwrap();
    assert_eq!(printed(&mut restored, ANSWER), "42\n");

    let folder = tempfile::tempdir().unwrap();
    for _ in 0..2 {
        let config = Config::new().session(folder.path());
        assert_eq!(
            printed(&mut with_python(config).open().unwrap(), ANSWER),
            "42\n"
        );
    }

    let job = first.spawn(Request::script(format!("{ANSWER} > /tmp/answer")));
    assert!(job.unwrap().wait().unwrap().success());
    assert_eq!(printed(&mut first, "cat /tmp/answer"), "42\n");
}

#[test(needs = [PYTHON])]
fn a_snapshot_does_not_bring_its_runtime_along() {
    let snapshot = with_python(Config::new())
        .open()
        .unwrap()
        .snapshot()
        .unwrap();
    let mut other = open(Config::new());
    other.restore(&snapshot).unwrap();
    assert_mentions(other.exec(ANSWER).unwrap().stderr_text(), "not installed");
}

#[test(needs = [PYTHON])]
fn a_custom_command_replaces_python_under_all_its_names() {
    let builder = with_python(Config::new()).command("python3", |call| {
        call.stdout().write_all(b"custom\n")?;
        Ok(0)
    });
    let mut sandbox = builder.open().unwrap();
    let script = "python3 -c 1; python -c 1; echo $?; sqlite3 :memory: 'select 7'";
    assert_eq!(printed(&mut sandbox, script), "custom\n127\n7\n");
    assert!(!Tool::Bash.description(&sandbox).contains("CPython"));
}

#[test]
fn no_data_can_name_a_runtime() {
    for key in ["python", "python-runtime", "runtimes"] {
        let refusal = Config::from_json(&json!({key: "/tmp"}).to_string());
        assert_mentions(refusal.unwrap_err(), "unknown");
    }
    let paths = json!({"paths": {"runtimes": ["/tmp"]}});
    assert!(serde_json::from_value::<sandbox::Policy>(paths).is_err());
    assert!(serde_json::from_value::<sandbox::Policy>(json!({"paths": {}})).is_ok());
}
