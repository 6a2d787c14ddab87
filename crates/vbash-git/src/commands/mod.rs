//! The subcommands, by family.

mod edit;
mod exchange;
mod inspect;

use crate::cli::Subcommand;
use crate::prelude::*;

const FAMILIES: &[&[&dyn Subcommand]] = &[
    edit::SUBCOMMANDS,
    exchange::SUBCOMMANDS,
    inspect::SUBCOMMANDS,
];

/// Every subcommand, in no useful order.
pub fn all() -> impl Iterator<Item = &'static dyn Subcommand> {
    FAMILIES.iter().copied().flatten().copied()
}

/// Runs one as a part of another.
pub fn run(cx: &Context, name: &str, args: &[&[u8]]) -> Result<()> {
    let command = all().find(|command| command.name() == name);
    let command = command.ok_or_else(|| fatal!("'git {name}' is not implemented here"))?;
    command.run(cx, args.iter().map(|arg| arg.to_vec()).collect())
}
