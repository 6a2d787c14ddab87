//! Calculators.

mod bc;
pub(crate) mod big;
mod expr;
mod factor;

use vbash_toolkit::framework::Command;

/// The family's rows of the command table.
pub const COMMANDS: &[&dyn Command] = &[&bc::BC, &expr::EXPR, &factor::FACTOR];
