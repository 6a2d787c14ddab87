//! Commands that list, find and describe files.

pub(crate) mod attributes;
mod colors;
mod df;
mod du;
mod find;
mod ls;
mod quoting;
mod stat;
mod units;

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] =
    &[&ls::DIR, &df::DF, &du::DU, &find::FIND, &ls::LS, &stat::STAT, &ls::VDIR];
