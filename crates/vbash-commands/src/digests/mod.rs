//! Checksums, encodings and dumps.

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[];
