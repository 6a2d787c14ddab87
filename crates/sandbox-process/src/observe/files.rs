//! Tells which host files have changed, by listing the writable places before and after.

use std::collections::BTreeMap;
use std::fs::{self, Metadata};
use std::io::ErrorKind;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use sandbox_core::{Access, Action, FileChange, Observer, Policy, resolve_host_path};

use crate::Overlays;

/// The memory that the listing of one place may take.
const LISTING_BYTES: usize = 256 << 20;

/// After so many events it waits for the listener, so that none of a large change is dropped.
const EVENTS_AT_ONCE: usize = 1000;

/// What the places that a policy makes writable held when they were last listed.
pub(crate) struct FileWatch {
    places: Vec<Place>,
    /// The sandbox's own files, such as the audit file and the session.
    skipped: Vec<PathBuf>,
}

struct Place {
    host: PathBuf,
    /// Where an overlay keeps its changes.
    upper: Option<PathBuf>,
    listing: Listing,
}

#[derive(Default)]
struct Listing {
    /// By the host's path.
    entries: BTreeMap<PathBuf, Stamp>,
    /// The folders whose entries are not known.
    unlisted: Vec<PathBuf>,
}

/// What differs once an entry has changed.
#[derive(Clone, Copy, PartialEq)]
enum Stamp {
    /// Its times follow its entries, so they do not count.
    Folder { inode: u64, mode: u32 },
    /// No command can set the time of the last change.
    File {
        inode: u64,
        size: u64,
        changed: (i64, i64),
    },
    /// An overlay's mark of a deletion.
    Whiteout,
}

impl FileWatch {
    /// Lists the places. `policy` is resolved.
    pub(crate) fn start(policy: &Policy, overlays: &Overlays) -> Self {
        let mut writable = policy.paths.allow_write.clone();
        for (path, access) in policy.mounted_paths() {
            if access == Access::ReadWrite {
                writable.push(path.into());
            }
        }
        writable.retain(|path| !overlays.covers(path));
        writable.sort();
        writable.dedup_by(|inner, outer| inner.starts_with(outer));

        let in_use = policy.paths.in_use.iter().map(PathBuf::as_path);
        let own = in_use.chain(overlays.folder());
        let skipped: Vec<PathBuf> = own.map(resolve_host_path).collect();

        let direct = writable.into_iter().map(|host| (host, None));
        let overlaid = overlays.layers().iter();
        let overlaid = overlaid.map(|layer| (layer.host().to_owned(), Some(layer.upper())));
        let mut places = Vec::new();
        for (host, upper) in direct.chain(overlaid) {
            let listing = Listing::take(&host, upper.as_deref(), &skipped);
            places.push(Place {
                host,
                upper,
                listing,
            });
        }
        Self { places, skipped }
    }

    /// Tells what has changed since the last time.
    pub(crate) fn report(&mut self, observer: &Observer) {
        for place in &mut self.places {
            let now = Listing::take(&place.host, place.upper.as_deref(), &self.skipped);
            let before = std::mem::replace(&mut place.listing, now);
            place.report(&before, observer);
        }
    }
}

impl Place {
    fn report(&self, before: &Listing, observer: &Observer) {
        let now = &self.listing;
        if let Some(folder) = now.unlisted.first() {
            let folder = folder.display();
            let count = now.unlisted.len();
            let reason = format!(
                "changes are not seen in {count} folders that cannot be listed, such as {folder}"
            );
            observer.tell(|| Action::Unobserved { reason });
        }

        let gone = before.entries.keys();
        let gone = gone.filter(|path| !now.entries.contains_key(*path) && now.covers(path));
        let mut told = 0;
        for path in gone.chain(now.entries.keys()) {
            let old = before.entries.get(path).copied();
            let new = now.entries.get(path).copied();
            let Some(change) = self.change(path, old, new) else {
                continue;
            };
            observer.tell(|| Action::FileChanged {
                path: path.clone(),
                change,
                overlay: self.upper.is_some(),
            });
            told += 1;
            if told % EVENTS_AT_ONCE == 0 {
                observer.flush();
            }
        }
    }

