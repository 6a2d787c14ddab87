//! What holds for the host commands of a virtual sandbox.

use std::ffi::OsStr;

use sandbox_core::{Enforcement, Result, Sandbox};

/// Host commands reach more than the virtual shell does, so its own report would
/// claim too much.
pub(crate) struct HostView {
    /// Gives a handle on the sandbox that they run in.
    runner: Box<dyn Fn() -> Box<dyn Sandbox> + Send + Sync>,
    names: String,
    /// Of the shell and its host commands together.
    pub(crate) enforcement: Enforcement,
}

impl HostView {
    #[cfg(all(feature = "virtual", feature = "landlock", target_os = "linux"))]
    pub(crate) fn new(
        shell: &dyn Sandbox,
        names: &[String],
        runner: impl Fn() -> Box<dyn Sandbox> + Send + Sync + 'static,
    ) -> Self {
        let on_host = runner().enforcement().clone();
        let mut enforcement = shell.enforcement().clone();
        let layers = on_host.layers.join(", ");
        enforcement
            .layers
            .push(format!("except for host commands: {layers}"));
        enforcement.gaps.extend_from_slice(&on_host.gaps);
        Self {
            runner: Box::new(runner),
            names: names.join(", "),
            enforcement,
        }
    }

    /// Adds the host commands' side to what the shell explained.
    pub(crate) fn explain(&self, in_shell: &str, subject: Option<&OsStr>) -> Result<String> {
        let on_host = (self.runner)().explain(subject)?;
        if on_host == in_shell {
            return Ok(on_host);
        }
        let names = &self.names;
        Ok(format!(
            "in the virtual shell:\n{in_shell}\n\nfor the host commands {names}:\n{on_host}"
        ))
    }
}
