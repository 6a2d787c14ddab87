//! What a backend really enforces, as a value that the caller can read.

use std::fmt;

use serde::Serialize;

use crate::{Error, Key, Policy, Remedy, Result, Wording};

/// What holds in one sandbox on this machine.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Enforcement {
    /// The backend's name, such as `virtual`, `bwrap` or `landlock`.
    pub backend: &'static str,
    /// The mechanisms in force, such as `Landlock ABI 6`.
    pub layers: Vec<String>,
    /// The parts of the policy that are not enforced. The policy accepted each
    /// of them by name.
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
        let mut refused = gaps.clone();
        refused.retain(|gap| !policy.accepted_gaps.contains(gap.name));
        if !refused.is_empty() {
            return Err(Error::Unenforceable(refused));
        }
        Ok(Self {
            backend,
            layers,
            gaps,
        })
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

    /// How to run in spite of it.
    pub fn remedy(&self) -> Remedy {
        Remedy::set(Key::AcceptGap, self.name)
    }

    /// What is not enforced, and both ways out, in one line.
    pub fn worded(&self, wording: Wording) -> String {
        let remedy = wording(&self.remedy());
        format!("{}; {}, or {remedy}", self.reason, self.fix)
    }
}

impl fmt::Display for Gap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.worded(Remedy::to_string))
    }
}
