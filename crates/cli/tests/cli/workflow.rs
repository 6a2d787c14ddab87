//! An agent's work: edit under an overlay, run real tools, review and apply.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::session::{in_session, with_project};
use crate::{Finished, run};

const LIBRARY: &str = "pub fn answer() -> u8 {\n    41\n}\n\n#[test]\nfn is_right() {\n    assert_eq!(answer(), 42);\n}\n";

fn overlaid(folder: &Path, options: &[&str], script: &str) -> Finished {
    in_session(
        folder,
        &[
            &["run", "--workspace", "project:overlay"],
            options,
            &["-c", script],
        ]
        .concat(),
    )
}

fn fix_a_cargo_project(options: &[&str]) {
    let folder = with_project();
    let project = folder.path().join("project");
    fs::create_dir(project.join("src")).unwrap();
    fs::write(project.join("src/lib.rs"), LIBRARY).unwrap();
    fs::write(
        project.join("Cargo.toml"),
        "[package]\nname = \"answer\"\nedition = \"2021\"\n",
    )
    .unwrap();
    // A wrapper that builds this suite is out of the sandbox's sight.
    let test = "set -o pipefail; RUSTC_WORKSPACE_WRAPPER= CARGO_TARGET_DIR=/tmp/built cargo test --lib 2>&1 | grep '^test result'";

    let before = overlaid(folder.path(), options, test);
    assert!(
        before.status == 101 && before.stdout.contains("1 failed"),
        "{before:?}"
    );
    let after = overlaid(
        folder.path(),
        options,
        &format!("sed -i s/41/42/ src/lib.rs && rm file && {test}"),
    );
    assert!(after.printed().contains("1 passed"));
    assert_eq!(
        fs::read_to_string(project.join("src/lib.rs")).unwrap(),
        LIBRARY
    );
    assert!(project.join("file").exists() && !project.join("Cargo.lock").exists());

    let diff = in_session(folder.path(), &["changes", "diff"]).printed();
    assert!(
        ["-    41\n+    42\n", "+++ b/Cargo.lock", "-old\n"]
            .iter()
            .all(|part| diff.contains(part)),
        "{diff}"
    );
    in_session(folder.path(), &["changes", "apply"]).printed();
    assert_eq!(
        fs::read_to_string(project.join("src/lib.rs")).unwrap(),
        LIBRARY.replace("41", "42")
    );
    assert!(!project.join("file").exists() && project.join("Cargo.lock").exists());
}

#[test(needs = [LANDLOCK, OVERLAYS, program("cargo"), system("cc")])]
fn a_cargo_project_is_fixed_on_virtual() {
    fix_a_cargo_project(&["--host-command", "cargo", "--timeout", "5m"]);
}

#[test(needs = [LANDLOCK, OVERLAYS, program("cargo"), system("cc")])]
fn a_cargo_project_is_fixed_on_landlock() {
    fix_a_cargo_project(&["--backend", "landlock"]);
}

#[test(needs = [BWRAP, OVERLAYS, system("cc")])]
fn a_cargo_project_is_fixed_on_bwrap() {
    let toolchain = Path::new(env!("CARGO"))
        .ancestors()
        .nth(2)
        .unwrap()
        .display();
    let (mount, path) = (
        format!("{toolchain}:/opt/rust"),
        "PATH=/opt/rust/bin:/usr/bin:/bin",
    );
    fix_a_cargo_project(&["--backend", "bwrap", "--mount", &mount, "--env", path]);
}

#[test(needs = [BWRAP, LANDLOCK, OVERLAYS, program("git")])]
fn the_backends_share_an_overlay_and_keep_their_guards_on_it() {
    let folder = with_project();
    let project = folder.path().join("project");
    fs::write(project.join(".env"), "TOKEN=fake\n").unwrap();
    fs::write(project.join(".env.local"), "TOKEN=fake\n").unwrap();
    Finished::of(
        std::process::Command::new("git")
            .args(["init", "-q"])
            .arg(&project),
    )
    .printed();
    assert_eq!(
        overlaid(
            folder.path(),
            &["--allow-write", "project/.env.local"],
            "cat .env; rm .env.local; echo virtual > file"
        )
        .printed(),
        ""
    );
    for backend in ["landlock", "bwrap"] {
        let script = format!(
            "cat .env; test ! -e .env.local && ! touch .env 2>&- && echo {backend} >> file"
        );
        assert_eq!(
            overlaid(folder.path(), &["--backend", backend], &script).printed(),
            ""
        );
    }
    assert_eq!(
        overlaid(folder.path(), &[], "cat file").printed(),
        "virtual\nlandlock\nbwrap\n"
    );
    assert_eq!(fs::read_to_string(project.join("file")).unwrap(), "old\n");
    assert!(
        in_session(folder.path(), &["changes", "diff", "--stat"])
            .printed()
            .contains("2 files changed")
    );
}

