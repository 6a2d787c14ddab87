//! Archivers and compressors.

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[];
