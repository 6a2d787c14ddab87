//! `sandbox run`, on the virtual backend.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::{Finished, run, sandbox};

#[test]
fn a_script_gets_its_name_and_arguments() {
    let script = r#"printf '[%s]' "$0" "$@""#;
    assert_eq!(run(&["-c", script]).printed(), "[bash]");
    assert_eq!(
        run(&["-c", script, "name", "--json", "a b"]).printed(),
        "[name][--json][a b]"
    );
    assert_eq!(run(&["-c", script, "--", "-x"]).printed(), "[--][-x]");
}

#[test]
fn a_script_may_start_with_a_dash() {
    assert_eq!(run(&["-c", "-x() { echo ran; }; -x"]).printed(), "ran\n");
}

#[cfg(unix)]
#[test]
fn a_script_may_hold_any_bytes() {
    use std::os::unix::ffi::OsStrExt;
    let output = sandbox()
        .args(["run", "-c"])
        .arg(std::ffi::OsStr::from_bytes(b"echo \xff\xe9"))
        .output()
        .unwrap();
    assert_eq!(output.stdout, b"\xff\xe9\n");
}

#[test]
fn a_script_comes_from_a_file_or_standard_input() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("job.sh"), r#"echo "$0" "$@""#).unwrap();
    let from_file = Finished::of(
        sandbox()
            .current_dir(&folder)
            .args(["run", "--file", "job.sh", "-n", "2"]),
    );
    assert_eq!(from_file.printed(), "job.sh -n 2\n");
    assert_eq!(
        Finished::with_input(sandbox().args(["run", "--file", "-", "x"]), b"echo $1").printed(),
        "x\n"
    );
}

#[test]
fn all_that_follows_a_program_is_its_own() {
    assert_eq!(
        run(&["--backend", "virtual", "echo", "--json", "$HOME", "-c"]).printed(),
        "--json $HOME -c\n"
    );
    assert_eq!(
        run(&["--backend", "virtual", "--", "no-such-program"]).status,
        127
    );
}

#[test]
fn statuses_tell_how_the_run_ended() {
    assert_eq!(run(&["-c", "exit 7"]).status, 7);
    for (limit, value, script, status) in [
        ("--timeout", "50ms", "sleep 60", 124),
        ("--max-memory", "8M", "cat /dev/zero > /tmp/f", 137),
        ("--max-output", "1K", "seq 10000", 137),
        ("--max-processes", "2", "sleep 1 | sleep 1 | sleep 1", 137),
        ("--max-commands", "5", "for i in {1..9}; do :; done", 137),
    ] {
        let finished = run(&[limit, value, "-c", script]);
        assert_eq!(finished.status, status, "{finished:?}");
        assert!(
            finished.stderr.starts_with("sandbox: ") && finished.stderr.contains(limit),
            "{finished:?}"
        );
    }
}

#[test]
fn bad_usage_runs_nothing() {
    for (args, cause) in [
        (&[][..], "nothing to run"),
        (&["--timout", "1s", "ls"], "unknown option '--timout'"),
        (
            &["-c", "echo ran", "--timout", "1s"],
            "unknown option '--timout'",
        ),
        (
            &["--timeout", "soon", "-c", "echo ran"],
            "`soon` is not a time",
        ),
        (
            &["--workspace", "no-such-folder", "-c", "echo ran"],
            "workspace no-such-folder",
        ),
        (
            &["--mount", ".:relative", "-c", "echo ran"],
            "absolute GUEST",
        ),
        (&["--env", "NAME", "-c", "echo ran"], "NAME=VALUE"),
        (&["--file", "no-such-file"], "no-such-file"),
        (
            &["--preset", "public-bot", "-c", "echo ran"],
            "--backend bwrap",
        ),
        (
            &["--allow-net-out=https://example.com", "-c", "echo ran"],
            "no scheme",
        ),
    ] {
        run(args).assert_refused(cause);
    }
}

#[test]
fn a_workspace_is_writable_and_a_mount_is_not_unless_said() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().to_str().unwrap();
    assert_eq!(
        run(&["--workspace", &format!("{path}:ro"), "-c", "echo > a"]).status,
        1
    );
    assert_eq!(
        run(&["--mount", &format!("{path}:/data"), "-c", "echo > /data/b"]).status,
        1
    );
    assert_eq!(fs::read_dir(path).unwrap().count(), 0);
    run(&["--workspace", path, "-c", "echo > a"]).printed();
    run(&[
        "--mount",
        &format!("{path}:/data:rw"),
        "-c",
        "echo > /data/b",
    ])
    .printed();
    assert_eq!(fs::read_dir(path).unwrap().count(), 2);
}

#[test]
fn host_variables_pass_only_when_named() {
    let show = |flags: &[&str]| {
        Finished::of(
            sandbox()
                .env("ONE", "1")
                .env("TWO", "2")
                .arg("run")
                .args(flags)
                .args(["-c", "echo $ONE,$TWO"]),
        )
        .printed()
    };
    assert_eq!(show(&[]), ",\n");
    assert_eq!(
        show(&["--allow-env=ONE", "--env", "TWO=a=$(b)"]),
        "1,a=$(b)\n"
    );
    assert_eq!(show(&["--allow-env"]), "1,2\n");
}

fn run_json(args: &[&str]) -> Value {
    let finished = run(&[&["--json"], args].concat());
    let mut object: Value = serde_json::from_str(&finished.stdout).unwrap();
    assert_eq!(
        (object["exit_code"].as_i64(), &*finished.stderr),
        (Some(finished.status.into()), "")
    );
    assert!(
        object
            .as_object_mut()
            .unwrap()
            .remove("duration_ms")
            .unwrap()
            .is_u64()
    );
    object
}

