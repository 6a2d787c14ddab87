//! Turns a survey into masks, read-only parts and pins, wherever each host path shows.
//!
//! A deeper entry wins over the one above it, and a command can choose some of the paths. So the
//! order matters: first hide, then freeze what still shows, then pin what is still writable.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use sandbox_core::Guard;
use sandbox_guard::names::{self, fold};
use sandbox_guard::{Area, Guards, Mask, read_small};

use super::sockets;
use super::survey::Survey;
use crate::layout::rebase;
use crate::{Layout, Node, Overlays, Reason};

/// What a layout cannot hold of the guards.
#[derive(Default)]
pub(super) struct Restrictions {
    /// Guest paths that must keep their name, though what is in them may change.
    pub(super) pins: BTreeSet<PathBuf>,
    /// Host paths whose mount the host would lift by replacing them, as editors do on saving.
    pub(super) held: BTreeSet<PathBuf>,
    /// Host paths that must stay absent. Nothing can be mounted on those.
    pub(super) absent: BTreeSet<PathBuf>,
    /// Host folders that commands cannot see into.
    pub(super) hidden_folders: BTreeSet<PathBuf>,
}

pub(super) struct Restrictor<'a> {
    pub(super) layout: &'a mut Layout,
    pub(super) guards: &'a Guards,
    pub(super) areas: &'a [Area],
    pub(super) overlays: &'a Overlays,
    pub(super) allows_git_write: bool,
}

/// A [`Restrictor`] at work.
struct Work<'a> {
    with: Restrictor<'a>,
    /// The guest path and the source of each grant. Looking through all entries instead would take
    /// quadratic time in the number of masks.
    binds: Vec<(PathBuf, PathBuf)>,
    /// The host paths to pin.
    pinned: BTreeSet<PathBuf>,
    restrictions: Restrictions,
}

impl Restrictor<'_> {
    pub(super) fn apply(self, survey: &mut Survey) -> Restrictions {
        let mut binds = Vec::new();
        for (guest, entry) in self.layout.entries() {
            if let Node::Bind { source, .. } = &entry.node {
                binds.push((guest.to_owned(), source.clone()));
            }
        }
        let mut work = Work {
            with: self,
            binds,
            pinned: BTreeSet::new(),
            restrictions: Restrictions::default(),
        };
        work.hide_credentials();
        work.close_sockets(survey);
        work.mask_secrets(survey);
        work.freeze_by_name(survey);
        work.freeze_anchored(survey);
        work.finish()
    }
}

