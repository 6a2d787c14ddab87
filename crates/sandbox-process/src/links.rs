//! Following the links in a path, in a file tree that the caller describes.

use std::fs;
use std::path::{Component, Path, PathBuf};

use sandbox_guard::paths::direct;

/// Linux's limit.
const MOST_LINKS: usize = 40;

/// Where a path of the host leads.
pub struct Way {
    /// Its canonical form.
    pub target: PathBuf,
    /// Each link on the way, with its text.
    pub links: Vec<(PathBuf, PathBuf)>,
}

impl Way {
    /// `None` unless `path` is absolute and exists.
    pub fn to(path: &Path) -> Option<Self> {
        if let Some(direct) = direct(path) {
            return direct.exists.then(|| Self {
                target: direct.path,
                links: Vec::new(),
            });
        }
        if !path.is_absolute() || !path.exists() {
            return None;
        }
        let (target, links) = follow_links(path, |step| fs::read_link(step).ok())?;
        Some(Self { target, links })
    }
}

/// Where the absolute `path` leads, and each link on the way with its text. `read_link` gives the
/// text of a link, and nothing for anything else. `None` if there are too many links.
pub fn follow_links(
    path: &Path,
    read_link: impl Fn(&Path) -> Option<PathBuf>,
) -> Option<(PathBuf, Vec<(PathBuf, PathBuf)>)> {
    let mut reached = PathBuf::new();
    let mut rest = path.to_owned();
    let mut links = Vec::new();
    let mut remaining = rest.components();
    while let Some(next) = remaining.next() {
        if next == Component::ParentDir {
            reached.pop();
        } else if next != Component::CurDir {
            reached.push(next);
        }
        if let Some(text) = read_link(&reached) {
            rest = text.join(remaining.as_path());
            remaining = rest.components();
            links.push((reached.clone(), text));
            reached.pop();
        }
        if links.len() > MOST_LINKS {
            return None;
        }
    }
    Some((reached, links))
}
