//! The bwrap backend.

use bwrap::{Availability, Bwrap};
use sandbox_core::Result;

use super::{Plan, trial};
use crate::{Backend, Preset};

pub(super) fn open(plan: Plan) -> Result<Bwrap> {
    let preset = match plan.config.preset.unwrap_or_default() {
        Preset::PublicBot => bwrap::Preset::PublicBot,
        Preset::TrustedMaintenance => bwrap::Preset::TrustedMaintenance,
    };
    let warn = plan.warner();
    let mut builder = Bwrap::builder(plan.policy)
        .preset(preset)
        .keep_shell_state(plan.keeps_state)
        .forward_signals(plan.options.forwards_signals)
        .wording(plan.wording)
        .on_warning(warn);
    if let Some(folder) = &plan.options.start_folder {
        builder = builder.start_in(folder);
    }
    if let Some(folder) = plan.changes_dir {
        builder = builder.keep_changes_in(folder);
    }
    builder.build()
}

pub(super) fn diagnose() -> String {
    match Availability::detect() {
        Availability::Unavailable { reason } => {
            format!("bwrap backend: unavailable: {reason}; {}", reason.fix())
        }
        _ => match trial::failure(Backend::Bwrap) {
            Some(failure) => format!("bwrap backend: unavailable: {failure}"),
            None => format!(
                "bwrap backend: available\n{}",
                trial::overlays(Backend::Bwrap)
            ),
        },
    }
}