impl Work<'_> {
    fn hide_credentials(&mut self) {
        let homes = self.with.areas.iter().filter_map(Area::home_within);
        let mut places: Vec<_> = homes.map(|home| (home, Guard::Credentials)).collect();
        places.extend(
            self.with
                .guards
                .hidden()
                .map(|(place, guard)| (place.to_owned(), guard)),
        );
        for (place, guard) in places {
            if self.guest_paths(&place).is_empty() {
                continue;
            }
            if place.exists() {
                self.hide(&place, Node::hiding(&place), Reason::Guarded(guard));
            } else if !self.with.overlays.covers(&place) {
                self.keep_absent(&place);
            }
        }
    }

    fn close_sockets(&mut self, survey: &Survey) {
        for socket in sockets::bound_on_host(self.with.layout).union(&survey.live_sockets) {
            let is_granted = self
                .with
                .guards
                .named_for_writing()
                .any(|named| named == socket);
            for guest in self.guest_paths(socket) {
                let is_own = matches!(self.with.layout.covering(&guest), Some((_, entry)) if entry.reason == Reason::Private);
                if !is_granted && !is_own && !self.with.layout.is_mounted_by_name(&guest) {
                    self.with.layout.set(guest, Node::Mask, Reason::HostSocket);
                }
            }
        }
    }

    fn mask_secrets(&mut self, survey: &mut Survey) {
        for folder in survey
            .unsearchable
            .union(&self.locked_above_anchors(survey))
        {
            self.hide(folder, Node::Empty, Reason::Unsearchable);
        }
        let mut secrets = survey.secrets.clone();
        for (path, _) in survey.anchors.masked() {
            // A link could otherwise blank out any file, such as the shell.
            if self.with.guards.is_granted(path) || self.is_in_shown_repository(path) {
                let secrecy = self
                    .area_of(path)
                    .and_then(|area| area.secrecy_of(path, &survey.anchors));
                secrets.extend(secrecy.map(|secrecy| (path.to_owned(), secrecy)));
            }
        }
        for (path, secrecy) in secrets {
            let Ok(kind) = path.symlink_metadata().map(|found| found.file_type()) else {
                continue;
            };
            if kind.is_symlink() {
                // It is what marks its target.
                self.pin(&path);
            } else if kind.is_file() || secrecy.covers_folders() {
                let mask = secrecy.mask(&path, &mut survey.anchors, || read_small(&path));
                if let Some(mask) = mask {
                    self.mask(&path, mask);
                }
            }
        }
        for path in &self.with.guards.policy().paths.allow_read {
            if self
                .area_of(path)
                .is_some_and(|area| area.is_only_readable(path, &survey.anchors))
            {
                self.pin_above(path);
                self.make_read_only(path, Guard::ReadOnly);
            }
        }
    }

    /// The search does not enter `.git` or a dependency folder. A command could have locked one on
    /// the way to a guarded path, and would unlock it after this look.
    fn locked_above_anchors(&self, survey: &Survey) -> BTreeSet<PathBuf> {
        let masked = survey.anchors.masked().map(|(path, _)| path);
        let protected = survey.anchors.protected().map(|(path, _)| path);
        let folders: BTreeSet<&Path> = masked
            .chain(protected)
            .flat_map(|path| path.ancestors().skip(1))
            .collect();
        let mut locked: BTreeSet<PathBuf> = BTreeSet::new();
        // Each comes after those above it.
        for folder in folders
            .into_iter()
            .filter(|folder| !self.writable_guests(folder).is_empty())
        {
            let is_locked = fs::read_dir(folder.join("."))
                .is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
            if is_locked && !locked.iter().any(|outer| folder.starts_with(outer)) {
                locked.insert(folder.into());
            }
        }
        locked
    }

    fn is_in_shown_repository(&self, host: &Path) -> bool {
        self.guest_paths(host).iter().any(|guest| {
            let entry = self.with.layout.covering(guest);
            entry.is_some_and(|(_, entry)| entry.reason == Reason::Repository)
        })
    }

    fn mask(&mut self, host: &Path, mask: Mask) {
        let node = if mask.content.is_empty() {
            Node::hiding(host)
        } else {
            Node::Redacted(mask.content.into())
        };
        self.hide(host, node, Reason::Guarded(mask.guard));
    }

    fn hide(&mut self, host: &Path, node: Node, reason: Reason) {
        // A secret that moved could get a name or a place that no guard knows.
        self.pin_above(host);
        if node == Node::Empty {
            self.restrictions.hidden_folders.insert(host.into());
        }
        for guest in self.guest_paths(host) {
            if !self.with.layout.is_mounted_by_name(&guest) {
                self.with.layout.set(guest, node.clone(), reason);
                self.hold(host);
            }
        }
    }

    fn freeze_by_name(&mut self, survey: &Survey) {
        for folder in &survey.opened {
            self.pin(folder);
        }
        let mut exempt = BTreeMap::new();
        for path in survey.exempt.iter().filter(|path| !path.is_symlink()) {
            exempt.insert(path, self.writable_guests(path));
        }
        for path in survey
            .protected
            .iter()
            .filter(|path| !self.with.overlays.covers(path))
        {
            // Without its `.github`, `workflows` would be an ordinary folder.
            let folder = path.parent().unwrap_or(path);
            if names::starts_rule(&fold(folder.file_name().unwrap_or_default())) {
                self.pinned.insert(folder.into());
            }
            self.freeze(path, Guard::HostRun);
        }
        for (path, guests) in exempt {
            self.reopen(path, guests);
        }
        for dot_git in survey
            .dot_gits
            .iter()
            .filter(|path| path.is_symlink() || !path.is_dir())
        {
            if self.is_protected(dot_git, survey) && !self.with.overlays.covers(dot_git) {
                self.freeze(dot_git, Guard::GitControl);
            }
        }
    }

    fn freeze_anchored(&mut self, survey: &Survey) {
        for (path, guard) in survey.anchors.protected() {
            if self.writable_guests(path).is_empty() || !self.is_protected(path, survey) {
                continue;
            }
            if guard == Guard::GitHistory {
                self.freeze_history(path, survey);
            } else if self.with.overlays.covers(path) {
                // An overlay takes anything, and holds it back when it is applied.
            } else if path.symlink_metadata().is_err() {
                self.keep_absent(path);
            } else {
                self.pin_above(path);
                self.freeze_around_grants(path, guard, survey);
            }
        }
    }

    fn freeze_history(&mut self, git_folder: &Path, survey: &Survey) {
        // In an overlay, the host's history is safe until the changes are applied.
        if self.with.allows_git_write || self.with.overlays.covers(git_folder) {
            return self.pin(git_folder);
        }
        self.freeze_around_grants(git_folder, Guard::GitWrite, survey);
    }

    /// A granted file may be new, or be replaced by a rename. So its folder stays writable, and
    /// all else in it is frozen one by one.
    fn freeze_around_grants(&mut self, host: &Path, guard: Guard, survey: &Survey) {
        if !host.is_dir() || host.is_symlink() || !self.with.guards.holds_grant_for_writing(host) {
            return self.freeze(host, guard);
        }
        self.pin(host);
        for entry in fs::read_dir(host).into_iter().flatten().flatten() {
            let path = entry.path();
            if self.is_protected(&path, survey) {
                self.freeze_around_grants(&path, guard, survey);
            }
            // The host's git replaces its index all day.
            let is_control = sandbox_guard::git::CONTROL_FILES
                .iter()
                .any(|name| path.ends_with(name));
            if guard == Guard::GitWrite && !is_control {
                self.restrictions.held.remove(&path);
            }
        }
    }

    fn is_protected(&self, host: &Path, survey: &Survey) -> bool {
        self.area_of(host)
            .is_some_and(|area| area.protection(host, false, &survey.anchors).is_some())
    }

    /// The anchors hold in any area, so for a path outside them all, any will do.
    fn area_of(&self, host: &Path) -> Option<&Area> {
        let areas = self.with.areas;
        areas
            .iter()
            .find(|area| host.starts_with(area.root()))
            .or(areas.first())
    }

    fn freeze(&mut self, host: &Path, guard: Guard) {
        if self.writable_guests(host).is_empty() {
            return;
        }
        self.hold(host);
        if host.is_symlink() {
            self.pinned.insert(host.into());
        } else {
            self.make_read_only(host, guard);
        }
    }

    fn make_read_only(&mut self, host: &Path, guard: Guard) {
        for guest in self.writable_guests(host) {
            // To mount a project's `.vscode` writable is to grant it.
            if guard != Guard::HostRun || !self.with.layout.is_mounted_by_name(&guest) {
                self.with
                    .layout
                    .set(guest, Node::read_only(host), Reason::Guarded(guard));
            }
        }
    }

    /// Makes `host` writable again at those of `guests` that a folder above it has frozen.
    fn reopen(&mut self, host: &Path, guests: Vec<PathBuf>) {
        for guest in guests {
            if !self.with.layout.is_writable(&guest) {
                self.with
                    .layout
                    .set(guest, Node::writable(host), Reason::Exempt);
            }
        }
    }

    /// An overlay's mounts lie on its own files, which the host's changes do not touch.
    fn hold(&mut self, host: &Path) {
        if !self.with.overlays.covers(host) {
            self.restrictions.held.insert(host.into());
        }
    }

    fn keep_absent(&mut self, host: &Path) {
        if !self.writable_guests(host).is_empty() {
            self.pin_above(host);
            self.restrictions.absent.insert(host.into());
        }
    }

    fn pin(&mut self, host: &Path) {
        self.pinned.insert(host.into());
        self.pin_above(host);
    }

    fn pin_above(&mut self, host: &Path) {
        for folder in host.ancestors().skip(1) {
            if !self.pinned.contains(folder) {
                self.pinned.insert(folder.into());
            }
        }
    }

    fn finish(mut self) -> Restrictions {
        for host in &self.pinned {
            // An overlay cannot rename a folder of the host's anyway.
            if self.with.overlays.covers(host) {
                continue;
            }
            let guests = self.writable_guests(host);
            self.restrictions.pins.extend(guests);
        }
        self.restrictions
    }

    fn guest_paths(&self, host: &Path) -> Vec<PathBuf> {
        let candidates = self
            .binds
            .iter()
            .filter_map(|(base, source)| rebase(host, source, base));
        let shows = |guest: &PathBuf| self.with.layout.host_path(guest).as_deref() == Some(host);
        candidates.filter(shows).collect()
    }

    fn writable_guests(&self, host: &Path) -> Vec<PathBuf> {
        let mut guests = self.guest_paths(host);
        guests.retain(|guest| self.with.layout.is_writable(guest));
        guests
    }
}
