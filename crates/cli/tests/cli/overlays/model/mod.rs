//! Seeded sequences of edits on both sides, commits, partial applies, discards, kills and full
//! disks, in which nothing may be lost.
//!
//! Every write is one line that no other write has. A side *removes* a line by deleting or
//! overwriting a file in which it saw that line. Every other line must last.
//!
//! `SANDBOX_MODEL_SEEDS=FIRST..END` runs other seeds than the few of the test suite.

mod checks;
mod edits;
mod job;
mod steps;
mod world;

use std::ops::Range;
use std::process::Command;

use self::world::World;
use super::wedges::SMALL_DISKS;
use crate::Finished;

const SEEDS: &str = "SANDBOX_MODEL_SEEDS";
/// It is set in the namespace, and names the folder that the disks are mounted in.
const DISKS: &str = "SANDBOX_MODEL_DISKS";

fn seeds() -> Range<u64> {
    let Ok(range) = std::env::var(SEEDS) else {
        return 0..25;
    };
    let (first, end) = range.split_once("..").unwrap();
    first.parse().unwrap()..end.parse().unwrap()
}

/// Only a mount namespace can have disks that small, so the test starts itself again in one.
fn run_sequences(test: &str, backends: &[&'static str], run: fn(World)) {
    if let Some(disks) = std::env::var_os(DISKS) {
        let mut count = 0;
        for seed in seeds() {
            run(World::new(disks.as_ref(), backends, seed));
            count += 1;
        }
        println!("{count} sequences held");
        return;
    }
    let disks = tempfile::tempdir().unwrap();
    let mount = r#"for disk in host session; do
            mkdir "$0/$disk"; mount -t tmpfs -o size=4M,nr_inodes=700 none "$0/$disk"
        done; exec "$@""#;
    let mut inside = Command::new("unshare");
    inside.args(["--map-root-user", "--mount", "sh", "-ec", mount]);
    inside
        .arg(disks.path())
        .arg(std::env::current_exe().unwrap());
    inside.args(["--exact", &format!("overlays::model::{test}")]);
    let finished = Finished::of(inside.env(DISKS, disks.path()));
    let held = format!("{} sequences held", seeds().count());
    assert!(
        finished.stdout.contains(&held),
        "{}{}",
        finished.stdout,
        finished.stderr
    );
}

#[test(needs = [SMALL_DISKS, system("git")])]
fn nothing_is_lost_on_virtual() {
    run_sequences(
        "nothing_is_lost_on_virtual",
        &["virtual"],
        World::run_sequence,
    );
}

#[test(needs = [SMALL_DISKS, LANDLOCK, system("git")])]
fn nothing_is_lost_on_landlock() {
    run_sequences(
        "nothing_is_lost_on_landlock",
        &["landlock"],
        World::run_sequence,
    );
}

#[test(needs = [SMALL_DISKS, BWRAP, system("git")])]
fn nothing_is_lost_on_bwrap() {
    run_sequences("nothing_is_lost_on_bwrap", &["bwrap"], World::run_sequence);
}

#[test(needs = [SMALL_DISKS, BWRAP, LANDLOCK, system("git")])]
fn nothing_is_lost_between_backends() {
    run_sequences(
        "nothing_is_lost_between_backends",
        &["virtual", "landlock", "bwrap"],
        World::run_sequence,
    );
}

#[test(needs = [SMALL_DISKS, system("git")])]
fn nothing_is_lost_beside_a_virtual_job() {
    let run = World::run_sequence_beside_a_job;
    run_sequences("nothing_is_lost_beside_a_virtual_job", &["virtual"], run);
}

#[test(needs = [SMALL_DISKS, BWRAP, LANDLOCK, system("git")])]
fn nothing_is_lost_under_a_mount() {
    let run = World::run_sequence_beside_a_job;
    run_sequences("nothing_is_lost_under_a_mount", &["landlock", "bwrap"], run);
}
