//! Calculators.

mod big;
mod expr;
mod factor;

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[&expr::EXPR, &factor::FACTOR];
