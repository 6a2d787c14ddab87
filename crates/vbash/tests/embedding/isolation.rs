//! A sandbox sees nothing of the host, or of another sandbox.

use std::time::{Duration, SystemTime};

use vbash::Vbash;

use crate::{assert_mentions, complaint, printed};

#[test]
fn the_hosts_files_do_not_exist() {
    let host_file = concat!(env!("CARGO_MANIFEST_DIR"), "/Cargo.toml");
    assert!(std::fs::metadata(host_file).is_ok());
    let mut bash = Vbash::new();
    for path in ["/etc/passwd", "../../etc/passwd", host_file] {
        assert_mentions(
            complaint(&mut bash, &format!("cat '{path}'")),
            "No such file or directory",
        );
    }
}

#[test]
fn no_path_leaves_the_root() {
    let listing = printed(&mut Vbash::new(), "ls / ../..; cd ../../../..; pwd");
    assert_eq!(listing, "../..:\ndev\nhome\ntmp\n\n/:\ndev\nhome\ntmp\n/\n");
}

#[test]
fn the_hosts_variables_do_not_pass() {
    assert!(std::env::var_os("CARGO_MANIFEST_DIR").is_some());
    assert_eq!(
        printed(&mut Vbash::new(), "echo ${CARGO_MANIFEST_DIR-unset}"),
        "unset\n"
    );
}

#[test]
fn many_threads_each_run_their_own() {
    let script = |n| {
        format!(
            "x={n}; echo $x > mine; for i in {{1..50}}; do cat mine | tr -d '\\n'; done | wc -c; cat mine"
        )
    };
    let threads: Vec<_> = (100..164)
        .map(|n| std::thread::spawn(move || (n, printed(&mut Vbash::new(), &script(n)))))
        .collect();
    for thread in threads {
        let (n, output) = thread.join().unwrap();
        assert_eq!(output, format!("150\n{n}\n"));
    }
}

#[test]
fn a_sandbox_moves_between_threads_and_needs_little_of_their_stack() {
    let mut bash = Vbash::new();
    printed(
        &mut bash,
        "f() { if (($1)); then f $(($1 - 1)); else echo deep; fi; }",
    );
    let thread = std::thread::Builder::new()
        .stack_size(128 << 10)
        .spawn(move || printed(&mut bash, "f 500"));
    assert_eq!(thread.unwrap().join().unwrap(), "deep\n");
}

#[test]
fn a_fixed_clock_and_a_seed_make_runs_repeat() {
    let script = "date +%s; sleep 0.01; echo $EPOCHREALTIME $RANDOM $SRANDOM; mktemp; head -c 8 /dev/urandom | od; shuf -i 1-9";
    let run = |seed| {
        let builder = Vbash::builder()
            .fixed_clock(SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000));
        printed(&mut builder.random_seed(seed).build().unwrap(), script)
    };
    assert!(
        run(1).starts_with("1700000000\n1700000000.010000 "),
        "{}",
        run(1)
    );
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
    assert_ne!(
        printed(&mut Vbash::new(), "mktemp"),
        printed(&mut Vbash::new(), "mktemp")
    );
}

#[test]
fn history_and_completions_end_with_their_call() {
    let mut bash = Vbash::new();
    let show = "history; complete";
    let first = printed(&mut bash, &format!("history -s a; complete b; {show}"));
    assert_eq!(first, "    1  a\ncomplete b\n");
    assert_eq!(printed(&mut bash, show), "");
}
