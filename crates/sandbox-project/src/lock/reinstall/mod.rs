//! Reinstalling after a mismatch, without running what was tampered with.
//!
//! A package manager runs programs from the folder that it fills, and skips what it thinks is there. So what differs
//! is first moved out of the project, and the private home too, whose caches the same command could have changed.

mod aside;
mod home;
mod journal;
mod leftovers;
mod virtualenv;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use sandbox_core::Result;

use self::aside::Aside;
use self::home::Home;
use self::journal::Journal;
pub(super) use self::journal::{is_in_this_process, recover};
use self::virtualenv::Virtualenv;
use super::advice::node_install_folder;
use super::command::{Install, Installer};
use super::comparison::Comparison;
use super::locate::LockFiles;
use super::roots::{NODE_MODULES, VENDOR};
use super::{ChangeKind, canonical};

/// pnpm keeps a store in the project if it cannot link from its usual one.
const PNPM_STORE: &str = ".pnpm-store";

/// A reinstall under way. While it lasts, this process's sandboxes start although locked files are missing. They
/// still refuse added and modified ones. Dropping it puts everything back.
pub struct Reinstall {
    workspace: PathBuf,
    journal: Journal,
    /// The folders that stay away even if the command makes no new one.
    discarded: Vec<PathBuf>,
    /// What was added or modified, which may be the user's own work.
    edited: BTreeSet<PathBuf>,
    preparation: Option<Vec<OsString>>,
    is_finished: bool,
}

impl Reinstall {
    /// Begins one if `words` are a program and its arguments that, started in `start`, reinstall what differs from
    /// the lock. The workspace must be one that the command really writes to.
    pub fn begin(workspace: &Path, start: &Path, words: &[String]) -> Result<Option<Self>> {
        let Some(Install { installer, folder }) = Install::parse(words) else {
            return Ok(None);
        };
        let workspace = canonical(workspace)?;
        let files = LockFiles::find(&workspace)?;
        let (Some(mut lock), Ok(folder)) = (files.decode()?, start.join(folder).canonicalize())
        else {
            return Ok(None);
        };
        let project = files.project()?;
        recover(&project)?;
        let found = Comparison::make_and_refresh(&project, &mut lock)?;
        let mut differing = BTreeSet::from_iter(lock.snapshot.roots());
        differing.extend(found.roots.iter().cloned());
        differing.retain(|root| found.differs_within(root));

        let virtualenv = Virtualenv::filled_by(installer, &words[0], start, &folder)
            .and_then(|path| Virtualenv::among(&project, &differing, &path));
        let is_repaired = |root: &PathBuf| match installer {
            Installer::Npm | Installer::OtherNode => root.ends_with(NODE_MODULES),
            Installer::Bundler | Installer::Vendoring => root.ends_with(VENDOR),
            _ => virtualenv.is_some(),
        };
        let is_writable = |root: &PathBuf| project.join(root).starts_with(&workspace);
        if !differing.iter().any(is_repaired) || !differing.iter().all(is_writable) {
            return Ok(None);
        }

        let mut moved = to_move(installer, &differing, &found);
        moved.retain(|path| is_writable(path) && project.join(path).symlink_metadata().is_ok());
        let mut discarded = moved.clone();
        discarded.retain(|path| {
            let is_rebuilt =
                found.differs_within(path) && fills(installer, &project, &folder, path);
            is_rebuilt || path == PNPM_STORE
        });
        let edits = found
            .changes
            .iter()
            .filter(|change| change.kind != ChangeKind::Deleted);

        files.replace_with(&lock)?;
        let keeps_npm_cache =
            installer == Installer::Npm && home::npm_checks_all(&project, &folder);
        let home = Home::plan(&project, &workspace, keeps_npm_cache)?;
        let mut reinstall = Self {
            journal: Journal::open(Aside::plan(&project, moved)?, home)?,
            workspace,
            discarded,
            edited: edits.map(|change| change.path.clone()).collect(),
            preparation: None,
            is_finished: false,
        };
        reinstall.journal.aside.move_out()?;
        reinstall.journal.home.move_out()?;
        if let Some(virtualenv) = virtualenv {
            let old = reinstall.place();
            reinstall.preparation =
                virtualenv.seed(installer, &words[0], &old, &lock.snapshot, &found)?;
        }
        Ok(Some(reinstall))
    }

