//! Following the links in a path, in a file tree that the caller describes.

use std::path::{Component, Path, PathBuf};

/// Linux's limit.
const MOST_LINKS: usize = 40;

/// Where the absolute `path` leads, and each link on the way with its text. `read_link` gives the
/// text of a link, and nothing for anything else. `None` if there are too many links.
pub fn follow_links(
    path: &Path,
    read_link: impl Fn(&Path) -> Option<PathBuf>,
) -> Option<(PathBuf, Vec<(PathBuf, PathBuf)>)> {
    let mut reached = PathBuf::new();
    let mut rest = path.to_owned();
    let mut links = Vec::new();
    while let Some(next) = rest.components().next() {
        if next == Component::ParentDir {
            reached.pop();
        } else if next != Component::CurDir {
            reached.push(next);
        }
        rest = rest.components().skip(1).collect();
        if let Some(text) = read_link(&reached) {
            rest = text.join(rest);
            links.push((reached.clone(), text));
            reached.pop();
        }
        if links.len() > MOST_LINKS {
            return None;
        }
    }
    Some((reached, links))
}
