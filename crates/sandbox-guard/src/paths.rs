//! Resolving host paths with few system calls.
//!
//! To resolve a path takes a call for each of its names. Most paths lead through no link, and
//! Linux can tell that in one. Nothing is remembered, so no answer is ever stale.

use std::io;
use std::path::{Component, Path, PathBuf};

use sandbox_core::resolve_host_path;

/// A path that leads through no link, and so is canonical as far as it exists.
pub struct Direct {
    /// It holds no `.` and no needless slash.
    pub path: PathBuf,
    /// Whether something is there.
    pub exists: bool,
}

/// `None` if the path is relative, holds a link or `..`, or if one call cannot tell.
pub fn direct(path: &Path) -> Option<Direct> {
    if !path.is_absolute() {
        return None;
    }
    let mut normal = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        if component == Component::ParentDir {
            return None;
        }
        normal.push(component);
    }
    Some(Direct {
        path: normal,
        exists: exists_without_links(path)?,
    })
}

#[cfg(target_os = "linux")]
fn exists_without_links(path: &Path) -> Option<bool> {
    use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

    let flags = OFlags::PATH | OFlags::CLOEXEC;
    match openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS) {
        Ok(_) => Some(true),
        // A link before the missing name would have given another error.
        Err(rustix::io::Errno::NOENT) => Some(false),
        Err(_) => None,
    }
}

#[cfg(not(target_os = "linux"))]
fn exists_without_links(_: &Path) -> Option<bool> {
    None
}

/// The same as [`Path::canonicalize`].
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    match direct(path) {
        Some(Direct { path, exists: true }) => Ok(path),
        _ => path.canonicalize(),
    }
}

/// The same as [`resolve_host_path`].
pub fn resolved(path: &Path) -> PathBuf {
    match direct(path) {
        Some(direct) => direct.path,
        None => resolve_host_path(path),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::files::{route, route_by_steps};

    #[test]
    fn every_short_path_resolves_as_it_does_name_by_name() {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        fs::create_dir_all(top.join("folder/folder")).unwrap();
        fs::write(top.join("file"), "").unwrap();
        symlink("folder/folder", top.join("link")).unwrap();
        symlink("..", top.join("folder/link")).unwrap();
        symlink("missing/too", top.join("broken")).unwrap();

        let names = ["folder", "file", "link", "broken", "missing", ".", "..", ""];
        for first in names {
            for second in names {
                for third in names {
                    let path = top.join(first).join(second).join(third);
                    let text = |path: PathBuf| path.into_os_string();
                    let expected = path.canonicalize().ok().map(text);
                    assert_eq!(canonical(&path).ok().map(text), expected, "{path:?}");
                    assert_eq!(text(resolved(&path)), text(resolve_host_path(&path)));
                    assert_eq!(route(&path), route_by_steps(&path), "{path:?}");
                }
            }
        }
        let is_quick = direct(&top.join("folder/missing")).is_some();
        assert_eq!(is_quick, cfg!(target_os = "linux"));
    }
}
