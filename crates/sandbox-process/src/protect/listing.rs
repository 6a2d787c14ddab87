//! Lists one folder, and notes what the guards hold in it.

use std::ffi::{OsStr, OsString};
use std::fs::{File, Metadata};
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, FileType, Mode, OFlags, RawDir, statat};
use sandbox_core::Guard;
use sandbox_guard::names::{self, fold};
use sandbox_guard::{Anchors, Area, Secrecy};

/// A longer path leaves no room for a name below it, or for its place in the sandbox.
const LONGEST_FOLDER: usize = 3072;

pub(super) enum Finding {
    Secret(Secrecy),
    Protected,
    Exempt,
    Opened,
    /// It leads elsewhere.
    Link,
    DotGit,
    /// A guarded file with hard links.
    SeveralNames,
    /// It may make its folder a repository.
    Head,
    Dependencies,
    Socket,
    Pipe,
    Unsearchable,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Zone {
    Ordinary,
    Protected,
    Opened,
}

#[derive(Default)]
pub(super) struct Listing {
    pub(super) findings: Vec<(Finding, PathBuf)>,
    /// The names of the folders to enter, in order.
    pub(super) folders: Vec<(OsString, Zone)>,
    /// How many names it has in all.
    pub(super) entries: usize,
}

/// It also gives the state of the very folder that it has read, from before it read that.
pub(super) fn list(area: &Area, folder: &Path, zone: Zone) -> io::Result<(Listing, Metadata)> {
    if folder.as_os_str().len() > LONGEST_FOLDER {
        return Err(ErrorKind::InvalidFilename.into());
    }
    let mut lister = Lister {
        area,
        folder,
        folder_name: &fold(folder.file_name().unwrap_or_default()),
        zone,
        no_anchors: Anchors::default(),
        listing: Listing::default(),
    };
    // The dot needs the right to enter the folder, as mounting a mask in it will.
    let flags = OFlags::DIRECTORY | OFlags::CLOEXEC;
    let opened = File::from(rustix::fs::open(folder.join("."), flags, Mode::empty())?);
    let state = opened.metadata()?;
    let mut buffer = [MaybeUninit::uninit(); 32 * 1024];
    let mut entries = RawDir::new(&opened, &mut buffer);
    while let Some(entry) = entries.next().transpose()? {
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        let kind = match entry.file_type() {
            _ if name == "." || name == ".." => continue,
            // Some filesystems leave it out.
            FileType::Unknown => match statat(&opened, name, AtFlags::SYMLINK_NOFOLLOW) {
                Err(rustix::io::Errno::NOENT) => continue,
                found => FileType::from_raw_mode(found?.st_mode),
            },
            kind => kind,
        };
        lister.add(name, kind);
    }
    let mut listing = lister.listing;
    listing.folders.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    Ok((listing, state))
}

/// Judges the entries of one folder by their names. The anchors follow from its findings.
struct Lister<'a> {
    area: &'a Area,
    folder: &'a Path,
    folder_name: &'a str,
    zone: Zone,
    no_anchors: Anchors,
    listing: Listing,
}

impl Lister<'_> {
    fn add(&mut self, name: &OsStr, kind: FileType) {
        let folded = fold(name);
        self.listing.entries += 1;
        if kind.is_symlink() {
            self.note(Finding::Link, name);
        } else if kind.is_socket() {
            self.note(Finding::Socket, name);
        } else if kind.is_fifo() {
            self.note(Finding::Pipe, name);
        }
        if folded == "head" {
            self.note(Finding::Head, name);
        }

        let secrecy = self.area.secrecy(self.folder, name, &self.no_anchors);
        let secrecy = secrecy.filter(|secrecy| !kind.is_dir() || secrecy.covers_folders());
        if let Some(secrecy) = secrecy {
            self.note(Finding::Secret(secrecy), name);
        }
        if names::is_dot_git(&folded) {
            return self.note(Finding::DotGit, name);
        }
        let zone = self.judge(name, &folded, kind);
        let is_guarded_file = kind.is_file() && (secrecy.is_some() || zone != Zone::Ordinary);
        if is_guarded_file
            && self
                .folder
                .join(name)
                .symlink_metadata()
                .is_ok_and(|found| found.nlink() > 1)
        {
            self.note(Finding::SeveralNames, name);
        }
        if !kind.is_dir() || secrecy.is_some() {
            return;
        }
        if names::is_dependency_folder(&folded) {
            self.note(Finding::Dependencies, name);
            if !self.area.guards().denies_more() {
                return;
            }
        }
        self.listing.folders.push((name.into(), zone));
    }

    /// Notes how an entry is protected, and gives the zone of what lies below it.
    fn judge(&mut self, name: &OsStr, folded: &str, kind: FileType) -> Zone {
        if self.zone == Zone::Ordinary && !names::may_be_protected(self.folder_name, folded) {
            return Zone::Ordinary;
        }
        let path = self.folder.join(name);
        let protection = self
            .area
            .protection(&path, kind.is_symlink(), &self.no_anchors);
        let is_protected = protection.is_some_and(|protection| protection.guard == Guard::HostRun);
        let holds_grant = kind.is_dir() && self.area.guards().holds_grant_for_writing(&path);
        let (finding, zone) = match (is_protected, self.zone) {
            (false, Zone::Protected) => (Some(Finding::Exempt), Zone::Ordinary),
            (false, _) => (None, Zone::Ordinary),
            (true, Zone::Protected) => (None, Zone::Protected),
            (true, _) if holds_grant => (Some(Finding::Opened), Zone::Opened),
            (true, _) => (Some(Finding::Protected), Zone::Protected),
        };
        self.listing
            .findings
            .extend(finding.map(|finding| (finding, path)));
        zone
    }

    fn note(&mut self, finding: Finding, name: &OsStr) {
        self.listing
            .findings
            .push((finding, self.folder.join(name)));
    }
}
