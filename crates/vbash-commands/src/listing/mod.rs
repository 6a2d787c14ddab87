//! Commands that list, find and describe files.

mod attributes;
mod colors;
mod ls;
mod quoting;
mod units;

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[&ls::DIR, &ls::LS, &ls::VDIR];
