//! Restricts a layout by canonical host path, wherever that path shows.
//!
//! A deeper entry wins over the one above it, and a command can choose some of the paths. So the order matters: first
//! hide, then freeze what still shows, then pin what is still writable.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::Watched;
use crate::{Entry, Layout, Node, Reason};

pub(super) struct Guard<'a> {
    layout: &'a mut Layout,
    watched: Vec<Watched>,
    pinned: BTreeSet<PathBuf>,
}

impl<'a> Guard<'a> {
    pub(super) fn new(layout: &'a mut Layout) -> Self {
        Self {
            layout,
            watched: Vec::new(),
            pinned: BTreeSet::new(),
        }
    }

    pub(super) fn hide(&mut self, host: &Path, reason: Reason) {
        for guest in self.layout.guest_paths(host) {
            let is_named_outright = matches!(self.layout.covering(&guest), Some((at, Entry { reason: Reason::Mount, .. })) if at == guest);
            if !is_named_outright {
                self.layout.set(guest, Node::hiding(host), reason);
                if matches!(reason, Reason::SecretFile | Reason::Credentials) {
                    self.watched.push(Watched::new(host));
                }
            }
        }
    }

    fn writable_guests(&self, host: &Path) -> Vec<PathBuf> {
        self.layout
            .guest_paths(host)
            .into_iter()
            .filter(|guest| self.layout.is_writable(guest))
            .collect()
    }

    /// Makes `host` read-only, or sees to it that it stays absent or the same link.
    pub(super) fn freeze(&mut self, host: &Path) {
        let guests = self.writable_guests(host);
        if !guests.is_empty() && self.watched.iter().all(|watched| watched.path != host) {
            self.watched.push(Watched::new(host));
            for guest in guests
                .into_iter()
                .filter(|_| host.exists() && !host.is_symlink())
            {
                self.layout.set(guest, Node::read_only(host), Reason::Git);
            }
        }
    }

    /// A mount point cannot be renamed, so nothing can be swapped in for `host` by moving a folder above it.
    pub(super) fn pin_folders_above(&mut self, host: &Path) {
        if !self.writable_guests(host).is_empty() {
            let is_real = |folder: &&Path| folder.canonicalize().is_ok_and(|real| real == *folder);
            self.pinned
                .extend(host.ancestors().skip(1).filter(is_real).map(Path::to_owned));
        }
    }

    pub(super) fn finish(self) -> Vec<Watched> {
        for folder in &self.pinned {
            for guest in self.writable_guests(folder) {
                if let Some((_, entry)) = self.layout.covering(&guest) {
                    self.layout.set(guest, Node::writable(folder), entry.reason);
                }
            }
        }
        self.watched
    }
}
