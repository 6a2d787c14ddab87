//! Python and SQLite stay within the limits, and leave the host process alone.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

use harness::python::data_home;

use crate::{Finished, sandbox};

const RUNAWAYS: &str = include_str!("../../../../tests/python_runaways.txt");
/// The budget of 128 MiB, the runtime's pages and the binary's.
const MAX_RESIDENT_KIB: u64 = 256 << 10;

fn run(options: &[&str], script: &str) -> Command {
    let mut command = sandbox();
    command.env("XDG_DATA_HOME", data_home().unwrap());
    command.args(["run", "--backend", "virtual"]).args(options);
    command.args(["-c", script]);
    command
}

/// A field of `/proc/PID/status`, without its unit.
fn status_field(child: &Child, name: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{}/status", child.id())).ok()?;
    let line = status.lines().find_map(|line| line.strip_prefix(name))?;
    Some(line.split_whitespace().next()?.to_owned())
}

/// Its status, its complaints, and the highest peak of resident memory that was seen.
fn watch(mut command: Command) -> (i32, String, u64) {
    let mut child = command.stderr(Stdio::piped()).spawn().unwrap();
    let mut peak = 0;
    while child.try_wait().unwrap().is_none() {
        if let Some(kib) = status_field(&child, "VmHWM:") {
            peak = kib.parse().unwrap();
        }
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    let mut complaints = String::new();
    let mut stderr = child.stderr.take().unwrap();
    stderr.read_to_string(&mut complaints).unwrap();
    (child.wait().unwrap().code().unwrap(), complaints, peak)
}

#[test(needs = [PYTHON])]
fn every_runaway_meets_its_limit() {
    let mut faults = Vec::new();
    let lines = RUNAWAYS.lines().filter(|line| !line.starts_with('#'));
    for (limit, script) in lines.filter_map(|line| line.split_once(' ')) {
        let (timeout, expected) = match limit {
            "time" => ("0.5s", 124),
            _ => ("120s", 137),
        };
        let options = ["--timeout", timeout, "--max-memory", "128M"];
        let (status, complaints, peak) = watch(run(&options, script));
        let is_named = limit == "time" || complaints.contains(&limit[..6]);
        if status != expected || !is_named || peak > MAX_RESIDENT_KIB {
            faults.push(format!("{script}: {status}, {peak} KiB, {complaints}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test(needs = [PYTHON])]
fn a_crash_ends_only_that_process() {
    // Hashing recurses with no check, in a real interpreter too.
    let overflow = "t = ()\nfor _ in range(3 * 10**6): t = (t,)\nhash(t)";
    // Its bytecode reads far outside the table of constants.
    let corrupt = "import dis\ndef f(): return 1.5\nop = dis.opmap\n\
        code = [op['EXTENDED_ARG'], 31, op['EXTENDED_ARG'], 255, op['EXTENDED_ARG'], 255, \
        op['LOAD_CONST'], 255, op['RETURN_VALUE'], 0]\n\
        exec(f.__code__.replace(co_code=bytes(code)))";
    for program in [overflow, corrupt] {
        let script = "python3 -c \"$1\"; echo $?; python3 -c 'print(6 * 7)'";
        let finished = Finished::of(run(&[], script).args(["name", program]));
        assert!(finished.stderr.contains("crashed"), "{finished:?}");
        assert_eq!(finished.printed(), "139\n42\n");
    }
}

#[test(needs = [PYTHON])]
fn no_process_sees_what_another_did_to_its_memory() {
    let script = r#"
        python3 -c 'import json; json.secret = 1; print(hasattr(json, "secret"))'
        python3 -c 'import json; print(hasattr(json, "secret"))'"#;
    assert_eq!(
        Finished::of(&mut run(&[], script)).printed(),
        "True\nFalse\n"
    );
}

#[test(needs = [PYTHON])]
fn no_signal_handler_is_installed() {
    let caught_during = |script: &str| {
        let mut command = run(&[], script);
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut line = String::new();
        let mut stdout = BufReader::new(child.stdout.take().unwrap());
        stdout.read_line(&mut line).unwrap();
        assert_eq!(line, "ready\n");
        let caught = u64::from_str_radix(&status_field(&child, "SigCgt:").unwrap(), 16).unwrap();
        drop(child.stdin.take());
        assert!(child.wait().unwrap().success());
        // The C library takes a real-time signal for itself once there is a second thread.
        caught as u32 & !(1 << 31)
    };
    let python =
        "python3 -uc 'import faulthandler as f; f.enable(); print(\"ready\"); open(0).read()'";
    assert_eq!(caught_during(python), caught_during("echo ready; cat"));
}

#[test(needs = [PYTHON])]
fn interpreters_do_not_each_claim_the_whole_budget_from_the_host() {
    let ours = run(&[], "echo hi | $1 | $1 | $1 | $1 | $1 | $1");
    let mut limited = Command::new("bash");
    limited.args(["-c", "ulimit -d $((2 << 20)); exec \"$@\"", "bash"]);
    limited.arg(ours.get_program()).args(ours.get_args());
    limited.args(["name", "python3 -c print(input())"]);
    limited.env("XDG_DATA_HOME", data_home().unwrap());
    assert_eq!(Finished::of(&mut limited).printed(), "hi\n");
}
