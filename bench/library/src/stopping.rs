//! How long after a timeout or a cancellation a call returns, when that falls inside a busy command.

use std::thread;
use std::time::{Duration, Instant};

use vbash::{CancelHandle, Exit, Policy, Request, Sandbox, Stdin, Vbash};

const SETUP: &str = "seq 3000000 > numbers; shuf numbers | tee shuffled | head -n 200000 > a; shuf a > b; mkfifo pipe
    mkdir -p tree/{1..30}; yes 'if true; then echo \"$((1 + 2))\" | cat; fi' | head -n 1000000 > script";

const BUSY: &[(&str, &str)] = &[
    ("a loop", "while :; do :; done"),
    ("awk", "awk 'BEGIN { while (1) n++ }'"),
    ("sed", "echo | sed ':a; s/^/x/; s/x//; ba'"),
    ("jq", "jq -n 'reduce range(1e15) as $n (0; . + $n)'"),
    ("bc", "echo '7^99999999' | bc"),
    ("sort", "while :; do sort shuffled > /dev/null; done"),
    ("diff", "diff --minimal a b"),
    ("gzip", "gzip -9 < /dev/urandom > /dev/null"),
    ("xz", "xz < /dev/urandom > /dev/null"),
    (
        "a regex",
        "while :; do printf %0999d 0 | grep -E '(0*)(0*)(0*)(0*)\\4\\3\\2\\1[12]'; done",
    ),
    ("a glob", "echo tree/*/../*/../*/../*/../*/../*/none"),
    ("sleep", "sleep 100"),
    ("a blocked read", "read line <> pipe"),
    ("the parser", "while :; do bash -n script; done"),
];

const HOARDING: &[(&str, &str)] = &[
    ("jq", "jq -n '[range(1e9)]'"),
    ("braces", "while :; do : {1..9999999}; done"),
];

/// Several delays, so that the stop falls in several phases of a command.
const DELAYS_MS: [u64; 5] = [20, 50, 100, 150, 250];

pub fn report() {
    let mut bash = Vbash::new();
    assert!(bash.exec(SETUP).unwrap().exit.success());
    let snapshot = bash.snapshot().unwrap();
    let delays = DELAYS_MS.map(Duration::from_millis);
    let hurried = delays.map(|delay| {
        Vbash::builder()
            .policy(Policy::new().timeout(delay))
            .restore(&snapshot)
            .unwrap()
    });

    let report = |label: &str, kinds: &[(&str, &str)]| {
        let mut all = Vec::new();
        for &(name, script) in kinds {
            for (&delay, hurried) in delays.iter().zip(&hurried) {
                all.push((after_timeout(hurried.fork(), script, delay), name));
                all.push((after_cancel(bash.fork(), script, delay), name));
            }
        }
        let (worst, name) = *all.iter().max().unwrap();
        let median = crate::median(all.iter().map(|(time, _)| *time).collect());
        println!("| {label} | {median:.1?}, at worst {worst:.1?} ({name}) |");
    };
    report(
        &format!(
            "From a timeout or cancel to the return, in {} kinds of work",
            BUSY.len()
        ),
        BUSY,
    );
    report("The same, with millions of small values to free", HOARDING);
}

fn after_timeout(mut bash: Vbash, script: &str, timeout: Duration) -> Duration {
    let output = bash.exec(script).unwrap();
    assert_eq!(output.exit, Exit::TimedOut, "{script}");
    output.duration - timeout
}

fn after_cancel(mut bash: Vbash, script: &str, delay: Duration) -> Duration {
    let cancel = CancelHandle::new();
    let request = Request::script(script).cancelled_by(&cancel);
    let canceller = thread::spawn(move || {
        thread::sleep(delay);
        let cancelled = Instant::now();
        cancel.cancel();
        cancelled
    });
    assert_eq!(
        bash.capture(request, Stdin::Empty).unwrap().exit,
        Exit::Cancelled,
        "{script}"
    );
    Instant::now() - canceller.join().unwrap()
}
