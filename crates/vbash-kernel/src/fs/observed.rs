//! Telling an observer of changes to the host's files.

use sandbox_core::{Action, FileChange};

use super::host::HostName;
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
        let Some(observed) = self.observed.get() else {
            return;
        };
        let is_draft = self.is_draft(&name.dir, name.name.as_encoded_bytes());
        if is_draft || !name.dir.is_guarded() {
            return;
        }
        let path = name.path();
        let written = (change != FileChange::Removed).then(|| path.as_os_str().as_encoded_bytes());
        // A loop that appends to one file, or a copy that then sets its times, is one change.
        let last = observed.last_written.replace(written.map(<[u8]>::to_vec));
        if change == FileChange::Modified && last.as_deref() == written {
            return;
        }
        observed.observer.tell(|| Action::FileChanged {
            path,
            change,
            overlay: !name.dir.is_real(),
        });
    }
}
