//! The values of settings.

use std::fmt;
use std::str::FromStr;

use sandbox_core::{Error, Result};
use serde::de::value::StrDeserializer;
use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Serialize};

/// What runs the commands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Backend {
    /// Bash and its tools, in-process, over a virtual filesystem.
    #[default]
    Virtual,
    /// The host's programs, in a bubblewrap profile.
    Bwrap,
    /// The host's programs and the user's toolchains, under Landlock.
    Landlock,
}

impl fmt::Display for Backend {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Virtual => "virtual",
            Self::Bwrap => "bwrap",
            Self::Landlock => "landlock",
        })
    }
}

impl FromStr for Backend {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        variant_named(name)
    }
}

/// What the bwrap backend shows of the host.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Preset {
    /// For untrusted input.
    #[default]
    PublicBot,
    /// For trusted jobs only: most of the host is readable, and the network is
    /// on unless the `Config` says otherwise.
    TrustedMaintenance,
}

impl FromStr for Preset {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        variant_named(name)
    }
}

/// Reads a name as a policy file does, but in any letter case.
fn variant_named<T: DeserializeOwned>(name: &str) -> Result<T> {
    let name = name.to_ascii_lowercase();
    let deserializer = StrDeserializer::<de::value::Error>::new(&name);
    T::deserialize(deserializer).map_err(|error| Error::InvalidPolicy(error.to_string()))
}

/// Everything of a kind, or a list. As data it is `true`, `false` or the list.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Allowed<T> {
    /// Everything.
    All,
    /// These alone. An empty list allows nothing.
    Only(Vec<T>),
}

impl<T> Allowed<T> {
    /// Nothing.
    pub fn none() -> Self {
        Self::Only(Vec::new())
    }

    /// Allows `item` too.
    pub fn add(&mut self, item: T) {
        if let Self::Only(items) = self {
            items.push(item);
        }
    }

    /// Whether it allows `item`.
    pub(crate) fn contains(&self, item: &T) -> bool
    where
        T: PartialEq,
    {
        match self {
            Self::All => true,
            Self::Only(items) => items.contains(item),
        }
    }
}
