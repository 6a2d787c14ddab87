//! What a command meant to change outside its project.

use std::path::Path;

use serde::Serialize;

use crate::{Guard, Key, Remedy};

/// What a [`Denial::NoEffect`](crate::Denial::NoEffect) was meant to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Intent {
    /// Install a program or a package for the user, as `npm install -g` does.
    Install,
    /// Change the user's settings, as `git config --global` does.
    Settings,
    /// Set up git's hooks, as husky does.
    GitHooks,
    /// Change a virtual environment that lies outside the project.
    Environment,
}

impl Intent {
    /// What became of the change to `path`.
    pub(crate) fn outcome(self, path: &str) -> String {
        match self {
            Self::Install => {
                format!("installed nothing in {path}: a global install cannot leave the sandbox")
            }
            Self::Settings => {
                format!("left {path} as it was: a change to it reaches only a private copy")
            }
            Self::GitHooks => {
                format!("set up no git hooks in {path}, since the host would run them")
            }
            Self::Environment => format!("showed the virtual environment {path} read-only"),
        }
    }

    pub(crate) fn remedy(self, path: &Path) -> Option<Remedy> {
        match self {
            Self::Environment => Guard::HostRun.remedy(Key::AllowWrite, path),
            // A lasting grant for these would let any install script run code on the host.
            Self::Install | Self::Settings | Self::GitHooks => Some(Remedy::RunOutside),
        }
    }
}
