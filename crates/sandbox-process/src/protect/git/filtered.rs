//! Keeps git from overwriting an edit that it cannot store, for want of a filter.
//!
//! Git removes a file before it runs the filter for the new content, so a filter that refuses comes
//! too late. A pin makes the removal fail.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use sandbox_guard::git::{FilteredPaths, Repository};
use sandbox_guard::read_small;
use sandbox_settings::git_config;

use super::index::stat_of;
use super::settings::Settings;

/// The tracked files of a checkout that need an absent filter, and differ from what git noted.
pub(in crate::protect) fn edited_files(dot_git: &Path, settings: &Settings) -> Vec<PathBuf> {
    let (Some(repository), Some(top)) = (Repository::behind(dot_git), dot_git.parent()) else {
        return Vec::new();
    };
    let filtered = filtered_paths(&repository, top, settings);
    let mut edited = Vec::new();
    if filtered.is_empty() {
        return edited;
    }
    repository.for_each_tracked(|entry| {
        let path = Path::new(OsStr::from_bytes(entry.path));
        if !filtered.contains(path) {
            return;
        }
        let file = top.join(path);
        let Ok(found) = file.symlink_metadata() else {
            return;
        };
        let now = stat_of(&found);
        let is_edited = now.size != entry.stat.size || now.modified[0] != entry.stat.modified[0];
        // Nothing can be mounted behind a link.
        if is_edited && found.is_file() && file.canonicalize().is_ok_and(|real| real == file) {
            edited.push(file);
        }
    });
    edited
}

fn filtered_paths(repository: &Repository, top: &Path, settings: &Settings) -> FilteredPaths {
    let mut absent = settings.absent_filters.clone();
    let config = read_small(&repository.common.join("config")).unwrap_or_default();
    for item in git_config::items(&config).flatten() {
        // The repository's own definition wins.
        if let Some(name) = item.section.strip_prefix(b"filter.") {
            absent.remove(&*String::from_utf8_lossy(name));
        }
    }
    if absent.is_empty() {
        return FilteredPaths::new(&[], |_| false);
    }

    let mut folders = vec![PathBuf::new()];
    repository.for_each_tracked(|entry| {
        if let Some(folder) = entry.path.strip_suffix(b"/.gitattributes") {
            folders.push(OsStr::from_bytes(folder).into());
        }
    });
    let read = |file: PathBuf| read_small(&file).unwrap_or_default();
    let mut files = vec![
        (Path::new(""), settings.user.attributes.clone()),
        (
            Path::new(""),
            read(repository.common.join("info/attributes")),
        ),
    ];
    for folder in &folders {
        files.push((folder, read(top.join(folder).join(".gitattributes"))));
    }
    FilteredPaths::new(&files, |name| absent.contains(name))
}
