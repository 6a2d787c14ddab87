//! Which variables reach a sandbox.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use sandbox_core::{Env, HostEnv};
use sandbox_settings::is_secret_variable;

/// Variables by name.
pub type Variables = BTreeMap<Vec<u8>, Vec<u8>>;

/// Set in every sandbox, to the backend's name, so that a shim does not start another one.
pub const MARKER: &str = "SANDBOX_ACTIVE";

/// The host's variables, except for those that look secret.
pub fn ordinary_host_variables() -> Variables {
    let ordinary = std::env::vars_os().filter(|(name, value)| {
        !is_secret_variable(&name.to_string_lossy(), &value.to_string_lossy())
    });
    ordinary
        .map(|(name, value)| (name.into_vec(), value.into_vec()))
        .collect()
}

/// What every sandbox sets, unless the host or the policy does.
pub fn defaults() -> Variables {
    // Root has no capabilities in there, so an archive's owners cannot be restored.
    nix::unistd::geteuid()
        .is_root()
        .then(|| variable("TAR_OPTIONS", "--no-same-owner"))
        .into_iter()
        .collect()
}

/// What a policy adds below a backend's own variables, and what it adds above them.
pub fn from_policy(env: &Env) -> (Variables, Variables) {
    let is_explicit =
        |name: &[u8]| env.pass != HostEnv::All || env.set.keys().any(|set| set.as_bytes() == name);
    env.variables()
        .into_iter()
        .partition(|(name, _)| !is_explicit(name))
}

/// A variable, as an item of [`Variables`].
pub fn variable(name: &str, value: impl AsRef<OsStr>) -> (Vec<u8>, Vec<u8>) {
    (name.into(), value.as_ref().as_bytes().to_vec())
}

/// The entries of the host's `PATH`.
pub fn host_path() -> Vec<PathBuf> {
    std::env::split_paths(
        &std::env::var_os("PATH").unwrap_or_else(|| "/usr/local/bin:/usr/bin:/bin".into()),
    )
    .collect()
}

/// A `PATH` variable.
pub fn path_variable<'a>(entries: impl IntoIterator<Item = &'a Path>) -> (Vec<u8>, Vec<u8>) {
    let entries: Vec<&[u8]> = entries
        .into_iter()
        .map(|entry| entry.as_os_str().as_bytes())
        .collect();
    ("PATH".into(), entries.join(&b':'))
}
