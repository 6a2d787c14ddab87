//! The values of options, as they are typed in flags and policy files.

use std::path::PathBuf;

use clap::ValueEnum;
use sandbox_core::{Access, Mount};
use serde::Deserialize;

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Backend {
    /// Bash and its tools in-process, over a virtual filesystem
    Virtual,
    /// Real programs, in a bubblewrap profile
    Bwrap,
    /// Real programs, with the host's toolchains
    Landlock,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// For untrusted input
    PublicBot,
    /// For trusted jobs only: the network is on, and most of the host is readable
    TrustedMaintenance,
}

/// `DIR[:ro|:rw|:overlay]`
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct WorkspaceSpec {
    pub path: PathBuf,
    pub access: Access,
}

impl TryFrom<String> for WorkspaceSpec {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (path, access) = split_access(&text);
        Ok(Self {
            path: path.into(),
            access: access.unwrap_or(Access::ReadWrite),
        })
    }
}

/// `HOST:GUEST[:ro|:rw|:overlay]`
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct MountSpec(pub Mount);

impl TryFrom<String> for MountSpec {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (paths, access) = split_access(&text);
        // From the right, because a host path may hold a colon, as every one on Windows does.
        match paths.rsplit_once(':') {
            Some((host, guest)) if guest.starts_with('/') => Ok(Self(Mount::new(
                host,
                guest,
                access.unwrap_or(Access::ReadOnly),
            ))),
            _ => Err(format!(
                "`{text}` is not HOST:GUEST[:ro|:rw|:overlay] with an absolute GUEST"
            )),
        }
    }
}

fn split_access(text: &str) -> (&str, Option<Access>) {
    let (path, suffix) = text.rsplit_once(':').unwrap_or((text, ""));
    match suffix.to_ascii_lowercase().as_str() {
        "ro" => (path, Some(Access::ReadOnly)),
        "rw" => (path, Some(Access::ReadWrite)),
        "overlay" => (path, Some(Access::Overlay)),
        _ => (text, None),
    }
}

/// Reads a flag's value as a policy file's is read.
pub fn parse<T: TryFrom<String, Error = String>>(text: &str) -> Result<T, String> {
    text.to_owned().try_into()
}

/// `NAME=VALUE`
pub fn parse_variable(text: &str) -> Result<(String, String), String> {
    let (name, value) = text
        .split_once('=')
        .ok_or("give NAME=VALUE, or pass the host's value with --allow-env=NAME")?;
    Ok((name.into(), value.into()))
}
