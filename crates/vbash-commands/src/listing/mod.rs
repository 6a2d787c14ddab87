//! Commands that list, find and describe files.

pub(crate) mod attributes;
mod colors;
mod find;
mod ls;
mod quoting;
mod units;

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[&ls::DIR, &find::FIND, &ls::LS, &ls::VDIR];
