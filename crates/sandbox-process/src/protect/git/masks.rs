//! Makes real git take a masked file for unchanged, and leave an untracked one out.
//!
//! A tracked file's mask gets the shape that git expects, and its stat is noted in the index. If
//! git reads it all the same, a filter gives the content that git has already. An untracked one is
//! ignored. No bit such as `skip-worktree` is used, since that would outlast a killed call and hide
//! the user's own edits.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use sandbox_core::{Guard, Result};
use sandbox_guard::git::Repository;

use super::attributes::{self, MountPoint};
use super::checkouts::{Checkout, GitFolders, MaskedCheckouts};
use super::config_text::{bytes, pattern};
use super::index::{NotedMasks, Stats};
use super::settings::{MASK_FILTER, Rules};
use super::stand_in::{Masks, Tracked};
use crate::protect::mounts::{Namespace, Plan};
use crate::{Context, Entry, Node, Reason};

/// What was put into repositories for one call. Dropping it takes that out.
#[derive(Default)]
pub(in crate::protect) struct Traces {
    indexes: Vec<NotedMasks>,
    mount_points: Vec<MountPoint>,
}

impl MaskedCheckouts {
    /// Does it in a sandbox whose `restrictions` are mounted from `store`. All goes through the
    /// sandbox's own view, so an overlay takes the writes, and no masked file is read.
    pub(in crate::protect) fn disguise(
        &self,
        namespace: &Namespace,
        store: Option<&OwnedFd>,
        restrictions: &[(PathBuf, Entry)],
    ) -> Result<Traces> {
        const DOING: &str = "keeping the masked files from git";
        let mut all_rules = Vec::new();
        let mut traces = Traces::default();
        if let Some(store) = store.filter(|_| !self.checkouts.is_empty()) {
            let guests = restrictions.iter().map(|(guest, _)| guest.as_path());
            let mut work = Work {
                namespace,
                masks: Masks::new(store.try_clone().context(DOING)?.into()),
                numbers: guests.zip(0..).collect(),
                attributes: BTreeMap::new(),
                traces: &mut traces,
            };
            for (top, checkout) in &self.checkouts {
                all_rules.push(work.disguise(top, checkout)?);
            }
            work.mount_attributes()?;
        }
        self.settings.set_for_call(&all_rules).context(DOING)?;
        Ok(traces)
    }
}

/// [`MaskedCheckouts::disguise`] at work.
struct Work<'a> {
    namespace: &'a Namespace,
    masks: Masks,
    /// Each mask's name in the store, by its guest path.
    numbers: BTreeMap<&'a Path, usize>,
    /// The further attributes for each common git folder.
    attributes: BTreeMap<PathBuf, Vec<u8>>,
    traces: &'a mut Traces,
}

impl Work<'_> {
    fn disguise(&mut self, top: &Path, checkout: &Checkout) -> Result<Rules> {
        let mut rules = Rules {
            git_folder: top.join(".git"),
            ignore: Vec::new(),
            attributes: Vec::new(),
        };
        let mut tracked = BTreeSet::new();
        if let Some(folders) = &checkout.folders {
            rules.git_folder = folders.own.clone();
            tracked = self.disguise_tracked(top, checkout, folders)?;
        }
        for (path, &is_folder) in &checkout.masks {
            let pattern = [b"/", &pattern(path)[..]].concat();
            if !is_folder && !tracked.contains(path) {
                rules.ignore.extend([&pattern[..], b"\n"].concat());
            }
            let below = if is_folder { "/**" } else { "" };
            let words =
                format!("{below} filter={MASK_FILTER} -text -ident !working-tree-encoding\n");
            rules
                .attributes
                .extend([&pattern, words.as_bytes()].concat());
        }
        if let Some(folders) = &checkout.folders {
            let further = self.attributes.entry(folders.common.clone()).or_default();
            further.extend_from_slice(&rules.attributes);
        }
        Ok(rules)
    }

    /// Gives the masked paths that git tracks.
    fn disguise_tracked(
        &mut self,
        top: &Path,
        checkout: &Checkout,
        folders: &GitFolders,
    ) -> Result<BTreeSet<PathBuf>> {
        // An overlay may have removed it.
        let Ok(git_folder) = self.namespace.folder(&folders.own) else {
            return Ok(BTreeSet::new());
        };
        let repository = Repository {
            own: format!("/proc/self/fd/{}", git_folder.as_raw_fd()).into(),
            common: folders.common_on_host.clone(),
        };
        let tracked = masked_entries(&repository, checkout);
        let mut stats = Stats::new();
        for (path, entry) in &tracked {
            let Some(name) = self.name_in_store(&top.join(path)) else {
                continue;
            };
            let stat = match checkout.masks.get(path) {
                Some(false) => self.masks.shape(&name, entry).map(Some),
                Some(true) => Ok(None),
                None => self.masks.add(&name, entry, &checkout.host.join(path)),
            };
            match stat {
                Ok(stat) => stats.extend(stat.map(|stat| (bytes(path).to_vec(), stat))),
                // In a conflict, the index can have a file and a folder of one name.
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::AlreadyExists | ErrorKind::NotADirectory
                    ) => {}
                Err(error) => {
                    return Err(error).context(format!("masking {} for git", path.display()));
                }
            }
        }
        if !stats.is_empty() {
            self.traces
                .indexes
                .extend(NotedMasks::new(git_folder, repository, &stats));
        }
        Ok(tracked.into_keys().collect())
    }

    fn name_in_store(&self, guest: &Path) -> Option<PathBuf> {
        guest.ancestors().find_map(|mask| {
            let mut name = PathBuf::from(self.numbers.get(mask)?.to_string());
            name.extend(guest.strip_prefix(mask).ok()?);
            Some(name)
        })
    }

    fn mount_attributes(self) -> Result<()> {
        let mut entries = Vec::new();
        for (common, further) in self.attributes {
            // The settings name the same rules, at a weaker level.
            let Ok(place) = self.namespace.folder(&common).and_then(MountPoint::open) else {
                continue;
            };
            let content = [&place.rules[..], b"\n", &further].concat();
            let entry = Entry::new(
                Node::Redacted(content.into()),
                Reason::Guarded(Guard::GitControl),
            );
            entries.push((common.join(attributes::FILE), entry));
            self.traces.mount_points.push(place);
        }
        if !entries.is_empty() {
            self.namespace
                .mount(&Plan::new(&entries, &BTreeSet::new())?)?;
        }
        Ok(())
    }
}

/// The index's entries that are masked, or lie in a masked folder.
fn masked_entries(repository: &Repository, checkout: &Checkout) -> BTreeMap<PathBuf, Tracked> {
    let mut entries = BTreeMap::new();
    repository.for_each_tracked(|entry| {
        let path = Path::new(OsStr::from_bytes(entry.path));
        let mut above = path.ancestors().skip(1);
        let is_masked = checkout.masks.contains_key(path)
            || !entry.skips_work_tree
                && above.any(|folder| checkout.masks.get(folder) == Some(&true));
        // A command may have made the index.
        let is_plain = || {
            path.components()
                .all(|step| matches!(step, Component::Normal(_)))
        };
        if is_masked && is_plain() {
            let tracked = Tracked {
                id: entry.id.into(),
                mode: entry.mode,
                size: entry.stat.size as usize,
            };
            entries.insert(path.into(), tracked);
        }
    });
    entries
}
