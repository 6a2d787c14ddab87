//! `--policy FILE`: the options as TOML.

use std::collections::BTreeMap;
use std::path::Path;

use sandbox_core::{Error, Result};
use serde::{Deserialize, Deserializer, de};

use crate::options::Options;

/// The format that a file with no `version` key has, and the only one so far.
const VERSION: i64 = 1;

pub fn load(path: &Path) -> Result<Options> {
    let invalid = |cause: &dyn std::fmt::Display| {
        Error::InvalidPolicy(format!(
            "policy file {}: {}",
            path.display(),
            cause.to_string().trim_end()
        ))
    };
    let text = std::fs::read_to_string(path).map_err(|error| invalid(&error))?;
    let mut table: toml::Table = text.parse().map_err(|error| invalid(&error))?;
    if let Some(version) = table
        .remove("version")
        .filter(|version| version.as_integer() != Some(VERSION))
    {
        let version = version
            .as_integer()
            .map_or("not a number".to_owned(), |number| number.to_string());
        return Err(invalid(&format_args!(
            "its version is {version}, and this sandbox reads version {VERSION}"
        )));
    }
    let mut options = Options::deserialize(table).map_err(|error| invalid(&error))?;
    if options.offline && options.allow_net_out.is_some() {
        return Err(invalid(
            &"`offline` and `allow-net-out` contradict each other; keep one",
        ));
    }

    // Host paths are relative to the file, so that it means the same from any folder.
    let folder = path.parent().unwrap_or(path);
    let workspace = options
        .workspace
        .iter_mut()
        .map(|workspace| &mut workspace.path);
    for host in workspace
        .chain(&mut options.session)
        .chain(options.mount.iter_mut().map(|mount| &mut mount.0.host))
    {
        *host = folder.join(&*host);
    }
    Ok(options)
}

/// `true` is the flag without a value. An empty list grants nothing, although the flag without a value grants all.
pub fn all_or_list<'de, D, T>(deserializer: D) -> Result<Option<Vec<T>>, D::Error>
where
    D: Deserializer<'de>,
    T: de::DeserializeOwned,
{
    match toml::Value::deserialize(deserializer)? {
        toml::Value::Boolean(all) => Ok(all.then(Vec::new)),
        list => Ok(Some(Vec::deserialize(list).map_err(de::Error::custom)?)
            .filter(|list| !list.is_empty())),
    }
}

/// A table of variables, or a list of `NAME=VALUE`.
pub fn variables<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Vec<(String, String)>, D::Error> {
    match toml::Value::deserialize(deserializer)? {
        list @ toml::Value::Array(_) => {
            let list = Vec::<String>::deserialize(list).map_err(de::Error::custom)?;
            list.iter()
                .map(|text| crate::values::parse_variable(text).map_err(de::Error::custom))
                .collect()
        }
        table => Ok(BTreeMap::deserialize(table)
            .map_err(de::Error::custom)?
            .into_iter()
            .collect()),
    }
}
