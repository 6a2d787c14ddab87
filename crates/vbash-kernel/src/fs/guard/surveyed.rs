//! The guards on a listing that a survey made on another thread.

use bstr::ByteSlice;

use crate::fs::host::HostDir;
use crate::fs::replacement::DRAFT_PREFIX;
use crate::{DirEntry, Kind, Process};

impl Process {
    /// Whether commands may see these `entries` of `folder`, which lies below `top`, with no further
    /// check. If so, the guards learn of the links among them, as from any listing.
    pub(in crate::fs) fn admits_listing(
        &self,
        top: &HostDir,
        folder: &[u8],
        entries: &[DirEntry],
    ) -> bool {
        let may_be_draft = |entry: &DirEntry| entry.name.starts_with(DRAFT_PREFIX.as_bytes());
        if entries.iter().any(may_be_draft) {
            return false;
        }
        if !top.is_guarded() {
            return true;
        }
        let mut path = top.path().to_owned();
        for name in folder.split_str("/").filter(|name| !name.is_empty()) {
            let Ok(name) = top.os_name(name) else {
                return false;
            };
            path.push(name);
        }
        if self.look_around(top).is_err() {
            return false;
        }
        let mut anchors = self.kernel.vfs.guards.anchors.borrow_mut();
        if top.area().secrecy_of(&path, &anchors).is_some() {
            return false;
        }
        for entry in entries {
            let Ok(name) = top.os_name(&entry.name) else {
                return false;
            };
            anchors.add_entry(top.area(), &path, name, entry.kind == Kind::Symlink);
        }
        true
    }
}
