//! Calculators.

mod bc;
mod big;
mod expr;
mod factor;

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[&bc::BC, &expr::EXPR, &factor::FACTOR];
