//! `--audit`

use std::fs;

use serde_json::Value;

use crate::{Finished, run, sandbox};

#[test]
fn runs_append_to_the_file_that_a_flag_or_a_policy_file_names() {
    let folder = tempfile::tempdir().unwrap();
    let audit = folder.path().join("audit.jsonl");
    let policy = folder.path().join("policy.toml");
    fs::write(&policy, "audit = 'audit.jsonl'").unwrap();
    run(&["--audit", audit.to_str().unwrap(), "-c", "uname"]).printed();
    run(&["--policy", policy.to_str().unwrap(), "-c", "exit 3"]);

    let text = fs::read_to_string(&audit).unwrap();
    let parse = |line| serde_json::from_str(line).unwrap();
    let events: Vec<Value> = text.lines().map(parse).collect();
    let kinds: Vec<_> = events.iter().map(|event| &event["event"]).collect();
    let first = ["call-started", "command-started", "call-ended"];
    assert_eq!(kinds[..3], first);
    assert_eq!(kinds[3..], ["call-started", "call-ended"]);
    assert_eq!(events[4]["exit_code"], 3);
    assert_ne!(events[0]["sandbox"], events[4]["sandbox"]);
    assert!(events[0]["time"].as_str().unwrap().ends_with('Z'));
}

#[test]
fn nothing_runs_if_the_file_cannot_be_opened() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = sandbox();
    command.args(["run", "--audit", "absent/audit", "-c", "echo ran"]);
    Finished::of(command.current_dir(folder.path())).assert_refused("cannot open the audit file");
}

#[cfg(target_os = "linux")]
#[test(needs = [crate::full_disk::SMALL_DISK])]
fn a_full_disk_is_told_and_then_nothing_runs() {
    const SCRIPT: &str = r#"mount -t tmpfs -o size=16K none "$PWD" && cd "$PWD" || exit
        "$0" run --audit audit -c 'for i in {1..999}; do uname; done > /dev/null; echo ran'
        "$0" run --audit audit -c 'echo ran again'"#;
    let folder = tempfile::tempdir().unwrap();
    let mut command = std::process::Command::new("unshare");
    command.args(["--map-root-user", "--mount", "bash", "-c", SCRIPT]);
    command.arg(env!("CARGO_BIN_EXE_sandbox"));
    let finished = Finished::of(command.current_dir(folder.path()));
    assert_eq!((finished.status, &*finished.stdout), (125, "ran\n"));
    let notice = "not on record: cannot write to the audit file audit: No space left";
    assert!(finished.stderr.contains(notice), "{finished:?}");
}
