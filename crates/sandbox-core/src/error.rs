//! Why a sandbox could not be built or used. A command that fails is an
//! [`Exit`](crate::Exit), not an error.

use std::io;

use crate::{Gap, Key, Remedy, Wording};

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
    /// The workspace's dependencies differ from its lock.
    DependenciesChanged {
        /// Each tells of one path or package.
        changes: Vec<String>,
        /// A [`Remedy::Reinstall`] for each package manager that is concerned.
        reinstalls: Vec<Remedy>,
    },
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
            Self::DependenciesChanged { reinstalls, .. } => {
                [&[Remedy::Lock], reinstalls.as_slice()].concat()
            }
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
            Self::DependenciesChanged {
                changes,
                reinstalls,
            } => describe_changes(changes, reinstalls, wording),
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

fn describe_changes(changes: &[String], reinstalls: &[Remedy], wording: Wording) -> String {
    let mut lines = vec!["dependencies changed since they were locked:".to_owned()];
    for change in changes {
        lines.push(format!("  {change}"));
    }
    let accept = wording(&Remedy::Lock);
    let reinstalls: Vec<String> = reinstalls.iter().map(wording).collect();
    let undo = if reinstalls.is_empty() {
        "restore or reinstall them".to_owned()
    } else {
        reinstalls.join(", and ")
    };
    lines.push(format!("if you expected that, {accept}; if not, {undo}"));
    lines.join("\n")
}

/// Gaps often have one cause, so each fix is given once, and one remedy accepts them all.
fn describe_gaps(gaps: &[Gap], wording: Wording) -> String {
    let mut lines = vec!["cannot enforce the policy:".to_owned()];
    let mut fixes = Vec::new();
    for gap in gaps {
        lines.push(format!("  {}: {}", gap.name, gap.reason));
        if !fixes.contains(&gap.fix.as_str()) {
            fixes.push(gap.fix.as_str());
        }
    }
    let names = gaps.iter().map(|gap| gap.name.to_owned()).collect();
    let accept = wording(&Remedy::AcceptGaps { names });
    lines.push(format!("to enforce it, {}", fixes.join("; and ")));
    lines.push(format!("to do without, {accept}"));
    lines.join("\n")
}
