//! Why a sandbox could not be built or used. A command that fails is an
//! [`Exit`](crate::Exit), not an error.

use std::io;

use crate::{Gap, Key, Remedy, Wording};

/// How many changed dependencies a message lists.
const CHANGES_SHOWN: usize = 20;

/// The result of a sandbox operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a sandbox could not be built or used.
///
/// As text it names its remedies by their keys. A front end that has flags or
/// methods for them uses [`worded`](Self::worded).
#[derive(Debug, thiserror::Error)]
#[error("{}", self.worded(Remedy::to_string))]
#[non_exhaustive]
pub enum Error {
    /// The policy is malformed, or names something that is not there.
    InvalidPolicy(String),
    /// The request cannot be run as given.
    InvalidRequest(String),
    /// A snapshot, a session or stored changes are damaged, or of a format that
    /// this release does not know.
    InvalidState(String),
    /// A setting asks for more than the embedder permits.
    NotPermitted {
        /// The setting.
        key: Key,
        /// What it asks for.
        reason: String,
    },
    /// Nothing ran, and the user can change that.
    Refused {
        /// What is in the way.
        reason: String,
        /// What to do about it.
        remedy: Remedy,
    },
    /// The workspace's dependencies differ from its lock. Each item tells of
    /// one path.
    DependenciesChanged(Vec<String>),
    /// The backend cannot enforce these parts of the policy here, and the
    /// policy does not accept them.
    Unenforceable(Vec<Gap>),
    /// The backend does not offer what was asked for.
    Unsupported(String),
    /// The backend cannot run on this machine.
    Unavailable {
        /// What is missing.
        reason: String,
        /// What to change on the machine.
        fix: String,
    },
    /// Setting the sandbox up failed, so nothing ran.
    Setup(String),
    /// An operation on a file or stream failed.
    Io {
        /// The path, or what was being done.
        context: String,
        /// The cause.
        source: io::Error,
    },
    /// A fault in this library ended the call.
    Internal(String),
}

impl Error {
    /// An [`Error::Io`].
    pub fn io(context: impl Into<String>, source: impl Into<io::Error>) -> Self {
        Self::Io {
            context: context.into(),
            source: source.into(),
        }
    }

    /// An [`Error::Refused`].
    pub fn refused(reason: impl Into<String>, remedy: Remedy) -> Self {
        let reason = reason.into();
        Self::Refused { reason, remedy }
    }

    /// What the user can do about it. Most errors have one remedy or none.
    pub fn remedies(&self) -> Vec<Remedy> {
        match self {
            Self::NotPermitted { key, .. } => vec![Remedy::Permit { key: *key }],
            Self::Refused { remedy, .. } => vec![remedy.clone()],
            Self::DependenciesChanged(_) => vec![Remedy::Lock],
            Self::Unenforceable(gaps) => gaps.iter().map(Gap::remedy).collect(),
            Self::Unavailable { .. } => vec![Remedy::Diagnose],
            _ => Vec::new(),
        }
    }

    /// The message, with its remedies in a front end's own words.
    pub fn worded(&self, wording: Wording) -> String {
        match self {
            Self::InvalidPolicy(message)
            | Self::InvalidRequest(message)
            | Self::InvalidState(message)
            | Self::Unsupported(message) => message.clone(),
            Self::NotPermitted { key, reason } => {
                let remedy = wording(&Remedy::Permit { key: *key });
                format!("`{key}` is not permitted: {reason}; {remedy}")
            }
            Self::Refused { reason, remedy } => format!("{reason}; {}", wording(remedy)),
            Self::DependenciesChanged(changes) => describe_changes(changes, wording),
            Self::Unenforceable(gaps) => describe_gaps(gaps, wording),
            Self::Unavailable { reason, fix } => {
                format!("{reason}; {fix}; {}", wording(&Remedy::Diagnose))
            }
            Self::Setup(message) => format!("cannot start the sandbox: {message}"),
            Self::Io { context, source } => format!("{context}: {source}"),
            Self::Internal(message) => format!("internal error: {message}"),
        }
    }
}

fn describe_changes(changes: &[String], wording: Wording) -> String {
    let mut lines = vec!["dependencies changed since they were locked:".to_owned()];
    for change in changes.iter().take(CHANGES_SHOWN) {
        lines.push(format!("  {change}"));
    }
    if changes.len() > CHANGES_SHOWN {
        lines.push(format!("  and {} more", changes.len() - CHANGES_SHOWN));
    }
    let remedy = wording(&Remedy::Lock);
    lines.push(format!(
        "if you expected that, {remedy}; if not, reinstall them"
    ));
    lines.join("\n")
}

fn describe_gaps(gaps: &[Gap], wording: Wording) -> String {
    let mut lines = vec!["cannot enforce the policy:".to_owned()];
    for gap in gaps {
        lines.push(format!("  {}", gap.worded(wording)));
    }
    lines.push(wording(&Remedy::Diagnose));
    lines.join("\n")
}
