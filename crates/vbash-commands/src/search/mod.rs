//! Commands that search files and names.

mod grep;
mod lines;
mod xargs;

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[&grep::GREP, &grep::EGREP, &grep::FGREP, &xargs::XARGS];
