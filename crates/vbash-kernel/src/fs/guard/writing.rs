//! What commands cannot change or create.

use std::path::{Path, PathBuf};

use sandbox_core::{Denial, Guard};
use sandbox_guard::names::fold;
use sandbox_guard::{Area, Protection, Secrecy, git};

use crate::fs::host::{HostDir, HostName};
use crate::fs::path::split_last;
use crate::fs::resolve::{Dir, Follow, Node, ResolvedPath};
use crate::{Denials, Errno, Error, Kind, Process, Result, ResultExt};

/// What is about to happen to a name.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::fs) enum Change {
    /// It gets new content or attributes, or a further name.
    Modify,
    /// It is moved away.
    Move,
    Remove,
    /// Something of this kind is put there, whether or not the name is taken.
    Put(Kind),
}

impl Change {
    /// What the name is, or is about to be.
    pub(in crate::fs) fn kind_at(self, resolved: &ResolvedPath) -> Kind {
        match (self, &resolved.node) {
            (Self::Put(kind), _) => kind,
            (_, Some(node)) => node.kind(),
            (_, None) => Kind::File,
        }
    }
}

/// A protected path whose change may be allowed all the same.
pub(in crate::fs) struct Exemption<'a> {
    pub(in crate::fs) area: &'a Area,
    pub(in crate::fs) path: &'a Path,
    pub(in crate::fs) kind: Kind,
    /// Whether this call made the `.git` that protects it.
    pub(in crate::fs) is_in_own_repository: bool,
}

impl Process {
    /// Fails if a guard would refuse a file at `path`, whose folders need not exist yet. It lets a
    /// command that changes many files refuse before it has changed any.
    pub fn require_unguarded(&self, path: &[u8]) -> Result<()> {
        let mut existing = path;
        let resolved = loop {
            if let Some(resolved) = self.resolve(existing, Follow::Never).optional()? {
                break resolved;
            }
            existing = split_last(existing).0;
            if existing.is_empty() {
                return Ok(());
            }
        };
        if existing == path {
            return self.check_change(&resolved, Change::Put(Kind::File));
        }
        if let Some(name) = resolved.provided()? {
            return self.require_unprotected(&name, &path[existing.len() + 1..]);
        }
        let Some(name) = host_name(&resolved)?.filter(|name| name.dir.is_real()) else {
            return Ok(());
        };
        self.look_around_for_writing(&name.dir)?;
        let missing = name.dir.os_name(&path[existing.len() + 1..])?;
        match self.protection(&name.dir, &name.path().join(missing), false) {
            Some(protection) => Err(self.refuse(protection.unit, protection.guard)),
            None => Ok(()),
        }
    }

    /// Fails, and notes the denial, if a guard refuses the change. It does not tick, unless it must
    /// ask a provider.
    pub(in crate::fs) fn check_change(
        &self,
        resolved: &ResolvedPath,
        change: Change,
    ) -> Result<()> {
        if let Some(name) = resolved.provided()? {
            return self.check_provided_change(resolved, &name, change);
        }
        let Some(name) = host_name(resolved)? else {
            return Ok(());
        };
        name.require_writable()
            .inspect_err(|_| self.note_linked_repository(&name))?;
        let path = name.path();
        if name.is_root() || !name.dir.is_guarded() || self.is_stand_in(&path) {
            return Ok(());
        }
        self.look_around_for_writing(&name.dir)?;
        if let Some(Node::Host(_, metadata)) = &resolved.node {
            self.look_for_other_names(&name, metadata);
        }
        if let Some(guard) = self.masking_guard(resolved, &name, &path) {
            return Err(self.refuse(path, guard));
        }
        // An overlay takes anything, and holds it back when it is applied.
        if !name.dir.is_real() {
            return Ok(());
        }

        let kind = change.kind_at(resolved);
        let was_link = resolved
            .node
            .as_ref()
            .is_some_and(|node| node.kind() == Kind::Symlink);
        if let Some(protection) =
            self.protection(&name.dir, &path, was_link || kind == Kind::Symlink)
            && !self.is_exempt_on_host(resolved, &name, &protection, change, kind)
        {
            // Whoever removes a folder of a repository is removing all of it.
            let is_whole = change == Change::Remove
                && protection.guard == Guard::GitHistory
                && protection.unit.is_dir();
            let unit = if is_whole {
                protection.start
            } else {
                protection.unit
            };
            return Err(self.refuse(unit, protection.guard));
        }
        if matches!(change, Change::Put(_)) && resolved.node.is_none() {
            self.check_new_repository(&name)?;
        }
        Ok(())
    }

