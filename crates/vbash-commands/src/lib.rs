//! The one table of the virtual sandbox's commands.
//!
//! A command is a row in the `COMMANDS` of its family, built with `vbash-toolkit`. The families live in crates of their
//! own, and this one only lists them, so that the shell can [`find`] a command by name. The features `git`, `http`
//! and `python` add those families.
//!
//! This crate is a part of `vbash`, and its interface is not stable.

use std::sync::LazyLock;

use vbash_toolkit::framework::Command;

const FAMILIES: &[&[&dyn Command]] = &[
    vbash_archives::archives::COMMANDS,
    vbash_archives::digests::COMMANDS,
    vbash_files::files::COMMANDS,
    vbash_files::listing::COMMANDS,
    vbash_files::search::COMMANDS,
    #[cfg(feature = "git")]
    vbash_git::COMMANDS,
    #[cfg(feature = "http")]
    vbash_http::COMMANDS,
    vbash_jq::COMMANDS,
    vbash_languages::awk::COMMANDS,
    vbash_languages::math::COMMANDS,
    vbash_languages::sed::COMMANDS,
    #[cfg(feature = "python")]
    vbash_python::COMMANDS,
    vbash_system::scripting::COMMANDS,
    vbash_system::system::COMMANDS,
    vbash_text::diff::COMMANDS,
    vbash_text::text::COMMANDS,
];

/// Sorted by name. The name is stored beside its command, so that a search makes no virtual call.
static BY_NAME: LazyLock<Vec<(&str, &dyn Command)>> = LazyLock::new(|| {
    let commands = FAMILIES.iter().copied().flatten();
    let mut table: Vec<_> = commands.map(|&command| (command.name(), command)).collect();
    table.sort_unstable_by_key(|&(name, _)| name);
    table
});

/// The command with this name.
pub fn find(name: &[u8]) -> Option<&'static dyn Command> {
    let found = BY_NAME.binary_search_by_key(&name, |(known, _)| known.as_bytes());
    found.ok().map(|index| BY_NAME[index].1)
}

/// Every command's name, in order.
pub fn names() -> impl Iterator<Item = &'static str> {
    BY_NAME.iter().map(|&(name, _)| name)
}

#[cfg(test)]
mod tests {
    #[test]
    fn no_two_commands_share_a_name() {
        let names: Vec<_> = super::names().collect();
        for pair in names.windows(2) {
            assert_ne!(pair[0], pair[1]);
        }
    }
}
