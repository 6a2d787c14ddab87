//! What a backend really enforces, as a value that the caller can read.

use std::fmt;

use serde::Serialize;

use crate::{Error, Policy, Result};

/// What holds in one sandbox on this machine.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Enforcement {
    /// `virtual`, `bwrap` or `landlock`.
    pub backend: &'static str,
    /// The mechanisms in force, such as `Landlock ABI 6`.
    pub layers: Vec<String>,
    /// The parts of the policy that are not enforced. The policy accepted each of them by name.
    pub gaps: Vec<Gap>,
}

impl Enforcement {
    /// Fails closed: every gap must be among [`Policy::accepted_gaps`].
    pub fn new(
        backend: &'static str,
        layers: Vec<String>,
        gaps: Vec<Gap>,
        policy: &Policy,
    ) -> Result<Self> {
        let refused: Vec<Gap> = gaps
            .iter()
            .filter(|gap| !policy.accepted_gaps.contains(gap.name))
            .cloned()
            .collect();
        if refused.is_empty() {
            Ok(Self {
                backend,
                layers,
                gaps,
            })
        } else {
            Err(Error::Unenforceable(refused))
        }
    }
}

/// A part of a policy that a backend cannot enforce on this machine.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Gap {
    /// The name to give to [`Policy::accept_gap`].
    pub name: &'static str,
    /// What is not enforced, and why.
    pub reason: String,
    /// How to get it enforced.
    pub fix: String,
}

impl Gap {
    /// Describes a gap.
    pub fn new(name: &'static str, reason: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            name,
            reason: reason.into(),
            fix: fix.into(),
        }
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} ({}, or accept the gap `{}`)",
            self.reason, self.fix, self.name
        )
    }
}

/// Something that a command tried and the policy blocked.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Denial {
    /// An outbound connection.
    Network {
        /// The name or address that the command asked for.
        host: String,
        /// The port.
        port: u16,
    },
}
