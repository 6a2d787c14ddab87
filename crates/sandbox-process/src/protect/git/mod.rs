//! What the Linux backends add for git, beyond the guards that all backends share.
//!
//! `settings` gives real git the user's rules, and a definition for each filter. `masks` keeps it
//! from storing what a mask shows, and `filtered` from overwriting what it cannot store.
//! `identities` gives it the user's name, and `unattended` lets it commit without a key or an editor.

mod attributes;
mod checkouts;
mod config_text;
mod filtered;
mod identities;
mod index;
mod linked;
mod masks;
mod named_rules;
mod settings;
mod stand_in;
mod system_config;
mod trace;
mod unattended;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sandbox_core::{Denial, Guard};
use sandbox_guard::git::{Repository, is_blob_id, read_index};
use sandbox_guard::read_small;

pub(super) use self::checkouts::MaskedCheckouts;
pub(super) use self::filtered::edited_files;
pub(super) use self::linked::show_linked_repository;
pub(super) use self::masks::Traces;
pub use self::named_rules::COPIED_RULES_HEADING;
pub(super) use self::named_rules::show_named_rules;
pub(super) use self::settings::{Settings, Surroundings};
pub(super) use self::trace::Trace;
use super::baseline::FileId;

/// A repository's index, as it was before a call.
///
/// The kernel does not tell of a write that a read-only mount refused, and `git checkout` goes on
/// after one. But the index then says what the file should have become.
pub(super) struct IndexBefore {
    repository: Repository,
    checkout: PathBuf,
    file: File,
}

impl IndexBefore {
    pub(super) fn open(dot_git: &Path) -> Option<Self> {
        let repository = Repository::behind(dot_git)?;
        Some(Self {
            file: repository.open_index()?,
            checkout: dot_git.parent()?.into(),
            repository,
        })
    }

    /// The guarded files that git meant to change. `guard_on` judges a host path.
    pub(super) fn missed_updates(&self, guard_on: impl Fn(&Path) -> Option<Guard>) -> Vec<Denial> {
        let id = |file: &File| file.metadata().ok().map(|found| FileId::of(&found));
        let Some(now) = self
            .repository
            .open_index()
            .filter(|now| id(now) != id(&self.file))
        else {
            return Vec::new();
        };
        // Each path's ids before and after.
        let mut versions: BTreeMap<(PathBuf, Guard), [Option<Vec<u8>>; 2]> = BTreeMap::new();
        for (side, index) in [&self.file, &now].into_iter().enumerate() {
            read_index(&self.repository, index, |entry| {
                let path = self.checkout.join(OsStr::from_bytes(entry.path));
                if let Some(guard) = guard_on(&path) {
                    versions.entry((path, guard)).or_default()[side] = Some(entry.id.to_vec());
                }
            });
        }
        let mut denials = Vec::new();
        for ((path, guard), [before, after]) in versions {
            // As after `git add` of the user's own edit.
            let is_current = || match (&after, read_small(&path)) {
                (Some(id), Some(content)) => is_blob_id(id, &content),
                (after, content) => after.is_none() && content.is_none(),
            };
            if before != after && !is_current() {
                denials.push(Denial::Write { path, guard });
            }
        }
        denials
    }
}
