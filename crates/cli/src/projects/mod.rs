//! `sandbox projects`

mod clean;
mod list;

use std::path::{Path, PathBuf};

use sandbox::project::{self, Notice, Project};
use sandbox::{Error, Result};

use crate::{here, report};

#[derive(clap::Subcommand)]
pub enum Action {
    /// List the projects, and what is kept for each
    List {
        /// Print one JSON object
        #[arg(long)]
        json: bool,
    },
    /// Remove what is kept for the projects that were deleted, or for those that you name
    Clean(clean::Clean),
    /// Give this project the private home and grants of the folder that was here before it
    Restore,
}

impl Action {
    pub fn execute(self) -> Result<u8> {
        // In a sandbox, the private home would pass for an empty state folder.
        if sandbox::shim::is_inside_sandbox() {
            let message = "what is kept for projects is out of reach inside a sandbox; run this in a terminal outside it";
            return Err(Error::InvalidRequest(message.into()));
        }
        match self {
            Self::List { json } => list::execute(json),
            Self::Clean(clean) => clean.execute(),
            Self::Restore => {
                let root = here::project()?;
                project::restore(&root)?;
                report::answer(format_args!("restored what was kept for {root:?}"))
            }
        }
    }
}

/// The project around the current folder, ready to have something stored for it.
pub fn current() -> Result<PathBuf> {
    let root = here::project()?;
    note(&root)?;
    Ok(root)
}

/// Records the project at `root`, and tells what that has changed.
pub fn note(root: &Path) -> Result<()> {
    project::note(root, root)?.iter().for_each(tell);
    Ok(())
}

/// Prints a notice, with the command that undoes or accepts what it tells of.
pub fn tell(notice: &Notice) {
    match notice {
        Notice::Replaced { .. } => report::say(format_args!(
            "{notice}; if it is the same project, run `sandbox projects restore`"
        )),
        Notice::NotWidened { root, .. } => report::say(format_args!(
            "{notice}; if you did, run `sandbox projects clean {}`",
            as_word(root)
        )),
        _ => report::say(notice),
    }
}

/// Its path, or else what is known of it.
fn title(project: &Project) -> String {
    let stored = &project.stored;
    match (&stored.folder, stored.presence) {
        (Some(folder), _) => printable(folder),
        (None, project::Presence::Present) => "(outside any project)".into(),
        (None, _) => "(folder not recorded)".into(),
    }
}

/// A command may have chosen the name, so it may hold a terminal's codes.
fn printable(path: &Path) -> String {
    path.to_string_lossy().replace(char::is_control, "?")
}

/// `path` as one word of a shell.
fn as_word(path: &Path) -> String {
    report::one_word(&printable(path))
}
