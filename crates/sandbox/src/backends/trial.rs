//! Runs a command on a Linux backend, so that the diagnosis calls nothing available that a run then fails on.

use std::fs;

use sandbox_core::{Access, Error, Result, Sandbox};
use sandbox_overlay::TemporaryFolder;
use sandbox_process::home;

use crate::{Backend, Builder, Config, Permissions};

/// The gaps that a machine alone can give the trial. The diagnosis names them already.
const GAPS: [&str; 3] = ["isolation", "landlock", "secret-files"];

/// Why `backend` cannot run a command in an ordinary project, if it cannot.
pub(super) fn failure(backend: Backend) -> Option<String> {
    run(backend, Access::ReadWrite).err().map(describe)
}

/// A line on overlays, for a backend that works without one.
pub(super) fn overlays(backend: Backend) -> String {
    match run(backend, Access::Overlay) {
        Ok(()) => format!("{backend} overlays: available"),
        Err(error) => format!("{backend} overlays: unavailable: {}", describe(error)),
    }
}

fn describe(error: Error) -> String {
    match error {
        // Its remedy is to read this very report.
        Error::Unavailable { reason, fix } => format!("{reason}; {fix}"),
        other => other.to_string(),
    }
}

fn run(backend: Backend, access: Access) -> Result<()> {
    let project = TemporaryFolder::new("sandbox-trial-")?;
    // Masking it takes the mounts that only newer kernels have.
    let secret = project.path().join(".env");
    fs::write(&secret, "KEY=value\n").map_err(|error| Error::io("writing a trial file", error))?;

    let mut config = Config::new()
        .backend(backend)
        .workspace(project.path(), access);
    config.accept_gap = GAPS.map(String::from).into();
    let mut permissions = Permissions::all();
    permissions.project_home = false;
    let mut builder = Builder::new(config, permissions).single_call();
    // The filesystem matters, and a run's changes are kept on that of the state folder.
    let state = home::state_folder().filter(|folder| access == Access::Overlay && folder.is_dir());
    let changes = state.and_then(|folder| TemporaryFolder::new_in(&folder, "trial-").ok());
    if let Some(changes) = &changes {
        builder = builder.keep_changes_in(changes.path());
    }

    let output = builder.open()?.exec("echo > written")?;
    if output.exit.success() {
        return Ok(());
    }
    let status = output.exit.status();
    let complaint = output.stderr_text();
    Err(Error::Setup(format!(
        "a trial command gave status {status}: {}",
        complaint.trim()
    )))
}
