//! Guarded files that the host has given a second name.

use std::collections::BTreeMap;
use std::fs::DirEntry;
use std::os::unix::fs::{DirEntryExt, MetadataExt};
use std::path::Path;

use sandbox_core::Guard;

use crate::files::entries;
use crate::names::{fold, is_dependency_folder, is_dot_git, may_be_protected};
use crate::{Anchors, Area, Secrecy};

/// What holds for one inode.
struct Verdicts {
    device: u64,
    secrecy: Option<Secrecy>,
    guard: Option<Guard>,
}

impl Anchors {
    /// Guards every other name that a guarded file has in `area`. It searches all of
    /// the area, so call it only after meeting a file with several names.
    pub fn add_hard_links(&mut self, area: &Area) {
        if !self.searched_for_hard_links.insert(area.root().into()) {
            return;
        }
        let mut linked = BTreeMap::new();
        for_each_file(area, Repositories::Skipped, |folder, file| {
            if let Some(verdicts) = self.verdicts_if_linked(area, folder, file) {
                linked.insert(file.ino(), verdicts);
            }
        });
        if linked.is_empty() {
            return;
        }
        for_each_file(area, Repositories::Entered, |_, file| {
            let Some(verdicts) = linked.get(&file.ino()) else {
                return;
            };
            if file
                .metadata()
                .is_ok_and(|found| found.dev() == verdicts.device)
            {
                if let Some(secrecy) = verdicts.secrecy {
                    self.mask(file.path(), secrecy);
                }
                if let Some(guard) = verdicts.guard {
                    self.insert(file.path(), guard);
                }
            }
        });
    }

    fn verdicts_if_linked(&self, area: &Area, folder: &Path, file: &DirEntry) -> Option<Verdicts> {
        let name = file.file_name();
        let secrecy = area.secrecy(folder, &name, self);
        let folder_name = fold(folder.file_name().unwrap_or_default());
        // Nearly every protected folder's name starts with a dot.
        let is_worth_asking =
            may_be_protected(&folder_name, &fold(&name)) || folder.to_string_lossy().contains("/.");
        let protection = is_worth_asking.then(|| area.protection(&file.path(), false, self));
        let guard = protection.flatten().map(|protection| protection.guard);
        if secrecy.is_none() && guard.is_none() {
            return None;
        }
        let found = file.metadata().ok().filter(|found| found.nlink() > 1)?;
        let device = found.dev();
        Some(Verdicts {
            device,
            secrecy,
            guard,
        })
    }
}

/// What a search does at a `.git`. Only the rare search for a file that is known to have another name pays for entering it.
#[derive(Clone, Copy, PartialEq)]
enum Repositories {
    Skipped,
    Entered,
}

fn for_each_file(area: &Area, repositories: Repositories, mut visit: impl FnMut(&Path, &DirEntry)) {
    let mut folders = vec![area.root().to_owned()];
    while let Some(folder) = folders.pop() {
        for entry in entries(&folder) {
            let name = entry.file_name();
            let name = fold(&name);
            let is_skipped = is_dependency_folder(&name)
                || (is_dot_git(&name) && repositories == Repositories::Skipped);
            match entry.file_type() {
                Ok(kind) if kind.is_file() => visit(&folder, &entry),
                Ok(kind) if kind.is_dir() && !is_skipped => {
                    folders.push(entry.path());
                }
                _ => {}
            }
        }
    }
}
