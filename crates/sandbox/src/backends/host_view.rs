//! What holds for the host commands of a virtual sandbox.

use std::ffi::OsStr;

use sandbox_core::{Enforcement, Result, Sandbox};

use super::Plan;
use crate::Backend;

/// Host commands reach more than the virtual shell does, so its own report would
/// claim too much.
pub(crate) struct HostView {
    plan: Plan,
    /// Of the shell and its host commands together.
    pub(crate) enforcement: Enforcement,
}

impl HostView {
    /// Refuses what this machine cannot enforce, before any script starts.
    pub(crate) fn new(plan: &Plan, shell: &dyn Sandbox) -> Result<Self> {
        let mut plan = plan.for_host_command();
        plan.changes_dir = shell.changes_dir().map(Into::into);
        let runner = super::open(Backend::Landlock, plan.clone())?;
        let on_host = runner.enforcement();

        let mut enforcement = shell.enforcement().clone();
        let layers = on_host.layers.join(", ");
        enforcement
            .layers
            .push(format!("except for host commands: {layers}"));
        enforcement.gaps.extend_from_slice(&on_host.gaps);
        Ok(Self { plan, enforcement })
    }

    /// Adds the host commands' side to what the shell explained.
    pub(crate) fn explain(&self, in_shell: &str, subject: Option<&OsStr>) -> Result<String> {
        let runner = super::open(Backend::Landlock, self.plan.clone())?;
        let on_host = runner.explain(subject)?;
        if on_host == in_shell {
            return Ok(on_host);
        }
        let names = self.plan.config.host_command.join(", ");
        Ok(format!(
            "in the virtual shell:\n{in_shell}\n\nfor the host commands {names}:\n{on_host}"
        ))
    }
}
