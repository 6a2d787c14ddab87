//! Prints rows of a Markdown table: what making, keeping, forking and stopping a sandbox costs.

mod stopping;

use std::hint::black_box;
use std::process::Command;
use std::time::{Duration, Instant};

use vbash::{Sandbox, Vbash};

fn main() {
    idle();
    creation();
    fork();
    stopping::report();
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}

/// The median time of one run, over `rounds` of `batch` runs each.
fn time(rounds: usize, batch: u32, mut action: impl FnMut()) -> Duration {
    let round = |_| {
        let start = Instant::now();
        (0..batch).for_each(|_| action());
        start.elapsed() / batch
    };
    median((0..rounds).map(round).collect())
}

fn used_sandbox() -> Vbash {
    let mut bash = Vbash::new();
    assert_eq!(bash.exec("echo hi").unwrap().stdout, b"hi\n");
    bash
}

fn creation() {
    let ours = time(51, 200, || drop(used_sandbox()));
    let real = time(51, 10, || {
        assert_eq!(
            Command::new("bash")
                .args(["-c", "echo hi"])
                .output()
                .unwrap()
                .stdout,
            b"hi\n"
        )
    });
    let ratio = real.div_duration_f64(ours);
    println!(
        "| New sandbox and `echo hi` | {ours:.1?}, {ratio:.0}x as fast as spawning `bash -c` |"
    );
}

fn resident_kib() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmRSS:"))
        .unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

fn idle() {
    let before = resident_kib();
    let sandboxes: Vec<_> = (0..10_000).map(|_| used_sandbox()).collect();
    let each = (resident_kib() - before) as f64 / sandboxes.len() as f64;
    println!("| Idle sandbox, of 10,000 | {each:.1} KiB resident |");
}

fn fork() {
    let (empty, mut full) = (used_sandbox(), used_sandbox());
    for number in 0..10_000 {
        full.files()
            .write(
                format!("{}/{number}", number % 100).as_bytes(),
                &[b'x'; 10_000],
            )
            .unwrap();
    }
    let [empty, full] = [empty, full].map(|bash| time(51, 2000, || drop(black_box(bash.fork()))));
    let ratio = full.div_duration_f64(empty);
    println!("| Fork with 100 MB in 10,000 files | {full:.1?}, {ratio:.2}x an empty one |");
}