    /// A masked file cannot be changed either, or a command would destroy what it cannot see.
    fn masking_guard(
        &self,
        resolved: &ResolvedPath,
        name: &HostName,
        path: &Path,
    ) -> Option<Guard> {
        let area = name.dir.area();
        if let Some(Node::Host(_, metadata)) = &resolved.node {
            if let Some(mask) = self.mask(name, metadata) {
                return Some(mask.guard);
            }
            let anchors = self.kernel.vfs.guards.anchors.borrow();
            return area
                .is_only_readable(path, &anchors)
                .then_some(Guard::ReadOnly);
        }
        let Secrecy::Hidden(guard) = self.secrecy(name)? else {
            return None;
        };
        // A new file may match a glob, but nothing is added to a folder that the host has.
        let anchors = self.kernel.vfs.guards.anchors.borrow();
        let is_in_hidden = area
            .secrecy_of(name.dir.path(), &anchors)
            .is_some_and(Secrecy::covers_folders);
        let is_in_own = self.is_own_dir(&name.dir);
        (guard != Guard::Denied || is_in_hidden && !is_in_own).then_some(guard)
    }

    fn is_own_dir(&self, dir: &HostDir) -> bool {
        let is_own = |metadata| self.is_own(&metadata);
        !dir.path().exists() || dir.metadata().is_some_and(is_own)
    }

    fn is_exempt_on_host(
        &self,
        resolved: &ResolvedPath,
        name: &HostName,
        protection: &Protection,
        change: Change,
        kind: Kind,
    ) -> bool {
        let own_repositories = &self.kernel.vfs.guards.own_repositories;
        let exemption = Exemption {
            area: name.dir.area(),
            path: &name.path(),
            kind,
            is_in_own_repository: own_repositories.borrow().contains(&protection.start),
        };
        self.is_exempt(resolved, &exemption, protection, change)
    }

    pub(in crate::fs) fn is_exempt(
        &self,
        resolved: &ResolvedPath,
        exemption: &Exemption<'_>,
        protection: &Protection,
        change: Change,
    ) -> bool {
        let Exemption {
            area,
            path,
            kind,
            is_in_own_repository,
        } = *exemption;
        let is_new_folder = change == Change::Put(Kind::Directory) && resolved.node.is_none();
        if is_new_folder && area.guards().holds_grant_for_writing(path) {
            return true;
        }
        match protection.guard {
            // An empty folder does nothing, and one that moves is judged by what it holds.
            Guard::HostRun if kind == Kind::Directory => match &resolved.node {
                Some(Node::Host(_, metadata)) if change == Change::Modify => self.is_own(metadata),
                _ => true,
            },
            Guard::GitControl | Guard::GitHistory => {
                // Package managers leave clones there, and scripts make repositories to try things in.
                let folder = path.parent().unwrap_or(path);
                let is_disposable = is_in_own_repository || area.is_among_dependencies(folder);
                let is_cleanup = change == Change::Remove && is_disposable;
                // As on the Linux backends, the git folder itself stays in place.
                let is_granted = protection.guard == Guard::GitHistory
                    && area.guards().policy().allows_git_write()
                    && path != protection.start
                    && change != Change::Put(Kind::Symlink);
                is_cleanup
                    || is_granted
                    || self.is_gits_own_work(resolved, protection.guard, change)
            }
            _ => false,
        }
    }

    /// Git takes any folder with the right names for a repository, and obeys its config.
    fn check_new_repository(&self, name: &HostName) -> Result<()> {
        let folded = fold(&name.name);
        let mut granted = name.dir.area().guards().named_for_writing();
        if !git::is_layout_name(&folded) || granted.any(|named| named == name.path()) {
            return Ok(());
        }
        let folder = name.dir.path();
        let has = |part: &str| {
            part.eq_ignore_ascii_case(&folded) || folder.join(part).symlink_metadata().is_ok()
        };
        if !git::has_repository_layout(has) {
            return Ok(());
        }
        // Through a descriptor that is open already, a file could change after this check.
        let is_open = |control: &str| {
            let control = name
                .dir
                .name(control.as_bytes())
                .and_then(|name| name.metadata());
            matches!(control, Ok(Some(found)) if self.kernel.vfs.host_handles.is_open(&found))
        };
        let is_pointer = folded == "commondir";
        if is_pointer
            || git::CONTROL_FILES.into_iter().any(is_open)
            || !git::hazards(folder).is_empty()
        {
            return Err(self.refuse(name.path(), Guard::GitControl));
        }
        self.kernel
            .vfs
            .guards
            .anchors
            .borrow_mut()
            .add_git_folder(folder);
        Ok(())
    }

