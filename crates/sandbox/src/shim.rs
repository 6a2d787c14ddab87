//! Shims: small scripts, first on `PATH`, that run package managers and
//! interpreters on the Landlock backend.

#[doc(hidden)]
pub use landlock_run::missed_its_purpose;
use sandbox_core::{Access, HostPattern, Result, resolve_host_path};
pub use sandbox_project::shim::{
    BYPASS, Confined, Plan, Reason, Status, TOOLS, first_on_path, hook, install, is_inside_sandbox,
    is_installed, path_line, real_tool, shimmed_tools, tools_to_verify, uninstall, verify,
};

use crate::registries::Place;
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

/// How a shimmed tool runs, starting in the current folder.
pub fn setup(call: &Confined) -> Result<Setup> {
    let project = call.project.as_deref();
    let mut config = Config::new().backend(Backend::Landlock);
    if let Some(project) = project {
        config = config.workspace(project, Access::ReadWrite);
    }
    // A folder that was deleted has no path.
    if let Ok(here) = std::env::current_dir() {
        config = config.first_folder(here);
    }
    config.allow_read = [&call.readable[..], &call.pipes].concat();
    let place = match project {
        Some(root) => Place::new(root, &resolve_host_path(".".as_ref())),
        None => Place::default(),
    };
    let registries = place.hosts(&call.tool)?;
    config.allow_net_out = Some(Allowed::Only(registries.granted));
    Ok(Setup {
        config,
        untrusted_registries: registries.untrusted,
    })
}
