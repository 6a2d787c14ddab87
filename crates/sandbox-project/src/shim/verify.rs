//! Telling what typing a tool's name would do.

use std::path::{Path, PathBuf};

use sandbox_core::{Remedy, Result};
use sandbox_process::environment::{MARKER, host_path};

use super::{BYPASS, TOOLS, folder, is_bypassed, is_inside_sandbox, search};

/// What typing a tool's name does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Status {
    /// It runs this program in the sandbox.
    Sandboxed(PathBuf),
    /// Nothing: the tool is not installed.
    Absent,
    /// It does not run in the sandbox.
    Bypassed {
        /// Why not.
        reason: String,
        /// What would mend that, where the reason does not tell.
        remedy: Option<Remedy>,
    },
}

/// [`TOOLS`], and then the names with a version that are on `PATH`.
pub fn tools_to_verify() -> Vec<String> {
    let mut others = search::tools_in(&host_path());
    others.retain(|name| !TOOLS.contains(&name.as_str()));
    TOOLS.into_iter().map(String::from).chain(others).collect()
}

/// What typing `tool` does with the current `PATH`, where the shims should be
/// running `program`.
pub fn verify(tool: &str, program: &Path) -> Result<Status> {
    let bypassed = |reason: String, remedy| Ok(Status::Bypassed { reason, remedy });
    let Ok(real) = search::real_tool(tool) else {
        return Ok(Status::Absent);
    };

    let Some(shim) = search::programs(tool).find(|path| folder::is_shim(path)) else {
        let folder = folder::path()?;
        if folder::is_shim(&folder.join(tool)) {
            return bypassed(format!("{} is not on PATH", folder.display()), None);
        }
        return bypassed("it has no shim".into(), Some(Remedy::InstallShims));
    };
    if !folder::runs(&shim, program)? {
        let reason = "its shim runs another copy of sandbox";
        return bypassed(reason.into(), Some(Remedy::InstallShims));
    }
    if search::first_on_path(tool) != Some(shim) {
        let reason = format!("{} comes before the shim on PATH", real.display());
        return bypassed(reason, None);
    }
    if is_inside_sandbox() {
        let effect = "which tells the shim that it is in a sandbox already";
        return bypassed(format!("{MARKER} is set, {effect}"), None);
    }
    if is_bypassed() {
        return bypassed(format!("{BYPASS} is exported; unset it"), None);
    }
    Ok(Status::Sandboxed(real))
}
