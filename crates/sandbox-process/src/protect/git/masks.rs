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
use std::sync::Arc;

use sandbox_core::{Guard, Result};
use sandbox_guard::git::{Repository, is_within_dot_git};

use super::attributes::{self, MountPoint};
use super::config_text::{bytes, pattern};
use super::index::{NotedMasks, Stats};
use super::settings::{MASK_FILTER, Rules, Settings};
use super::stand_in::{Masks, Tracked};
use crate::protect::mounts::{Namespace, Plan};
use crate::{Context, Entry, Layout, Node, Reason};

/// How many folders without a repository get rules for the one that a command may make there.
const MOST_FUTURE_CHECKOUTS: usize = 32;

/// The masks that a command's git could store.
pub(in crate::protect) struct MaskedCheckouts {
    settings: Arc<Settings>,
    /// By their tops, as commands see those.
    checkouts: BTreeMap<PathBuf, Checkout>,
}

struct Checkout {
    host: PathBuf,
    /// `None` until a command makes one.
    folders: Option<GitFolders>,
    /// From the top, with whether each is a folder.
    masks: BTreeMap<PathBuf, bool>,
}

/// A repository that commands can write to.
#[derive(Clone)]
struct GitFolders {
    own: PathBuf,
    common: PathBuf,
    common_on_host: PathBuf,
}

/// What was put into repositories for one call. Dropping it takes that out.
#[derive(Default)]
pub(in crate::protect) struct Traces {
    indexes: Vec<NotedMasks>,
    mount_points: Vec<MountPoint>,
}

/// How commands see the repository around a folder.
#[derive(Clone)]
enum Seen {
    Absent,
    ReadOnly,
    /// With the host's top of the checkout.
    Writable(GitFolders, PathBuf),
}

impl Seen {
    fn around(host: &Path, layout: &Layout, grants: &Layout) -> Self {
        let Some((repository, top)) = Repository::around(host) else {
            return Self::Absent;
        };
        let first_guest = |host: &Path| grants.guest_paths(host).into_iter().next();
        let (Some(own), Some(common)) = (
            first_guest(&repository.own),
            first_guest(&repository.common),
        ) else {
            return Self::Absent;
        };
        if !layout.is_writable(&own) {
            return Self::ReadOnly;
        }
        let folders = GitFolders {
            own,
            common,
            common_on_host: repository.common,
        };
        Self::Writable(folders, top.into())
    }
}

impl MaskedCheckouts {
    /// `grants` is `layout` without its restrictions.
    pub(in crate::protect) fn find(
        settings: Arc<Settings>,
        layout: &Layout,
        grants: &Layout,
    ) -> Self {
        let mut found = Self {
            settings,
            checkouts: BTreeMap::new(),
        };
        let mut seen_from: BTreeMap<PathBuf, Seen> = BTreeMap::new();
        for (guest, entry) in layout.entries().filter(|(_, entry)| is_mask(entry)) {
            let Some(host) = grants
                .host_path(guest)
                .filter(|host| !is_within_dot_git(host))
            else {
                continue;
            };
            let is_folder = entry.node == Node::Empty;
            let seen = seen_from
                .entry(host.with_file_name(""))
                .or_insert_with(|| Seen::around(&host, layout, grants));
            match seen {
                Seen::Writable(folders, top) => {
                    let depth = host.iter().count() - top.iter().count();
                    found.add([guest, &host], depth, Some(folders), is_folder);
                }
                Seen::Absent if !is_folder => found.add_to_future_checkouts([guest, &host], grants),
                Seen::Absent | Seen::ReadOnly => {}
            }
        }
        found
    }

    /// A command can run `git init` in any folder above the mask.
    fn add_to_future_checkouts(&mut self, [guest, host]: [&Path; 2], grants: &Layout) {
        let above = guest.ancestors().enumerate().skip(1);
        let writable: Vec<_> = above
            .take_while(|(_, top)| grants.is_writable(top))
            .collect();
        let highest = writable.len();
        for (depth, top) in writable {
            let has_room = self.checkouts.len() < MOST_FUTURE_CHECKOUTS;
            if has_room || depth == highest || self.checkouts.contains_key(top) {
                self.add([guest, host], depth, None, false);
            }
        }
    }

    /// Adds a mask to the checkout that is `depth` folders above it.
    fn add(
        &mut self,
        [guest, host]: [&Path; 2],
        depth: usize,
        folders: Option<&GitFolders>,
        is_folder: bool,
    ) {
        let (Some(top), Some(host_top)) =
            (guest.ancestors().nth(depth), host.ancestors().nth(depth))
        else {
            return;
        };
        let checkout = self
            .checkouts
            .entry(top.into())
            .or_insert_with(|| Checkout {
                host: host_top.into(),
                folders: folders.cloned(),
                masks: BTreeMap::new(),
            });
        let path = guest.strip_prefix(top).unwrap_or(guest);
        checkout.masks.insert(path.into(), is_folder);
    }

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

fn is_mask(entry: &Entry) -> bool {
    match entry.reason {
        Reason::Guarded(guard) => guard.is_mask(),
        reason => reason == Reason::Unsearchable,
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
        if let Some(folders) = checkout.folders.as_ref().filter(|_| !tracked.is_empty()) {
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
