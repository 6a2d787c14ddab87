//! Statuses, signals, the terminal and limits, and that nothing outlives a run.

use std::fs::{File, TryLockError};
use std::process::{Child, Command, Stdio};

use super::machine::{Finish, Machine, wait_until};

/// Starts a daemon that holds a lock on the file `held` for as long as it lives.
const DAEMON: &str = "(setsid flock held sh -c 'touch started; sleep 100' > /dev/null 2>&1 &)
                      until [ -e started ]; do sleep 0.01; done";

fn daemon_lives(machine: &Machine) -> bool {
    matches!(
        File::open(machine.project.join("held")).unwrap().try_lock(),
        Err(TryLockError::WouldBlock)
    )
}

fn start(machine: &Machine, script: &str) -> Child {
    let running = machine
        .run(&["-c", script])
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    wait_until(|| std::fs::remove_file(machine.project.join("ready")).is_ok());
    running
}

fn send(signal: &str, running: &Child) {
    Command::new("sh")
        .args(["-c", &format!("kill -s {signal} {}", running.id())])
        .finish()
        .succeeded();
}

fn statuses_are_the_commands_own(machine: &Machine) {
    machine.write("data", "");
    machine.run(&["sh", "-c", "exit 1"]).finish().failed(1, "");
    machine
        .run(&["sh", "-c", "kill -TERM $$"])
        .finish()
        .failed(143, "");
    machine
        .run(&["no-such-program"])
        .finish()
        .failed(127, "no-such-program");
    machine
        .run(&["./data"])
        .finish()
        .failed(126, "Permission denied");
    machine
        .script(&[], "yes | head -n 1; echo ${PIPESTATUS[0]}")
        .gave("y\n141\n");
    machine
        .run(&["printf", "%s|", "a b", "", "--json", "$(x)"])
        .finish()
        .gave("a b||--json|$(x)|");
}
on!(statuses_are_the_commands_own: every_setup);

fn stray_descriptors_are_closed(machine: &Machine) {
    let (run, probe) = (
        machine.run_words().join(" "),
        "sh -c 'ls /proc/self/fd | grep -cx 42; true' 42< /dev/null",
    );
    assert_eq!(machine.host(&format!("{probe}; {run} {probe}")), "1\n0\n");
}
on!(stray_descriptors_are_closed: landlock, fallback, bwrap);

fn signals_reach_the_command(machine: &Machine) {
    let running = start(
        machine,
        "trap 'echo trapped; exit 9' TERM; sleep 100 & touch ready; wait",
    );
    send("TERM", &running);
    let output = running.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), output.stdout),
        (Some(9), b"trapped\n".to_vec())
    );

    let running = start(
        machine,
        "sh -c 'touch ready; exec sleep 100'; echo carried on",
    );
    send("INT", &running);
    let output = running.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), output.stdout),
        (Some(130), Vec::new())
    );
}
on!(signals_reach_the_command: every_setup);

fn the_terminal_works(machine: &Machine) {
    let words = [
        &["python3", "-c", include_str!("terminal.py")],
        &machine.run_words()[..],
    ]
    .concat();
    machine.command(&words).finish().succeeded();
}
on!(the_terminal_works: every_setup; needs = [system("python3")]);

fn nothing_outlives_the_run(machine: &Machine) {
    machine
        .script(&[], &format!("{DAEMON}; rm started"))
        .succeeded();
    assert!(!daemon_lives(machine));

    machine
        .script(&["--timeout", "1s"], &format!("{DAEMON}; sleep 100"))
        .failed(124, "timeout");
    assert!(!daemon_lives(machine));

    machine.host("rm -f started");
    machine.write(".env", "");
    let mut running = start(machine, &format!("{DAEMON}; touch ready; sleep 100"));
    assert!(daemon_lives(machine));
    running.kill().unwrap();
    running.wait().unwrap();
    wait_until(|| !daemon_lives(machine));
    assert_eq!(machine.host("ls -A"), ".env\nheld\nstarted\n");
}
on!(nothing_outlives_the_run: every_setup; needs = [system("setsid"), system("flock")]);

fn limits_end_the_run(machine: &Machine) {
    let hog = "python3 -c 'import time; held = b\"x\" * (60 << 20); time.sleep(1)'";
    let hogs = format!("{hog} & {hog}; wait");
    machine
        .script(
            &["--max-memory", "100M"],
            &hogs.replace("sleep(1)", "sleep(100)"),
        )
        .failed(137, "--max-memory");
    machine.script(&["--max-memory", "200M"], &hogs).succeeded();

    let crowd = |seconds: &str| format!("for _ in {{1..12}}; do sleep {seconds} & done; wait");
    machine
        .script(&["--max-processes", "8"], &crowd("100"))
        .failed(137, "--max-processes");
    machine
        .script(&["--max-processes", "16"], &crowd("0.2"))
        .succeeded();
    assert_eq!(
        machine
            .script(&["--max-output", "1K"], "yes")
            .failed(137, "--max-output")
            .stdout
            .len(),
        1024
    );
}
on!(limits_end_the_run: landlock, landlock_as_user, fallback, bwrap, bwrap_as_user; needs = [system("python3")]);

fn a_memory_limit_suits_node_and_counts_shared_memory(machine: &Machine) {
    machine
        .run(&["--max-memory", "128M", "node", "-p", "6 * 7"])
        .finish()
        .gave("42\n");
    machine
        .script(
            &["--max-memory", "16M"],
            "head -c 32M /dev/zero > /dev/shm/held; sleep 100",
        )
        .failed(137, "memory");
}
on!(a_memory_limit_suits_node_and_counts_shared_memory: landlock; needs = [program("node")]);

fn no_namespace_can_be_made_inside(machine: &Machine) {
    machine.assert_blocks(&[], "unshare --user true");
}
on!(no_namespace_can_be_made_inside: landlock, bwrap_as_user; needs = [NAMESPACES]);
