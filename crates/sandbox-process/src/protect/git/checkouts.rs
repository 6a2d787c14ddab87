//! Finds the checkouts in which a command's git could store a mask.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use sandbox_guard::git::{Repository, is_within_dot_git};

use super::settings::Settings;
use crate::{Entry, Layout, Node, Reason};

/// How many folders without a repository get rules for the one that a command may make there.
const MOST_FUTURE_CHECKOUTS: usize = 32;

/// The masks that a command's git could store.
pub(in crate::protect) struct MaskedCheckouts {
    pub(super) settings: Arc<Settings>,
    /// By their tops, as commands see those.
    pub(super) checkouts: BTreeMap<PathBuf, Checkout>,
}

pub(super) struct Checkout {
    pub(super) host: PathBuf,
    /// `None` until a command makes one.
    pub(super) folders: Option<GitFolders>,
    /// From the top, with whether each is a folder.
    pub(super) masks: BTreeMap<PathBuf, bool>,
}

/// A repository that commands can write to.
#[derive(Clone)]
pub(super) struct GitFolders {
    pub(super) own: PathBuf,
    pub(super) common: PathBuf,
    pub(super) common_on_host: PathBuf,
}

/// How commands see the repository around a folder.
#[derive(Clone)]
enum Seen {
    Absent,
    ReadOnly,
    /// With the host's top of the checkout.
    Writable(GitFolders, PathBuf),
}

impl Seen {
    fn around(host: &Path, layout: &Layout, grants: &Layout) -> Self {
        let Some((repository, top)) = Repository::around(host) else {
            return Self::Absent;
        };
        let first_guest = |host: &Path| grants.guest_paths(host).into_iter().next();
        let (Some(own), Some(common)) = (
            first_guest(&repository.own),
            first_guest(&repository.common),
        ) else {
            return Self::Absent;
        };
        if !layout.is_writable(&own) {
            return Self::ReadOnly;
        }
        let folders = GitFolders {
            own,
            common,
            common_on_host: repository.common,
        };
        Self::Writable(folders, top.into())
    }
}

impl MaskedCheckouts {
    /// `grants` is `layout` without its restrictions.
    pub(in crate::protect) fn find(
        settings: Arc<Settings>,
        layout: &Layout,
        grants: &Layout,
    ) -> Self {
        let mut found = Self {
            settings,
            checkouts: BTreeMap::new(),
        };
        let mut seen_from: BTreeMap<PathBuf, Seen> = BTreeMap::new();
        for (guest, entry) in layout.entries().filter(|(_, entry)| is_mask(entry)) {
            let Some(host) = grants
                .host_path(guest)
                .filter(|host| !is_within_dot_git(host))
            else {
                continue;
            };
            let is_folder = entry.node == Node::Empty;
            let seen = seen_from
                .entry(host.with_file_name(""))
                .or_insert_with(|| Seen::around(&host, layout, grants));
            match seen {
                Seen::Writable(folders, top) => {
                    let depth = host.iter().count() - top.iter().count();
                    found.add([guest, &host], depth, Some(folders), is_folder);
                }
                Seen::Absent if !is_folder => found.add_to_future_checkouts([guest, &host], grants),
                Seen::Absent | Seen::ReadOnly => {}
            }
        }
        found
    }

    /// A command can run `git init` in any folder above the mask.
    fn add_to_future_checkouts(&mut self, [guest, host]: [&Path; 2], grants: &Layout) {
        let above = guest.ancestors().enumerate().skip(1);
        let writable: Vec<_> = above
            .take_while(|(_, top)| grants.is_writable(top))
            .collect();
        let highest = writable.len();
        for (depth, top) in writable {
            let has_room = self.checkouts.len() < MOST_FUTURE_CHECKOUTS;
            if has_room || depth == highest || self.checkouts.contains_key(top) {
                self.add([guest, host], depth, None, false);
            }
        }
    }

    /// Adds a mask to the checkout that is `depth` folders above it.
    fn add(
        &mut self,
        [guest, host]: [&Path; 2],
        depth: usize,
        folders: Option<&GitFolders>,
        is_folder: bool,
    ) {
        let (Some(top), Some(host_top)) =
            (guest.ancestors().nth(depth), host.ancestors().nth(depth))
        else {
            return;
        };
        let checkout = self
            .checkouts
            .entry(top.into())
            .or_insert_with(|| Checkout {
                host: host_top.into(),
                folders: folders.cloned(),
                masks: BTreeMap::new(),
            });
        let path = guest.strip_prefix(top).unwrap_or(guest);
        checkout.masks.insert(path.into(), is_folder);
    }
}

fn is_mask(entry: &Entry) -> bool {
    match entry.reason {
        Reason::Guarded(guard) => guard.is_mask(),
        reason => reason == Reason::Unsearchable,
    }
}
