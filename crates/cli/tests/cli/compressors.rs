//! The real tools read what the virtual ones compress in pieces, and the other way round.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::{Finished, run};

const PIECE: usize = 256 << 10;

/// Noise, runs, few letters and copies of earlier parts, in stretches of all lengths.
fn content(len: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    let mut bytes = vec![0];
    while bytes.len() < len {
        let longest = 1 << random.u32(2..15);
        let count = random.usize(1..longest);
        match random.u8(..4) {
            0 => bytes.extend((0..count).map(|_| random.u8(..))),
            1 => bytes.resize(bytes.len() + count, random.u8(..)),
            2 => bytes.extend((0..count).map(|_| random.u8(b'a'..=b'e'))),
            _ => {
                let start = random.usize(..bytes.len());
                bytes.extend_from_within(start..bytes.len().min(start + count));
            }
        }
    }
    bytes.truncate(len);
    bytes
}

/// A folder with a file of each size, which is also its name.
struct Samples(TempDir);

impl Samples {
    fn of_sizes(sizes: &[usize]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for &size in sizes {
            fs::write(folder.path().join(size.to_string()), content(size)).unwrap();
        }
        Self(folder)
    }

    fn with_ours(&self, commands: &str) {
        let workspace = format!("{}:rw", self.0.path().display());
        let script = for_each_sample(commands);
        let options = ["--backend=virtual", "--timeout=5m", "--workspace"];
        run(&[&options[..], &[&workspace, "-c", &script]].concat()).printed();
    }

    fn with_real(&self, commands: &str) {
        let mut bash = Command::new("bash");
        bash.env("PATH", "/usr/bin:/bin").current_dir(&self.0);
        Finished::of(bash.args(["-c", &for_each_sample(commands)])).printed();
    }
}

/// A script that runs `commands` with `$f` as each sample, until one fails.
fn for_each_sample(commands: &str) -> String {
    format!("set -eo pipefail; for f in *[0-9]; do {commands}; done")
}

#[test(needs = [system("gzip"), system("unzip")])]
fn deflated_pieces_make_one_stream() {
    let samples = Samples::of_sizes(&[0, 1, 4095, 4096, PIECE, PIECE + 1, 2 * PIECE]);
    samples.with_ours("gzip -1 <$f >$f.1.gz; gzip -9 <$f >$f.9.gz; zip -q $f.zip $f");
    samples.with_real("for z in $f.?.gz; do gzip -d <$z | cmp - $f; done");
    samples.with_real("unzip -p $f.zip | cmp - $f");
}

#[test(needs = [system("bzip2")])]
fn bzip2_blocks_make_one_stream() {
    let samples = Samples::of_sizes(&[0, 8192, 8193, 2 * PIECE]);
    samples.with_ours("bzip2 -1 <$f >$f.bz");
    samples.with_real("bzip2 -d <$f.bz | cmp - $f");
}

#[test(needs = [system("zstd")])]
fn zstd_frames_are_read_on_both_sides() {
    let samples = Samples::of_sizes(&[0, 1, 8193, PIECE, 4 * PIECE + 1]);
    samples.with_ours("for level in 1 2 3 4; do zstd -$level <$f >$f.$level.zst; done");
    samples.with_real("for z in $f.?.zst; do zstd -d <$z | cmp - $f; done");
    samples.with_real("for o in -1 -12 --long --no-check; do zstd -q $o $f -o $f.$o.real; done");
    samples.with_ours("for z in $f.*.real; do zstd -d <$z | cmp - $f; done");
}
