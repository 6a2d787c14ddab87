//! Sets aside what commands made for the host to run, where no mount could refuse it.
//!
//! It may be the user's own doing, so it is only renamed.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::fs::Permissions;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use sandbox_core::{Access, Denial, Mount, Policy, Result};
use sandbox_guard::git::{self, Hazard, Repository};
use sandbox_guard::names::SET_ASIDE_MARK;
use sandbox_guard::{Area, Guards};

use super::baseline::{Baseline, FileId, GitFolder};
use super::no_links::{rename_in_place, set_folder_permissions, write_new};
use super::plain_folders::PlainFolders;
use super::survey::Survey;
use super::walk::Search;
use crate::Context;

/// It leaves room for the mark in a name of 255 bytes.
const LONGEST_KEPT_NAME: usize = 200;

/// The folders that [`settle`] searches, under the guards that hold whatever the call's policy was.
pub(super) fn areas(baseline: &Baseline) -> Result<Vec<Area>> {
    let mut policy = Policy::new();
    policy.paths.allow_write = baseline.allow_write.iter().map(PathBuf::from).collect();
    for root in baseline.root_paths() {
        policy.mounts.push(Mount::new(root, "/", Access::ReadWrite));
    }
    let guards = Guards::new(&policy, None)?;
    let roots = baseline.root_paths();
    Ok(roots.map(|root| guards.area(root)).collect())
}

/// Adds each thing that it sets aside to `denials`. What was born after `ended` is left alone.
/// It gives what it found before that.
pub(super) fn settle(
    baseline: &Baseline,
    areas: &[Area],
    plain_folders: &PlainFolders,
    ended: Option<SystemTime>,
    denials: &mut Vec<Denial>,
) -> Result<Survey> {
    let mut settling = Settling {
        baseline,
        areas,
        ended,
        unlocked: Unlocked::default(),
        vetted: BTreeSet::new(),
        denials,
        outcome: Ok(()),
    };
    for path in &baseline.absent {
        settling.vacate(path.as_ref());
    }
    let skipped: Vec<PathBuf> = baseline.skipped.iter().map(PathBuf::from).collect();
    let search = Search {
        areas,
        skipped: &skipped,
        plain_folders,
        notes_plain_folders: false,
        unlock: &|folder| settling.unlocked.unlock(folder),
    };
    let survey = search.run();
    settling.review(&survey);
    settling.outcome.map(|()| survey)
}

/// What a command has put at `absent`, or in the way to it, without a grant.
pub(super) fn intruders(absent: &Path, granted: &[OsString]) -> Vec<PathBuf> {
    // Through a link, the path would name something else of the user's.
    if let Some(link) = absent.ancestors().filter(|step| step.is_symlink()).last() {
        return vec![link.into()];
    }
    let granted_paths = || granted.iter().map(Path::new);
    if absent.symlink_metadata().is_err() || granted_paths().any(|named| named == absent) {
        return Vec::new();
    }
    match absent.read_dir() {
        Ok(entries) if granted_paths().any(|named| named.starts_with(absent)) => entries
            .flatten()
            .flat_map(|entry| intruders(&entry.path(), granted))
            .collect(),
        _ => vec![absent.into()],
    }
}

struct Settling<'a> {
    baseline: &'a Baseline,
    areas: &'a [Area],
    ended: Option<SystemTime>,
    unlocked: Unlocked,
    vetted: BTreeSet<PathBuf>,
    denials: &'a mut Vec<Denial>,
    /// The first failure. The rest is still done.
    outcome: Result<()>,
}

