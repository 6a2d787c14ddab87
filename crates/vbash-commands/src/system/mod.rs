//! Commands that describe the virtual system, or run other commands.

mod date;
mod env;
mod launch;
mod sleep;
mod timeout;
mod yes;

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] =
    &[&date::DATE, &env::ENV, &env::PRINTENV, &sleep::SLEEP, &timeout::TIMEOUT, &yes::YES];
