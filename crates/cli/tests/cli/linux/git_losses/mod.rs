//! Git loses nothing that it cannot see: masked files, filters, and the user's own settings.

mod filters;
mod masks;
mod settings;

use super::machine::Machine;
use crate::Finished;

const TOKEN: &str = "//registry.example.test/:_authToken=fake-token-0123456789abcdef\n";
const COMMIT_ALL: &str = "git add -A; git commit -qm all";
const CHANGED: &str = "git show --name-only --format=";

/// The options with which this machine's git may commit.
fn writing<'a>(machine: &Machine, options: &[&'a str]) -> Vec<&'a str> {
    let mut options = options.to_vec();
    if machine.setup.backend != "virtual" {
        options.push("--allow-git-write");
    }
    options
}

fn git(machine: &Machine, options: &[&str], script: &str) -> Finished {
    machine.script(&writing(machine, options), &format!("set -e; {script}"))
}

fn commit_project(machine: &Machine) {
    machine.write("a", "1\n");
    let identity = "git config user.name A; git config user.email a@example.test";
    machine.host(&format!("git init -qb main; {identity}; {COMMIT_ALL}"));
}
