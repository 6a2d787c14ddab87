//! The Python runtime that all suites share.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// Where `scripts/setup --tests` leaves the archive. `Err` has the reason for a skip.
pub fn archive() -> Result<PathBuf, String> {
    let archive = target().join("python-archive.crate");
    if !archive.is_file() {
        return Err("needs Python's archive, which `scripts/setup --tests` fetches".into());
    }
    Ok(archive)
}

/// The folder to use as `XDG_DATA_HOME`, so that `python3` works. The runtime is in its
/// `sandbox/python`, and is installed on first use. `Err` has the reason for a skip. A `#[test]`
/// says `needs = [PYTHON]`, and unwraps this.
///
/// # Panics
///
/// If the archive is there and cannot be installed.
pub fn data_home() -> Result<&'static Path, String> {
    static INSTALLED: OnceLock<Result<PathBuf, String>> = OnceLock::new();
    let archive = archive()?;
    match INSTALLED.get_or_init(|| install(&archive)) {
        Ok(folder) => Ok(folder),
        Err(complaint) => panic!("cannot install the Python runtime: {complaint}"),
    }
}

fn install(archive: &Path) -> Result<PathBuf, String> {
    // A suite is `PROFILE/deps/NAME`, and the CLI is `PROFILE/sandbox`.
    let suite = env::current_exe().unwrap();
    let cli = suite.ancestors().nth(2).unwrap().join("sandbox");
    let folder = target().join("python-data");
    let output = Command::new(&cli)
        .args(["runtime", "install", "python", "--from"])
        .arg(archive)
        .env("XDG_DATA_HOME", &folder)
        .output()
        .map_err(|error| format!("{}: {error}; run `cargo build` first", cli.display()))?;
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    Ok(folder)
}

fn target() -> PathBuf {
    let harness = Path::new(env!("CARGO_MANIFEST_DIR"));
    harness.ancestors().nth(2).unwrap().join("target")
}
