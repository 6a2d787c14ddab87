//! Telling an observer of changes to the host's files.

use std::path::PathBuf;

use sandbox_core::{Action, FileChange};

use super::host::HostName;
use super::provided::ProvidedName;
use crate::{Error, Process, Result};

impl Process {
    /// Runs `step`, which does `change` to `name`.
    pub(super) fn changing<T>(
        &self,
        name: &HostName,
        change: FileChange,
        step: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let outcome = step();
        // The limit on disk strikes once the change is made.
        if matches!(outcome, Ok(_) | Err(Error::Stopped)) {
            self.tell_change(name, change);
        }
        outcome
    }

    pub(super) fn tell_change(&self, name: &HostName, change: FileChange) {
        if self.observed.get().is_none() {
            return;
        }
        let is_draft = self.is_draft(&name.dir, name.name.as_encoded_bytes());
        if is_draft || !name.dir.is_guarded() {
            return;
        }
        self.tell_of_path(name.path(), change, !name.dir.is_real());
    }

    /// A provided file has no host path, so the observer gets the one that commands see.
    pub(super) fn tell_provided_change(&self, name: &ProvidedName, change: FileChange) {
        if self.observed.get().is_some() && !self.is_provided_stand_in(name) {
            self.tell_of_path(name.guarded_path().into(), change, false);
        }
    }

    fn tell_of_path(&self, path: PathBuf, change: FileChange, overlay: bool) {
        let Some(observed) = self.observed.get() else {
            return;
        };
        let written = (change != FileChange::Removed).then(|| path.as_os_str().as_encoded_bytes());
        // A loop that appends to one file, or a copy that then sets its times, is one change.
        let last = observed.last_written.replace(written.map(<[u8]>::to_vec));
        if change == FileChange::Modified && last.as_deref() == written {
            return;
        }
        observed.observer.tell(|| Action::FileChanged {
            path,
            change,
            overlay,
        });
    }
}
