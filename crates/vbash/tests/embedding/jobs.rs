//! What only the virtual backend promises of jobs. `tests/contract` has the rest.

use std::io::{self, BufRead, BufReader, Write};
use std::time::Duration;

use vbash::{
    Access, ByteSize, Child, Denial, Exit, Io, Limit, Output, Policy, Request, Resource, Sandbox,
    Sink, Stdin, Vbash,
};

use crate::{assert_mentions, complaint, printed, typed, with};

const UNTIL_GO: &str = "until [ -e /tmp/go ]; do sleep 0.01; done";

fn leave(bash: &mut Vbash, script: &str) -> Output {
    let request = Request::script(script).leave_jobs();
    bash.capture(request, Stdin::Empty).unwrap()
}

#[track_caller]
fn job_of(bash: &mut Vbash, script: &str) -> Child {
    assert_eq!(leave(bash, script).exit, Exit::Code(0));
    bash.jobs().pop().unwrap()
}

#[test]
fn later_calls_are_the_same_shell_to_a_job() {
    let mut bash = Vbash::new();
    let first = job_of(&mut bash, &format!("({UNTIL_GO}; exit 4) & first=$!"));
    let second = job_of(&mut bash, "sleep 600 &");
    let pid = second.pids()[0];
    assert_eq!(
        printed(&mut bash, "echo $!; jobs %+; pgrep -f 'sleep 600'"),
        format!("{pid}\n[2]+  Running                 sleep 600 &\n{pid}\n")
    );
    assert_eq!(printed(&mut bash, ": > /tmp/go; wait %1; echo $?"), "4\n");
    assert_eq!(first.wait().unwrap(), Exit::Code(4));

    second.kill();
    second.wait().unwrap();
    // No job is left, and their statuses are still known.
    let script = "wait $first; echo $?; wait $! 2> /dev/null; echo $?; jobs";
    assert_eq!(printed(&mut bash, script), "4\n137\n");
    job_of(&mut bash, "sleep 600 &");
    assert_mentions(printed(&mut bash, "jobs"), "[1]+");
}

#[test]
fn a_bare_wait_takes_earlier_jobs_unless_the_script_has_its_own() {
    let mut bash = Vbash::new();
    let late = format!("({UNTIL_GO}; sleep 0.1; echo late > /tmp/f) &");
    job_of(&mut bash, &late);
    assert_eq!(
        printed(&mut bash, ": > /tmp/go; wait; cat /tmp/f"),
        "late\n"
    );

    printed(&mut bash, "rm /tmp/go /tmp/f");
    job_of(&mut bash, &late);
    printed(&mut bash, "true & wait; ! [ -e /tmp/f ]");
    let output = typed(&mut bash, "touch /tmp/go & wait; cat /tmp/f");
    assert_eq!(output.stdout_text(), "late\n");
}

#[test]
fn a_limit_stops_only_the_call_or_job_that_hit_it() {
    let mut policy = Policy::new().max_memory(ByteSize::mib(8));
    policy.limits.commands = Limit::Max(1000);
    let mut bash = with(policy);
    let quiet = job_of(&mut bash, "sleep 600 &");
    for (script, resource) in [
        ("x=$(yes)", Resource::Memory),
        ("while :; do :; done", Resource::Commands),
    ] {
        assert_eq!(leave(&mut bash, script).exit, Exit::Limit(resource));
        let job = bash.spawn(Request::script(script)).unwrap();
        assert_eq!(job.wait().unwrap(), Exit::Limit(resource));
        assert_eq!(printed(&mut bash, "echo fine"), "fine\n");
    }
    assert!(quiet.is_running());
}

#[test]
fn a_call_can_kill_jobs_that_fill_the_sandbox() {
    let mut policy = Policy::new();
    policy.limits.processes = Limit::Max(4);
    let mut bash = with(policy);
    let jobs: Vec<Child> = (0..5)
        .map(|_| bash.spawn(Request::script("read")).unwrap())
        .collect();
    assert_eq!(jobs[4].wait().unwrap(), Exit::Limit(Resource::Processes));
    let exit = bash.exec("ls").unwrap().exit;
    assert_eq!(exit, Exit::Limit(Resource::Processes));
    printed(&mut bash, &format!("kill {}", jobs[0].pids()[0]));
    assert_eq!(jobs[0].wait().unwrap(), Exit::Code(143));
}

