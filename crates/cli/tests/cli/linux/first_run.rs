//! Machines that lack something: user namespaces, a system call, or a recent bubblewrap.

use std::process::Command;

use super::machine::{Finish, Machine, SYSTEM_BWRAP, Setup, search_path, text};

/// `CALL ERRNO PROGRAM...` makes a call fail, as on an older kernel.
const WITHOUT_CALL: &str = r#"
import ctypes, os, struct, sys
call, errno = map(int, sys.argv[1:3])
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, call), (6, 0, 0, 0x50000 | errno), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0
os.execvp(sys.argv[3], sys.argv[3:])
"#;

fn without_call(machine: &Machine, [call, errno]: [i64; 2], words: &[&str]) -> Command {
    let numbers = [call, errno].map(|number| number.to_string());
    let mut line = vec!["python3", "-c", WITHOUT_CALL];
    line.extend(numbers.iter().map(String::as_str));
    line.extend(words);
    machine.command(&line)
}

const EPERM: i64 = 1;
const ENOSYS: i64 = 38;
const PIDFD_GETFD: i64 = 438;

#[test(needs = [Setup::fallback().need(), system("git"), system("python3")])]
fn one_command_accepts_the_gaps_for_every_ordinary_project() {
    for is_shim in [false, true] {
        let machine = Machine::new(Setup::fallback_abi_4_as_user());
        machine.sandbox(&["shim", "install"]).finish().succeeded();
        let shim = machine.home.join(".local/share/sandbox/shims/python3");
        let run = || match is_shim {
            true => machine.command(&[text(&shim), "-c", "pass"]).finish(),
            false => machine.sandbox(&["run", "true"]).finish(),
        };
        let message = run().failed(125, "user.max_user_namespaces=").stderr;
        assert!(
            message.lines().count() <= 7 && !message.contains("apparmor.d") || is_ubuntu(),
            "{message}"
        );
        assert_eq!(message.matches("sandbox allow").count(), 1, "{message}");
        let (_, line) = message.split_once("sandbox allow --global gap ").unwrap();
        let names = line.lines().next().unwrap().split(' ');
        let mut words = vec!["allow", "--global", "gap"];
        words.extend(names);
        machine.sandbox(&words).finish().succeeded();
        run().succeeded();

        for file in [
            ".env",
            ".npmrc",
            ".vscode/tasks.json",
            "node_modules/.vite/a",
            "node_modules/.bin/a",
        ] {
            machine.write(file, "A=1\n");
        }
        machine.host("git init -q");
        machine.sandbox(&["lock"]).finish().succeeded();
        assert_eq!(run().succeeded().stderr, "");
    }
}

fn is_ubuntu() -> bool {
    std::fs::exists("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").unwrap()
}

/// Connects to its own server again and again, each time with a signal that restarts system calls.
const CONNECT_UNDER_SIGNALS: &str = r#"
import ctypes, errno, os, signal, socket, struct
server = socket.create_server(("127.0.0.1", 0))
address = struct.pack("H", socket.AF_INET) + struct.pack("!H4B8x", server.getsockname()[1], 127, 0, 0, 1)
connect = ctypes.CDLL(None, use_errno=True).connect
signal.signal(signal.SIGALRM, lambda *_: None)
signal.siginterrupt(signal.SIGALRM, False)
failures = set()
for number in range(60):
    with socket.socket() as client:
        client.setblocking(number % 2 == 0)
        signal.setitimer(signal.ITIMER_REAL, (100 + number * 30) / 1e6)
        if connect(client.fileno(), address, len(address)) and ctypes.get_errno() != errno.EINPROGRESS:
            failures.add(errno.errorcode[ctypes.get_errno()])
        signal.setitimer(signal.ITIMER_REAL, 0)
        server.accept()[0].close()
print(sorted(failures))
"#;

