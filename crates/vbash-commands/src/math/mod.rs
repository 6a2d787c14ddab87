//! Calculators.

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[];
