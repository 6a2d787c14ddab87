//! Finds the guard behind a change that a mount refused.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use rustix::fs::Access;
use sandbox_core::{Denial, Guard, resolve_host_path};
use sandbox_guard::{Guards, git};

use super::sockets;
use crate::call::Complaint;
use crate::{Layout, Reason};

/// What is masked or read-only during one call.
pub(crate) struct Guarded {
    pub(super) guards: Guards,
    /// The layout without the guards.
    pub(super) grants: Layout,
    /// By host path.
    pub(super) paths: BTreeMap<PathBuf, Guard>,
}

impl Guarded {
    pub(super) fn guard_on(&self, host: &Path) -> Option<Guard> {
        host.ancestors()
            .find_map(|step| self.paths.get(step).copied())
    }

    pub(crate) fn host_path(&self, guest: &Path) -> Option<PathBuf> {
        self.grants.host_path(guest)
    }

    /// The host folders that hold a guarded path.
    pub(crate) fn folders(&self) -> impl Iterator<Item = &Path> {
        self.paths.keys().filter_map(|path| path.parent())
    }

    /// The denial for a refused change at `guest`. If that was a move or a removal, it `is_busy`.
    pub(crate) fn refusal_at(&self, guest: &Path, is_busy: bool) -> Option<Denial> {
        let host = self
            .grants
            .host_path(&guest.components().collect::<PathBuf>())?;
        // As the kernel does, a write follows links.
        let host = if is_busy {
            host
        } else {
            resolve_host_path(&host)
        };
        self.refusal_on_host(host, is_busy)
    }

    fn refusal_on_host(&self, path: PathBuf, is_busy: bool) -> Option<Denial> {
        let Some(mounted) = self.guard_on(&path) else {
            if let Some(denial) = git::denial_in_linked_repository(self.guards.policy(), &path) {
                return Some(denial);
            }
            // A folder stays while it holds a guarded path.
            let (within, guard) = self.paths.range(path.clone()..).next()?;
            let is_cause = is_busy && within.starts_with(&path);
            return is_cause.then(|| Denial::Write {
                path: within.clone(),
                guard: *guard,
            });
        };
        // One mount stands for all of `.git`, of which hooks and config need another grant.
        let guard = match self.guards.guard_on(&path) {
            Some(Guard::GitControl) => Guard::GitControl,
            _ => mounted,
        };
        if guard != Guard::GitWrite {
            return Some(Denial::Write { path, guard });
        }
        let git_folder = path
            .ancestors()
            .find(|step| self.paths.contains_key(*step))?;
        Some(Denial::Write {
            path: git_folder.into(),
            guard,
        })
    }

    /// The denial that an error message tells of, if a guard can have caused it.
    pub(crate) fn refusal_in(&self, complaint: &Complaint, start_folder: &Path) -> Option<Denial> {
        if complaint.lacks_repository {
            return git::denial_for_repository_above(self.guards.policy());
        }
        let paths = || complaint.paths.iter().map(Path::new);
        if complaint.is_of_socket {
            return paths().find_map(|path| self.closed_socket(path));
        }
        let from_start =
            paths().find_map(|path| self.refusal_at(&start_folder.join(path), complaint.is_busy));
        let guarded = from_start.or_else(|| {
            let host = paths().find_map(|path| self.only_match(path))?;
            self.refusal_on_host(host, complaint.is_busy)
        });
        if guarded.is_some() || complaint.is_busy {
            return guarded;
        }
        paths().find_map(|path| self.read_only_place(path))
    }

    /// The denial for the host's socket at `path`, unless commands can reach that.
    fn closed_socket(&self, path: &Path) -> Option<Denial> {
        if !sockets::are_named_for(self.guards.policy()) {
            return None;
        }
        let path = path.canonicalize().ok()?;
        let is_granted = self.guards.named_for_writing().any(|it| it == path);
        let is_own = |guest: &PathBuf| {
            let covering = self.grants.covering(guest);
            covering.is_some_and(|(_, entry)| entry.reason == Reason::Private)
        };
        let guests = self.grants.guest_paths(&path);
        let is_mounted = guests.iter().any(|it| self.grants.is_mounted_by_name(it));
        if is_granted || is_mounted || guests.iter().any(is_own) {
            return None;
        }
        sockets::denial_for(&path)
    }

    /// The denial for a write to a toolchain or the like, which the user could have made on the host.
    fn read_only_place(&self, guest: &Path) -> Option<Denial> {
        let (_, entry) = self.grants.covering(guest)?;
        let is_outside = matches!(
            entry.reason,
            Reason::Toolchain | Reason::System | Reason::Grant
        );
        if !is_outside || self.grants.is_writable(guest) {
            return None;
        }
        let host = resolve_host_path(&self.grants.host_path(guest)?);
        // Only what exists can be granted.
        let path = host.ancestors().find(|step| step.exists())?;
        let is_shown = !self.grants.guest_paths(path).is_empty();
        let is_writable_on_host = rustix::fs::access(path, Access::WRITE_OK).is_ok();
        let is_grantable = is_shown && self.guards.check_grant(path).is_ok();
        (is_writable_on_host && is_grantable).then(|| Denial::Write {
            path: path.into(),
            guard: Guard::Outside,
        })
    }

    /// The one guarded host path that `relative` can mean, from a folder that is not known.
    fn only_match(&self, relative: &Path) -> Option<PathBuf> {
        let starts = relative
            .ancestors()
            .filter(|start| start.file_name().is_some());
        for start in starts.filter(|start| start.is_relative()) {
            let mut matches = self.paths.keys().filter(|path| path.ends_with(start));
            if let (Some(only), None) = (matches.next(), matches.next()) {
                let below = relative.strip_prefix(start).ok()?;
                return Some(only.components().chain(below.components()).collect());
            }
        }
        None
    }
}
