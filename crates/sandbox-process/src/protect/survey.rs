//! Searches the granted folders, at every depth, for what the guards hold.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use sandbox_core::Guard;
use sandbox_guard::git::{self, Repository};
use sandbox_guard::names::{self, fold};
use sandbox_guard::{Anchors, Area, Secrecy};

use super::plain_folders::{PlainFolders, Stamp};
use super::sockets;

/// Fewer folders than this are read sooner than threads are started.
const WORTH_THREADS: usize = 64;

/// A longer path leaves no room for a name below it, or for its place in the sandbox.
const LONGEST_FOLDER: usize = 3072;

/// What a search found. Every path is canonical.
#[derive(Default)]
pub(super) struct Survey {
    pub(super) anchors: Anchors,
    pub(super) secrets: BTreeMap<PathBuf, Secrecy>,
    /// What is protected by its name, and lies in nothing else that is.
    pub(super) protected: BTreeSet<PathBuf>,
    /// Ordinary paths within those.
    pub(super) exempt: BTreeSet<PathBuf>,
    /// Protected folders that hold a granted path, so that their entries are judged one by one.
    pub(super) opened: BTreeSet<PathBuf>,
    /// Links that show a dependency folder under an ordinary name.
    pub(super) dependency_links: BTreeSet<PathBuf>,
    /// Those that lead to a single file there.
    pub(super) dependency_file_links: BTreeSet<PathBuf>,
    pub(super) dot_gits: BTreeSet<PathBuf>,
    pub(super) bare_repositories: BTreeSet<PathBuf>,
    pub(super) live_sockets: BTreeSet<PathBuf>,
    pub(super) pipes: BTreeSet<PathBuf>,
    /// The dependency folders and `.git`s, which the search passes by.
    pub(super) unentered: Vec<PathBuf>,
    /// A command could have locked such a folder to keep its secrets from this search.
    pub(super) unsearchable: BTreeSet<PathBuf>,
}

/// How a search treats folders.
pub(super) struct Search<'a> {
    pub(super) areas: &'a [Area],
    pub(super) skipped: &'a [PathBuf],
    pub(super) plain_folders: &'a PlainFolders,
    /// Whether it may add to those. A search under laxer guards must not.
    pub(super) notes_plain_folders: bool,
    /// Gets a folder that cannot be listed, before a second try.
    pub(super) unlock: &'a (dyn Fn(&Path) + Sync),
}

enum Finding {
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
    LiveSocket,
    Pipe,
    Unsearchable,
}

#[derive(Clone, Copy, PartialEq)]
enum Zone {
    Ordinary,
    Protected,
    Opened,
}

#[derive(Default)]
struct Listing {
    findings: Vec<(Finding, PathBuf)>,
    folders: Vec<(PathBuf, Zone)>,
}

impl Search<'_> {
    pub(super) fn run(&self) -> Survey {
        let mut survey = Survey::default();
        for area in self.areas {
            survey.anchors.add_user(area.guards());
            survey.anchors.add_repositories_above(area.root());
            if area.root().is_dir() {
                let findings = self.walk(area);
                survey.add(area, findings);
            }
        }
        survey
    }

    fn walk(&self, area: &Area) -> Vec<(Finding, PathBuf)> {
        let mut findings = Vec::new();
        let mut level = vec![(area.root().to_owned(), Zone::Ordinary)];
        let list = |(folder, zone): (PathBuf, Zone)| self.list(area, folder, zone);
        while !level.is_empty() {
            let listings: Vec<Listing> = match level.len() {
                ..WORTH_THREADS => level.drain(..).map(list).collect(),
                _ => level.par_drain(..).map(list).collect(),
            };
            for listing in listings {
                findings.extend(listing.findings);
                level.extend(listing.folders);
            }
        }
        findings
    }

    fn list(&self, area: &Area, folder: PathBuf, zone: Zone) -> Listing {
        if self.skipped.contains(&folder) {
            return Listing::default();
        }
        // Before the listing, so that a change meanwhile makes it stale.
        let stamp = folder.symlink_metadata().ok().as_ref().and_then(Stamp::of);
        let stamp = stamp.filter(|_| zone == Zone::Ordinary);
        if let Some(subfolders) =
            stamp.and_then(|stamp| self.plain_folders.subfolders(area.root(), &folder, stamp))
        {
            let folders = subfolders.into_iter().map(|inner| (inner, zone)).collect();
            return Listing {
                findings: Vec::new(),
                folders,
            };
        }
        let listed = try_list(area, &folder, zone).or_else(|_| {
            (self.unlock)(&folder);
            try_list(area, &folder, zone)
        });
        match listed {
            Ok(listing) => {
                if let Some(stamp) =
                    stamp.filter(|_| self.notes_plain_folders && listing.findings.is_empty())
                {
                    let subfolders = listing
                        .folders
                        .iter()
                        .map(|(inner, _)| inner.clone())
                        .collect();
                    self.plain_folders
                        .note(area.root(), &folder, stamp, subfolders);
                }
                listing
            }
            Err(error) if error.kind() == ErrorKind::NotFound => Listing::default(),
            Err(_) => Listing {
                findings: vec![(Finding::Unsearchable, folder)],
                folders: Vec::new(),
            },
        }
    }
}