#[test]
fn the_memory_limit_stays_put_through_many_calls_beside_a_job() {
    let mut bash = with(Policy::new().max_memory(ByteSize::mib(4)));
    let job = job_of(&mut bash, "sleep 600 &");
    let fits = |bash: &mut Vbash, kibibytes: usize| {
        let script = format!("head -c {kibibytes}K /dev/zero > /tmp/f");
        let exit = bash.exec(&script).unwrap().exit;
        printed(bash, "rm /tmp/f");
        exit.success()
    };
    let most = (1..64)
        .rev()
        .map(|n| n * 64)
        .find(|&size| fits(&mut bash, size));
    let most = most.unwrap();

    let script = r#"
        export big=$(printf %010000d 1); list=({1..50}); alias a="$big"; trap "$big" USR1
        f() { echo a long enough body | grep -c "$1"; }; f body; true & wait; hash cat"#;
    for round in 0..1500 {
        // A fork must not keep what the sandbox frees.
        let _fork = (round % 2 == 0).then(|| bash.fork());
        assert!(leave(&mut bash, script).exit.success());
        bash.snapshot().unwrap();
        bash.exported_variables().unwrap();
        bash.capture(Request::program("env"), Stdin::Empty).unwrap();
    }
    printed(&mut bash, "unset big list f; unalias a");
    assert!(fits(&mut bash, most - 64) && !fits(&mut bash, most + 128));
    assert!(job.is_running());
}

#[test]
fn the_embedder_reaches_everything_beside_a_job() {
    let mut bash = Vbash::new();
    let script = "echo kept > f; export x=1; cd /tmp
        (exec 3> gone; rm gone; head -c 1M /dev/zero >&3; : > ready; sleep 600) &
        until [ -e ready ]; do sleep 0.01; done";
    let job = job_of(&mut bash, script);
    assert_eq!(bash.working_dir(), Some(&b"/tmp"[..]));
    assert_eq!(bash.files().read(b"/home/sandbox/f").unwrap(), b"kept\n");
    assert_eq!(bash.exported_variables().unwrap()[&b"x"[..]], b"1");

    // A file that only the job holds open is not the fork's.
    let mut fork = bash.fork();
    assert!(fork.memory_used() < 1 << 20 && fork.jobs().is_empty());
    assert_eq!(
        printed(&mut fork, "jobs; echo $x $PWD $!; rm ~/f"),
        "1 /tmp\n"
    );
    drop(fork);

    let snapshot = bash.snapshot().unwrap();
    assert_mentions(bash.restore(&snapshot).unwrap_err(), "while a job runs");
    job.kill();
    job.wait().unwrap();
    assert_eq!(printed(&mut bash.fork(), "cat ~/f"), "kept\n");
    bash.restore(&snapshot).unwrap();
    assert_eq!(printed(&mut bash, "cat ~/f"), "kept\n");
    assert_eq!(bash.jobs().len(), 1);
}

#[test]
fn a_job_sees_new_mounts_and_has_its_own_denials() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("open"), "open\n").unwrap();
    std::fs::write(folder.path().join(".env"), "KEY=fake\n").unwrap();
    let mut bash = with(Policy::new());
    let script = format!("({UNTIL_GO}; cat /m/.env /m/open; sleep 600) &");
    let job = job_of(&mut bash, &script);
    bash.mount(folder.path(), "/m", Access::ReadOnly).unwrap();
    printed(&mut bash, ": > /tmp/go");
    let line = BufReader::new(job.stdout()).lines().next().unwrap();
    assert_eq!(line.unwrap(), "open");

    bash.unmount("/m").unwrap();
    assert_mentions(complaint(&mut bash, "cat /m/open"), "No such file");
    assert!(bash.denials().is_empty());
    assert!(matches!(job.denials()[..], [Denial::Read { .. }]));
}

#[test]
#[cfg(unix)]
fn the_guards_look_afresh_for_each_call_beside_a_job() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("settings"), "KEY=fake\n").unwrap();
    let mut bash = with(Policy::new().workspace(folder.path(), Access::ReadWrite));
    let script = "cat settings; echo own > .env.local; cat .env.local; sleep 600 &";
    assert_eq!(leave(&mut bash, script).stdout_text(), "KEY=fake\nown\n");
    std::os::unix::fs::symlink("settings", folder.path().join(".env")).unwrap();
    assert_eq!(printed(&mut bash, "cat settings .env.local"), "");
}

