//! `--session`, and `sandbox changes`.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use crate::{Finished, sandbox};

pub fn in_session(folder: &Path, words: &[&str]) -> Finished {
    let (action, rest) = words.split_at(if words[0] == "changes" { 2 } else { 1 });
    Finished::of(
        sandbox()
            .current_dir(folder)
            .env("XDG_DATA_HOME", folder.join("data"))
            .args(action)
            .args(["--session", "session"])
            .args(rest),
    )
}

pub fn with_project() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("project")).unwrap();
    fs::write(folder.path().join("project/file"), "old\n").unwrap();
    folder
}

#[cfg_attr(target_os = "linux", test(needs = [BWRAP, LANDLOCK]))]
#[cfg_attr(not(target_os = "linux"), test)]
fn state_lasts_on_every_backend() {
    let backends = if cfg!(target_os = "linux") {
        &["virtual", "bwrap", "landlock"][..]
    } else {
        &["virtual"]
    };
    let folder = with_project();
    for backend in backends {
        let run = |script| {
            in_session(
                folder.path(),
                &[
                    "run",
                    "--backend",
                    backend,
                    "--workspace",
                    "project",
                    "-c",
                    script,
                ],
            )
        };
        assert_eq!(
            run("echo ${x-unset}; x=kept; f() { echo $x ${PWD##*/}; }; mkdir -p d; cd d; exit 3")
                .stdout,
            "unset\n"
        );
        assert_eq!(run("f").printed(), "kept d\n", "{backend}");
    }
}

#[test]
fn calls_at_once_take_turns() {
    let folder = tempfile::tempdir().unwrap();
    let start = || {
        sandbox()
            .args(["run", "--session"])
            .arg(folder.path())
            .args(["-c", "sleep 0.01; echo >> f; wc -l < f"])
            .stdout(Stdio::piped())
            .spawn()
    };
    let children: Vec<_> = (0..8).map(|_| start().unwrap()).collect();
    let mut counts: Vec<_> = children
        .into_iter()
        .map(|child| Finished::from(child.wait_with_output().unwrap()).printed())
        .collect();
    counts.sort();
    assert_eq!(counts.concat(), "1\n2\n3\n4\n5\n6\n7\n8\n");
}

#[test]
fn damage_is_refused_and_nothing_is_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    in_session(folder.path(), &["run", "-c", ":"]).printed();
    let state = folder.path().join("session/virtual.state");
    let cut = fs::read(&state).unwrap()[..100].to_vec();
    fs::write(&state, &cut).unwrap();
    in_session(folder.path(), &["run", "-c", "echo ran"])
        .assert_refused("virtual.state: the snapshot is damaged");
    assert_eq!(fs::read(&state).unwrap(), cut);
    fs::write(folder.path().join("session/session"), "sandbox session 2\n").unwrap();
    in_session(folder.path(), &["run", "-c", "echo ran"]).assert_refused("this release reads");
}

#[test]
fn changes_are_reviewed_applied_and_discarded() {
    let folder = with_project();
    let (call, host) = (
        |words: &[&str]| in_session(folder.path(), words),
        folder.path().join("project/file"),
    );
    let edit = |script| call(&["run", "--workspace", "project:overlay", "-c", script]).printed();
    call(&["changes", "diff"]).assert_refused("not a session folder");
    edit("sed -i s/old/new/ file; touch extra");
    assert_eq!(
        (edit("cat file"), fs::read_to_string(&host).unwrap()),
        ("new\n".into(), "old\n".into())
    );
    assert!(
        call(&["changes", "diff", "file"])
            .printed()
            .ends_with("--- a/file\n+++ b/file\n@@ -1 +1 @@\n-old\n+new\n")
    );
    assert!(
        call(&["changes", "diff", "--color=always"])
            .printed()
            .contains("\x1b[32m+new")
    );
    assert_eq!(
        call(&["changes", "diff", "--stat"]).printed(),
        " extra | 0\n file  | 2 +-\n 2 files changed, 1 insertion(+), 1 deletion(-)\n"
    );

    call(&["changes", "apply", "file"]).printed();
    assert_eq!(fs::read_to_string(&host).unwrap(), "new\n");
    edit("echo mine > file");
    fs::write(&host, "theirs\n").unwrap();
    let refused = call(&["changes", "apply", "file"]);
    assert!(
        refused.status == 1 && refused.stderr.contains("file: the host has changed it too"),
        "{refused:?}"
    );
    call(&["changes", "discard"]).printed();
    assert_eq!(
        (edit("ls; cat file"), call(&["changes", "diff"]).printed()),
        ("file\ntheirs\n".into(), String::new())
    );
}

/// Git cannot hold a whiteout, and the host's path differs from run to run, so those two are made here.
#[cfg(target_os = "linux")]
#[test(needs = [BWRAP, LANDLOCK])]
fn version_1_opens() {
    let folder = with_project();
    let fixture = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/session-v1");
    let script = r#"cp -r "$0" session; echo gone > project/gone; chmod 644 project/* session/changes/0/upper/*; cd session/changes/0
        mkdir work; mknod upper/gone c 0 0; printf %s "$(realpath ../../../project)" > host"#;
    Finished::of(
        std::process::Command::new("bash")
            .current_dir(&folder)
            .args(["-ec", script, fixture]),
    )
    .printed();
    let call = |words: &[&str]| in_session(folder.path(), words).printed();
    assert_eq!(
        call(&["run", "-c", "echo $kept; cat /tmp/note"]),
        "virtual\nnote\n"
    );
    for backend in ["bwrap", "landlock"] {
        assert_eq!(
            call(&[
                "run",
                "--backend",
                backend,
                "--workspace",
                "project",
                "-c",
                "echo $kept"
            ]),
            format!("{backend}\n")
        );
    }
    call(&["changes", "apply"]);
    assert_eq!(
        call(&["run", "--workspace", "project:ro", "-c", "grep . *"]),
        "added:added\nfile:new\n"
    );
}