    fn change(&self, path: &Path, old: Option<Stamp>, new: Option<Stamp>) -> Option<FileChange> {
        if old == new {
            return None;
        }
        // Where an overlay has nothing, the host's file shows.
        let beneath = match self.upper {
            Some(_) => path.symlink_metadata().ok(),
            None => None,
        };
        match (old, new, beneath) {
            (_, Some(Stamp::Whiteout), _) => Some(FileChange::Removed),
            (Some(Stamp::Whiteout), None, _) | (_, None, Some(_)) => None,
            (_, None, None) => Some(FileChange::Removed),
            (Some(Stamp::Whiteout), Some(_), _) | (None, Some(_), None) => {
                Some(FileChange::Created)
            }
            // An overlay copies each folder above a change.
            (None, Some(Stamp::Folder { mode, .. }), Some(beneath))
                if mode == beneath.mode() && !self.hides_hosts_entries(path) =>
            {
                None
            }
            _ => Some(FileChange::Modified),
        }
    }

    /// Whether an overlay's folder was removed and made anew.
    fn hides_hosts_entries(&self, path: &Path) -> bool {
        let (Some(upper), Ok(relative)) = (&self.upper, path.strip_prefix(&self.host)) else {
            return false;
        };
        let authority = cap_std::ambient_authority();
        let folder = cap_std::fs::Dir::open_ambient_dir(upper, authority);
        let folder = folder.and_then(|top| top.open_dir(Path::new(".").join(relative)));
        folder.is_ok_and(|folder| sandbox_overlay::marks::is_opaque(&folder))
    }
}

impl Listing {
    fn take(host: &Path, upper: Option<&Path>, skipped: &[PathBuf]) -> Self {
        let mut listing = Self::default();
        let top = upper.unwrap_or(host);
        let Ok(found) = top.symlink_metadata() else {
            return listing;
        };
        let is_overlay = upper.is_some();
        let stamp = Stamp::of(&found, is_overlay);
        listing.entries.insert(host.into(), stamp);

        let mut bytes = 0;
        // Each with the place where it is stored.
        let mut folders = Vec::new();
        if found.is_dir() {
            folders.push((host.to_owned(), top.to_owned()));
        }
        while let Some((folder, stored)) = folders.pop() {
            // The dot needs the right to enter it, as looking at its files does.
            let entries = match fs::read_dir(stored.join(".")) {
                Ok(entries) => entries,
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(_) => {
                    listing.unlisted.push(folder);
                    continue;
                }
            };
            for entry in entries.flatten() {
                let path = folder.join(entry.file_name());
                bytes += size_of::<(PathBuf, Stamp)>() + path.as_os_str().len();
                if bytes > LISTING_BYTES {
                    listing.unlisted.push(folder);
                    break;
                }
                let Ok(found) = entry.metadata() else {
                    continue;
                };
                if skipped.contains(&path) {
                    continue;
                }
                if found.is_dir() {
                    folders.push((path.clone(), entry.path()));
                }
                listing.entries.insert(path, Stamp::of(&found, is_overlay));
            }
        }
        listing.unlisted.sort();
        listing
    }

    /// Whether it would have `path`, if that were there.
    fn covers(&self, path: &Path) -> bool {
        let is_unlisted = |folder: &Path| {
            let found = self
                .unlisted
                .binary_search_by(|other| (**other).cmp(folder));
            found.is_ok()
        };
        !path.ancestors().any(is_unlisted)
    }
}

impl Stamp {
    fn of(found: &Metadata, is_overlay: bool) -> Self {
        let inode = found.ino();
        if found.is_dir() {
            let mode = found.mode();
            return Self::Folder { inode, mode };
        }
        if is_overlay && found.file_type().is_char_device() {
            return Self::Whiteout;
        }
        Self::File {
            inode,
            size: found.size(),
            changed: (found.ctime(), found.ctime_nsec()),
        }
    }
}
