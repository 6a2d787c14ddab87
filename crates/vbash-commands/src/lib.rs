//! The commands of the virtual sandbox: grep, sed, awk, jq, tar and the rest. They see the kernel, never the shell.
//!
//! Each command is one row of a table: its name, summary, options and function. `text/cat.rs` is a short example.
//!
//! This crate is a part of `vbash`, and its interface is not stable.

pub mod clock;
pub mod diff;
pub mod format;
pub mod framework;
pub mod glob;
pub mod mode;
pub mod regex;
pub mod scripting;
pub mod walk;

mod archives;
mod awk;
mod digests;
mod files;
mod jq;
mod listing;
mod math;
mod search;
mod sed;
mod system;
mod text;

use std::sync::LazyLock;

use framework::Command;
pub use text::sort::version::compare_versions;

/// Every command, under the heading of its family.
pub const FAMILIES: &[(&str, &[&dyn Command])] = &[
    ("Files", files::COMMANDS),
    ("Listing and finding files", listing::COMMANDS),
    ("Text", text::COMMANDS),
    ("Search", search::COMMANDS),
    ("sed", sed::COMMANDS),
    ("awk", awk::COMMANDS),
    ("Comparing and patching", diff::COMMANDS),
    ("Archives", archives::COMMANDS),
    ("Digests and dumps", digests::COMMANDS),
    ("Structured data", jq::COMMANDS),
    ("Arithmetic", math::COMMANDS),
    ("Scripting", scripting::COMMANDS),
    ("System", system::COMMANDS),
];

static BY_NAME: LazyLock<Vec<(&str, &dyn Command)>> = LazyLock::new(|| {
    let commands = FAMILIES.iter().flat_map(|(_, commands)| commands.iter());
    let mut table: Vec<_> = commands.map(|&command| (command.name(), command)).collect();
    table.sort_unstable_by_key(|&(name, _)| name);
    table
});

/// The command with this name.
pub fn find(name: &[u8]) -> Option<&'static dyn Command> {
    BY_NAME
        .binary_search_by_key(&name, |(known, _)| known.as_bytes())
        .ok()
        .map(|index| BY_NAME[index].1)
}

/// Every command's name, in order.
pub fn names() -> impl Iterator<Item = &'static str> {
    BY_NAME.iter().map(|&(name, _)| name)
}
