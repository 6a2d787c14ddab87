//! Noting an apply that had to leave the upper folder as it was.

use std::collections::HashMap;
use std::io;

use sandbox_core::Result;

use crate::baseline::{Entry, Version};
use crate::review::Review;
use crate::side::{Effort, Shape};
use crate::stamp::Written;

/// It is in the layer's folder while the upper one may hold copies of what was applied.
pub(super) const MARK: &str = "applied";

/// The files that are about to be put in place, by their changes' positions.
pub(crate) struct Staged(pub HashMap<usize, Written>);

impl Review {
    /// Makes the host's new files what later changes are compared with. A write that came too late
    /// for the apply is then one of those.
    pub fn note_applied(mut self, written: &[usize], staged: &Staged) -> Result<()> {
        for change in &self.changes {
            // It lies in a new folder, which the host may have by now.
            if self.baseline.recorded(&change.path).is_none() {
                self.baseline.set(&change.path, Entry::of(Version::Absent));
            }
        }
        for &index in written {
            let entry = self.as_applied(index, staged).unwrap_or(Entry::UNKNOWN);
            self.baseline.set(&self.changes[index].path, entry);
        }
        self.layer.save(&mut self.baseline)?;
        // Without it, the copies stay until the host moves on.
        self.layer.dir().write(MARK, "").ok();
        Ok(())
    }

    fn as_applied(&self, index: usize, staged: &Staged) -> io::Result<Entry> {
        let change = &self.changes[index];
        let host = &self.sides.host;
        let found = host.look_up(&change.path)?;
        let entry = Entry::at(
            &self.sides,
            &change.path,
            found.as_ref(),
            Effort::unhurried(),
        );

        // The user may have been quick to change it.
        let found = host.look_up(&change.path)?;
        Ok(match change.new {
            None if found.is_some() => Entry::of(Version::Absent),
            None => entry,
            Some(new) if new.is_folder() && found.as_ref().map(Shape::of) == Some(new) => entry,
            Some(_) if found.as_ref().map(Written::of) == staged.0.get(&index).copied() => entry,
            Some(_) => Entry::UNKNOWN,
        })
    }
}
