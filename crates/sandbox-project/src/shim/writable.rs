//! Where a sandboxed command could have written.

use std::cell::LazyCell;
use std::fs;
use std::path::{Path, PathBuf};

use sandbox_core::Result;
use sandbox_process::follow_links;

use crate::{grants, state};

/// The places that commands can write, or could in earlier runs.
pub(super) struct Writable {
    places: Vec<PathBuf>,
    /// Few runs need these.
    granted: LazyCell<Vec<PathBuf>>,
}

/// Where a path leads, and how.
pub(super) struct Route {
    /// The canonical path.
    pub(super) target: PathBuf,
    /// The links on the way, each in its canonical folder.
    pub(super) links: Vec<PathBuf>,
}

impl Route {
    pub(super) fn of(path: &Path) -> Option<Self> {
        let path = std::path::absolute(path).ok()?;
        let (target, links) = follow_links(&path, |step| fs::read_link(step).ok())?;
        let links = links.into_iter().map(|(link, _)| link).collect();
        Some(Self { target, links })
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = &Path> {
        let links = self.links.iter().map(PathBuf::as_path);
        links.chain([self.target.as_path()])
    }
}

impl Writable {
    pub(super) fn new(project: Option<&Path>) -> Result<Self> {
        let mut places = Vec::from_iter(project.map(Path::to_owned));
        places.push(sandbox_core::resolve_host_path(&state::state_folder("")?));
        Ok(Self {
            places,
            granted: LazyCell::new(grants::writable_anywhere),
        })
    }

    /// Whether a command could have made or changed the file or link at `path`,
    /// whose folder is canonical.
    pub(super) fn holds(&self, path: &Path) -> bool {
        let mut places = self.places.iter().chain(self.granted.iter());
        places.any(|place| path.starts_with(place)) || path.ancestors().skip(1).any(was_workspace)
    }

    /// Whether a command could have had a say in what `route` leads to.
    pub(super) fn touches(&self, route: &Route) -> bool {
        route.steps().any(|step| self.holds(step))
    }
}

/// Each workspace gets a private home.
fn was_workspace(folder: &Path) -> bool {
    state::state_path("homes", folder).is_ok_and(|home| home.exists())
}
