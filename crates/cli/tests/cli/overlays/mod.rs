//! Overlays lose nothing. Each test is a script that a user could type, with what it prints.

mod attributes;
mod committing;
mod conflicts;
mod connected;
mod ignored;
mod jobs;
mod kept;
mod listing;
mod many;
mod model;
mod pipes;
mod repositories;
mod stored;
mod wedges;
mod whole;

use std::process::{Command, Stdio};

use crate::Finished;

/// `call` runs a script in the overlay, and `meanwhile` also runs one on the host, while the first
/// is at its `pause`. `changes` prints its messages and a failing status.
const PRELUDE: &str = r#"set -u
    sandbox() { "$SANDBOX" "$@"; }
    call() {
        sandbox run --backend "$BACKEND" --workspace .:overlay --session "$HOME/session" "${@:2}" \
            -c "pause() { echo > /dev/stderr; read; }; $1"
    }
    meanwhile() {
        mkfifo ~/paused ~/resume
        call "$1" "${@:3}" 2> ~/paused < ~/resume &
        { read <&3; (eval "$2"); echo >&4; cat <&3; } 3< ~/paused 4> ~/resume
        wait; rm ~/paused ~/resume
    }
    changes() { sandbox changes "$1" --session "$HOME/session" "${@:2}" 2>&1 || echo "status $?"; }
    refusals() { changes apply "$@" | sed -n 's/^sandbox: not applied: //p'; }
    show() { grep -rs --exclude-dir=.git ^ | sort; }
    git config --global user.name A; git config --global user.email a@example.invalid
    git config --global init.defaultBranch main
    mkdir ~/project; cd ~/project
"#;

/// What a script prints on one backend, started behind the words `through`.
#[track_caller]
fn printed_through(through: &[&str], backend: &str, script: &str) -> String {
    let home = tempfile::tempdir().unwrap();
    let home_path = home.path().canonicalize().unwrap();
    let words = [through, &["bash", "-c"]].concat();
    let mut command = Command::new(words[0]);
    command.args(&words[1..]).arg(format!("{PRELUDE}{script}"));
    command
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", &home_path);
    command
        .env("SANDBOX", env!("CARGO_BIN_EXE_sandbox"))
        .env("BACKEND", backend);
    let finished = Finished::of(command.stdin(Stdio::null()));
    Command::new("chmod")
        .args(["-R", "u+rwX"])
        .arg(&home_path)
        .output()
        .unwrap();
    assert_eq!(finished.stderr, "", "{backend}: {}", finished.stdout);
    finished.stdout.replace(home_path.to_str().unwrap(), "~")
}

#[track_caller]
fn assert_prints_on(backends: &[&str], script: &str, expected: &[&str]) {
    assert_prints_through(&[], backends, script, expected);
}

#[track_caller]
fn assert_prints_through(through: &[&str], backends: &[&str], script: &str, expected: &[&str]) {
    for backend in backends {
        let printed = printed_through(through, backend, script);
        assert_eq!(printed.lines().collect::<Vec<_>>(), expected, "{backend}");
    }
}

const ALL: [&str; 3] = ["virtual", "bwrap", "landlock"];

#[track_caller]
fn assert_prints(script: &str, expected: &[&str]) {
    assert_prints_on(&ALL, script, expected);
}

const EVERY_BACKEND: harness::needs::Need = {
    use harness::needs::*;
    Need::All(&[BWRAP, LANDLOCK, OVERLAYS, system("git")])
};
