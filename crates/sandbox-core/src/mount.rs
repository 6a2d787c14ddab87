//! Host paths that a sandbox may see, and how they are written as text.

use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// What commands may do to a host path.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Access {
    /// Read it.
    #[default]
    #[serde(rename = "ro")]
    ReadOnly,
    /// Read it, and change it for real.
    #[serde(rename = "rw")]
    ReadWrite,
    /// Read a folder, and seem to change it. The host's stays as it is, until
    /// the changes are applied.
    #[serde(rename = "overlay")]
    Overlay,
}

/// The host folder that commands start in.
///
/// As text it is `DIR[:ro|:rw|:overlay]`, and writable unless said.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Workspace {
    /// The folder.
    pub path: PathBuf,
    /// What commands may do to it.
    pub access: Access,
}

impl Workspace {
    /// Describes a workspace.
    pub fn new(path: impl Into<PathBuf>, access: Access) -> Self {
        let path = path.into();
        Self { path, access }
    }

    /// The same workspace, checked, with its path canonical.
    pub(crate) fn resolve(self) -> Result<Self> {
        let path = canonical("workspace", &self.path)?;
        if !path.is_dir() {
            let message = format!("workspace {} is not a folder", path.display());
            return Err(Error::InvalidPolicy(message));
        }
        Ok(Self::new(path, self.access))
    }
}

impl FromStr for Workspace {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (path, access) = split_access(text);
        Ok(Self::new(path, access.unwrap_or(Access::ReadWrite)))
    }
}

/// A host file or folder, shown inside the sandbox.
///
/// As text it is `HOST:GUEST[:ro|:rw|:overlay]`, and read-only unless said.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Mount {
    /// The path on the host.
    pub host: PathBuf,
    /// The absolute path that commands see.
    pub guest: String,
    /// What commands may do to it.
    #[serde(default)]
    pub access: Access,
}

impl Mount {
    /// Describes a mount.
    pub fn new(host: impl Into<PathBuf>, guest: impl Into<String>, access: Access) -> Self {
        Self {
            host: host.into(),
            guest: guest.into(),
            access,
        }
    }

    /// The same mount, checked, with the host path canonical and the guest path
    /// normalised.
    pub fn resolve(self) -> Result<Self> {
        let guest = normalise_guest(&self.guest)?;
        let host = canonical("mount", &self.host)?;
        Ok(Self::new(host, guest, self.access))
    }
}

impl FromStr for Mount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (paths, access) = split_access(text);
        // From the right, because a host path may hold a colon, as every one on
        // Windows does.
        match paths.rsplit_once(':') {
            Some((host, guest)) if guest.starts_with('/') => {
                Ok(Self::new(host, guest, access.unwrap_or(Access::ReadOnly)))
            }
            _ => Err(Error::InvalidPolicy(format!(
                "`{text}` is not HOST:GUEST[:ro|:rw|:overlay] with an absolute GUEST"
            ))),
        }
    }
}

/// Takes a final `:ro`, `:rw` or `:overlay` off. Any other ending is a part of
/// the path.
fn split_access(text: &str) -> (&str, Option<Access>) {
    let Some((path, suffix)) = text.rsplit_once(':') else {
        return (text, None);
    };
    match suffix.to_ascii_lowercase().as_str() {
        "ro" => (path, Some(Access::ReadOnly)),
        "rw" => (path, Some(Access::ReadWrite)),
        "overlay" => (path, Some(Access::Overlay)),
        _ => (text, None),
    }
}

pub(crate) fn normalise_guest(guest: &str) -> Result<String> {
    let mut names: Vec<&str> = guest.split('/').collect();
    names.retain(|name| !matches!(*name, "" | "."));

    let is_below_root = guest.starts_with('/') && !names.is_empty();
    if !is_below_root || names.contains(&"..") || guest.contains('\0') {
        let rule = "must be absolute, below `/` and free of `..`";
        let message = format!("the mount's guest path `{guest}` {rule}");
        return Err(Error::InvalidPolicy(message));
    }
    Ok(format!("/{}", names.join("/")))
}

/// `path`, with the user's home in place of a leading `~`.
pub fn expand_home(path: &Path) -> PathBuf {
    let Ok(rest) = path.strip_prefix("~") else {
        return path.to_owned();
    };
    match std::env::home_dir() {
        Some(home) => home.components().chain(rest.components()).collect(),
        None => path.to_owned(),
    }
}

/// Where a host path leads: absolute, and canonical as far as it exists.
pub fn resolve_host_path(path: &Path) -> PathBuf {
    let path = expand_home(path);
    let absolute = std::path::absolute(&path).unwrap_or(path);
    for folder in absolute.ancestors() {
        if let Ok(mut resolved) = folder.canonicalize() {
            resolved.extend(absolute.components().skip(folder.components().count()));
            return resolved;
        }
    }
    absolute
}

fn canonical(role: &str, path: &Path) -> Result<PathBuf> {
    expand_home(path)
        .canonicalize()
        .map_err(|error| Error::InvalidPolicy(format!("{role} {}: {error}", path.display())))
}