/// Connects one socket twice. Then a child's `connect` waits for a full server, in the sleep that signals do not end.
const CONNECT_TWICE_AND_WAIT: &str = r#"
import errno, os, socket, time
server = socket.socket(socket.AF_UNIX)
server.bind("server")
server.listen(0)
client = socket.socket(socket.AF_UNIX)
client.connect("server")
server.accept()
print(errno.errorcode.get(client.connect_ex("server")), flush=True)
socket.socket(socket.AF_UNIX).connect("server")
child = os.fork()
if child == 0:
    os._exit(socket.socket(socket.AF_UNIX).connect_ex("server"))
deadline = time.time() + 60
while ") D " not in open(f"/proc/{child}/stat").read():
    assert time.time() < deadline
    time.sleep(0.05)
server.accept()
print(os.wait()[1])
"#;

#[test(needs = [Setup::fallback().need(), system("python3")])]
fn a_supervised_connect_happens_once_whatever_signals_come() {
    let machine = Machine::new(Setup::fallback());
    let python = |script| machine.run(&["python3", "-c", script]).finish();
    python(CONNECT_UNDER_SIGNALS).gave("[]\n");
    python(CONNECT_TWICE_AND_WAIT).gave("EISCONN\n0\n");
}

#[test(needs = [Setup::landlock().need(), SYSTEM_BWRAP, system("python3")])]
fn doctor_and_a_run_both_name_a_missing_system_call() {
    let machine = Machine::new(Setup::landlock());
    machine.write(".env", "A=1\n");
    for (number, name) in [
        (442, "mount_setattr, which came with Linux 5.12"),
        (436, "close_range, which came with Linux 5.9"),
        (437, "openat2"),
        (434, "pidfd_open"),
    ] {
        let sandbox = |words: &[&str]| {
            let words = [&[machine.sandbox.as_str()], words].concat();
            without_call(&machine, [number, ENOSYS], &words).finish()
        };
        let report = sandbox(&["doctor"]).succeeded().stdout;
        for backend in ["landlock", "bwrap"] {
            let verdict = format!(
                "{backend} backend: unavailable: this machine lacks the system call {name}"
            );
            assert!(report.contains(&verdict), "{report}");
            sandbox(&["run", "--backend", backend, "true"]).failed(125, name);
        }
    }
}

#[test(needs = [Setup::fallback().need(), system("python3")])]
fn no_gaps_are_offered_where_the_supervisor_cannot_work() {
    let machine = Machine::new(Setup::fallback());
    let as_in_docker =
        |words: &[&str]| without_call(&machine, [PIDFD_GETFD, EPERM], words).finish();
    let refused = as_in_docker(&[&machine.sandbox, "run", "true"]).failed(125, "SYS_PTRACE");
    assert!(!refused.stderr.contains("gap"), "{refused:?}");
    let report = as_in_docker(&[&machine.sandbox, "doctor"]).stdout;
    assert!(report.contains("landlock backend: unavailable"), "{report}");
}

#[test(needs = [SYSTEM_BWRAP])]
fn doctor_and_a_run_both_name_a_bubblewrap_that_will_not_do() {
    let machine = Machine::new(Setup::bwrap());
    let path = format!("{}/bin:{}", text(&machine.home), search_path());
    for (complaint, fix) in [
        (
            "Unknown option --cap-drop",
            "install bubblewrap 0.4 or later",
        ),
        (
            "setuid use of bubblewrap is not supported",
            "take the setuid bit off",
        ),
    ] {
        machine.write(
            "../bin/bwrap",
            &format!("#!/bin/sh\necho 'bwrap: {complaint}' >&2; exit 1\n"),
        );
        machine.host("chmod +x ../bin/bwrap");
        let report = machine
            .sandbox(&["doctor"])
            .env("PATH", &path)
            .finish()
            .stdout;
        assert!(
            report.contains("bwrap backend: unavailable") && report.contains(fix),
            "{report}"
        );
        machine
            .run(&["true"])
            .env("PATH", &path)
            .finish()
            .failed(125, fix);
    }
}
