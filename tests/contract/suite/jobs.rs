//! Jobs that outlive a call: those that are spawned, and those that a call leaves.

use std::io::{BufRead, BufReader, Read, Write};
use std::time::{Duration, Instant};

use sandbox_core::{
    Access, ByteSize, CancelHandle, Child, Exit, Limit, Output, Policy, Request, Resource, Sandbox,
    Stdin,
};

use crate::{contract, printed, succeeds};

/// It only ends a hang.
const PATIENCE: Duration = Duration::from_secs(120);
/// Runs until a later call makes the file.
const UNTIL_GO: &str = "until [ -e /tmp/go ]; do sleep 0.02; done";

fn leave(sandbox: &mut dyn Sandbox, script: &str) -> Output {
    let request = Request::script(script).leave_jobs();
    sandbox.capture(request, Stdin::Empty).unwrap()
}

/// The job that `script` leaves.
#[track_caller]
fn job_of(sandbox: &mut dyn Sandbox, script: &str) -> Child {
    let output = leave(sandbox, script);
    assert_eq!(output.exit, Exit::Code(0), "{}", output.stderr_text());
    let job = sandbox.jobs().pop().expect("a job");
    assert!(job.is_running());
    job
}

fn spawn(sandbox: &mut dyn Sandbox, script: &str) -> Child {
    sandbox.spawn(Request::script(script)).unwrap()
}

#[track_caller]
fn end_of(job: &Child) -> Exit {
    job.wait_timeout(PATIENCE).unwrap().expect("the job's end")
}

#[track_caller]
fn eventually(mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "it never came true");
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn text(mut stream: impl Read) -> String {
    let mut text = String::new();
    stream.read_to_string(&mut text).unwrap();
    text
}

fn first_line(job: &Child) -> String {
    BufReader::new(job.stdout())
        .lines()
        .next()
        .unwrap()
        .unwrap()
}