impl Settling<'_> {
    fn vacate(&mut self, absent: &Path) {
        let mut above: Vec<&Path> = absent.ancestors().skip(1).collect();
        above.reverse();
        for folder in above.into_iter().take_while(|folder| !folder.is_symlink()) {
            if self.is_in_roots(folder) && folder.read_dir().is_err() {
                self.unlocked.unlock(folder);
            }
        }
        for path in intruders(absent, &self.baseline.allow_write) {
            if self.may_be_from_call(&path) {
                self.set_aside(&path, None);
            }
        }
    }

    fn review(&mut self, survey: &Survey) {
        // The user's own link stays when its file is removed, as by `rm -r node_modules`.
        let was_file_link = |path: &Path| {
            self.baseline
                .dependency_file_links
                .iter()
                .any(|known| known == path)
        };
        let mut links = survey.dependency_links.clone();
        links.retain(|link| link.is_dir() || !was_file_link(link));
        for path in survey.protected.union(&links) {
            if !self.is_known(path) && !self.is_inert(path, survey) && self.may_be_from_call(path) {
                self.set_aside(path, None);
            }
        }
        for dot_git in &survey.dot_gits {
            self.review_dot_git(dot_git, survey);
        }
        for folder in &survey.bare_repositories {
            self.vet(folder, survey);
        }
    }

    fn is_known(&self, path: &Path) -> bool {
        let id = FileId::at(path);
        let folder = path.parent().and_then(FileId::at);
        // A link that has moved with its folder may lead somewhere new.
        let may_have_moved = !path.is_symlink();
        self.baseline.protected.iter().any(|known| {
            // No command can replace a mount point. So in the same folder, the host has.
            let is_in_place = known.path == path.as_os_str() && known.folder == folder;
            is_in_place || may_have_moved && known.id == id
        })
    }

    /// Whether it is a folder with no protected file in it.
    fn is_inert(&self, path: &Path, survey: &Survey) -> bool {
        if survey.exempt.contains(path) {
            return true;
        }
        match path.read_dir() {
            Ok(mut entries) if !path.is_symlink() => {
                entries.all(|entry| entry.is_ok_and(|entry| self.is_inert(&entry.path(), survey)))
            }
            _ => false,
        }
    }

    fn review_dot_git(&mut self, dot_git: &Path, survey: &Survey) {
        if !self.is_protected(dot_git, survey) {
            return;
        }
        let is_pointer = dot_git.is_symlink() || !dot_git.is_dir();
        if !is_pointer {
            return self.vet(dot_git, survey);
        }
        let Some(repository) = Repository::behind(dot_git) else {
            // It could lead to a folder that a later call makes, and that is vetted then.
            return;
        };
        for top in [&repository.own, &repository.common] {
            // Nothing vets the private home, and a folder that is no repository yet could become one.
            let can_be_vetted = self.is_in_roots(top) && git::is_bare_repository(top);
            if can_be_vetted || self.known_git_folder(top).is_some() {
                self.vet(top, survey);
            } else if self.may_be_from_call(dot_git) {
                return self.set_aside(dot_git, None);
            }
        }
    }

    fn known_git_folder(&self, folder: &Path) -> Option<&GitFolder> {
        let id = FileId::at(folder);
        self.baseline
            .git_folders
            .iter()
            .find(|known| known.id == id)
    }

    /// Keeps a git folder, without what the host's git would run.
    fn vet(&mut self, top: &Path, survey: &Survey) {
        let is_read_only = self
            .known_git_folder(top)
            .is_some_and(|known| known.rebase_commands.is_none());
        if is_read_only || !self.vetted.insert(top.into()) {
            return;
        }
        self.unlocked.unlock_git_folders(top);
        for folder in git::folders_within(top) {
            let mut hazards = match self
                .known_git_folder(&folder)
                .map(|known| &known.rebase_commands)
            {
                Some(None) => Vec::new(),
                Some(Some(known)) => {
                    let mut hazards = git::rebase_hazards(&folder, known);
                    hazards.retain(|hazard| self.may_be_from_call(&hazard.path));
                    hazards
                }
                None if self.may_be_from_call(&folder) => git::hazards(&folder),
                None => Vec::new(),
            };
            hazards.retain(|hazard| !self.is_lifted(&hazard.path, survey));
            // Its `config` and `hooks` may be the user's own, and were never meant for git.
            if !git::is_within_dot_git(&folder) && self.known_git_folder(&folder).is_none() {
                let head = folder.join("HEAD");
                if !hazards.is_empty() && !self.is_lifted(&head, survey) {
                    self.set_aside(&head, None);
                }
                continue;
            }
            for Hazard {
                path,
                harmless_part,
            } in hazards
            {
                self.set_aside(&path, harmless_part);
            }
        }
    }

    fn is_protected(&self, path: &Path, survey: &Survey) -> bool {
        let mut around = self
            .areas
            .iter()
            .filter(|area| path.starts_with(area.root()));
        around.any(|area| area.protection(path, false, &survey.anchors).is_some())
    }

    fn is_lifted(&self, path: &Path, survey: &Survey) -> bool {
        let is_granted = self
            .baseline
            .allow_write
            .iter()
            .any(|named| path.starts_with(named));
        let is_named = self.baseline.allow_write.iter().any(|named| path == named);
        is_named || is_granted && git::is_within_dot_git(path) && !self.is_protected(path, survey)
    }

    fn is_in_roots(&self, path: &Path) -> bool {
        self.areas.iter().any(|area| path.starts_with(area.root()))
    }

    fn may_be_from_call(&self, path: &Path) -> bool {
        let (Some(ended), Ok(found)) = (self.ended, path.symlink_metadata()) else {
            return true;
        };
        let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(found.ctime().unsigned_abs());
        found.created().unwrap_or(changed) <= ended
    }

    fn set_aside(&mut self, path: &Path, harmless_part: Option<Vec<u8>>) {
        // It has gone with a folder above it.
        if path.symlink_metadata().is_err() {
            return;
        }
        self.unlocked.unlock(path.parent().unwrap_or(path));
        let moved_to = aside_path(path);
        let moved = rename_in_place(path, &moved_to);
        // The watch of another call has been quicker.
        if moved
            .as_ref()
            .is_err_and(|error| error.kind() == io::ErrorKind::NotFound)
        {
            return;
        }
        let restored = moved.and_then(|()| {
            let path = path.to_owned();
            self.denials.push(Denial::SetAside {
                path: path.clone(),
                moved_to,
            });
            harmless_part.map_or(Ok(()), |content| write_new(&path, &content))
        });
        if self.outcome.is_ok() {
            let advice = format!(
                "a command made {}, which the host would run; remove it",
                path.display()
            );
            self.outcome = restored.context(advice);
        }
    }
}

