//! Saved grants: `sandbox allow` and `revoke`, their use in runs, and the terminal's question.

mod agent;
mod question;
mod saving;
mod using;

use std::path::PathBuf;

use super::machine::{Finish, Machine};
use crate::Finished;

fn cli(machine: &Machine, words: &[&str]) -> Finished {
    machine.sandbox(words).finish()
}

#[track_caller]
fn allow(machine: &Machine, words: &[&str]) {
    cli(machine, &[&["allow"], words].concat()).succeeded();
}

fn listing(machine: &Machine) -> String {
    cli(machine, &["allow"]).succeeded().stdout
}

fn global_file(machine: &Machine) -> PathBuf {
    machine.home.join(".local/share/sandbox/grants/global")
}

/// Runs the line at the end of each message in a shell, as a user would, and gives their number.
#[track_caller]
fn paste(machine: &Machine, messages: &str) -> usize {
    let lines = messages
        .lines()
        .filter_map(|line| line.split_once("with: sandbox "));
    let paste = |(_, words)| machine.host(&format!("{} {words}", machine.sandbox));
    lines.map(paste).count()
}
