//! Machines that lack something: user namespaces, a system call, or a recent bubblewrap.

use std::process::Command;

use super::machine::{Finish, Machine, SYSTEM_BWRAP, Setup, search_path, text};

/// `CALL ERRNO FLAGS PROGRAM...` makes a call fail, as on an older kernel. FLAGS other than 0 limit that to calls
/// with one of them in the second argument.
const WITHOUT_CALL: &str = r#"
import ctypes, os, struct, sys
call, errno, flags = map(int, sys.argv[1:4])
steps = [(0x20, 0, 0, 0), (0x15, 0, 3, call), (0x20, 0, 0, 24), (0x45, 0, 1 if flags else 0, flags),
         (6, 0, 0, 0x50000 | errno), (6, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0
os.execvp(sys.argv[4], sys.argv[4:])
"#;

fn without_call(machine: &Machine, [call, errno, flags]: [i64; 3], words: &[&str]) -> Command {
    let numbers = [call, errno, flags].map(|number| number.to_string());
    let mut line = vec!["python3", "-c", WITHOUT_CALL];
    line.extend(numbers.iter().map(String::as_str));
    line.extend(words);
    machine.command(&line)
}

const EPERM: i64 = 1;
const EINVAL: i64 = 22;
const ENOSYS: i64 = 38;
const PIDFD_GETFD: i64 = 438;
const SECCOMP: i64 = if cfg!(target_arch = "x86_64") {
    317
} else {
    277
};
const WAIT_KILLABLE_RECV: i64 = 32;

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

#[test(needs = [Setup::fallback().need(), system("python3")])]
fn a_supervised_connect_survives_signals() {
    let machine = Machine::new(Setup::fallback());
    let words = [
        &machine.run_words()[..],
        &["python3", "-c", CONNECT_UNDER_SIGNALS],
    ]
    .concat();
    machine.command(&words).finish().gave("[]\n");
    let older_kernel = [SECCOMP, EINVAL, WAIT_KILLABLE_RECV];
    without_call(&machine, older_kernel, &words)
        .finish()
        .gave("[]\n");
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
            without_call(&machine, [number, ENOSYS, 0], &words).finish()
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
        |words: &[&str]| without_call(&machine, [PIDFD_GETFD, EPERM, 0], words).finish();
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
