//! Searches the granted folders, at every depth, for what the guards hold.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use sandbox_guard::Area;

use super::listing::{Finding, Listing, Zone, list};
use super::plain_folders::{Clock, Place, PlainFolders, Stamp, Tree};
use super::survey::Survey;

/// Fewer folders than this are read sooner than threads are started.
const WORTH_THREADS: usize = 64;

/// To open a folder takes as long as to judge this many names.
const NAMES_PER_FOLDER: usize = 20;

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

/// A folder that the search has yet to look at.
struct Pending {
    path: PathBuf,
    zone: Zone,
    /// Its place in the earlier search's tree.
    known: Option<Place>,
}

/// What the search has learnt of one folder.
#[derive(Default)]
struct Visit {
    findings: Vec<(Finding, PathBuf)>,
    /// In the order of their names.
    subfolders: Vec<Pending>,
    /// `None` unless it may be passed by while it has this stamp.
    plain: Option<Stamp>,
    /// How much a later search gains by this one's listing of it, in names.
    gain: usize,
}

/// The search of one area.
struct Walk<'a> {
    search: &'a Search<'a>,
    area: &'a Area,
    earlier: &'a Tree,
    clock: &'a Clock,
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
        let clock = Clock::of(area.root());
        if self.notes_plain_folders {
            self.plain_folders.load(area, &clock);
        }
        let walk = Walk {
            search: self,
            area,
            earlier: &self.plain_folders.of(area),
            clock: &clock,
        };
        let mut findings = Vec::new();
        let mut tree = Tree::with_root();
        let mut gain = 0;
        let mut level = vec![Pending {
            path: area.root().to_owned(),
            zone: Zone::Ordinary,
            known: Some(Tree::ROOT),
        }];
        let visit = |folder| walk.visit(folder);
        while !level.is_empty() {
            let visits: Vec<Visit> = match level.len() {
                ..WORTH_THREADS => level.drain(..).map(visit).collect(),
                _ => level.par_drain(..).map(visit).collect(),
            };
            for visit in visits {
                if self.notes_plain_folders {
                    let paths = visit.subfolders.iter().map(|inner| &inner.path);
                    let names = paths.map(|path| path.file_name().unwrap_or_default());
                    tree.describe_next(visit.plain, names);
                }
                gain += visit.gain;
                findings.extend(visit.findings);
                level.extend(visit.subfolders);
            }
        }
        if self.notes_plain_folders {
            self.plain_folders.note(area, &clock, tree, gain);
        }
        findings
    }
}

impl Walk<'_> {
    fn visit(&self, folder: Pending) -> Visit {
        if self.search.skipped.contains(&folder.path) {
            return Visit::default();
        }
        if let Some(visit) = self.pass_by(&folder) {
            return visit;
        }
        let listed = list(self.area, &folder.path, folder.zone).or_else(|_| {
            (self.search.unlock)(&folder.path);
            list(self.area, &folder.path, folder.zone)
        });
        match listed {
            Ok((listing, state)) => self.visit_from(&folder, listing, self.clock.stamp(&state)),
            Err(error) if error.kind() == ErrorKind::NotFound => Visit::default(),
            Err(_) => Visit {
                findings: vec![(Finding::Unsearchable, folder.path)],
                ..Visit::default()
            },
        }
    }

    /// `None` unless the folder held nothing for the guards, and is still as it was.
    fn pass_by(&self, folder: &Pending) -> Option<Visit> {
        let known = folder.known.filter(|_| folder.zone == Zone::Ordinary)?;
        let stamp = self.earlier.stamp(known)?;
        if self.clock.stamp(&folder.path.symlink_metadata().ok()?)? != stamp {
            return None;
        }
        let pending = |(name, place)| Pending {
            path: below(&folder.path, name),
            zone: Zone::Ordinary,
            known: Some(place),
        };
        Some(Visit {
            subfolders: self.earlier.subfolders(known).map(pending).collect(),
            plain: Some(stamp),
            ..Visit::default()
        })
    }

    fn visit_from(&self, folder: &Pending, listing: Listing, stamp: Option<Stamp>) -> Visit {
        let is_plain = folder.zone == Zone::Ordinary && listing.findings.is_empty();
        let plain = stamp.filter(|_| is_plain);
        let mut subfolders = Vec::with_capacity(listing.folders.len());
        for (name, zone) in listing.folders {
            subfolders.push(Pending {
                path: below(&folder.path, &name),
                zone,
                known: folder.known.and_then(|it| self.earlier.find(it, &name)),
            });
        }
        Visit {
            findings: listing.findings,
            subfolders,
            plain,
            gain: plain.map_or(0, |_| NAMES_PER_FOLDER + listing.entries),
        }
    }
}

/// As `join`, with one allocation.
fn below(folder: &Path, name: &OsStr) -> PathBuf {
    let mut path = PathBuf::with_capacity(folder.as_os_str().len() + 1 + name.len());
    path.push(folder);
    path.push(name);
    path
}
