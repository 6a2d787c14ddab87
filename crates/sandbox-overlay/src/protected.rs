//! What `apply` never writes, because the user's own git would run it or obey it.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use crate::Change;
use crate::repository::Repository;
use crate::side::{Kind, Shape};

/// What a git folder holds that is only history. Anything else there may name a program.
const HISTORY_FOLDERS: [&str; 3] = ["logs", "objects", "refs"];
const HISTORY_FILES: [&str; 12] = [
    "AUTO_MERGE",
    "CHERRY_PICK_HEAD",
    "COMMIT_EDITMSG",
    "FETCH_HEAD",
    "HEAD",
    "MERGE_HEAD",
    "MERGE_MODE",
    "MERGE_MSG",
    "ORIG_HEAD",
    "index",
    "packed-refs",
    "shallow",
];

pub(crate) struct Protected {
    root: PathBuf,
    /// Git folders that were deleted or made anew. A part of such a change would leave a broken repository.
    replaced: BTreeSet<PathBuf>,
    /// For each folder that was looked at, where its repository keeps hooks and settings.
    controls: BTreeMap<PathBuf, Vec<PathBuf>>,
}

impl Protected {
    pub fn new(root: &Path, changes: &[Change]) -> Self {
        let replaced = changes
            .iter()
            .filter(|change| change.path.file_name().is_some_and(is_dot_git));
        let replaced = replaced.filter(|change| {
            !(change.old.is_some_and(Shape::is_folder) && change.new.is_some_and(Shape::is_folder))
        });
        Self {
            root: root.into(),
            replaced: replaced.map(|change| change.path.clone()).collect(),
            controls: BTreeMap::new(),
        }
    }

    pub fn covers(&mut self, change: &Change) -> bool {
        let path = self.root.join(&change.path);
        if let Some(git_folder) = path
            .ancestors()
            .filter(|folder| folder.file_name().is_some_and(is_dot_git))
            .last()
        {
            let is_replaced = change
                .path
                .ancestors()
                .any(|folder| self.replaced.contains(folder));
            let is_link = change.new.is_some_and(|new| new.kind == Kind::Link);
            return is_replaced || is_link || !path.strip_prefix(git_folder).is_ok_and(is_history);
        }
        // The file system may ignore case.
        let fold = |path: &Path| PathBuf::from(path.as_os_str().to_ascii_lowercase());
        let (folded, is_link) = (
            fold(&path),
            change.new.is_some_and(|new| new.kind == Kind::Link),
        );
        path.ancestors().skip(1).any(|folder| {
            let find = || {
                Repository::behind(&folder.join(".git"))
                    .map(|found| found.controls(folder))
                    .unwrap_or_default()
            };
            let places = self.controls.entry(folder.into()).or_insert_with(find);
            places
                .iter()
                .map(|place| fold(place))
                .any(|place| folded.starts_with(&place) || is_link && place.starts_with(&folded))
        })
    }
}

fn is_history(path: &Path) -> bool {
    let is_borrowing = path.starts_with("objects/info")
        && path
            .as_os_str()
            .to_ascii_lowercase()
            .as_encoded_bytes()
            .ends_with(b"alternates");
    HISTORY_FOLDERS
        .iter()
        .any(|folder| path.starts_with(folder))
        && !is_borrowing
        || HISTORY_FILES.iter().any(|file| path == Path::new(file))
}

/// Also the spellings that Windows and macOS take for `.git`.
pub(crate) fn is_dot_git(name: &OsStr) -> bool {
    let is_ignored = |c: char| matches!(c, '\u{200c}'..='\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{206a}'..='\u{206f}' | '\u{feff}');
    let name = name
        .to_string_lossy()
        .replace(is_ignored, "")
        .to_ascii_lowercase();
    matches!(name.trim_end_matches(['.', ' ']), ".git" | "git~1")
}
