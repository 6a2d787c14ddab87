//! The subcommands, by family.

mod edit;
mod exchange;
mod inspect;

use crate::cli::Subcommand;

const FAMILIES: &[&[&dyn Subcommand]] = &[
    edit::SUBCOMMANDS,
    exchange::SUBCOMMANDS,
    inspect::SUBCOMMANDS,
];

/// Every subcommand, in no useful order.
pub fn all() -> impl Iterator<Item = &'static dyn Subcommand> {
    FAMILIES.iter().copied().flatten().copied()
}