fn aside_path(path: &Path) -> PathBuf {
    let name = path.file_name().unwrap_or_default().as_bytes();
    let mut aside = OsString::from(OsStr::from_bytes(
        &name[..name.len().min(LONGEST_KEPT_NAME)],
    ));
    aside.push(format!("{SET_ASIDE_MARK}{}", fastrand::u32(..)));
    path.with_file_name(aside)
}

/// Folders that a command locked against their owner. Dropping this locks them again.
#[derive(Default)]
struct Unlocked(Mutex<Vec<(PathBuf, Permissions)>>);

impl Unlocked {
    fn unlock(&self, folder: &Path) {
        let Some(found) = folder
            .symlink_metadata()
            .ok()
            .filter(|found| found.is_dir())
        else {
            return;
        };
        let open = Permissions::from_mode(found.mode() | 0o700);
        if found.mode() & 0o700 != 0o700 && set_folder_permissions(folder, open).is_ok() {
            let mut unlocked = self.0.lock().unwrap_or_else(PoisonError::into_inner);
            unlocked.push((folder.into(), found.permissions()));
        }
    }

    fn unlock_git_folders(&self, top: &Path) {
        let mut pending = vec![top.to_owned()];
        while let Some(folder) = pending.pop() {
            self.unlock(&folder);
            for entry in folder.read_dir().into_iter().flatten().flatten() {
                let is_history = git::OWN_FOLDERS
                    .iter()
                    .any(|name| entry.file_name() == *name);
                if !is_history && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                    pending.push(entry.path());
                }
            }
        }
    }
}

impl Drop for Unlocked {
    fn drop(&mut self) {
        let unlocked = self.0.get_mut().unwrap_or_else(PoisonError::into_inner);
        for (folder, permissions) in unlocked.drain(..).rev() {
            // One that was set aside stays open.
            let _ = set_folder_permissions(&folder, permissions);
        }
    }
}
