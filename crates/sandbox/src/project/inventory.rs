//! What the user's state folder holds, project by project.

use std::path::{Path, PathBuf};

use sandbox_core::Result;

use super::{Presence, Stored};
use crate::claim::Claim;
use crate::kept;
use crate::session_tmp::SessionTmp;

/// All that is kept for one project.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Project {
    /// Its folder, private home, lock and grants.
    pub stored: Stored,
    /// The session folders of its [kept runs](crate::kept_sessions).
    runs: Vec<PathBuf>,
    tmps: Vec<SessionTmp>,
}

/// Every project that has something kept, by its path.
pub fn list() -> Result<Vec<Project>> {
    let mut projects: Vec<Project> = Stored::all()?.into_iter().map(Project::new).collect();
    for (run, folder) in kept::all_runs()? {
        owner_of(&folder, &mut projects).runs.push(run);
    }
    for tmp in SessionTmp::all() {
        let project = match &tmp.session {
            Some(session) => owner_of(session.parent().unwrap_or(session), &mut projects),
            None => {
                let mut stored = Stored::nothing_for(&tmp.path);
                stored.id = tmp.name();
                stored.folder = None;
                stored.presence = Presence::Unknown;
                added(stored, &mut projects)
            }
        };
        project.tmps.push(tmp);
    }
    let order = |project: &Project| project.stored.folder.clone().ok_or(());
    projects.sort_by_key(order);
    Ok(projects)
}

/// The project that the canonical `folder` belongs to, or belonged to. It is added if need be.
fn owner_of<'a>(folder: &Path, projects: &'a mut Vec<Project>) -> &'a mut Project {
    let index_of = |root: &Path| {
        let id = Stored::nothing_for(root).id;
        projects.iter().position(|project| project.stored.id == id)
    };
    let root = super::find(folder).ok().flatten();
    let index = match &root {
        Some(root) => index_of(root),
        None => folder.ancestors().find_map(index_of),
    };
    let stored = Stored::nothing_for(root.as_deref().unwrap_or(folder));
    let Some(index) = index else {
        return added(stored, projects);
    };
    let project = &mut projects[index];
    if project.stored.folder.is_none() && project.stored.id == stored.id {
        project.stored.folder = stored.folder;
        project.stored.presence = stored.presence;
    }
    project
}

fn added(stored: Stored, projects: &mut Vec<Project>) -> &mut Project {
    let index = projects.len();
    projects.push(Project::new(stored));
    &mut projects[index]
}

impl Project {
    fn new(stored: Stored) -> Self {
        Self {
            stored,
            runs: Vec::new(),
            tmps: Vec::new(),
        }
    }

    /// The session folders of its kept runs that have changes which are not applied.
    pub fn unapplied_changes(&self) -> Vec<&Path> {
        let runs = self.runs.iter().map(PathBuf::as_path);
        runs.filter(|run| kept::has_unapplied(run)).collect()
    }

    /// The folders that are `/tmp` to the sessions in it.
    pub fn tmp_folders(&self) -> Vec<&Path> {
        self.tmps.iter().map(|tmp| tmp.path.as_path()).collect()
    }

    /// Those whose session has been removed, while the project is still there.
    pub fn abandoned_tmp_folders(&self) -> Vec<&Path> {
        self.abandoned().map(|tmp| tmp.path.as_path()).collect()
    }

    fn abandoned(&self) -> impl Iterator<Item = &SessionTmp> {
        let is_present = self.stored.presence == Presence::Present;
        let tmps = self.tmps.iter();
        tmps.filter(move |tmp| is_present && tmp.is_abandoned())
    }

    /// Removes the [`abandoned_tmp_folders`](Self::abandoned_tmp_folders).
    pub fn remove_abandoned_tmp_folders(&self) -> Result<()> {
        self.abandoned().try_for_each(|tmp| tmp.claim()?.remove())
    }

    /// Removes all of it, unapplied changes and logins too. Nothing is removed while a command uses any.
    pub fn remove(&self) -> Result<()> {
        self.stored.remove_after(|| {
            let runs = self.runs.iter().map(|run| kept::claim(run));
            let tmps = self.tmps.iter().map(SessionTmp::claim);
            let claims: Vec<_> = runs.chain(tmps).collect::<Result<_>>()?;
            claims.into_iter().try_for_each(Claim::remove)
        })
    }
}
