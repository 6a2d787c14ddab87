//! Commands that filter and rearrange text.

mod cat;

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[&cat::CAT];
