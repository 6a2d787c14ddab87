//! The guards on a provider's files. It may well show a real project, so the rules that go by names
//! hold as they do on the host. Those that follow the host's links and git's settings cannot.

use std::io::{self, Read};
use std::path::PathBuf;

use sandbox_core::{Denial, Guard, ProvidedFile};
use sandbox_guard::git::is_harmless_change;
use sandbox_guard::{Anchors, LARGEST_INSPECTED, Mask, Protection, Secrecy};

use super::ProvidedName;
use crate::fs::guard::{Change, Exemption};
use crate::fs::path::split_last;
use crate::fs::resolve::{Node, ResolvedPath};
use crate::{Buffer, Denials, Errno, Metadata, Open, Process, Result};

impl ProvidedName {
    fn secrecy(&self) -> Option<Secrecy> {
        let area = &self.mount.area;
        area.secrecy_of(self.guarded_path(), &Anchors::default())
    }

    /// The guard that this entry of a moving folder would lose or evade, if it became `new`. A secret
    /// may move with its folder, as long as it stays one.
    pub(super) fn obstacle_to_move(&self, new: &Self, is_folder: bool) -> Option<(PathBuf, Guard)> {
        let path = self.guarded_path();
        match self
            .secrecy()
            .filter(|&secrecy| new.secrecy() != Some(secrecy))
        {
            Some(Secrecy::Hidden(guard)) => Some((path.into(), guard)),
            Some(_) if !is_folder => Some((path.into(), Guard::SecretFile)),
            _ => {
                let area = &self.mount.area;
                area.protection_lost_by_name((path, new.guarded_path()), is_folder)
            }
        }
    }

    fn protection(&self) -> Option<Protection> {
        let area = &self.mount.area;
        area.protection(self.guarded_path(), false, &Anchors::default())
    }
}

impl Process {
    fn provided_mask(&self, name: &ProvidedName, found: ProvidedFile) -> Result<Option<Mask>> {
        let Some(secrecy) = name.secrecy() else {
            return Ok(None);
        };
        let is_own = self.kernel.vfs.provided.own.contains(name);
        if is_own || found.is_folder && !secrecy.covers_folders() {
            return Ok(None);
        }
        if !secrecy.depends_on_content() {
            return Ok(secrecy.mask_untracked(Vec::new()));
        }
        let answers = &self.kernel.vfs.provided.answers;
        loop {
            let moves = answers.folder_moves();
            let file = self.open_unguarded(name, Some(found), Open::READ)?;
            let mut start = Buffer::new();
            io::copy(&mut Read::take(file, LARGEST_INSPECTED + 1), &mut start)?;
            // Otherwise the name may mean another file by now.
            if answers.folder_moves() == moves {
                return Ok(secrecy.mask_untracked(start.into_parts().0));
            }
        }
    }

    /// What a command gets for a masked file or folder, with a denial. `None` for any other.
    pub(in crate::fs) fn shown_in_place_of(
        &self,
        name: &ProvidedName,
        found: ProvidedFile,
    ) -> Result<Option<Vec<u8>>> {
        let Some(Mask { guard, content }) = self.provided_mask(name, found)? else {
            return Ok(None);
        };
        let path = name.guarded_path().into();
        self.shared::<Denials>().note(Denial::Read { path, guard });
        Ok(Some(content))
    }

    /// A name's attributes, as commands see them.
    pub(in crate::fs) fn describe_provided(
        &self,
        name: &ProvidedName,
        mut found: ProvidedFile,
    ) -> Result<Metadata> {
        // Git tells by the real size that a file has not changed.
        let is_git = self.git_folder.borrow().is_some();
        if !is_git && let Some(mask) = self.provided_mask(name, found)? {
            found.size = mask.content.len() as u64;
        }
        Ok(self.kernel.vfs.provided_metadata(name, found))
    }

    /// Notes that what is now at `name` is this call's own.
    pub(super) fn note_own_provided(&self, name: &ProvidedName) -> Result<()> {
        let starts_rule = |protection: Protection| protection.start == name.guarded_path();
        if name.secrecy().is_some() || name.protection().is_some_and(starts_rule) {
            self.kernel.vfs.provided.own.insert(name)?;
        }
        Ok(())
    }

    pub(in crate::fs) fn is_provided_stand_in(&self, name: &ProvidedName) -> bool {
        self.kernel.vfs.provided.stand_ins.contains(name)
    }

    pub(in crate::fs) fn set_provided_stand_in(&self, name: &ProvidedName, is_stand_in: bool) {
        let stand_ins = &self.kernel.vfs.provided.stand_ins;
        if is_stand_in {
            // Without memory for it, the call has been stopped.
            stand_ins.insert(name).ok();
        } else {
            stand_ins.remove(name);
        }
    }

