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
    fs::write(folder.path().join("session/session"), "sandbox session 3\n").unwrap();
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

#[cfg(target_os = "linux")]
const BACKENDS: [&str; 3] = ["virtual", "bwrap", "landlock"];

#[cfg(target_os = "linux")]
fn on_backend(folder: &Path, backend: &str, script: &str) -> Finished {
    let words = ["run", "--backend", backend, "--workspace", "project"];
    in_session(folder, &[&words[..], &["-c", script]].concat())
}

/// After `script`, a later call runs a program, has the variable that `script` was given, and is saved too.
#[cfg(target_os = "linux")]
#[track_caller]
fn assert_session_goes_on(backend: &str, script: &str) {
    let folder = with_project();
    let run = |script: &str| on_backend(folder.path(), backend, script);
    run(&format!("first=1\n{script}"));
    let second = run("second=2; /usr/bin/printf $first");
    assert_eq!(second.stdout, "1", "{backend}: {script}: {second:?}");
    let third = run("/usr/bin/printf $second");
    assert_eq!(third.stdout, "2", "{backend}: {script}: {third:?}");
}

#[cfg(target_os = "linux")]
#[test(needs = [BWRAP, LANDLOCK])]
fn no_state_of_the_shell_keeps_later_calls_from_running() {
    let scripts = [
        "mkdir gone; cd gone; rmdir ../gone",
        "PATH=/nowhere; IFS=x; PWD=/nowhere; FUNCNEST=1; umask 777; set -euC",
        "readonly PATH IFS OLDPWD status=1 signal=2 save=3; trap : EXIT",
        "a-b() { :; }; POSIXLY_CORRECT=1",
        "enable -n declare printf unset; ulimit -S -f 0",
        "g() { :; }; export -f g; trap : EXIT
        for f in : . exec eval local declare shopt set unset cd umask printf echo return builtin exit; do
            command eval \"$f() { command exit 9; }\"
        done",
        "shopt -s expand_aliases; alias builtin=exit eval=exit unset=exit __sandbox_save=exit",
    ];
    for backend in BACKENDS {
        for script in scripts {
            assert_session_goes_on(backend, script);
        }
    }
}

#[cfg(target_os = "linux")]
#[test(needs = [BWRAP, LANDLOCK])]
fn a_huge_environment_does_not_keep_programs_from_starting() {
    for script in [
        "printf -v big %200000s; export big",
        "printf -v big %100000s; for i in {1..70}; do export v$i=\"$big\"; done",
        "printf -v big %200000s; eval \"f() { : '$big'; }\"; export -f f",
    ] {
        assert_session_goes_on("bwrap", script);
    }
    let folder = with_project();
    let run = |script| on_backend(folder.path(), "landlock", script);
    assert_eq!(run("printf -v big %200000s; export big; ls").status, 126);
    let next = run("ls; echo ${#big}");
    assert!(next.stderr.contains("stopped exporting big,"), "{next:?}");
    assert_eq!(next.printed(), "file\n200000\n");
}

