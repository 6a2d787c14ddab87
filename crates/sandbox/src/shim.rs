//! Shims: small scripts, first on `PATH`, that run package managers and
//! interpreters on the Landlock backend.

use std::path::Path;

pub use landlock_run::shim::{
    Status, TOOLS, install, is_inside_sandbox, path_line, real_tool, trust_project, uninstall,
    verify,
};
use sandbox_core::{Access, HostPattern, Result};

use crate::{Allowed, Backend, Config};

/// How a shimmed tool runs in one project.
#[derive(Debug)]
#[non_exhaustive]
pub struct Setup {
    /// The project as the workspace, and the tool's registries as the network.
    pub config: Config,
    /// The registries that the project has come to name since it was trusted.
    /// They are not granted: a command could have put them there.
    pub untrusted_registries: Vec<HostPattern>,
}

/// How `tool` runs in `project`.
pub fn setup(tool: &str, project: &Path) -> Result<Setup> {
    let registries = landlock_run::shim::registries(tool, project)?;
    let mut config = Config::new()
        .backend(Backend::Landlock)
        .workspace(project, Access::ReadWrite);
    config.allow_net_out = Some(Allowed::Only(registries.granted));
    Ok(Setup {
        config,
        untrusted_registries: registries.untrusted,
    })
}
