//! Reading a [`Config`] from a policy file, or from JSON.

use std::path::{Path, PathBuf};

use sandbox_core::{Error, Result, expand_home};
use serde::Deserialize;

use super::Config;

/// The format of settings that have no `version` key, and the only one so far.
const VERSION: i64 = 1;

impl Config {
    /// Reads a policy file, which is TOML. Its host paths are relative to the
    /// file, so that it means the same from any folder. Commands cannot change the
    /// file, even within a writable workspace.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = &expand_home(path.as_ref());
        let mut config = read_toml(path).map_err(|cause| {
            let cause = cause.to_string();
            Error::InvalidPolicy(format!(
                "policy file {}: {}",
                path.display(),
                cause.trim_end()
            ))
        })?;

        let folder = path.parent().unwrap_or(path);
        let mut host_paths: Vec<&mut PathBuf> = Vec::new();
        host_paths.extend(
            config
                .workspace
                .as_mut()
                .map(|workspace| &mut workspace.path),
        );
        host_paths.extend(&mut config.session);
        host_paths.extend(&mut config.audit);
        host_paths.extend(config.mount.iter_mut().map(|mount| &mut mount.host));
        host_paths.extend(&mut config.allow_read);
        host_paths.extend(&mut config.allow_write);
        for host_path in host_paths {
            // An empty one is a mistake, which must not come to grant the whole folder.
            if !host_path.as_os_str().is_empty() {
                *host_path = folder.join(expand_home(host_path));
            }
        }
        let absolute = std::path::absolute(path);
        config
            .sources
            .0
            .push(absolute.map_err(|error| Error::io(path.display().to_string(), error))?);
        Ok(config)
    }

    /// Reads a JSON object with the keys of a policy file. The error names the
    /// key that is wrong.
    pub fn from_json(text: &str) -> Result<Self> {
        read_json(text).map_err(|cause| Error::InvalidPolicy(format!("invalid config: {cause}")))
    }
}

type Cause = Box<dyn std::error::Error>;

fn read_toml(path: &Path) -> Result<Config, Cause> {
    let mut table: toml::Table = std::fs::read_to_string(path)?.parse()?;
    // First, since a later version's keys would only be called unknown.
    if let Some(version) = table.remove("version") {
        check_version(version.as_integer())?;
    }
    let config = Config::deserialize(table)?;
    // Now, while the message can name the file, and before flags replace both.
    config.network()?;
    Ok(config)
}

fn read_json(text: &str) -> Result<Config, Cause> {
    // Some editors on Windows start a file with a byte order mark.
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let mut object: serde_json::Map<_, _> = serde_json::from_str(text)?;
    if let Some(version) = object.remove("version") {
        check_version(version.as_i64())?;
    }
    Ok(serde_path_to_error::deserialize(object)?)
}

fn check_version(version: Option<i64>) -> Result<(), String> {
    let found = match version {
        Some(VERSION) => return Ok(()),
        Some(other) => other.to_string(),
        None => "not a number".into(),
    };
    Err(format!(
        "its version is {found}, and this sandbox reads version {VERSION}"
    ))
}
