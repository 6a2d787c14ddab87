//! Finds the project that a folder belongs to.
//!
//! `bounds` says which folders can be a project at all. Each of those that lie around the start has
//! its `markers`, and `workspace` knows which folders a tool's workspace takes in.

mod bounds;
mod globs;
mod markers;
mod workspace;

use std::collections::BTreeMap;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use sandbox_core::Result;
use sandbox_guard::names::is_dependency_folder;
use sandbox_process::Context;

use self::bounds::Bounds;
use self::markers::Markers;
use crate::record::Record;

/// A digest of the markers in each folder above a root. Its commands cannot change those.
pub(crate) type Surroundings = BTreeMap<Vec<u8>, [u8; 32]>;

/// The canonical root of the project that `folder` belongs to.
///
/// That is the nearest repository, or the root of a workspace that takes it in, or else the folder
/// of the nearest manifest, or else `folder` itself. It is `None` in the home and above it, in
/// folders such as `Downloads` and `/tmp` themselves, and in the system's.
pub fn find(folder: &Path) -> Result<Option<PathBuf>> {
    Ok(search(folder)?.map(|found| found.root))
}

/// The outcome of a search.
pub(crate) struct Found {
    pub(crate) root: PathBuf,
    /// The wider root that the markers name, if only a change within `root` has led to that.
    pub(crate) refused: Option<PathBuf>,
    pub(crate) surroundings: Surroundings,
}

pub(crate) fn search(folder: &Path) -> Result<Option<Found>> {
    let folder = folder.canonicalize().context(folder.display())?;
    let owner = folder.metadata().context(folder.display())?.uid();
    let bounds = Bounds::new();
    let start = outside_tool_folders(&folder);
    let around = start.ancestors().take_while(|it| !bounds.ends_search(it));
    let mut chain: Vec<Markers> = around.map(|it| Markers::read(it, owner)).collect();
    chain.retain(|markers| !markers.is_empty() && bounds.may_be_marked(markers.folder));
    drop_dependencies(&mut chain, start);

    let mut root = match by_markers(&chain) {
        Some(marked) => marked.folder,
        None if bounds.may_be_plain(start) => start,
        None => return Ok(None),
    };
    let mut refused = None;
    if let Some(earlier) = earlier_root(&folder, root, &chain)? {
        refused = Some(root.to_owned());
        root = earlier;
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
fn by_markers<'a>(chain: &'a [Markers<'a>]) -> Option<&'a Markers<'a>> {
    let mut root = 0;
    for (index, outer) in chain.iter().enumerate().skip(1) {
        // A repository is a project of its own, unless a workspace names a package in it.
        let repository = chain[root].is_repository.then_some(root);
        let is_first_repository = outer.is_repository && repository.is_none();
        if is_first_repository || workspace::takes_in(outer, &chain[..index], repository) {
            root = index;
        }
    }
    chain.get(root)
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
        let is_unchanged = then.get(markers.key()) == Some(&markers.digest());
        if is_unchanged && !record.is_of_other_folder() {
            return Ok(Some(inner));
        }
    }
    Ok(None)
}

fn surroundings(root: &Path, chain: &[Markers]) -> Surroundings {
    let above = chain.iter().filter(|it| !it.folder.starts_with(root));
    above.map(|it| (it.key().to_vec(), it.digest())).collect()
}
