//! A sandbox lives exactly as long as its owner wants it to.

use std::io::{BufRead, BufReader, Read, Write};
use std::process::Command;
use std::sync::{Barrier, PoisonError};
use std::time::Duration;
use std::{fs, thread};

use bwrap::blocking::{Child, build_command_wrap};
use bwrap::wrap::wrap_command;
use bwrap::{Bwrap, Profile, Stdio};
use sandbox_core::{Exit, Policy, Sandbox};

use crate::folders::{ALONE, Folders};

const DAEMON: &str = "setsid sh -c 'echo ready; exec sleep 1000' & sleep 1000";

/// Starts `command`, and waits for its first line.
fn start(profile: &Profile, command: &str) -> Child {
    let mut child = build_command_wrap(profile, command, None)
        .unwrap()
        .stdin(Stdio::Piped)
        .stdout(Stdio::Piped)
        .spawn()
        .unwrap();
    await_line(child.stdout.as_mut().unwrap());
    child
}

fn await_line(stdout: impl Read) {
    assert_eq!(
        BufReader::with_capacity(1, stdout)
            .lines()
            .next()
            .unwrap()
            .unwrap(),
        "ready"
    );
}

/// It ends only when every process that holds the pipe has.
fn rest(stdout: Option<impl Read>) -> String {
    std::io::read_to_string(stdout.unwrap()).unwrap()
}

#[test(needs = [BWRAP, system("setsid")])]
fn a_daemon_dies_on_drop_and_at_timeout() {
    let folders = Folders::new();
    let mut child = start(&folders.public_bot().build().unwrap(), DAEMON);
    let stdout = child.stdout.take();
    drop(child);
    assert_eq!(rest(stdout), "");

    let output = Bwrap::new(Policy::new().timeout(Duration::from_secs(1)))
        .unwrap()
        .exec(DAEMON)
        .unwrap();
    assert_eq!(output.exit, Exit::TimedOut);
}

#[test(needs = [BWRAP, system("setsid")])]
fn a_sandbox_outlives_the_thread_that_started_it() {
    let folders = Folders::new();
    let profile = folders.public_bot().build().unwrap();
    let mut child = thread::scope(|scope| {
        scope
            .spawn(|| start(&profile, "echo ready; sleep 0.1; cat"))
            .join()
            .unwrap()
    });
    child.stdin.as_mut().unwrap().write_all(b"alive").unwrap();
    assert!(child.wait().unwrap().success());
    assert_eq!(rest(child.stdout), "alive");

    let wrapped = wrap_command(&profile, format!("echo ready; sleep 0.1; {DAEMON}"), None).unwrap();
    let spawn = || {
        let mut child = Command::new(wrapped.program())
            .args(wrapped.args())
            .stdout(std::process::Stdio::piped())
            .spawn()
            .unwrap();
        await_line(child.stdout.as_mut().unwrap());
        child
    };
    let mut child = thread::scope(|scope| scope.spawn(spawn).join().unwrap());
    await_line(child.stdout.as_mut().unwrap());
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(rest(child.stdout), "");
}

#[test(needs = [BWRAP])]
fn sigterm_reaches_the_trap() {
    let folders = Folders::new();
    let mut child = start(
        &folders.public_bot().build().unwrap(),
        "trap 'echo trapped; exit 3' TERM; echo ready; sleep 1000 & wait",
    );
    child.signal(15).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_eq!(rest(child.stdout), "trapped\n");
}

#[test(needs = [BWRAP, system("setsid")])]
fn an_async_child_can_be_killed_or_dropped() {
    use tokio::io::AsyncReadExt;

    let folders = Folders::new();
    let profile = folders.public_bot().build().unwrap();
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap()
        .block_on(async {
            for is_killed in [true, false] {
                let command = bwrap::tokio::build_command_wrap(&profile, DAEMON, None).unwrap();
                let mut child = command
                    .stdin(Stdio::Null)
                    .stdout(Stdio::Piped)
                    .spawn()
                    .await
                    .unwrap();
                let mut stdout = child.stdout.take().unwrap();
                stdout.read_exact(&mut [0; 6]).await.unwrap();
                if is_killed {
                    child.kill();
                    assert_eq!(child.wait().await.unwrap().code(), Some(137));
                }
                drop(child);
                assert_eq!(stdout.read(&mut [0]).await.unwrap(), 0);
            }
        });
}

#[test(needs = [BWRAP, system("setsid")])]
fn two_hundred_runs_at_once_leak_nothing() {
    const RUNS: usize = 200;
    let _alone = ALONE.write().unwrap_or_else(PoisonError::into_inner);
    let folders = Folders {
        root: tempfile::tempdir().unwrap(),
        _not_alone: None,
    };
    nix::sys::resource::setrlimit(nix::sys::resource::Resource::RLIMIT_NOFILE, 4096, 4096).unwrap();
    let census = || {
        let threads = fs::read_dir("/proc/self/task").unwrap().flatten();
        let children: String = threads
            .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
            .collect();
        (children, fs::read_dir("/proc/self/fd").unwrap().count())
    };
    let (profile, all_running, before) = (
        folders.public_bot().build().unwrap(),
        Barrier::new(RUNS),
        census(),
    );
    thread::scope(|scope| {
        for run in 0..RUNS {
            let (profile, all_running) = (&profile, &all_running);
            scope.spawn(move || {
                let mut child = start(
                    profile,
                    &format!("setsid sleep 1000 & echo ready; cat; echo {run}"),
                );
                all_running.wait();
                assert!(child.wait().unwrap().success());
                assert_eq!(rest(child.stdout), format!("{run}\n"));
                assert!(
                    Bwrap::new(Policy::new())
                        .unwrap()
                        .exec("true")
                        .unwrap()
                        .exit
                        .success()
                );
            });
        }
    });
    assert_eq!(census(), before);
}