    /// Fails if a link to `target` at `name` would show a dependency folder as the project's own.
    pub(in crate::fs) fn check_link(&self, name: &HostName, target: &[u8]) -> Result<()> {
        let path = name.path();
        let target = Path::new(name.dir.os_name(target)?);
        // A stand-in is judged when it gets its real name.
        let is_judged = name.dir.is_real() && name.dir.is_guarded() && !self.is_stand_in(&path);
        if is_judged && name.dir.area().exposes_dependencies(&path, target) {
            return Err(self.refuse(path, Guard::DependencyLink));
        }
        Ok(())
    }

    pub(in crate::fs) fn is_stand_in(&self, path: &Path) -> bool {
        self.kernel.vfs.guards.stand_ins.borrow().contains(path)
    }

    /// Lets `action` use the path `temporary`, beside `target`, to prepare what will replace that. The guards
    /// then judge `target`, and not a name that no grant could know.
    pub fn with_stand_in<T>(
        &self,
        temporary: &[u8],
        target: &[u8],
        action: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.check_change(
            &self.resolve(target, Follow::Never)?,
            Change::Put(Kind::File),
        )?;
        let temporary = self.resolve(temporary, Follow::Never)?;
        self.set_stand_in(&temporary, true);
        let outcome = action();
        self.set_stand_in(&temporary, false);
        outcome
    }

    /// Fails if moving a directory would take anything in it out of its guard, or into a guarded place.
    pub(in crate::fs) fn check_move(&self, from: &HostName, to: &HostName) -> Result<()> {
        // In an overlay, only a folder that holds nothing of the host's can move.
        if !from.dir.is_real() || !from.dir.is_guarded() {
            return Ok(());
        }
        let mut anchors = self.kernel.vfs.guards.anchors.borrow_mut();
        let obstacle = from
            .dir
            .area()
            .obstacle_to_move(&from.path(), &to.path(), &mut anchors);
        anchors.forget_folders();
        self.kernel.vfs.guards.own_repositories.borrow_mut().clear();
        match obstacle.map_err(Errno::from_host)? {
            Some((path, guard)) => Err(self.refuse(path, guard)),
            None => Ok(()),
        }
    }

    /// Notes that what is now at `name` is this call's own.
    pub(in crate::fs) fn note_own(&self, name: &HostName, kind: Kind) {
        #[cfg(target_os = "linux")]
        if kind == Kind::Fifo {
            self.kernel.vfs.real_pipes.note_name(name);
        }
        if kind == Kind::Directory && name.name == ".git" {
            self.kernel
                .vfs
                .guards
                .own_repositories
                .borrow_mut()
                .insert(name.path());
        }
        let is_guarded = kind == Kind::Directory || self.secrecy(name).is_some();
        if is_guarded && let Ok(Some(made)) = name.metadata() {
            self.add_own_file(&made);
        }
    }

    /// Lets the file at `temporary` be written even in a protected folder, or ends that.
    pub(in crate::fs) fn set_stand_in(&self, temporary: &ResolvedPath, is_stand_in: bool) {
        if let Ok(Some(name)) = temporary.provided() {
            return self.set_provided_stand_in(&name, is_stand_in);
        }
        let Ok(Some(name)) = host_name(temporary) else {
            return;
        };
        let mut stand_ins = self.kernel.vfs.guards.stand_ins.borrow_mut();
        if is_stand_in {
            stand_ins.insert(name.path());
        } else {
            stand_ins.remove(&name.path());
        }
    }

    pub(super) fn look_around_for_writing(&self, dir: &HostDir) -> Result<()> {
        if !dir.is_guarded() {
            return Ok(());
        }
        let mut anchors = self.kernel.vfs.guards.anchors.borrow_mut();
        Ok(anchors
            .add_folder_for_writing(dir.area(), dir.path())
            .map_err(Errno::from_host)?)
    }

    pub(super) fn protection(
        &self,
        dir: &HostDir,
        path: &Path,
        is_link: bool,
    ) -> Option<Protection> {
        if !dir.is_guarded() {
            return None;
        }
        let anchors = self.kernel.vfs.guards.anchors.borrow();
        dir.area().protection(path, is_link, &anchors)
    }

    pub(in crate::fs) fn refuse(&self, path: PathBuf, guard: Guard) -> Error {
        self.shared::<Denials>().note(Denial::Write { path, guard });
        // As the Linux backends answer.
        Errno::ReadOnly.into()
    }
}

/// The host's name for a path, whether or not it exists. `None` in memory.
pub(super) fn host_name(resolved: &ResolvedPath) -> Result<Option<HostName>> {
    match (&resolved.node, &resolved.dir) {
        (Some(Node::Host(name, _)), _) => Ok(Some(name.clone())),
        (None, Dir::Host(dir)) => dir.name(resolved.name()).map(Some),
        _ => Ok(None),
    }
}
