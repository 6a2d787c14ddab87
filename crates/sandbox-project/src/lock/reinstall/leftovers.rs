//! pnpm keeps a package in `.pnpm` for some days after it was removed or updated. A reinstall leaves those out.

use std::fs;
use std::path::{Path, PathBuf};

use sandbox_core::Result;

use crate::lock::comparison::Comparison;
use crate::lock::walk::{self, as_path};
use crate::lock::{ChangeKind, Difference};

/// The packages that are gone and that no link leads to, if nothing else differs.
pub(super) fn alone_in(project: &Path, found: &Comparison) -> Result<Vec<PathBuf>> {
    let is_package = |path: &Path| path.with_file_name("").ends_with("node_modules/.pnpm");
    let gone: Vec<PathBuf> = found
        .changes
        .iter()
        .filter(|change| change.kind == ChangeKind::Deleted && is_package(&change.path))
        .map(|change| change.path.clone())
        .collect();
    let is_in_one = |change: &Difference| gone.iter().any(|it| change.path.starts_with(it));
    if gone.is_empty() || !found.changes.iter().all(is_in_one) {
        return Ok(Vec::new());
    }
    for item in walk::items(project, &found.roots)? {
        if item.is(libc::S_IFLNK)
            && let Ok(target) = fs::read_link(project.join(as_path(&item.path)))
            && target
                .iter()
                .any(|name| gone.iter().any(|package| package.ends_with(name)))
        {
            return Ok(Vec::new());
        }
    }
    Ok(gone)
}
