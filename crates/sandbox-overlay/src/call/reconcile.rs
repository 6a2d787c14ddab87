//! Bringing an overlay up to date with the host, while no command runs.
//!
//! Afterwards it differs from the host only where a review lists a change. What commands left as
//! they found it, or the host has too by now, is removed from the upper folder once the host moves
//! on. Until then it stays, since its times may matter to `make`.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::packed_refs;
use super::scope::{Reach, Scope};
use super::watch::{Mark, Watch};
use crate::baseline::{Baseline, Entry, Version};
use crate::git::{self, Role};
use crate::left_over;
use crate::marks;
use crate::side::{Effort, Shape};
use crate::sides::{Folder, Sides, Spot, naming};
use crate::stamp::{Identity, Stamp};

/// A larger file is watched without asking whether commands have really changed it.
const LARGEST_TO_COMPARE: u64 = 256 << 10;

struct Reconciler<'a> {
    sides: &'a Sides,
    baseline: &'a mut Baseline,
    scope: &'a Scope,
    watch: Watch,
    effort: Effort,
    drops_copies: bool,
    pending: Vec<(PathBuf, Reach)>,
    /// Folders that are only there for what they hold, each before those in it.
    twins: Vec<PathBuf>,
    /// Those of them that the host has removed.
    orphans: Vec<PathBuf>,
}

/// Gives `watch` back, brought up to date. With `drops_copies`, it does not wait for the host to move on.
pub(crate) fn reconcile(
    sides: &Sides,
    baseline: &mut Baseline,
    scope: &Scope,
    watch: Watch,
    effort: Effort,
    drops_copies: bool,
) -> io::Result<Watch> {
    baseline.set_root(Identity::at(&sides.host_path)?);
    let top = scope.reach_at_top(&watch);
    let mut reconciler = Reconciler {
        sides,
        baseline,
        scope,
        watch,
        effort,
        drops_copies,
        pending: Vec::from_iter(top.map(|reach| (PathBuf::new(), reach))),
        twins: Vec::new(),
        orphans: Vec::new(),
    };
    while let Some((path, reach)) = reconciler.pending.pop() {
        reconciler.folder(path, reach)?;
    }
    reconciler.remove_empty_twins();
    let mut orphans = reconciler.orphans;
    orphans.retain(|path| reconciler.baseline.recorded(path).is_some());
    left_over::note(sides, reconciler.baseline, &orphans);
    sides.restore_modes();
    Ok(reconciler.watch)
}