    /// Fails, and notes the denial, if a guard refuses the change.
    pub(in crate::fs) fn check_provided_change(
        &self,
        resolved: &ResolvedPath,
        name: &ProvidedName,
        change: Change,
    ) -> Result<()> {
        name.require_writable()?;
        let state = &self.kernel.vfs.provided;
        if name.is_top() || self.is_provided_stand_in(name) {
            return Ok(());
        }
        if let Some(guard) = self.provided_masking_guard(resolved, name)? {
            return Err(self.refuse(name.guarded_path().into(), guard));
        }
        let Some(protection) = name.protection() else {
            return Ok(());
        };
        let mut above = std::iter::successors(Some(name.clone()), ProvidedName::parent);
        let start = above.find(|folder| folder.guarded_path() == protection.start);
        let exemption = Exemption {
            area: &name.mount.area,
            path: name.guarded_path(),
            kind: change.kind_at(resolved),
            is_in_own_repository: start.is_some_and(|start| state.own.contains(&start)),
        };
        if self.is_exempt(resolved, &exemption, &protection, change) {
            return Ok(());
        }
        Err(self.refuse(protection.unit, protection.guard))
    }

    /// A masked file cannot be changed either, and nothing is added to a hidden folder.
    fn provided_masking_guard(
        &self,
        resolved: &ResolvedPath,
        name: &ProvidedName,
    ) -> Result<Option<Guard>> {
        let (judged, found) = match (&resolved.node, name.parent()) {
            (Some(Node::Provided(_, found)), _) => (name.clone(), *found),
            (_, Some(folder)) => (folder, ProvidedFile::folder()),
            (_, None) => return Ok(None),
        };
        if let Some(mask) = self.provided_mask(&judged, found)? {
            return Ok(Some(mask.guard));
        }
        let area = &name.mount.area;
        let is_only_readable = area.is_only_readable(name.guarded_path(), &Anchors::default());
        Ok(is_only_readable.then_some(Guard::ReadOnly))
    }

    /// Fails if a guard would refuse a new file at the path `missing` below `name`.
    pub(in crate::fs) fn require_unprotected(
        &self,
        name: &ProvidedName,
        missing: &[u8],
    ) -> Result<()> {
        match name.child(missing)?.protection() {
            Some(protection) => Err(self.refuse(protection.unit, protection.guard)),
            None => Ok(()),
        }
    }

    /// The text of `target`, tokens included, if it is this repository's config and only a harmless
    /// change could pass the guards.
    pub(in crate::fs) fn own_provided_config(
        &self,
        target: &ResolvedPath,
    ) -> Result<Option<Buffer>> {
        let git_folder = self.git_folder.borrow().clone().unwrap_or_default();
        let is_own = split_last(&target.path) == (&git_folder, b"config");
        let Some(name) = target.provided()?.filter(|_| is_own) else {
            return Ok(None);
        };
        name.require_writable()?;
        let guard_of = |name: &ProvidedName| name.protection().map(|protection| protection.guard);
        let above = name.parent().as_ref().and_then(guard_of);
        let is_in_control = above.is_some_and(|guard| guard != Guard::GitHistory);
        if guard_of(&name) != Some(Guard::GitControl) || is_in_control {
            return Ok(None);
        }
        let Some(Node::Provided(_, found)) = target.node else {
            return Ok(Some(Buffer::new()));
        };
        let mask = self.provided_mask(&name, found)?;
        if found.is_folder || mask.is_some_and(|mask| mask.guard != Guard::Token) {
            return Ok(None);
        }
        let file = self.open_unguarded(&name, Some(found), Open::READ)?;
        file.read_to_end().map(Some)
    }

    /// Puts `new` in place of that text, unless it would make git run anything.
    pub(in crate::fs) fn write_provided_config(
        &self,
        target: &ResolvedPath,
        old: &[u8],
        new: &[u8],
    ) -> Result<()> {
        let name = target.provided()?.ok_or(Errno::Invalid)?;
        let found = match target.node {
            Some(Node::Provided(_, found)) => Some(found),
            _ => None,
        };
        let path = name.guarded_path();
        let git_folder = path.parent().unwrap_or(path);
        if !is_harmless_change(git_folder, found.map(|_| old), new) {
            return Err(self.refuse_setting(path.into()));
        }
        let file = self.open_unguarded(&name, found, Open::TRUNCATE)?;
        file.write_all(new)?;
        drop(file);
        self.send_closed_files()
    }
}
