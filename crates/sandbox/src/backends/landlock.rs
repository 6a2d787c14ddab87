//! The Landlock backend.

use landlock_run::Landlock;
use sandbox_core::Result;

use super::Plan;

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
