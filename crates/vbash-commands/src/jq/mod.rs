//! jq, and yq for other formats.

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[];
