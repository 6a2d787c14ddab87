//! `sandbox projects clean`

use std::path::{Path, PathBuf};

use sandbox::project::{self, Presence, Project};
use sandbox::{Error, Result, resolve_host_path};

use super::{list, printable, title};
use crate::{SUCCESS, report};

/// The status when something that was to go has stayed.
const INCOMPLETE: u8 = 1;

#[derive(clap::Args)]
pub struct Clean {
    /// Also remove unapplied changes, logins and what a moved project has; without PATH, also clean projects that are out of reach or replaced
    #[arg(long)]
    force: bool,

    /// Only say what would be removed
    #[arg(long)]
    dry_run: bool,

    /// A project, whether or not its folder is there, or an id from the list [default: those that were deleted]
    #[arg(value_name = "PATH|ID")]
    projects: Vec<PathBuf>,
}

impl Clean {
    pub fn execute(self) -> Result<u8> {
        let all = project::list()?;
        let mut chosen: Vec<&Project> = Vec::new();
        for typed in &self.projects {
            chosen.extend(named(typed, &all)?);
        }
        if self.projects.is_empty() {
            chosen.extend(all.iter().filter(|project| self.is_due(project)));
            self.sweep(&all)?;
        }

        let mut status = SUCCESS;
        for project in chosen {
            let name = title(project);
            if let Some(loss) = self.loss(project) {
                report::say(format_args!(
                    "kept {name}: {loss}; to remove it all the same, run `sandbox projects clean --force {}`",
                    project.stored.id
                ));
                if !self.projects.is_empty() {
                    status = INCOMPLETE;
                }
                continue;
            }
            let kept = list::kept(project);
            if !self.dry_run
                && let Err(error) = project.remove()
            {
                report::say(format_args!("kept {name}: {error}"));
                status = INCOMPLETE;
                continue;
            }
            report::print_line(format_args!("{} {name}: {kept}", self.verb()))?;
        }
        Ok(status)
    }

    fn is_due(&self, project: &Project) -> bool {
        match project.stored.presence {
            Presence::Gone => true,
            Presence::Unreachable | Presence::Replaced => self.force,
            _ => false,
        }
    }

    /// What it holds that nothing could bring back, unless the user has accepted losing that.
    fn loss(&self, project: &Project) -> Option<String> {
        if self.force {
            return None;
        }
        if let Some(session) = project.unapplied_changes().first() {
            let flag = report::session_flag(session);
            return Some(format!("it has changes that are not applied ({flag})"));
        }
        let stored = &project.stored;
        if let Some(folder) = &stored.replaced_files {
            let folder = printable(folder);
            return Some(format!("a reinstall left changed files in {folder}"));
        }
        if (stored.has_lock || stored.has_grants)
            && let Some(folder) = stored.moved_to()
        {
            let folder = printable(&folder);
            return Some(format!("it has moved to {folder}, whose next run takes it"));
        }
        let logins = stored.logins();
        let login = logins.first()?;
        Some(format!(
            "its private home seems to hold a login, in {login}"
        ))
    }

    /// Looks after the projects that stay.
    fn sweep(&self, all: &[Project]) -> Result<()> {
        let mut unknown = 0;
        for project in all.iter().filter(|project| !self.is_due(project)) {
            let doubt = match project.stored.presence {
                Presence::Unreachable => Some("it may be on a disk that is not mounted"),
                Presence::Replaced => Some("the folder that is there now may be the same project"),
                Presence::Unknown => {
                    unknown += 1;
                    None
                }
                _ => None,
            };
            if let Some(doubt) = doubt {
                report::say(format_args!(
                    "kept {}: {doubt}; if it is gone for good, run `sandbox projects clean {}`",
                    title(project),
                    project.stored.id
                ));
            }
            self.remove_abandoned(project)?;
        }
        if unknown > 0 {
            report::say(format_args!(
                "kept {unknown} whose folder was not recorded; `sandbox projects list` has the ids to clean them by"
            ));
        }
        Ok(())
    }

    fn remove_abandoned(&self, project: &Project) -> Result<()> {
        let folders = project.abandoned_tmp_folders();
        if !self.dry_run
            && let Err(error) = project.remove_abandoned_tmp_folders()
        {
            let name = title(project);
            report::say(format_args!("kept a session's /tmp in {name}: {error}"));
            return Ok(());
        }
        for folder in folders.into_iter().map(printable) {
            let verb = self.verb();
            report::print_line(format_args!("{verb} {folder}: /tmp of a deleted session"))?;
        }
        Ok(())
    }

    fn verb(&self) -> &'static str {
        if self.dry_run {
            "would remove"
        } else {
            "removed"
        }
    }
}

/// What is stored under an id or for a folder, or else for the project around that folder.
fn named<'a>(typed: &Path, all: &'a [Project]) -> Result<Vec<&'a Project>> {
    let having = |is_meant: &dyn Fn(&Project) -> bool| {
        Vec::from_iter(all.iter().filter(|project| is_meant(project)))
    };
    let mut found = having(&|project| typed == Path::new(&project.stored.id));
    let folder = resolve_host_path(typed);
    if found.is_empty() {
        found = having(&|project| project.stored.is_for(&folder));
    }
    if found.is_empty()
        && folder.is_dir()
        && let Some(root) = project::find(&folder)?
    {
        found = having(&|project| project.stored.is_for(&root));
    }
    if found.is_empty() {
        return Err(Error::InvalidRequest(format!(
            "nothing is kept for {}; see `sandbox projects list`",
            typed.display()
        )));
    }
    Ok(found)
}
