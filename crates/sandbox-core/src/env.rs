//! The variables that commands start with.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// The variables that commands start with, on top of the backend's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Env {
    /// Variables to set. They win over the host's.
    pub set: BTreeMap<String, String>,
    /// Which of the host's variables pass.
    pub pass: HostEnv,
    /// The host's variables that hold the value of a secret header.
    #[serde(skip)]
    withheld: BTreeSet<Vec<u8>>,
}

/// Two variables may share a shorter value, such as `true`, by chance.
const SHORTEST_TOKEN: usize = 12;

impl Env {
    /// The host's variables that [`pass`](Self::pass) lets through, then those
    /// of [`set`](Self::set).
    pub fn variables(&self) -> BTreeMap<Vec<u8>, Vec<u8>> {
        let mut variables = BTreeMap::new();
        for (name, value) in self.pass.variables() {
            let name = name.into_encoded_bytes();
            if !self.withholds(&name) {
                variables.insert(name, value.into_encoded_bytes());
            }
        }
        for (name, value) in &self.set {
            variables.insert(name.as_bytes().to_vec(), value.as_bytes().to_vec());
        }
        variables
    }

    /// Whether the host's variable went into a secret header. Commands then get it only if
    /// [`pass`](Self::pass) names it.
    pub fn withholds(&self, name: &[u8]) -> bool {
        let is_named = match &self.pass {
            HostEnv::Named(names) => names.iter().any(|named| named.as_bytes() == name),
            HostEnv::Default | HostEnv::All => false,
        };
        self.withheld.contains(name) && !is_named
    }

    /// Withholds this variable of the host, and any other that holds its value.
    pub(crate) fn withhold(&mut self, name: &str) {
        self.withheld.insert(name.into());
        let token = std::env::var(name).unwrap_or_default();
        if token.len() < SHORTEST_TOKEN {
            return;
        }
        for (other, value) in std::env::vars_os() {
            if value.to_string_lossy().contains(&token) {
                self.withheld.insert(other.into_encoded_bytes());
            }
        }
    }

    /// Refuses what an environment, a list of `NAME=VALUE` C strings, cannot hold.
    pub(crate) fn check(&self) -> Result<()> {
        for (name, value) in &self.set {
            check_name(name)?;
            if value.contains('\0') {
                let message = format!("the value of {name} holds a NUL byte");
                return Err(Error::InvalidPolicy(message));
            }
        }
        if let HostEnv::Named(names) = &self.pass {
            for name in names {
                check_name(name)?;
            }
        }
        Ok(())
    }
}

fn check_name(name: &str) -> Result<()> {
    if name.is_empty() || name.contains(['=', '\0']) {
        let message = format!("{name:?} is not a variable name");
        return Err(Error::InvalidPolicy(message));
    }
    Ok(())
}

/// Which of the host's variables reach the sandbox.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum HostEnv {
    /// The backend's choice, which never includes a secret.
    #[default]
    Default,
    /// The backend's choice, and these.
    Named(Vec<String>),
    /// All of them. Secret files are not masked either.
    All,
}

impl HostEnv {
    /// Those that it lets through, beyond the backend's choice.
    fn variables(&self) -> Vec<(OsString, OsString)> {
        match self {
            Self::Default => Vec::new(),
            Self::Named(names) => {
                let mut variables = Vec::new();
                for name in names {
                    if let Some(value) = std::env::var_os(name) {
                        variables.push((name.into(), value));
                    }
                }
                variables
            }
            Self::All => std::env::vars_os().collect(),
        }
    }
}
