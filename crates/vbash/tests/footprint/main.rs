//! What sandboxes really take from their host: the heap, as a counting allocator sees it, resident memory
//! and threads.

#![allow(
    clippy::disallowed_methods,
    clippy::disallowed_types,
    reason = "the tests play the host"
)]

mod jq;
#[cfg(target_os = "linux")]
mod resident;

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use peak_alloc::PeakAlloc;
use vbash::{ByteSize, Exit, Policy, Resource, Sandbox, Vbash};

#[global_allocator]
static HEAP: PeakAlloc = PeakAlloc;

const BUDGET: ByteSize = ByteSize::mib(8);
/// Endless inputs for the scripts.
const SOURCES: &str = r#"
    lines() { yes 'a line of some length, 1 2 3'; }
    empty() { yes ''; }
    unique() { seq inf; }
    line() { while :; do printf %s "$chunk"; done; }
    chunk=$(printf 'word %.0s' {1..4000})
    repeat() { yes "$1" | head -n "$2" | tr -d '\n'; }
"#;

/// The counters are the process's, so the tests take turns.
fn alone() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

#[test]
fn a_runaway_stays_within_twice_the_budget() {
    let _turn = alone();
    let mut faults = Vec::new();
    for script in include_str!("runaways.txt")
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
    {
        // The time only ends a hang. Unoptimised, the slowest script takes half a minute.
        let policy = Policy::new()
            .max_memory(BUDGET)
            .timeout(Duration::from_secs(300));
        let mut bash = Vbash::builder().policy(policy).build().unwrap();
        bash.exec(SOURCES).unwrap();
        let before = HEAP.current_usage();
        HEAP.reset_peak_usage();
        let output = bash.exec(&format!("{{ {script}\n}} > /dev/null")).unwrap();
        let peak = HEAP.peak_usage().saturating_sub(before);
        if output.exit != Exit::Limit(Resource::Memory) || peak > 2 * BUDGET.as_usize() {
            faults.push(format!(
                "{script}: {} at {} KiB. {:.200}",
                output.exit,
                peak >> 10,
                output.stderr_text()
            ));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn without_a_budget_the_same_peak_is_passed() {
    let _turn = alone();
    let before = HEAP.current_usage();
    HEAP.reset_peak_usage();
    assert!(
        Vbash::new()
            .exec("head -c 20M /dev/zero | tac > /dev/null")
            .unwrap()
            .exit
            .success()
    );
    assert!(HEAP.peak_usage() - before > 2 * BUDGET.as_usize());
}

#[test]
#[cfg(target_os = "linux")]
fn idle_sandboxes_are_small_and_hold_no_threads() {
    let _turn = alone();
    let threads = || std::fs::read_dir("/proc/self/task").unwrap().count();
    let (bytes_before, threads_before) = (HEAP.current_usage(), threads());
    let builder = Vbash::builder().command("threaded", |_| Ok(0));
    let mut idle = vec![];
    for _ in 0..10_000 {
        let mut bash = builder.clone().build().unwrap();
        assert!(bash.exec("echo hi | threaded").unwrap().exit.success());
        idle.push(bash);
    }
    // The other tests' threads may have started meanwhile, and the last command's may not be gone yet.
    assert!(threads() < threads_before + 8);
    assert!(HEAP.current_usage() - bytes_before < idle.len() * (32 << 10));
}
