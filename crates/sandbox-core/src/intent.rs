//! What a command meant to change outside its project.

use serde::Serialize;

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
}

impl Intent {
    /// What became of the change to `path`.
    pub(crate) fn outcome(self, path: &str) -> String {
        match self {
            Self::Install => format!(
                "kept {path} from being installed for you: it is only in the sandbox's private home"
            ),
            Self::Settings => format!(
                "kept your {path} as it was: only the sandbox's private copy changed, which may not last"
            ),
            Self::GitHooks => {
                format!("kept the git hooks in {path} from being set up, since the host would run them")
            }
        }
    }
}
