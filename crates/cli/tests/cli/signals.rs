//! SIGINT, SIGTERM and SIGHUP save and clean up, and a later run cleans up after SIGKILL.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use crate::Finished;

const ENDING: [Signal; 3] = [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP];
const BACKENDS: [&str; 3] = ["virtual", "bwrap", "landlock"];
/// Bash can lose a SIGINT that comes as it starts a program, so that is started first.
const WORK: &str = "x=kept; sleep 60 & echo > started; echo up; wait";

/// A project, a session and a temporary folder of its own.
struct Place(tempfile::TempDir);

impl Place {
    fn new() -> Self {
        let top = tempfile::tempdir().unwrap();
        for name in ["project", "tmp", "home"] {
            fs::create_dir(top.path().join(name)).unwrap();
        }
        Self(top)
    }

    /// `launcher` is what starts the binary. `env` sets the signals, whatever this suite has inherited.
    fn launch(&self, launcher: &[&str], action: &str, backend: &str) -> Command {
        let mut command = Command::new("env");
        command
            .args(launcher)
            .args([env!("CARGO_BIN_EXE_sandbox"), action, "--backend", backend])
            .args(["--workspace", "project"])
            .current_dir(&self.0)
            .env("HOME", self.0.path().join("home"))
            .env("XDG_DATA_HOME", self.0.path().join("data"))
            .env("TMPDIR", self.0.path().join("tmp"))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        command
    }

    fn alone(&self, action: &str, backend: &str) -> Command {
        self.launch(&["--default-signal"], action, backend)
    }

    fn in_session(&self, action: &str, backend: &str) -> Command {
        let mut command = self.alone(action, backend);
        command.args(["--session", "session"]);
        command
    }

    fn printed(&self, backend: &str, script: &str) -> String {
        Finished::of(self.in_session("run", backend).args(["-c", script])).printed()
    }

    fn temporary_files(&self) -> usize {
        fs::read_dir(self.0.path().join("tmp")).unwrap().count()
    }

    fn await_start(&self) {
        while !self.0.path().join("project/started").exists() {
            std::thread::sleep(std::time::Duration::from_millis(5));
        }
    }
}

fn read_line(child: &mut Child) -> String {
    let mut line = String::new();
    let stdout = child.stdout.as_mut().unwrap();
    BufReader::new(stdout).read_line(&mut line).unwrap();
    line
}

fn started(command: &mut Command) -> Child {
    let mut child = command.spawn().unwrap();
    assert_eq!(read_line(&mut child), "up\n");
    child
}

fn send(child: &Child, signal: Signal) {
    kill(Pid::from_raw(child.id() as i32), signal).unwrap();
}

/// The child's input stays open, so that nothing but the signal ends it.
#[track_caller]
fn assert_ends_by(mut child: Child, signal: Signal) {
    let _input = child.stdin.take();
    send(&child, signal);
    assert_eq!(child.wait().unwrap().code(), Some(128 + signal as i32));
}

#[track_caller]
fn assert_saved_and_clean(place: &Place, backend: &str, signal: Signal) {
    assert_eq!(place.temporary_files(), 0);
    let value = place.printed(backend, "echo $x");
    assert_eq!(value, "kept\n", "{backend} {signal}");
}

#[test(needs = [BWRAP, LANDLOCK])]
fn a_run_saves_and_cleans_up() {
    for backend in BACKENDS {
        for signal in ENDING {
            let place = Place::new();
            let child = started(place.in_session("run", backend).args(["-c", WORK]));
            assert_ends_by(child, signal);
            assert_saved_and_clean(&place, backend, signal);
        }
    }
}

#[test(needs = [BWRAP, LANDLOCK])]
fn a_signal_during_the_shells_dump_loses_nothing() {
    for backend in ["bwrap", "landlock"] {
        let place = Place::new();
        let script = "a=({1..100000}); echo up";
        let mut child = started(place.in_session("run", backend).args(["-c", script]));
        std::thread::sleep(std::time::Duration::from_millis(10));
        send(&child, Signal::SIGTERM);
        assert!(matches!(child.wait().unwrap().code(), Some(0 | 143)));
        assert_eq!(place.printed(backend, "echo ${#a[@]}"), "100000\n");
    }
}

#[test]
fn signals_during_a_save_lose_nothing() {
    let place = Place::new();
    let script = "head -c 20M /dev/zero > /tmp/big; echo up";
    let mut child = started(place.in_session("run", "virtual").args(["-c", script]));
    let status = loop {
        send(&child, Signal::SIGTERM);
        std::thread::sleep(std::time::Duration::from_millis(1));
        if let Some(status) = child.try_wait().unwrap() {
            break status;
        }
    };
    assert!(matches!(status.code(), Some(0 | 143)), "{status}");
    assert_eq!(place.printed("virtual", "wc -c < /tmp/big"), "20971520\n");
}