#[test(needs = [BWRAP, LANDLOCK, OVERLAYS])]
fn an_overlay_may_have_any_name_but_no_writable_mount_within() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir_all(folder.path().join(r"a,b:c\d é/inner")).unwrap();
    std::os::unix::fs::symlink(r"a,b:c\d é", folder.path().join("project")).unwrap();
    for backend in ["landlock", "bwrap"] {
        assert_eq!(
            overlaid(folder.path(), &["--backend", backend], "touch new; echo *").printed(),
            "inner new\n"
        );
        let nested = overlaid(
            folder.path(),
            &["--backend", backend, "--mount", "project/inner:/inner:rw"],
            ":",
        );
        nested.assert_refused("lies in the overlay");
    }
    assert!(!folder.path().join("project/new").exists());
}

#[test(needs = [LANDLOCK, OVERLAYS, program("python3")])]
fn a_host_command_gets_streams_folder_variables_and_status() {
    let folder = with_project();
    let call = |script| overlaid(folder.path(), &["--host-command", "python3"], script);
    let program = r#"mkdir sub; cd sub; echo in | X='a $b' python3 -c '
import os, sys
print(sys.stdin.read().upper(), os.environ["X"], os.path.basename(os.getcwd()), sys.argv[1])
print("oops", file=sys.stderr); open("made", "w").write("by python\n"); sys.exit(7)' '$(x)' | tr -d '\n'
        echo " ${PIPESTATUS[1]}"; cat made"#;
    let finished = call(program);
    assert_eq!(
        (&*finished.stdout, &*finished.stderr),
        ("IN a $b sub $(x) 7\nby python\n", "oops\n")
    );
    // Its input is open and silent while it writes.
    assert_eq!(
        call("cd ..; python3 -c 'print(1)' < <(sleep 20); kill $!").printed(),
        "1\n"
    );
    assert!(
        call("cd; python3 -c 1")
            .stderr
            .contains("/home/sandbox is virtual")
    );
}

#[test(needs = [LANDLOCK, OVERLAYS, program("python3")])]
fn a_host_command_is_confined_and_ends_with_the_call() {
    let folder = with_project();
    fs::write(folder.path().join("outside"), "").unwrap();
    let peek = "python3 -c 'import os; print(os.path.exists(\"../outside\"))'";
    assert_eq!(
        overlaid(folder.path(), &["--host-command", "python3"], peek).printed(),
        "False\n"
    );
    let mut unconfined = std::process::Command::new("bash");
    assert_eq!(
        Finished::of(
            unconfined
                .current_dir(folder.path().join("project"))
                .args(["-c", peek])
        )
        .printed(),
        "True\n"
    );

    let (started, sleep) = (Instant::now(), "python3 -c 'import time; time.sleep(600)'");
    assert_eq!(
        overlaid(
            folder.path(),
            &["--host-command", "python3", "--timeout", "0.5"],
            sleep
        )
        .status,
        124
    );
    assert!(started.elapsed() < Duration::from_secs(300));
}

#[test(needs = [program("perl")])]
fn host_commands_are_off_until_named() {
    let finished = run(&["-c", "perl -e 1; no-such-program"]);
    assert!(
        finished.status == 127 && finished.stderr.ends_with("pass --host-command perl\n"),
        "{finished:?}"
    );
    run(&["--host-command", "python3", "-c", ":"]).assert_refused("pass --workspace DIR");
    run(&[
        "--backend",
        "landlock",
        "--host-command",
        "python3",
        "-c",
        ":",
    ])
    .assert_refused("is for the virtual backend");
}
