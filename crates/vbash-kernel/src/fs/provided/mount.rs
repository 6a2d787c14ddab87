//! One provider at its place, and the names in it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use bstr::ByteSlice;
use sandbox_core::Provider;
use sandbox_guard::Area;

use super::{ENTRY_BYTES, Warn};
use crate::fs::path::is_within;
use crate::{Errno, Result};

/// The most that is kept of what `chmod` did. It outlives a call and is shared by forks, so no
/// budget holds it.
const MAX_MODE_BYTES: usize = 1 << 20;

/// Forks share it.
pub(in crate::fs) struct ProvidedMount {
    pub(super) provider: Arc<dyn Provider>,
    pub(super) area: Area,
    pub(super) warn: Warn,
    pub(super) device: u64,
    /// The guest path, as the embedder gave it.
    top: String,
    is_writable: bool,
    modes: Mutex<Modes>,
    /// The paths that a worker is changing, even one that nobody waits for any more.
    changing: Mutex<BTreeSet<String>>,
    change_ended: Condvar,
}

/// Whether files are executable, where commands have overruled the provider.
#[derive(Default)]
struct Modes {
    is_executable: BTreeMap<String, bool>,
    bytes: usize,
}

/// A path in a provider's tree. It need not exist.
#[derive(Clone)]
pub(in crate::fs) struct ProvidedName {
    pub(super) mount: Arc<ProvidedMount>,
    /// It starts with the mount's guest path.
    path: String,
}

/// The sole right to change two paths, until it is dropped.
pub(super) struct ChangeTurn<'a>([&'a ProvidedName; 2]);

impl ProvidedMount {
    /// Gives the name of its top.
    pub(in crate::fs) fn open(
        provider: Arc<dyn Provider>,
        top: &str,
        is_writable: bool,
        area: Area,
        warn: Warn,
        device: u64,
    ) -> ProvidedName {
        let mount = Arc::new(Self {
            provider,
            area,
            warn,
            device,
            top: top.into(),
            is_writable,
            modes: Mutex::default(),
            changing: Mutex::default(),
            change_ended: Condvar::new(),
        });
        let path = top.into();
        ProvidedName { mount, path }
    }
}

impl ProvidedName {
    /// A provider's names are text, so other bytes are refused.
    pub(in crate::fs) fn child(&self, name: &[u8]) -> Result<Self> {
        let name = name.to_str().map_err(|_| Errno::Invalid)?;
        Ok(self.at(format!("{}/{name}", self.path)))
    }

    pub(super) fn parent(&self) -> Option<Self> {
        let (folder, _) = self.path.rsplit_once('/').filter(|_| !self.is_top())?;
        Some(self.at(folder.into()))
    }

    /// Where `path`, which this folder holds, is once the folder has become `to`.
    pub(super) fn moved(&self, path: &str, to: &Self) -> Self {
        self.at([&to.path, &path[self.path.len()..]].concat())
    }

    fn at(&self, path: String) -> Self {
        let mount = self.mount.clone();
        Self { mount, path }
    }

    /// As commands see it.
    pub(super) fn path(&self) -> &str {
        &self.path
    }

    /// As the guards judge it.
    pub(in crate::fs) fn guarded_path(&self) -> &Path {
        Path::new(&self.path)
    }

    /// As the provider is asked for it.
    pub(super) fn relative(&self) -> &str {
        self.path[self.mount.top.len()..].trim_start_matches('/')
    }

    pub(super) fn is_top(&self) -> bool {
        self.path.len() == self.mount.top.len()
    }

    /// Whether `path` is this one, or lies below it.
    pub(super) fn holds(&self, path: &str) -> bool {
        lies_within(path, &self.path)
    }

    pub(in crate::fs) fn shares_mount_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.mount, &other.mount)
    }

    pub(in crate::fs) fn require_writable(&self) -> Result<()> {
        if self.mount.is_writable {
            Ok(())
        } else {
            Err(Errno::ReadOnly.into())
        }
    }

    /// What `chmod` has made of it, if anything.
    pub(super) fn is_executable(&self) -> Option<bool> {
        let modes = lock(&self.mount.modes);
        modes.is_executable.get(&self.path).copied()
    }

    /// With `None`, the provider decides again.
    pub(super) fn set_executable(&self, is_executable: Option<bool>) -> Result<()> {
        let bytes = ENTRY_BYTES + self.path.len();
        let mut modes = lock(&self.mount.modes);
        if modes.is_executable.remove(&self.path).is_some() {
            modes.bytes -= bytes;
        }
        let Some(is_executable) = is_executable else {
            return Ok(());
        };
        if modes.bytes + bytes > MAX_MODE_BYTES {
            return Err(Errno::NoSpace.into());
        }
        modes.bytes += bytes;
        modes.is_executable.insert(self.path.clone(), is_executable);
        Ok(())
    }

    /// Makes the modes of this file, or of all in this folder, follow it to `to`.
    pub(super) fn move_modes(&self, to: &Self) -> Result<()> {
        let modes = lock(&self.mount.modes);
        let held = modes
            .is_executable
            .iter()
            .filter(|(path, _)| self.holds(path));
        let moved: Vec<_> = held.map(|(path, &runs)| (path.clone(), runs)).collect();
        drop(modes);
        to.set_executable(None)?;
        for (path, is_executable) in moved {
            let new = self.moved(&path, to);
            self.at(path).set_executable(None)?;
            new.set_executable(Some(is_executable))?;
        }
        Ok(())
    }

    /// Blocks while a change is under way at, above or below this path or `other`. One that a
    /// timeout has abandoned could otherwise land after a later one, and undo it.
    pub(super) fn take_change_turn<'a>(&'a self, other: &'a Self) -> ChangeTurn<'a> {
        let is_in_way = |path: &str| {
            let overlaps = |name: &Self| name.holds(path) || lies_within(&name.path, path);
            overlaps(self) || overlaps(other)
        };
        let mut changing = self.wait_for_changes(is_in_way);
        changing.extend([self.path.clone(), other.path.clone()]);
        ChangeTurn([self, other])
    }

    /// Blocks while a folder above it is being made, moved or removed.
    pub(super) fn wait_for_folders_above(&self) {
        drop(self.wait_for_changes(|path| path != self.path && lies_within(&self.path, path)));
    }

    fn wait_for_changes(
        &self,
        is_in_way: impl Fn(&str) -> bool,
    ) -> MutexGuard<'_, BTreeSet<String>> {
        let must_wait =
            |changing: &mut BTreeSet<String>| changing.iter().any(|path| is_in_way(path));
        let changing = lock(&self.mount.changing);
        let woken = self.mount.change_ended.wait_while(changing, must_wait);
        woken.unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for ChangeTurn<'_> {
    fn drop(&mut self) {
        let mount = &self.0[0].mount;
        let mut changing = lock(&mount.changing);
        for name in self.0 {
            changing.remove(&name.path);
        }
        mount.change_ended.notify_all();
    }
}

fn lies_within(path: &str, folder: &str) -> bool {
    is_within(path.as_bytes(), folder.as_bytes())
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