#[test]
fn json_holds_the_whole_result() {
    let expected = json!({
        "stdout": "1\n2\n", "stderr": "oops", "exit_code": 3, "termination": "exited",
        "stdout_truncated": true, "stderr_truncated": false, "denials": [],
    });
    assert_eq!(
        run_json(&["--max-output", "4", "-c", "seq 9; printf oops >&2; exit 3"]),
        expected
    );

    let timeout = run_json(&["--timeout", "2s", "-c", "echo before; sleep 60"]);
    assert_eq!(
        (&timeout["termination"], &timeout["stdout"]),
        (&json!("timeout"), &json!("before\n"))
    );
    let limit = run_json(&["-c", "f() { f; }; f"]);
    assert_eq!(
        (&limit["termination"], &limit["limit"]),
        (&json!("limit"), &json!("depth"))
    );
    assert_eq!(run_json(&["-c", r"printf '\xff'"])["stdout_base64"], "/w==");
    assert_eq!(
        run_json(&["-c", "curl localhost:81"])["denials"],
        json!([{
            "kind": "network", "host": "localhost", "port": 81,
            "remedy": {"action": "allow", "key": "allow-net-out", "value": "localhost:81"},
        }])
    );
}

#[test]
fn streams_pass_through_as_they_come() {
    let mut child = sandbox()
        .args(["run", "-c", "tr a-z A-Z | cat"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut stdin, mut stdout) = (
        child.stdin.take().unwrap(),
        BufReader::new(child.stdout.take().unwrap()).lines(),
    );
    for (sent, answer) in [("ping\n", "PING"), ("pong\n", "PONG")] {
        stdin.write_all(sent.as_bytes()).unwrap();
        assert_eq!(stdout.next().unwrap().unwrap(), answer);
    }
    drop(stdin);
    assert!(child.wait().unwrap().success());
}

#[cfg(unix)]
#[test]
fn input_is_read_only_as_far_as_the_script_reads_it() {
    let (mut reader, mut writer) = std::io::pipe().unwrap();
    writer.write_all(b"first\nsecond\n").unwrap();
    for (script, printed) in [
        ("echo none", "none\n"),
        ("read line; echo $line", "first\n"),
    ] {
        assert_eq!(
            Finished::of(
                sandbox()
                    .args(["run", "-c", script])
                    .stdin(reader.try_clone().unwrap())
            )
            .printed(),
            printed
        );
    }
    drop(writer);
    assert_eq!(std::io::read_to_string(&mut reader).unwrap(), "second\n");
}

#[cfg(unix)]
#[test]
fn a_stalled_peer_does_not_delay_the_timeout() {
    for script in ["cat", "yes"] {
        let mut command = sandbox();
        command
            .args(["run", "--timeout", "200ms", "-c", script])
            .stderr(Stdio::null());
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let _held_open = child.stdin.take();
        assert_eq!(child.wait().unwrap().code(), Some(124));
    }
}

#[test]
fn a_reader_that_leaves_ends_the_writer() {
    let mut child = sandbox()
        .args(["run", "-c", "yes"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdout
        .take()
        .unwrap()
        .read_exact(&mut [0; 10])
        .unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(141));
}

#[cfg(target_os = "linux")]
#[test]
fn output_that_cannot_be_written_is_a_failure() {
    let finished = Finished::of(
        sandbox()
            .args(["run", "-c", "echo lost"])
            .stdout(fs::File::create("/dev/full").unwrap()),
    );
    assert!(
        finished.status != 0 && finished.stderr.contains("No space left"),
        "{finished:?}"
    );
}

#[cfg(unix)]
#[test]
fn ctrl_c_gives_130() {
    let mut child = sandbox()
        .args(["run", "-c", "trap '' INT; echo started; sleep 60"])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child
        .stdout
        .as_mut()
        .unwrap()
        .read_exact(&mut [0; 8])
        .unwrap();
    assert!(
        std::process::Command::new("sh")
            .args(["-c", "kill -INT $0", &child.id().to_string()])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(130));
}

#[test]
fn commands_lists_programs_and_builtins() {
    let listed = Finished::of(sandbox().arg("commands")).printed();
    for name in ["cd", "curl", "grep", "["] {
        assert_eq!(
            listed.lines().filter(|line| *line == name).count(),
            1,
            "{name}"
        );
    }
}

#[test]
fn help_describes_every_subcommand() {
    let help = Finished::of(sandbox().arg("--help")).printed();
    let (_, commands) = help.split_once("Commands:\n").unwrap();
    let (commands, _) = commands.split_once("\n\n").unwrap();
    assert!(commands.contains("  run ") && commands.contains("  analyze "));
    for line in commands.lines() {
        assert!(line.split_whitespace().count() > 3, "{line}");
    }
}

#[cfg(unix)]
#[test]
fn a_remedy_can_be_pasted_as_it_is() {
    let top = tempfile::tempdir().unwrap();
    let file = top.path().join("it's $HOME");
    fs::write(&file, "shown").unwrap();
    let explained = Finished::of(
        sandbox()
            .args(["explain", "--backend", "virtual"])
            .arg(&file),
    )
    .printed();
    let (_, flag) = explained.trim_end().split_once("allow it with ").unwrap();

    let pasted = format!(r#""$0" run {flag} -c 'cat "$0"' "$1""#);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &pasted, env!("CARGO_BIN_EXE_sandbox")]);
    assert_eq!(
        Finished::of(shell.arg(file.canonicalize().unwrap())).printed(),
        "shown"
    );
}