#[cfg(target_os = "linux")]
#[test(needs = [BWRAP])]
fn a_real_shells_state_that_cannot_be_kept_is_reported() {
    let folder = with_project();
    let run = |script| {
        let words = [
            "run",
            "--backend=bwrap",
            "--workspace=project",
            "--max-memory=64M",
        ];
        in_session(folder.path(), &[&words[..], &["-c", script]].concat())
    };
    run("x=first").printed();
    assert_eq!(run("x=second; exec true").stderr, "");
    for script in [
        "x=second; ulimit -f 0",
        "x=({1..90000})",
        "x=second; ulimit -n 5",
        "x=second; set -n",
    ] {
        let lossy = run(script);
        assert!(lossy.stderr.contains("stay as they were"), "{lossy:?}");
        assert_eq!(run("echo $x").printed(), "first\n");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn no_state_of_the_virtual_machine_keeps_later_calls_from_running() {
    for script in [
        "chmod 000 /",
        "chmod 000 /tmp ~ /home /usr",
        "cd; chmod 000 .",
        "cd; rm -r /home; echo > /home",
        "rmdir /usr/bin",
        "mv /usr /moved; echo > /usr",
        "trap exit DEBUG",
        "shopt -s extdebug; trap false DEBUG",
        "set -n",
        "ulimit -n 0 -u 0 -f 0",
    ] {
        assert_session_goes_on("virtual", script);
    }
}

#[cfg(target_os = "linux")]
#[test(needs = [BWRAP, LANDLOCK])]
fn a_closed_workspace_does_not_keep_later_calls_from_running() {
    use std::os::unix::fs::PermissionsExt;

    for backend in BACKENDS {
        let folder = with_project();
        let project = folder.path().join("project");
        on_backend(folder.path(), backend, "x=kept; chmod 000 .").printed();
        let next = on_backend(folder.path(), backend, "/usr/bin/printf $x");
        fs::set_permissions(project, PermissionsExt::from_mode(0o755)).unwrap();
        assert_eq!(next.printed(), "kept", "{backend}");
    }
}

#[cfg(target_os = "linux")]
#[test(needs = [BWRAP, LANDLOCK])]
fn a_moved_project_is_entered_again() {
    for backend in BACKENDS {
        let folder = with_project();
        on_backend(
            folder.path(),
            backend,
            "x=kept; mkdir sub; cd sub; umask 777",
        )
        .printed();
        fs::create_dir_all(folder.path().join("a/b")).unwrap();
        fs::rename(folder.path().join("project"), folder.path().join("a/b/new")).unwrap();
        let words = ["run", "--backend", backend, "--workspace", "a/b/new"];
        let script = ["-c", "echo $x ${PWD##*/}; cat ${PWD%/sub}/file"];
        let moved = in_session(folder.path(), &[&words[..], &script].concat());
        assert!(!moved.stderr.contains("No such file"), "{moved:?}");
        // Under bwrap the workspace has one path, wherever it is on the host.
        let place = if backend == "bwrap" { "sub" } else { "new" };
        assert_eq!(moved.printed(), format!("kept {place}\nold\n"));
    }
}

#[cfg(target_os = "linux")]
#[test(needs = [BWRAP, LANDLOCK])]
fn a_full_disk_loses_neither_the_result_nor_the_earlier_state() {
    let script = r#"mkdir session; mount -t tmpfs -o size=256k,nr_inodes=20 none session
        call() { "$0" run --backend "$backend" --workspace project --session session "$@"; echo "status $?"; }
        backend=$1
        call -c x=first
        eval "$2" 2> /dev/null
        call -c 'x=second; echo out; exit 3'
        call --json -c 'exit 4' | grep -c '"exit_code":4.*not saved\|not saved.*"exit_code":4'
        rm session/junk*
        call -c 'echo $x'"#;
    for backend in ["virtual", "bwrap"] {
        for fill in ["cat /dev/zero > session/junk", "touch session/junk{1..20}"] {
            let folder = with_project();
            let finished = Finished::of(
                std::process::Command::new("unshare")
                    .current_dir(&folder)
                    .env("XDG_DATA_HOME", folder.path().join("data"))
                    .args(["-rm", "bash", "-c", script])
                    .args([env!("CARGO_BIN_EXE_sandbox"), backend, fill]),
            );
            let has_message =
                ["was not saved", "No space left"].map(|part| finished.stderr.contains(part));
            assert_eq!(has_message, [true; 2], "{finished:?}");
            assert_eq!(
                finished.printed(),
                "status 0\nout\nstatus 3\n1\nfirst\nstatus 0\n"
            );
        }
    }
}

#[test]
fn a_state_that_needs_more_memory_says_so_and_opens_with_it() {
    let folder = tempfile::tempdir().unwrap();
    let run =
        |limit, script| in_session(folder.path(), &["run", "--max-memory", limit, "-c", script]);
    run("32M", "printf -v x %5000000s").printed();
    run("4M", ":").assert_refused("raise it with --max-memory");
    assert_eq!(run("16M", "echo ${#x}").printed(), "5000000\n");
}
