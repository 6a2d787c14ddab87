//! Finds the project that a folder belongs to.
//!
//! `bounds` says which folders can be a project at all. Each of those that lie around the start has
//! its `markers`, and `workspace` knows which folders a tool's workspace takes in.

mod bounds;
mod globs;
mod markers;
mod once;
mod workspace;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sandbox_core::Result;
use sandbox_guard::check_workspace;
use sandbox_guard::names::is_dependency_folder;
use sandbox_guard::paths::canonical;
use sandbox_process::Context;
use serde::{Deserialize, Serialize};

use self::bounds::Bounds;
use self::markers::Markers;
pub use self::once::SearchOnce;
pub(crate) use self::once::search;
use crate::record::Record;
use crate::stored;

/// The markers that a root was found among, as digests.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(crate) struct Surroundings {
    /// Those of each folder above it. Its commands cannot change them.
    pub(crate) above: BTreeMap<Vec<u8>, [u8; 32]>,
    /// Its own, before any command ran in it.
    pub(crate) at_first: Option<[u8; 32]>,
}

/// The canonical root of the project that `folder` belongs to.
///
/// That is the nearest repository, or the root of a workspace that takes it in, or else the folder
/// of the nearest manifest, or else `folder` itself. It is `None` in the home and above it, in
/// folders such as `Downloads` and `/tmp` themselves, and in the system's.
pub fn find(folder: &Path) -> Result<Option<PathBuf>> {
    Ok(search(folder)?.map(|found| found.root))
}

/// The outcome of a search.
#[derive(Clone)]
pub(crate) struct Found {
    pub(crate) root: PathBuf,
    /// The wider root that the markers name, if only a change within `root` has led to that.
    pub(crate) refused: Option<PathBuf>,
    pub(crate) surroundings: Surroundings,
}

fn search_afresh(folder: &Path) -> Result<Option<Found>> {
    let folder = canonical(folder).context(folder.display())?;
    let owner = folder.metadata().context(folder.display())?.uid();
    let bounds = Bounds::new();
    let start = outside_tool_folders(&folder);
    let around = start.ancestors().take_while(|it| !bounds.ends_search(it));
    let mut chain: Vec<Markers> = around.map(|it| Markers::read(it, owner)).collect();
    chain.retain(|markers| !markers.is_empty() && !bounds.is_shared(markers.folder));
    drop_dependencies(&mut chain, start);

    let mut root = loop {
        match by_markers(&chain) {
            // It is slow to find out, so it is not asked of every folder.
            Some(unfit) if check_workspace(unfit).is_err() => chain.retain(|it| it.folder != unfit),
            Some(marked) => break marked,
            None if bounds.may_be_plain(start) && check_workspace(start).is_ok() => break start,
            None => return Ok(None),
        }
    };
    let mut refused = None;
    if let Some(earlier) = earlier_root(&folder, root, &chain)? {
        refused = Some(root.to_owned());
        root = earlier;
    }
    if let Some(locked) = locked_root(root, &chain, &bounds)? {
        root = locked;
    }
    Ok(Some(Found {
        root: root.into(),
        refused,
        surroundings: surroundings(root, &chain),
    }))
}

/// No project lies in these, whatever they hold.
fn outside_tool_folders(folder: &Path) -> &Path {
    let is_tools = |step: &&Path| step.ends_with("node_modules") || step.ends_with(".git");
    let outermost = folder.ancestors().filter(is_tools).last();
    outermost.and_then(Path::parent).unwrap_or(folder)
}

/// The packages in a project's `vendor` or `.venv` have manifests too. A submodule there stays.
fn drop_dependencies(chain: &mut Vec<Markers>, start: &Path) {
    let holds_start = |markers: &Markers| {
        let below = start.strip_prefix(markers.folder).unwrap_or(start);
        let name = below.iter().next().and_then(|name| name.to_str());
        name.is_some_and(is_dependency_folder)
    };
    if let Some(holder) = chain.iter().rposition(holds_start)
        && !chain[..holder].iter().any(|it| it.is_repository)
    {
        chain.drain(..holder);
    }
}

/// `chain` has the nearest folder first.
fn by_markers<'a>(chain: &[Markers<'a>]) -> Option<&'a Path> {
    let mut root = 0;
    for (index, outer) in chain.iter().enumerate().skip(1) {
        // A repository is a project of its own, unless a workspace names a package in it.
        let repository = chain[root].is_repository.then_some(root);
        let is_first_repository = outer.is_repository && repository.is_none();
        if is_first_repository || workspace::takes_in(outer, &chain[..index], repository) {
            root = index;
        }
    }
    chain.get(root).map(|markers| markers.folder)
}

/// A command can remove or write the markers in its own project, and must not get a wider one for
/// that. So a folder that was a root gives way to `wider` only once the markers there have changed.
fn earlier_root<'a>(folder: &'a Path, wider: &Path, chain: &[Markers]) -> Result<Option<&'a Path>> {
    let Some(markers) = chain.iter().find(|markers| markers.folder == wider) else {
        return Ok(None);
    };
    for inner in folder.ancestors().take_while(|inner| *inner != wider) {
        let Some(record) = Record::of(inner)? else {
            continue;
        };
        let Some(then) = &record.surroundings else {
            continue;
        };
        let is_unchanged = then.above.get(markers.key()) == Some(&markers.digest());
        let is_repository = chain
            .iter()
            .any(|it| it.folder == inner && it.is_repository);
        let stays = is_unchanged || is_repository && may_be_planted(markers)?;
        if stays && !record.is_of_other_folder() {
            return Ok(Some(inner));
        }
    }
    Ok(None)
}

/// Whether a command can have declared this workspace, in a folder that merely holds repositories.
fn may_be_planted(markers: &Markers) -> Result<bool> {
    let then = Record::of(markers.folder)?.and_then(|record| record.surroundings);
    let has_changed = then.is_some_and(|then| then.at_first != Some(markers.digest()));
    Ok(has_changed && !markers.is_repository)
}

/// Nor may a command split a folder off from a locked project by writing a manifest, or by removing one.
fn locked_root<'a>(
    inner: &'a Path,
    chain: &[Markers],
    bounds: &Bounds,
) -> Result<Option<&'a Path>> {
    let was_root = |folder: &Path| {
        let record = Record::of(folder)?;
        Result::Ok(record.is_some_and(|it| it.surroundings.is_some() && !it.is_of_other_folder()))
    };
    if chain.iter().any(|markers| markers.is_repository) {
        return Ok(None);
    }
    let above = inner.ancestors().skip(1);
    for outer in above.take_while(|folder| !bounds.ends_search(folder)) {
        if stored::has_lock(outer) && was_root(outer)? {
            let stands_alone = was_root(inner)? || stored::has_lock(inner);
            return Ok((!stands_alone).then_some(outer));
        }
    }
    Ok(None)
}

fn surroundings(root: &Path, chain: &[Markers]) -> Surroundings {
    let above = chain.iter().filter(|it| !it.folder.starts_with(root));
    let own = chain.iter().find(|it| it.folder == root);
    Surroundings {
        above: above.map(|it| (it.key().to_vec(), it.digest())).collect(),
        // In a repository nothing asks for it, and it would take parsing the manifests.
        at_first: own.filter(|it| !it.is_repository).map(Markers::digest),
    }
}