    /// Where the folders have gone.
    pub fn place(&self) -> PathBuf {
        self.journal.aside.place()
    }

    /// A program and its arguments to run in the sandbox first, which make the virtualenv usable again.
    pub fn preparation(&self) -> Option<&[OsString]> {
        self.preparation.as_deref()
    }

    /// Keeps what the command installed. Of the old files, those that are not there again stay in the
    /// [`place`](Self::place). It tells whether there are any.
    pub fn keep(mut self) -> Result<bool> {
        self.is_finished = true;
        self.journal.aside.return_missing(&self.discarded)?;
        self.journal.home.return_with_new_caches()?;
        self.journal.close()?;

        let files = LockFiles::find(&self.workspace)?;
        let Some(mut lock) = files.decode()? else {
            return Ok(true);
        };
        let project = files.project()?;
        let mut found = Comparison::make_and_refresh(&project, &mut lock)?;
        for package in leftovers::alone_in(&project, &found)? {
            lock.snapshot.forget(&package);
            found.changes.clear();
        }
        files.replace_with(&lock)?;
        // The user may have patched a file before locking it.
        self.edited
            .extend(found.changes.into_iter().map(|change| change.path));
        Ok(self.journal.aside.delete_all_but(&self.edited))
    }

    /// Puts everything back as it was.
    pub fn undo(mut self) -> Result<()> {
        self.put_back()
    }

    fn put_back(&mut self) -> Result<()> {
        self.is_finished = true;
        self.journal.aside.return_all()?;
        self.journal.home.return_as_it_was()?;
        self.journal.close()
    }
}

impl Drop for Reinstall {
    fn drop(&mut self) {
        if !self.is_finished {
            // The journal stays after a failure, so the next run tries again.
            let _ = self.put_back();
        }
    }
}

fn to_move(
    installer: Installer,
    differing: &BTreeSet<PathBuf>,
    found: &Comparison,
) -> Vec<PathBuf> {
    let mut moved = BTreeSet::new();
    for root in differing {
        let has_changed_itself = found.changes.iter().any(|change| change.path == *root);
        if installer != Installer::Bundler || !root.ends_with(VENDOR) || has_changed_itself {
            moved.insert(root.clone());
            continue;
        }
        // Beside Bundler's own folder, `vendor` holds the project's source and the gems to install from.
        for change in &found.changes {
            let below = change.path.strip_prefix(root).ok();
            moved.extend(
                below
                    .and_then(|below| below.iter().next())
                    .map(|name| root.join(name)),
            );
        }
    }
    // What the root's `node_modules` says about a package's decides whether that one is installed.
    if matches!(installer, Installer::Npm | Installer::OtherNode) {
        let roots = found.roots.iter();
        moved.extend(roots.filter(|root| root.ends_with(NODE_MODULES)).cloned());
        moved.insert(PNPM_STORE.into());
    }
    moved.into_iter().collect()
}

/// Whether an install in the host folder `folder` decides what is at `path`.
fn fills(installer: Installer, project: &Path, folder: &Path, path: &Path) -> bool {
    let path = project.join(path);
    match installer {
        Installer::Npm | Installer::OtherNode => {
            path.ends_with(NODE_MODULES)
                && node_install_folder(project, path.parent().unwrap_or(project))
                    == node_install_folder(project, folder)
        }
        Installer::Vendoring => path == folder.join(VENDOR),
        _ => false,
    }
}
