//! Resident memory. It also shows a heap that has fragmented, which no count of allocations does.

use std::process::Command;

use vbash::{ByteSize, Policy, Sandbox, Vbash};

/// It names the script that this process is to measure, in a heap that no other has used.
const SCRIPT: &str = "FOOTPRINT_SCRIPT";
const TEST: &str = "resident::thousands_of_small_jobs_stay_within_the_budget";
const BUDGET: ByteSize = ByteSize::mib(32);
const FILES: &str = "for i in {1..2000}; do echo $i aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa > f$i; done";
/// Each takes and frees a large state for each file, and keeps something small in between. `$f` makes one call of
/// each file.
const JOBS: &[&str] = &[
    "gzip f*; gunzip f*",
    "for g in f*; do gzip $g; done",
    "cat $f | gzip > $f.gz; zcat $f.gz > $f.out",
    "for g in f*; do zip -q $g.zip $g; unzip -q $g.zip -d d$g; done",
    "zip -q a.zip f*; unzip -q a.zip -d d",
    "for g in f*; do tar czf $g.tgz $g; done",
    "xz f*; unxz f*; zstd -q --rm f*; unzstd -q --rm f*",
    "bzip2 -1 f*; bunzip2 f*",
    r#"for g in f*; do grep -E "(1|$g)* a{2,9}" $g | sed -E "s/($g|a)+/b/" > $g.out; done"#,
    #[cfg(feature = "git")]
    "git init -q; git add .",
    #[cfg(feature = "git")]
    "[ -d .git ] || git init -q; git cat-file -p $(git hash-object -w $f) > $f.out",
];

#[test]
fn thousands_of_small_jobs_stay_within_the_budget() {
    if let Ok(script) = std::env::var(SCRIPT) {
        return measure(&script);
    }
    let _turn = crate::alone();
    let mut faults = Vec::new();
    for script in JOBS {
        let mut child = Command::new(std::env::current_exe().unwrap());
        let output = child
            .args(["--exact", TEST])
            .env(SCRIPT, script)
            .output()
            .unwrap();
        let report = String::from_utf8_lossy(&output.stdout);
        if !report.contains(" 1 passed") {
            faults.push(report.into_owned());
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

fn measure(script: &str) {
    // The time only ends a hang.
    let policy = Policy::new()
        .max_memory(BUDGET)
        .timeout(std::time::Duration::from_secs(300));
    let mut bash = Vbash::builder().policy(policy).build().unwrap();
    let mut run = |script: &str| {
        let output = bash.exec(&format!("set -e; {script}")).unwrap();
        assert!(
            output.exit.success(),
            "{script}: {} {}",
            output.exit,
            output.stderr_text()
        );
    };
    let before = peak();
    run(FILES);
    if script.contains("$f") {
        for number in 1..=2000 {
            run(&format!("f=f{number}; {script}"));
        }
    } else {
        run(script);
    }
    let growth = peak() - before;
    assert!(growth < BUDGET.as_usize(), "{script}: {} MiB", growth >> 20);
}

/// The most bytes that this process has had resident.
fn peak() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
    let kibibytes: usize = line.unwrap().trim_end_matches("kB").trim().parse().unwrap();
    kibibytes << 10
}