contract! {
    fn a_spawned_job_answers_its_input_between_calls(backend) {
        let mut sandbox = backend.open();
        let job = spawn(&mut *sandbox, "while read -r name; do cat /tmp/$name; done; echo bye >&2; exit 3");
        let mut input = job.stdin();
        let mut lines = BufReader::new(job.stdout()).lines();
        printed(&mut *sandbox, "echo from a call > /tmp/a");
        sandbox.files().write(b"/tmp/b", b"from the embedder\n").unwrap();
        for (name, content) in [("a", "from a call"), ("b", "from the embedder")] {
            writeln!(input, "{name}").unwrap();
            assert_eq!(lines.next().unwrap().unwrap(), content);
        }
        assert_eq!(job.wait_timeout(Duration::ZERO).unwrap(), None);
        drop(input);
        assert_eq!((end_of(&job), &*text(job.stderr())), (Exit::Code(3), "bye\n"));
        assert!(job.stdin().write(b"late").is_err());
    }

    fn a_spawned_job_starts_from_the_shell_and_leaves_it_alone(backend) {
        let mut sandbox = backend.open();
        printed(&mut *sandbox, "x=1; export y=2; mkdir /tmp/d; cd /tmp/d; greet() { echo hi $x $PWD; }");
        let job = spawn(&mut *sandbox, "greet; x=changed; cd /; echo made > /tmp/d/f");
        assert_eq!((end_of(&job), &*text(job.stdout())), (Exit::Code(0), "hi 1 /tmp/d\n"));
        assert_eq!(printed(&mut *sandbox, "greet; cat f"), "hi 1 /tmp/d\nmade\n");

        let program = sandbox.spawn(Request::program("printenv").args(["y"])).unwrap();
        assert_eq!((end_of(&program), &*text(program.stdout())), (Exit::Code(0), "2\n"));
        let listed: Vec<_> = sandbox.jobs().iter().map(|job| (job.id(), job.is_running())).collect();
        assert_eq!(listed, [(1, false), (2, false)]);
        assert_eq!(program.command(), "printenv y");
    }

    fn killing_a_job_ends_all_of_it_and_no_other(backend) {
        let mut sandbox = backend.open();
        let other = spawn(&mut *sandbox, "sleep 600");
        let job = spawn(&mut *sandbox, "trap '' TERM INT HUP; sleep 600 & echo $!; while :; do :; done");
        let is_there = format!("kill -0 {}", first_line(&job));
        assert!(succeeds(&mut *sandbox, &is_there));
        job.kill();
        assert_eq!(end_of(&job), Exit::Cancelled);
        assert!(!succeeds(&mut *sandbox, &is_there));
        assert!(other.is_running());
    }

    fn a_spawned_job_can_keep_its_daemons(backend) {
        let mut sandbox = backend.open();
        let script = format!("setsid -f bash -c '{UNTIL_GO}; echo daemon'; echo script; exit 3");
        let job = sandbox.spawn(Request::script(script).leave_jobs()).unwrap();
        assert_eq!(first_line(&job), "script");
        assert_eq!(job.wait_timeout(Duration::from_millis(500)).unwrap(), None);
        printed(&mut *sandbox, "touch /tmp/go");
        assert_eq!((end_of(&job), text(job.stdout())), (Exit::Code(3), "daemon\n".into()));
    }

    fn a_call_can_signal_a_spawned_job(backend) {
        let mut sandbox = backend.open();
        let job = spawn(&mut *sandbox, "trap 'exit 5' USR1; echo $$; while :; do sleep 0.02; done");
        printed(&mut *sandbox, &format!("kill -USR1 {}", first_line(&job)));
        assert_eq!(end_of(&job), Exit::Code(5));
    }

    fn a_spawned_job_has_only_its_own_time_limit(backend) {
        let mut sandbox = backend.with(Policy::new().timeout(Duration::from_secs(1)));
        let unlimited = spawn(&mut *sandbox, "sleep 600");
        let started = Instant::now();
        let time = Duration::from_millis(1500);
        let limited = sandbox.spawn(Request::script("sleep 600").timeout(time)).unwrap();
        assert_eq!(end_of(&limited), Exit::TimedOut);
        assert!(started.elapsed() >= time && unlimited.is_running());
    }

    fn a_left_job_runs_on_with_its_own_output_and_status(backend) {
        let mut sandbox = backend.open();
        let script = format!("x=1; ({UNTIL_GO}; echo late; echo warning >&2; exit 6) & echo $!");
        let output = leave(&mut *sandbox, &script);
        assert_eq!(output.exit, Exit::Code(0));
        let job = sandbox.jobs().pop().unwrap();
        assert_eq!(job.pids(), [output.stdout_text().trim().parse::<u32>().unwrap()]);
        assert_eq!(job.command(), script);
        assert_eq!(printed(&mut *sandbox, "echo $x; touch /tmp/go"), "1\n");
        assert_eq!(end_of(&job), Exit::Code(6));
        assert_eq!((&*text(job.stdout()), &*text(job.stderr())), ("late\n", "warning\n"));
    }

    fn a_call_that_leaves_nothing_is_no_job(backend) {
        let mut sandbox = backend.open();
        let output = leave(&mut *sandbox, "echo out & wait; echo err >&2; cd /tmp; exit 2");
        assert_eq!((output.exit, &*output.stdout_text(), &*output.stderr_text()), (Exit::Code(2), "out\n", "err\n"));
        assert!(sandbox.jobs().is_empty());
        assert_eq!(printed(&mut *sandbox, "pwd"), "/tmp\n");
    }

    fn a_plain_call_waits_for_its_own_jobs_only(backend) {
        let mut sandbox = backend.open();
        let job = job_of(&mut *sandbox, "sleep 600 &");
        assert_eq!(printed(&mut *sandbox, "{ sleep 0.3; echo late; } & echo early"), "early\nlate\n");
        assert_eq!(printed(&mut *sandbox, "echo own & wait; echo waited"), "own\nwaited\n");
        assert!(job.is_running());
        assert_eq!(sandbox.jobs().len(), 1);
    }

    fn later_calls_list_and_kill_a_left_job(backend) {
        for kill in ["kill $!", "kill %1", "kill $pid"] {
            let mut sandbox = backend.open();
            let job = job_of(&mut *sandbox, "sleep 600 & pid=$!");
            let listed = printed(&mut *sandbox, "jobs");
            assert!(listed.starts_with("[1]") && listed.contains("Running") && listed.contains("sleep 600"), "{listed}");
            printed(&mut *sandbox, kill);
            assert_eq!(end_of(&job), Exit::Code(143), "{kill}");
        }
    }

    fn a_timeout_takes_its_own_jobs_and_spares_earlier_ones(backend) {
        let mut sandbox = backend.open();
        let earlier = job_of(&mut *sandbox, "sleep 600 &");
        let request = Request::script("sleep 600 & echo $!; sleep 600").timeout(Duration::from_secs(2));
        let output = sandbox.capture(request.leave_jobs(), Stdin::Empty).unwrap();
        assert_eq!(output.exit, Exit::TimedOut);
        let own: u32 = output.stdout_text().trim().parse().unwrap();
        assert!(!succeeds(&mut *sandbox, &format!("kill -0 {own}")));
        assert!(succeeds(&mut *sandbox, &format!("kill -0 {}", earlier.pids()[0])));
        assert_eq!(sandbox.jobs().len(), 1);
    }

    fn a_request_cannot_lengthen_the_time_limit(backend) {
        let mut sandbox = backend.with(Policy::new().timeout(Duration::from_millis(300)));
        let request = Request::script("sleep 20").timeout(Duration::from_secs(600));
        assert_eq!(sandbox.capture(request, Stdin::Empty).unwrap().exit, Exit::TimedOut);
    }

    fn a_left_job_outlives_the_time_and_the_cancel_handle_of_its_call(backend) {
        let mut sandbox = backend.open();
        let cancel = CancelHandle::new();
        let time = Duration::from_secs(3);
        let request = Request::script(format!("{UNTIL_GO} &")).cancelled_by(&cancel).timeout(time);
        assert!(sandbox.capture(request.leave_jobs(), Stdin::Empty).unwrap().exit.success());
        cancel.cancel();
        let job = sandbox.jobs().pop().unwrap();
        assert_eq!(job.wait_timeout(time).unwrap(), None);
        printed(&mut *sandbox, "touch /tmp/go");
        assert_eq!(end_of(&job), Exit::Code(0));
    }

    fn a_busy_job_does_not_starve_calls(backend) {
        let mut sandbox = backend.open();
        job_of(&mut *sandbox, "while :; do :; done &");
        assert_eq!(printed(&mut *sandbox, "seq 2000 | sort -rn | head -n 1"), "2000\n");
        let request = Request::script("sleep 600").timeout(Duration::from_millis(200));
        assert_eq!(sandbox.capture(request, Stdin::Empty).unwrap().exit, Exit::TimedOut);
    }

    fn a_full_spawned_job_waits_alone_and_loses_nothing(backend) {
        let mut sandbox = backend.open();
        let job = spawn(&mut *sandbox, "head -c 5000000 /dev/zero; touch /tmp/done");
        eventually(|| job.unread_bytes() == Child::BUFFER_BYTES);
        assert!(!succeeds(&mut *sandbox, "[ -e /tmp/done ]"));
        assert_eq!(text(job.stdout()).len(), 5_000_000);
        assert_eq!(end_of(&job), Exit::Code(0));
    }

    fn a_left_job_keeps_only_its_latest_output(backend) {
        let mut sandbox = backend.open();
        let job = job_of(&mut *sandbox, &format!("({UNTIL_GO}; head -c 5000000 /dev/zero; echo last) &"));
        printed(&mut *sandbox, "touch /tmp/go");
        assert_eq!(end_of(&job), Exit::Code(0));
        let output = job.new_output();
        assert!(output.stdout.ends_with(b"last\n"));
        assert_eq!(output.stdout.len(), Child::BUFFER_BYTES);
        assert_eq!(output.stdout_dropped, 5_000_005 - Child::BUFFER_BYTES as u64);
    }

    fn jobs_count_against_the_limit_on_processes(backend) {
        let mut policy = Policy::new();
        policy.limits.processes = Limit::Max(40);
        let mut sandbox = backend.with(policy);
        let many = "for i in {1..25}; do sleep 600 & done";
        let first = job_of(&mut *sandbox, many);
        // A real shell tries again for a while, and then fails by itself.
        let request = Request::script(format!("{many}; sleep 1")).timeout(Duration::from_secs(5));
        let exit = sandbox.capture(request.leave_jobs(), Stdin::Empty).unwrap().exit;
        assert!(!exit.success(), "{exit}");

        for job in sandbox.jobs() {
            job.kill();
            end_of(&job);
        }
        assert!(job_of(&mut *sandbox, many).id() > first.id());
    }

    fn jobs_count_against_the_limit_on_memory(backend) {
        let mut sandbox = backend.with(Policy::new().max_memory(ByteSize::mib(100)));
        // It holds 60 MB until its input ends.
        let hold = "{ head -c 60000000 /dev/zero; echo full >&2; cat; } | tail -c 60000000 > /dev/null";
        let start = |sandbox: &mut dyn Sandbox| {
            let job = spawn(sandbox, hold);
            eventually(|| job.unread_bytes() > 0 || !job.is_running());
            job
        };
        let first = start(&mut *sandbox);
        assert!(first.is_running());
        let jobs = [first, start(&mut *sandbox)];
        eventually(|| jobs.iter().any(|job| !job.is_running()));
        let exits: Vec<_> = jobs.iter().filter_map(|job| job.wait_timeout(Duration::ZERO).unwrap()).collect();
        assert!(exits.contains(&Exit::Limit(Resource::Memory)), "{exits:?}");
    }

    fn jobs_end_with_their_sandbox(backend) {
        let folder = tempfile::tempdir().unwrap();
        let mut sandbox = backend.with(Policy::new().workspace(folder.path(), Access::ReadWrite));
        let left = job_of(&mut *sandbox, "trap '' TERM HUP; while :; do echo >> beat; sleep 0.01; done &");
        let spawned = spawn(&mut *sandbox, "yes");
        let beats = || std::fs::read(folder.path().join("beat")).map_or(0, |beats| beats.len());
        let before = beats();
        eventually(|| beats() > before);

        drop(sandbox);
        assert!(!left.is_running() && !spawned.is_running());
        let last = beats();
        std::thread::sleep(Duration::from_millis(200));
        assert_eq!(beats(), last);
    }

    fn a_snapshot_beside_a_job_can_be_restored(backend) {
        let mut first = backend.open();
        job_of(&mut *first, "x=saved; sleep 600 &");
        let mut second = backend.open();
        second.restore(&first.snapshot().unwrap()).unwrap();
        assert_eq!(printed(&mut *second, "echo $x; jobs"), "saved\n");
        assert!(second.jobs().is_empty());
    }

    fn options_and_traps_end_with_their_call(backend) {
        let mut sandbox = backend.open();
        let usual = printed(&mut *sandbox, "echo $-");
        printed(&mut *sandbox, "trap 'echo error' ERR; trap 'echo signal' USR1; trap 'echo debug' DEBUG; set -euxvfC -o pipefail; x=1");
        let output = sandbox.exec("false; false | true; echo $? $x $none; trap -p ERR USR1 DEBUG; echo $-").unwrap();
        assert_eq!((&*output.stdout_text(), &*output.stderr_text()), (&*format!("0 1\n{usual}"), ""));
    }
}
