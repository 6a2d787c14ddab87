//! The Landlock backend.

use landlock_run::{Landlock, Support};
use sandbox_core::Result;

use super::{Plan, trial};
use crate::Backend;

pub(super) fn open(plan: Plan) -> Result<Landlock> {
    builder(plan).build()
}

pub(super) fn builder(plan: Plan) -> landlock_run::Builder {
    let warn = plan.warner();
    let mut builder = Landlock::builder(plan.policy)
        .offline(plan.config.offline)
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
    if let Some(home) = &plan.options.home {
        builder = builder.keep_home_in(home.path());
    }
    if let Some(abi) = plan.options.max_landlock_abi {
        builder = builder.max_landlock_abi(abi);
    }
    builder
}

pub(super) fn diagnose() -> String {
    let support = Support::detect();
    let report = support.to_string();
    if !support.is_usable() {
        return report;
    }
    if let Some(failure) = trial::failure(Backend::Landlock) {
        // The last line is the verdict.
        let features = report.rsplit_once('\n').unwrap_or_default().0;
        return format!("{features}\nlandlock backend: unavailable: {failure}");
    }
    if !support.has_namespaces() {
        return report;
    }
    format!("{report}\n{}", trial::overlays(Backend::Landlock))
}
