//! Reading a [`Config`] from a policy file, or from JSON.

use std::path::Path;

use sandbox_core::{Error, Result};
use serde::Deserialize;

use super::Config;

/// The format of settings that have no `version` key, and the only one so far.
const VERSION: i64 = 1;

impl Config {
    /// Reads a policy file, which is TOML. Its host paths are relative to the
    /// file, so that it means the same from any folder.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let mut config = read_toml(path).map_err(|cause| {
            let cause = cause.to_string();
            Error::InvalidPolicy(format!(
                "policy file {}: {}",
                path.display(),
                cause.trim_end()
            ))
        })?;

        let folder = path.parent().unwrap_or(path);
        if let Some(workspace) = &mut config.workspace {
            workspace.path = folder.join(&workspace.path);
        }
        if let Some(session) = &mut config.session {
            *session = folder.join(&*session);
        }
        for mount in &mut config.mount {
            mount.host = folder.join(&mount.host);
        }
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