#[test]
fn the_result_in_json_has_the_signals_status() {
    let place = Place::new();
    let mut command = place.alone("run", "virtual");
    let child = command.args(["--json", "-c", WORK]).spawn().unwrap();
    place.await_start();
    send(&child, Signal::SIGTERM);
    let finished = Finished::from(child.wait_with_output().unwrap());
    assert_eq!(finished.status, 143);
    assert!(
        finished.stdout.contains(r#""exit_code":143"#),
        "{finished:?}"
    );
}

#[test(needs = [BWRAP, LANDLOCK])]
fn an_ignored_hang_up_stays_ignored() {
    for backend in BACKENDS {
        let place = Place::new();
        let mut command = place.launch(&["--ignore-signal=HUP"], "run", backend);
        let script = "echo up; read line; { sleep 0.2; echo $line; } &";
        let mut child = started(command.args(["-c", script]));
        send(&child, Signal::SIGHUP);
        child.stdin.take().unwrap().write_all(b"alive\n").unwrap();
        let finished = Finished::from(child.wait_with_output().unwrap());
        assert_eq!(finished.printed(), "alive\n", "{backend}");
    }
}

#[test]
fn a_run_that_waits_for_its_session_can_be_ended() {
    let place = Place::new();
    let holder = started(place.in_session("run", "virtual").args(["-c", WORK]));
    let mut command = place.in_session("run", "virtual");
    let mut waiter = command
        .args(["-c", ":"])
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    while waiter.try_wait().unwrap().is_none() {
        std::thread::sleep(std::time::Duration::from_millis(50));
        send(&waiter, Signal::SIGTERM);
    }
    assert!(!waiter.wait().unwrap().success());
    assert_ends_by(holder, Signal::SIGTERM);
}

#[test(needs = [BWRAP, LANDLOCK])]
fn a_shell_that_reads_a_pipe_ends() {
    for backend in BACKENDS {
        let place = Place::new();
        let mut child = place.alone("shell", backend).spawn().unwrap();
        writeln!(child.stdin.as_mut().unwrap(), "{WORK}").unwrap();
        assert_eq!(read_line(&mut child), "up\n");
        assert_ends_by(child, Signal::SIGTERM);
        assert_eq!(place.temporary_files(), 0);
    }
}

#[test]
fn a_shell_at_its_prompt_ends_and_resets_the_terminal() {
    use nix::sys::termios::{LocalFlags, tcgetattr};

    for signal in [Signal::SIGTERM, Signal::SIGHUP] {
        let place = Place::new();
        let terminal = nix::pty::openpty(None, None).unwrap();
        let is_editing = || {
            let modes = tcgetattr(&terminal.slave).unwrap();
            !modes.local_flags.contains(LocalFlags::ICANON)
        };
        let await_prompt = || {
            while !is_editing() {
                std::thread::sleep(std::time::Duration::from_millis(5));
            }
        };
        let mut command = place.in_session("shell", "virtual");
        command.env("TERM", "xterm");
        command.stdin(terminal.slave.try_clone().unwrap());
        command.stdout(terminal.slave.try_clone().unwrap());
        let child = command.spawn().unwrap();
        await_prompt();
        nix::unistd::write(&terminal.master, b"x=kept; echo > started\r").unwrap();
        place.await_start();
        await_prompt();
        nix::unistd::write(&terminal.master, b"x=unfinished").unwrap();

        assert_ends_by(child, signal);
        assert!(!is_editing());
        assert_eq!(place.printed("virtual", "echo $x"), "kept\n");
    }
}

fn server(place: &Place, backend: &str) -> Child {
    let mut child = place.in_session("mcp", backend).spawn().unwrap();
    let hello = serde_json::json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {
        "protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"},
    }});
    writeln!(child.stdin.as_mut().unwrap(), "{hello}").unwrap();
    assert!(read_line(&mut child).contains("serverInfo"));
    let ready = r#"{"jsonrpc": "2.0", "method": "notifications/initialized"}"#;
    writeln!(child.stdin.as_mut().unwrap(), "{ready}").unwrap();
    child
}

#[test(needs = [BWRAP, LANDLOCK])]
fn a_server_saves_and_cleans_up() {
    for backend in BACKENDS {
        for signal in ENDING {
            let place = Place::new();
            assert_ends_by(server(&place, backend), signal);
            assert_eq!(place.temporary_files(), 0);

            let mut child = server(&place, backend);
            let call = serde_json::json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {
                "name": "bash", "arguments": {"command": WORK},
            }});
            writeln!(child.stdin.as_mut().unwrap(), "{call}").unwrap();
            place.await_start();
            assert_ends_by(child, signal);
            assert_saved_and_clean(&place, backend, signal);
        }
    }
}

#[test(needs = [BWRAP, LANDLOCK])]
fn a_later_run_removes_what_a_killed_one_left() {
    for backend in ["bwrap", "landlock"] {
        let place = Place::new();
        let script = r#"echo mine > "$TMPDIR/f"; echo up; read; cat "$TMPDIR/f""#;
        let mut killed = started(place.alone("run", backend).args(["-c", script]));
        let mut live = started(place.alone("run", backend).args(["-c", script]));
        killed.kill().unwrap();
        killed.wait().unwrap();
        place.printed("virtual", ":");
        drop(live.stdin.take());
        assert_eq!(
            Finished::from(live.wait_with_output().unwrap()).printed(),
            "mine\n"
        );
        assert_eq!(place.temporary_files(), 0);

        let mut killed = started(place.alone("run", backend).args(["-c", script]));
        killed.kill().unwrap();
        killed.wait().unwrap();
        assert_eq!(place.temporary_files(), 1);
        place.printed("virtual", ":");
        assert_eq!(place.temporary_files(), 0);
    }
}