impl Reconciler<'_> {
    fn folder(&mut self, path: PathBuf, mut reach: Reach) -> io::Result<()> {
        let folder = self.sides.folder(path, false)?;
        if folder.upper.as_ref().is_some_and(marks::is_opaque) {
            reach = Reach::AllBelow;
        }
        if reach != Reach::SomeNames {
            let (host, upper) = (folder.host.as_ref(), folder.upper.as_ref());
            self.watch.set_folder(&folder.path, host, upper);
        }
        if !self.merge(&folder) {
            self.baseline.set_complete(&folder.path);
            self.watch.forget(&folder.path);
            self.watch.set(&folder.path, Mark::Unsettled);
            return Ok(());
        }
        self.baseline.reopen(&folder.path);

        let names = self.scope.names(&folder, reach)?;
        let named = self.scope.named_in(&folder.path);
        let mut gone: BTreeSet<OsString> = named
            .filter(|name| !names.contains_key(*name))
            .cloned()
            .collect();
        if reach != Reach::SomeNames {
            let is_there = |name: &[u8]| names.contains_key(&*name.to_os_str_lossy());
            gone.extend(self.baseline.other_names_in(&folder.path, is_there));
        }
        for name in gone {
            self.forget(&folder.path.join(name));
        }
        for name in names.keys() {
            self.effort = self.effort.with_one_more_name();
            let spot = folder.spot(name)?;
            self.spot(&spot, reach).map_err(naming(&spot.path))?;
        }
        Ok(())
    }

    fn spot(&mut self, spot: &Spot, above: Reach) -> io::Result<()> {
        if self.baseline.recorded(&spot.path).is_none() {
            // It was made in a new folder, which the host now has too.
            self.baseline.set(&spot.path, Entry::of(Version::Absent));
        }
        if spot.is_upper_folder() {
            return self.upper_folder(spot, above);
        }
        if self.should_follow_host(spot) {
            self.sides.remove_upper(&spot.path)?;
            self.forget(&spot.path);
            return Ok(());
        }
        self.baseline.keep(spot);
        self.watch.forget(&spot.path);
        if let Some(mark) = self.mark_for(spot) {
            self.watch.set(&spot.path, mark);
        }
        Ok(())
    }

    fn forget(&mut self, path: &Path) {
        self.baseline.forget_tree(path);
        self.watch.forget(path);
    }

    /// How to watch a file or a whiteout that stays, where the stamp of its folder is not enough.
    fn mark_for(&mut self, spot: &Spot) -> Option<Mark> {
        if git::role(&spot.path) == Some(Role::Object) {
            return None;
        }
        let entry = self.baseline.entry(&spot.path);
        let is_stamped = entry.version.is_stamped(spot.host.as_ref());
        let is_unsettled = match entry.version {
            _ if spot.upper.is_none() && spot.host.is_none() => true,
            Version::Present {
                shape, id: None, ..
            } if is_stamped => Effort::unhurried().allows(shape.size),
            // Time may have run out, and a meaning depends on other files.
            _ => !is_stamped && (entry.meaning.is_some() || !self.effort.allows(0)),
        };
        if is_unsettled {
            return Some(Mark::Unsettled);
        }

        let own = spot.upper?;
        let Some(host_file) = spot.host.as_ref().filter(|host| !host.is_dir()) else {
            // If the host has removed the file, a command may still undo its own edit in place.
            let was_file = entry.version.shape().is_some_and(Shape::has_content);
            return was_file.then_some(Mark::Unsettled);
        };
        let stamp = Stamp::of(host_file);
        let is_unchanged = || {
            let compared = entry.is_in_upper(self.sides, spot, self.effort);
            compared.unwrap_or(true)
        };
        let may_be_a_copy = entry.copy.is_some()
            || entry.meaning.is_some()
            || entry.version.shape() == Some(own)
                && (own.size > LARGEST_TO_COMPARE || is_unchanged());
        if may_be_a_copy || !is_stamped {
            return Some(Mark::File(stamp));
        }
        Some(self.watch.change(stamp))
    }

    /// An opaque folder would also hide what the host adds later, so it gets whiteouts instead. On
    /// a full disk that fails, and a review then lists what it hides.
    fn merge(&self, folder: &Folder<'_>) -> bool {
        let (Some(upper), Some(host)) = (&folder.upper, &folder.host) else {
            return true;
        };
        if !marks::is_opaque(upper) {
            return true;
        }
        self.sides.open_up(&folder.path, 0o700).is_ok() && marks::hide_lower(upper, host).is_ok()
    }

    fn upper_folder(&mut self, spot: &Spot, above: Reach) -> io::Result<()> {
        let path = &spot.path;
        let base = self.baseline.entry(path).version;
        let base_folder = base.shape().filter(|shape| shape.is_folder());
        let is_left_over = self.baseline.entry(path).is_left_over_folder();
        let is_new = base_folder.is_none() && base != Version::Unknown && !is_left_over;
        if !spot.is_host_folder() && is_new {
            self.watch.forget(path);
            return Ok(());
        }
        let mut is_twin = spot.upper == base_folder || is_left_over;
        if let Some(host) = spot.host_shape().filter(|shape| shape.is_folder()) {
            // An apply makes a folder open, and gives it its mode last.
            let is_being_applied = spot.upper.is_some_and(|own| own.mode | 0o700 == host.mode);
            let takes_mode = is_twin || base_folder.is_none() && !is_being_applied;
            if takes_mode && spot.upper != Some(host) {
                self.sides.set_upper_mode(path, host.mode)?;
            }
            is_twin = takes_mode || spot.upper == Some(host);
            if is_twin && base_folder != Some(host) || base_folder.is_none() {
                let entry = Entry::read(self.sides, spot, self.effort);
                self.baseline.set(path, entry);
            }
        }
        if is_twin {
            self.twins.push(path.clone());
        }
        if is_twin && spot.host.is_none() && !is_left_over {
            self.orphans.push(path.clone());
        }
        if let Some(reach) = self.scope.reach(path, above, &self.watch) {
            self.pending.push((path.clone(), reach));
        }
        Ok(())
    }

    /// What cannot be compared, for lack of time or of rights, stays as it is.
    fn should_follow_host(&mut self, spot: &Spot) -> bool {
        let Self { sides, effort, .. } = *self;
        let role = git::role(&spot.path);
        match (spot.upper, spot.host_shape(), role) {
            (None, None, Some(Role::Reference)) => return self.keep_deleted(spot).is_ok(),
            (None, None, _) => return true,
            // The git that held it was killed, and it would stop every later one.
            (Some(_), _, Some(Role::Lock)) => return true,
            // The host may have come to need it. Its own `git gc` will tell.
            (None, _, Some(Role::Object | Role::Pack)) => return true,
            // The host may prune its own, which nothing there refers to yet.
            (Some(_), host, Some(Role::Object)) => {
                let was_applied = self.baseline.entry(&spot.path).copy.is_some();
                return self.drops_copies && was_applied && host.is_some();
            }
            (Some(_), Some(_), Some(Role::Pack)) => return true,
            _ => {}
        }
        let entry = self.baseline.entry(&spot.path);
        if entry.version.is_stamped(spot.host.as_ref()) {
            self.add_missing_id(spot, entry);
            return self.drops_copies && entry.is_in_upper(sides, spot, effort).unwrap_or(false);
        }
        if entry.is_on_host(sides, spot, effort).unwrap_or(false) {
            self.renew_stamp(spot, entry);
            return false;
        }
        role == Some(Role::Note)
            || entry.is_in_upper(sides, spot, effort).unwrap_or(false)
            || self.has_host_made_it_too(spot, entry)
    }

    /// A patch carries no mode but the execute bit. So the rest only counts if a command changed it.
    fn has_host_made_it_too(&self, spot: &Spot, entry: Entry) -> bool {
        let (Some(own), Some(host)) = (spot.upper, spot.host_shape()) else {
            return false;
        };
        let has_own_mode = entry
            .version
            .shape()
            .is_some_and(|seen| seen.mode != own.mode);
        let compared_bits = if has_own_mode { 0o777 } else { 0o100 };
        let is_alike = own.kind == host.kind
            && own.size == host.size
            && (own.mode ^ host.mode) & compared_bits == 0;
        is_alike
            && self
                .sides
                .are_equal(&spot.path, own, self.effort)
                .unwrap_or(false)
    }

    /// Makes the deletion of a reference last, if the host has only packed it.
    fn keep_deleted(&mut self, spot: &Spot) -> io::Result<()> {
        let entry = self.baseline.entry(&spot.path);
        if entry.meaning.is_some() && entry.is_on_host(self.sides, spot, Effort::unhurried())? {
            packed_refs::delete(self.sides, self.baseline, &mut self.watch, &spot.path)?;
        }
        Ok(())
    }

    fn add_missing_id(&mut self, spot: &Spot, entry: Entry) {
        if let Version::Present { id: None, .. } = entry.version {
            let host = &self.sides.host;
            let version = Version::read(host, &spot.path, spot.host.as_ref(), self.effort);
            self.baseline.set(&spot.path, Entry { version, ..entry });
        }
    }

    /// So that the next call need not read the file again.
    fn renew_stamp(&mut self, spot: &Spot, mut entry: Entry) {
        let Some(found) = &spot.host else {
            return;
        };
        let id = match entry.version {
            Version::Present { id, .. } if entry.meaning.is_none() => id,
            _ => None,
        };
        entry.version = Version::Present {
            shape: Shape::of(found),
            id,
            stamp: Some(Stamp::of(found)),
        };
        self.baseline.set(&spot.path, entry);
    }

    fn remove_empty_twins(&mut self) {
        for path in self.twins.iter().rev() {
            // It fails unless the folder is empty.
            if self.remove_if_empty(path).is_ok() {
                self.baseline.forget(path);
                self.watch.forget(path);
            }
        }
    }

    fn remove_if_empty(&self, path: &Path) -> io::Result<()> {
        let (dir, name) = self.sides.upper.place(path)?;
        dir.remove_dir(name)
    }
}