fn try_list(area: &Area, folder: &Path, zone: Zone) -> io::Result<Listing> {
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
    for entry in fs::read_dir(folder.join("."))? {
        let entry = entry?;
        lister.add(&entry.file_name(), entry.file_type()?);
    }
    Ok(lister.listing)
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
        if kind.is_symlink() {
            self.note(Finding::Link, name);
        } else if kind.is_socket() && sockets::is_live(&self.folder.join(name)) {
            self.note(Finding::LiveSocket, name);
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
        self.listing.folders.push((self.folder.join(name), zone));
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

impl Survey {
    fn add(&mut self, area: &Area, findings: Vec<(Finding, PathBuf)>) {
        let mut has_dependencies = false;
        for (finding, path) in findings {
            let (Some(folder), Some(name)) = (path.parent(), path.file_name()) else {
                continue;
            };
            let is_left_alone = area.is_among_dependencies(folder);
            if matches!(finding, Finding::DotGit | Finding::Dependencies) && !path.is_symlink() {
                self.unentered.push(path.clone());
            }
            match finding {
                Finding::Secret(secrecy) => {
                    self.secrets.insert(path, secrecy);
                }
                Finding::Protected => {
                    self.protected.insert(path);
                }
                Finding::Exempt => {
                    self.exempt.insert(path);
                }
                Finding::Opened => {
                    self.opened.insert(path);
                }
                Finding::Link => {
                    self.anchors.add_entry(area, folder, name, true);
                    self.add_if_dependency_link(area, path);
                }
                Finding::SeveralNames => self.anchors.add_hard_links(area),
                Finding::DotGit if !is_left_alone => self.add_dot_git(path),
                Finding::Head if !is_left_alone && git::is_bare_repository(folder) => {
                    self.anchors.add_git_folder(folder);
                    self.bare_repositories.insert(folder.into());
                }
                Finding::DotGit | Finding::Head => {}
                Finding::Dependencies => has_dependencies = true,
                Finding::LiveSocket => {
                    self.live_sockets.insert(path);
                }
                Finding::Pipe => {
                    self.pipes.insert(path);
                }
                Finding::Unsearchable => {
                    self.unsearchable.insert(path);
                }
            }
        }
        if has_dependencies {
            self.add_submodules_among_dependencies(area);
        }
    }

    fn add_if_dependency_link(&mut self, area: &Area, link: PathBuf) {
        let target = link.read_link().unwrap_or_default();
        let Some(reached) = area.dependency_behind(&link, &target) else {
            return;
        };
        if reached.is_file() {
            self.dependency_file_links.insert(link);
        } else {
            self.dependency_links.insert(link);
        }
    }

    fn add_dot_git(&mut self, path: PathBuf) {
        self.anchors.add_repository(&path);
        self.dot_gits.insert(path);
    }

    /// A `git status` enters each folder that the index calls a submodule, `vendor/x` too.
    fn add_submodules_among_dependencies(&mut self, area: &Area) {
        let mut pending: Vec<PathBuf> = self.dot_gits.iter().cloned().collect();
        let above = area.root().ancestors().skip(1);
        pending.extend(above.map(|folder| folder.join(".git")));
        while let Some(dot_git) = pending.pop() {
            let Some(repository) = Repository::behind(&dot_git) else {
                continue;
            };
            repository.for_each_tracked(|entry| {
                if !entry.is_submodule {
                    return;
                }
                let checkout = dot_git.with_file_name(OsStr::from_bytes(entry.path));
                let is_real = checkout
                    .canonicalize()
                    .is_ok_and(|real| real.as_os_str() == checkout.as_os_str());
                let inner = checkout.join(".git");
                let is_new = !self.dot_gits.contains(&inner) && inner.symlink_metadata().is_ok();
                if is_real && is_new && area.is_among_dependencies(&checkout) {
                    self.add_dot_git(inner.clone());
                    pending.push(inner);
                }
            });
        }
    }
}
