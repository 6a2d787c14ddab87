//! Shims: small scripts, first on `PATH`, that run package managers and interpreters in the sandbox.

mod registries;

use std::env;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sandbox_core::{Error, Remedy, Result};
use sandbox_process::environment::{MARKER, host_path};
use sandbox_process::{Context, quote};

pub use self::registries::{Registries, registries, trust_project};
use sandbox_project::state;

/// The tools that get a shim.
pub const TOOLS: [&str; 17] = [
    "npm", "npx", "pnpm", "yarn", "bun", "node", "uv", "pip", "pip3", "poetry", "python",
    "python3", "cargo", "go", "ruby", "bundle", "composer",
];

const HEADER: &str = "#!/bin/sh\n# sandbox shim 1\n";

fn folder() -> Result<PathBuf> {
    state::state_folder("shims")
}

/// The line of shell that puts the shims first on `PATH`.
pub fn path_line() -> Result<String> {
    Ok(format!(
        "export PATH={}:\"$PATH\"",
        String::from_utf8_lossy(&quote(folder()?.as_os_str()))
    ))
}

/// Writes the shims. Each one runs `COMMAND... TOOL ARGUMENT...`, where `command` starts with an absolute path.
pub fn install(command: &[&OsStr]) -> Result<()> {
    let quoted: Vec<Vec<u8>> = command.iter().map(|word| quote(word)).collect();
    for tool in TOOLS {
        let path = folder()?.join(tool);
        state::store(
            &path,
            &[
                HEADER.as_bytes(),
                b"exec ",
                &quoted.join(&b' '),
                format!(" {tool} \"$@\"\n").as_bytes(),
            ]
            .concat(),
        )?;
        fs::set_permissions(&path, Permissions::from_mode(0o755)).context(path.display())?;
    }
    Ok(())
}

/// Removes the shims and nothing else, and tells how many there were.
pub fn uninstall() -> Result<usize> {
    let folder = folder()?;
    let shims: Vec<PathBuf> = TOOLS
        .iter()
        .map(|tool| folder.join(tool))
        .filter(|path| is_shim(path))
        .collect();
    shims
        .iter()
        .try_for_each(|shim| fs::remove_file(shim).context(shim.display()))?;
    let _ = fs::remove_dir(folder);
    Ok(shims.len())
}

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

/// What typing `tool` does with the current `PATH`, where the shims should be
/// running `program`.
pub fn verify(tool: &str, program: &Path) -> Result<Status> {
    let bypassed = |reason: String, remedy| Ok(Status::Bypassed { reason, remedy });
    let folder = folder()?;
    let Ok(real) = real_tool(tool) else {
        return Ok(Status::Absent);
    };

    let script = state::load(&folder.join(tool))?.unwrap_or_default();
    if !script.starts_with(HEADER.as_bytes()) {
        return bypassed("it has no shim".into(), Some(Remedy::InstallShims));
    }
    let expected = [HEADER.as_bytes(), b"exec ", &quote(program.as_os_str())].concat();
    if !script.starts_with(&expected) {
        let reason = "its shim runs another copy of sandbox";
        return bypassed(reason.into(), Some(Remedy::InstallShims));
    }
    if !host_path().iter().any(|entry| is_shim_folder(entry)) {
        return bypassed(format!("{} is not on PATH", folder.display()), None);
    }
    let first = which::which(tool).unwrap_or_else(|_| real.clone());
    if !is_shim(&first) {
        return bypassed(
            format!("{} comes before the shim on PATH", first.display()),
            None,
        );
    }
    if is_inside_sandbox() {
        let effect = "which tells the shim that it is in a sandbox already";
        return bypassed(format!("{MARKER} is set, {effect}"), None);
    }
    Ok(Status::Sandboxed(real))
}

/// The program that a shim stands in for: the first on `PATH` that is not a shim.
pub fn real_tool(tool: &str) -> Result<PathBuf> {
    let missing =
        || Error::InvalidRequest(format!("{tool} is not installed: PATH has only its shim"));
    which::which_all(tool)
        .into_iter()
        .flatten()
        .find(|path| !is_shim(path))
        .ok_or_else(missing)
}

/// Whether this process runs in a sandbox, where a shim must not start another.
pub fn is_inside_sandbox() -> bool {
    env::var_os(MARKER).is_some()
}

pub(crate) fn is_shim_folder(entry: &Path) -> bool {
    entry.ends_with("shims") && is_shim(&entry.join(TOOLS[0]))
}

fn is_shim(path: &Path) -> bool {
    let mut start = [0; HEADER.len()];
    let read = |mut file: fs::File| std::io::Read::read_exact(&mut file, &mut start);
    path.is_file() && fs::File::open(path).and_then(read).is_ok() && start == HEADER.as_bytes()
}
