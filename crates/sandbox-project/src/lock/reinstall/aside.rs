//! Dependency folders that are out of the way for a reinstall.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use cap_std::ambient_authority;
use cap_std::fs::Dir;
use sandbox_core::Result;
use sandbox_process::Context;
use serde::{Deserialize, Serialize};

use crate::state;

/// Holds them in the project, if that is on another filesystem than the state folder.
const IN_PROJECT: &str = ".sandbox-replaced";
/// Within the place, takes what a failed command left.
const UNFINISHED: &str = ".unfinished";

/// Commands can put links in the project, so every path there is opened through a [`Dir`].
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Aside {
    project: OsString,
    /// The project or the state folder.
    base: OsString,
    /// Within the base. Each path has the same name below it as in the project.
    place: OsString,
    paths: Vec<OsString>,
}

impl Aside {
    /// Makes a place for `paths`, which are relative to the project.
    pub(super) fn plan(project: &Path, paths: Vec<PathBuf>) -> Result<Self> {
        let in_state = state::create_folder(&state::state_path("replaced", project)?)?;
        let (base, folder) = if can_rename(project, &in_state) {
            (in_state.as_path(), "")
        } else {
            (project, IN_PROJECT)
        };
        let place = new_place(base, folder).context(base.join(folder).display())?;
        Ok(Self {
            project: project.into(),
            base: base.into(),
            place: place.into(),
            paths: paths.into_iter().map(Into::into).collect(),
        })
    }

    pub(super) fn project(&self) -> &Path {
        self.project.as_ref()
    }

    pub(super) fn place(&self) -> PathBuf {
        Path::new(&self.base).join(&self.place)
    }

    pub(super) fn move_out(&self) -> Result<()> {
        self.for_each_path("set aside", |project, place, path| {
            place.create_dir_all(path.parent().unwrap_or(path))?;
            project.rename(path, place, path)
        })
    }

    /// Returns those that nothing has taken the place of, except for the `discarded`.
    pub(super) fn return_missing(&self, discarded: &[PathBuf]) -> Result<()> {
        self.for_each_path("put back", |project, place, path| {
            let is_discarded = discarded.iter().any(|discarded| discarded == path);
            if is_discarded || exists(project, path) || !exists(place, path) {
                return Ok(());
            }
            project.create_dir_all(path.parent().unwrap_or(path))?;
            place.rename(path, project, path)
        })
    }

    /// Returns all, in place of what a command has made.
    pub(super) fn return_all(&self) -> Result<()> {
        self.for_each_path("put back", |project, place, path| {
            if exists(place, path) && exists(project, path) {
                let unfinished = Path::new(UNFINISHED).join(path);
                place.create_dir_all(unfinished.parent().unwrap_or(path))?;
                project.rename(path, place, unfinished)?;
            }
            Ok(())
        })?;
        self.return_missing(&[])?;
        self.delete_all_but(&BTreeSet::new());
        Ok(())
    }

    /// Tells whether anything is left.
    pub(super) fn delete_all_but(&self, kept: &BTreeSet<PathBuf>) -> bool {
        if let Ok(place) = self.open_place() {
            prune(&place, Path::new(""), kept);
        }
        self.remove_place_if_empty()
    }

    /// Tells whether the place is still there.
    pub(super) fn remove_place_if_empty(&self) -> bool {
        let Ok(base) = open(self.base.as_ref()) else {
            return false;
        };
        let is_left = base.remove_dir(&self.place).is_err();
        let holds_no_place = base
            .read_dir(IN_PROJECT)
            .is_ok_and(|entries| entries.count() == 1);
        if holds_no_place
            && base
                .remove_file(Path::new(IN_PROJECT).join(".gitignore"))
                .is_ok()
        {
            let _ = base.remove_dir(IN_PROJECT);
        }
        is_left
    }

    fn open_place(&self) -> io::Result<Dir> {
        // What is in it gets deleted, so a link must not lead to something that commands cannot change, such as `.git`.
        if self.place().canonicalize()? != self.place() {
            return Err(io::Error::other("it has been replaced by a link"));
        }
        open(self.base.as_ref())?.open_dir(&self.place)
    }

    fn for_each_path(
        &self,
        verb: &str,
        step: impl Fn(&Dir, &Dir, &Path) -> io::Result<()>,
    ) -> Result<()> {
        let project = open(self.project()).context(self.project().display())?;
        let place = self.open_place().context(self.place().display())?;
        for path in self.paths.iter().map(Path::new) {
            let action = format!(
                "cannot {verb} {path:?}, by way of {}",
                self.place().display()
            );
            step(&project, &place, path).context(action)?;
        }
        Ok(())
    }
}

pub(super) fn open(folder: &Path) -> io::Result<Dir> {
    Dir::open_ambient_dir(folder, ambient_authority())
}

pub(super) fn exists(folder: &Dir, path: &Path) -> bool {
    folder.symlink_metadata(path).is_ok()
}

/// The kernel compares the mounts before it looks for the name, so this moves nothing.
fn can_rename(from: &Path, to: &Path) -> bool {
    let name = format!("{IN_PROJECT}-probe-{}", std::process::id());
    let outcome = fs::rename(to.join(&name), from.join(&name));
    !outcome.is_err_and(|error| error.kind() == io::ErrorKind::CrossesDevices)
}

/// Makes the first of `folder/1`, `folder/2` and so on that is free.
fn new_place(base: &Path, folder: &str) -> io::Result<PathBuf> {
    let base = open(base)?;
    let folder = Path::new(folder);
    if folder == IN_PROJECT && !exists(&base, folder) {
        base.create_dir(folder)?;
        base.write(folder.join(".gitignore"), "*\n")?;
    }
    if folder == IN_PROJECT && !base.symlink_metadata(folder)?.is_dir() {
        return Err(io::ErrorKind::NotADirectory.into());
    }
    let mut number = 1;
    loop {
        let place = folder.join(number.to_string());
        match base.create_dir(&place) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            outcome => return outcome.map(|()| place),
        }
    }
}

/// What cannot be deleted only takes up room, so failures are ignored.
fn prune(folder: &Dir, path: &Path, kept: &BTreeSet<PathBuf>) {
    for entry in folder.entries().into_iter().flatten().flatten() {
        let path = path.join(entry.file_name());
        if !entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            if !kept.contains(&path) {
                let _ = entry.remove_file();
            }
            continue;
        }
        // What lies below a path sorts right after it.
        let next_kept = kept.range(path.clone()..).next();
        if !next_kept.is_some_and(|next| next.starts_with(&path)) {
            let _ = folder.remove_dir_all(entry.file_name());
        } else if let Ok(inner) = entry.open_dir() {
            prune(&inner, &path, kept);
            let _ = entry.remove_dir();
        }
    }
}