#[test]
fn a_lock_and_a_named_pipe_join_a_job_and_a_call() {
    let mut bash = Vbash::new();
    let script = "mkfifo p; exec 9> lock; flock 9; cat p &";
    let job = job_of(&mut bash, script);
    let script = "flock -n lock true || echo held; echo through > p; wait; flock -n lock echo free";
    assert_eq!(printed(&mut bash, script), "held\nfree\n");
    job.wait().unwrap();
    assert_eq!(job.new_output().stdout, b"through\n");
}

#[test]
fn beside_a_job_a_writer_stays_on_the_callers_thread_and_can_fail() {
    struct Failing(std::thread::ThreadId);
    impl Write for Failing {
        fn write(&mut self, _: &[u8]) -> io::Result<usize> {
            assert_eq!(std::thread::current().id(), self.0);
            Err(io::Error::other("the disk is full"))
        }
        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }
    let mut bash = Vbash::new();
    let job = job_of(&mut bash, "sleep 600 &");
    let mut writer = Failing(std::thread::current().id());
    let io = Io::new(Stdin::Empty, Sink::Writer(&mut writer), Sink::Discard);
    let failure = bash.run(Request::script("x=kept; yes"), io).unwrap_err();
    assert_mentions(failure, "the disk is full");
    assert_eq!(printed(&mut bash, "echo $x"), "kept\n");
    assert_eq!(printed(&mut bash, "head -c 9M /dev/zero").len(), 9 << 20);
    assert!(job.is_running());
}

#[test]
fn a_custom_command_can_be_a_job() {
    let (sender, ended) = std::sync::mpsc::channel();
    let builder = Vbash::builder().command("serve", move |call| {
        while !call.cancel_handle().is_cancelled() {
            std::thread::sleep(Duration::from_millis(5));
        }
        sender.send(())?;
        Ok(0)
    });
    let mut bash = builder.build().unwrap();
    let job = job_of(&mut bash, "serve & until pgrep serve; do sleep 0.01; done");
    assert!(job.is_running() && ended.try_recv().is_err());
    drop(bash);
    ended.recv_timeout(Duration::from_secs(120)).unwrap();
}

#[test]
fn only_interactive_calls_share_options_and_traps() {
    let mut bash = Vbash::new();
    typed(&mut bash, "set -u; trap 'echo caught' ERR");
    assert_eq!(typed(&mut bash, "false").stdout_text(), "caught\n");
    assert_mentions(typed(&mut bash, "echo $none").stderr_text(), "unbound");

    // As in a snapshot of an earlier release.
    let mut restored = Vbash::builder().restore(&bash.snapshot().unwrap()).unwrap();
    assert_eq!(
        typed(&mut restored.fork(), "false").stdout_text(),
        "caught\n"
    );
    assert_eq!(printed(&mut restored, "false; echo $none"), "\n");
}

#[test]
fn the_embedders_shell_options_hold_for_every_call() {
    let mut bash = with(Policy::new().env("SHELLOPTS", "pipefail"));
    for _ in 0..2 {
        let script = "false | true; echo $?; set +o pipefail";
        assert_eq!(printed(&mut bash, script), "1\n");
    }
}

#[test]
fn jobs_do_not_keep_the_room_that_each_call_gets_to_start() {
    let mut bash = with(Policy::new().max_memory(ByteSize::mib(8)));
    let script = "rm -f full; { head -c 500K /dev/zero; echo -n > full; sleep 600; } | tac &
        until [ -e full ]; do sleep 0.01; done";
    for _ in 0..32 {
        leave(&mut bash, script);
    }
    printed(&mut bash, ":");
    let running = bash.jobs().iter().filter(|job| job.is_running()).count();
    assert!((2..=16).contains(&running), "{running}");
}

#[test]
fn the_unread_output_of_jobs_is_held_to_a_share_of_the_memory() {
    let mut bash = with(Policy::new().max_memory(ByteSize::mib(16)));
    let script = format!("({UNTIL_GO}; head -c 1M /dev/zero) &");
    for (count, kept) in [(1, 1 << 20), (8, 256 << 10)] {
        let jobs: Vec<Child> = (0..count).map(|_| job_of(&mut bash, &script)).collect();
        printed(&mut bash, ": > /tmp/go; wait; rm /tmp/go");
        for job in jobs {
            job.wait().unwrap();
            let output = job.new_output();
            assert_eq!(output.stdout.len(), kept);
            assert_eq!(output.stdout_dropped as usize, (1 << 20) - kept);
        }
    }
}
