//! What jobs leave of themselves in a server that lives on, or that is killed.

use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use serde_json::json;
use tempfile::TempDir;

use crate::mcp::{Server, is_running};
use crate::{Finished, sandbox};

const VIRTUAL: &[&str] = &["--backend", "virtual"];
const HOST_COMMANDS: &[&str] = &["--backend", "virtual", "--host-command", "sleep"];
const REAL_BWRAP: &[&str] = &["--backend", "bwrap"];
const REAL_LANDLOCK: &[&str] = &["--backend", "landlock"];

/// A server on an overlay. The folder must outlast it.
fn serve(options: &[&str]) -> (TempDir, Server) {
    let folder = tempfile::tempdir().unwrap();
    let project = folder.path().join("project");
    fs::create_dir(&project).unwrap();
    let mut command = sandbox();
    command.args(["mcp", "--workspace", ".:overlay"]);
    command.args(options).current_dir(project);
    command.env("XDG_DATA_HOME", folder.path().join("data"));
    // It tells there of the changes that it keeps.
    command.stderr(Stdio::null());
    let server = Server::start(&mut command).initialized();
    (folder, server)
}

/// Whether it comes true. The time only ends a hang.
fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        std::thread::sleep(Duration::from_millis(20));
    }
    true
}

/// The threads, children, descriptors and mounts of a process.
fn holdings(pid: u32) -> [usize; 4] {
    let list = |name| fs::read_dir(format!("/proc/{pid}/{name}")).unwrap();
    let is_child = |entry: &fs::DirEntry| {
        let status = fs::read_to_string(entry.path().join("status"));
        status.is_ok_and(|status| status.contains(&format!("\nPPid:\t{pid}\n")))
    };
    let processes = fs::read_dir("/proc").unwrap().flatten();
    let mounts = fs::read_to_string(format!("/proc/{pid}/mountinfo")).unwrap();
    [
        list("task").count(),
        processes.filter(is_child).count(),
        list("fd").count(),
        mounts.lines().count(),
    ]
}

/// A length for `sleep` by which its process can be found.
fn mark(server: &Server) -> String {
    format!("600.{}", server.process.id())
}

fn start_job(server: &mut Server, id: u32) {
    let script = format!("echo {id} > file; sleep {} &", mark(server));
    let started = server.call("bash", json!({"command": script}));
    assert!(
        started.contains(&format!("job {id} is running")),
        "{started}"
    );
}

fn kill_job(server: &mut Server, id: u32) {
    let arguments = if id.is_multiple_of(2) {
        server.call("bash", json!({"command": "kill $!"}));
        json!({"id": id, "wait": 30})
    } else {
        json!({"id": id, "action": "stop"})
    };
    let result = server.ask(
        "tools/call",
        json!({"name": "jobs", "arguments": arguments}),
    );
    assert_eq!(
        result["structuredContent"]["jobs"][0]["running"], false,
        "{result}"
    );
}

fn assert_cycles_leak_nothing(options: &[&str]) {
    let (_folder, mut server) = serve(options);
    let pid = server.process.id();
    // The first call opens what the server keeps.
    server.call("bash", json!({"command": "sleep 0"}));
    let idle = holdings(pid);
    for id in 1..=200 {
        start_job(&mut server, id);
        if id == 1 {
            assert_ne!(holdings(pid), idle, "a job must show in the count");
        }
        kill_job(&mut server, id);
    }
    let is_idle = || {
        holdings(pid)
            .into_iter()
            .zip(idle)
            .all(|(now, then)| now <= then)
    };
    assert!(eventually(is_idle), "{idle:?} became {:?}", holdings(pid));
    assert_eq!(holdings(pid)[1], 0);
    assert!(!is_running(&mark(&server)));
}

#[test]
fn two_hundred_jobs_leak_nothing_on_virtual() {
    assert_cycles_leak_nothing(VIRTUAL);
}

#[test(needs = [LANDLOCK, OVERLAYS])]
fn two_hundred_jobs_leak_nothing_with_host_commands() {
    assert_cycles_leak_nothing(HOST_COMMANDS);
}

#[test(needs = [BWRAP, OVERLAYS])]
fn two_hundred_jobs_leak_nothing_on_bwrap() {
    assert_cycles_leak_nothing(REAL_BWRAP);
}

#[test(needs = [LANDLOCK, OVERLAYS])]
fn two_hundred_jobs_leak_nothing_on_landlock() {
    assert_cycles_leak_nothing(REAL_LANDLOCK);
}

#[test(needs = [BWRAP, LANDLOCK, OVERLAYS])]
fn real_jobs_die_with_a_server_that_is_killed() {
    for options in [HOST_COMMANDS, REAL_BWRAP, REAL_LANDLOCK] {
        let (_folder, mut server) = serve(options);
        let mark = mark(&server);
        let script = format!("trap '' TERM HUP; nohup sleep {mark} > /dev/null 2>&1 & disown");
        server.call("bash", json!({"command": script}));
        assert!(eventually(|| is_running(&mark)), "{options:?}");
        server.process.kill().unwrap();
        assert!(eventually(|| !is_running(&mark)), "{options:?}");
    }
}

#[test(needs = [BWRAP, LANDLOCK])]
fn a_shell_that_reads_a_script_ends_its_jobs_and_says_so() {
    for options in [VIRTUAL, REAL_BWRAP, REAL_LANDLOCK] {
        let folder = tempfile::tempdir().unwrap();
        let state = tempfile::tempdir().unwrap();
        let shell = |script: &str| {
            let mut command = sandbox();
            command.arg("shell").args(options).current_dir(&folder);
            command.env("XDG_DATA_HOME", state.path());
            Finished::with_input(&mut command, script.as_bytes())
        };
        let left = shell("sleep 600 &\necho next\n");
        assert!(left.stderr.contains("end with the shell"), "{left:?}");
        assert_eq!(left.printed(), "next\n");
        let waited = shell("(sleep 0.3; echo late) &\nwait\n");
        assert_eq!((&*waited.stdout, &*waited.stderr), ("late\n", ""));
    }
}
