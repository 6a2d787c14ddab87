//! `--policy FILE`

use std::fs;

use crate::{Finished, run, sandbox};

const VERSION_1: &str = "tests/fixtures/policy-v1.toml";

fn with_policy(text: impl AsRef<[u8]>, args: &[&str]) -> Finished {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, text).unwrap();
    Finished::of(
        sandbox()
            .env("PASSED", "yes")
            .arg("run")
            .arg("--policy")
            .arg(file.path())
            .args(args),
    )
}

#[test]
fn version_1_opens_with_paths_relative_to_the_file() {
    let script = "echo $GREETING $PASSED ${PWD##*/}; ls /fixtures/policy-v1.toml; [ -w . ] || echo read-only";
    let finished = Finished::of(
        sandbox()
            .env("PASSED", "yes")
            .args(["run", "--policy", VERSION_1, "-c", script]),
    );
    assert_eq!(
        finished.printed(),
        "grüß dich yes fixtures\n/fixtures/policy-v1.toml\nread-only\n"
    );
}

#[test]
fn flags_win() {
    let script = "for i in {1..2000}; do :; done; echo $GREETING";
    assert_eq!(run(&["--policy", VERSION_1, "-c", script]).status, 137);
    assert_eq!(
        run(&[
            "--policy",
            VERSION_1,
            "--max-commands",
            "none",
            "--env",
            "GREETING=hi",
            "-c",
            script
        ])
        .printed(),
        "hi\n"
    );
}

#[test]
fn a_file_saved_on_windows_reads_the_same() {
    assert_eq!(
        with_policy(
            "\u{feff}timeout = 20\r\nenv = [\"A=é\"]",
            &["-c", "echo $A"]
        )
        .printed(),
        "é\n"
    );
}

#[test]
fn an_empty_list_grants_nothing() {
    assert_eq!(
        with_policy("allow-env = []", &["-c", "echo $PASSED"]).printed(),
        "\n"
    );
    assert_eq!(
        with_policy("allow-env = true", &["-c", "echo $PASSED"]).printed(),
        "yes\n"
    );
}

#[test]
fn a_mistake_is_named() {
    for (text, cause) in [
        (&b"max-memroy = '1M'"[..], "unknown field `max-memroy`"),
        (b"timeout = 'soon'", "`soon` is not a time"),
        (b"version = 2", "its version is 2"),
        (b"offline = true\nallow-net-out = true", "contradict"),
        (b"timeout = ", "line 1"),
        (b"# caf\xe9", "UTF-8"),
    ] {
        with_policy(text, &["-c", "echo ran"]).assert_refused(cause);
    }
}
