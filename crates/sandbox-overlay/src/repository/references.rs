//! The branches, tags and other references that commands moved.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::commits::{Commit, History, is_id, short};
use super::rules::relative;
use super::view::View;
use crate::change::Change;
use crate::git::{self, Role};
use crate::patch::{quote, visible};
use crate::review::Review;

const BRANCHES: &str = "refs/heads/";

/// A reference that is not the same in an overlay as on the host.
///
/// It is displayed as a line, and one more for each commit, all safe for a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReferenceChange {
    /// Its git folder, in the form of [`Change::path`].
    pub repository: PathBuf,
    /// In full, such as `refs/heads/main` or `HEAD`.
    pub name: String,
    /// The host's value: an object's id, or the name of another reference.
    pub old: Option<String>,
    /// The overlay's value.
    pub new: Option<String>,
    /// Those that commands made on it, the latest first.
    pub commits: Vec<Commit>,
    /// Whether there may be more, since they are packed or too many.
    pub may_have_more: bool,
}

/// The references of one git folder, on one side.
struct References<'a> {
    view: View<'a>,
    folder: &'a Path,
    packed: BTreeMap<Vec<u8>, Vec<u8>>,
}

impl<'a> References<'a> {
    fn read(view: View<'a>, folder: &'a Path) -> Self {
        let text = view.read(&folder.join("packed-refs")).unwrap_or_default();
        let lines = text.lines().filter_map(|line| line.split_once_str(" "));
        let lines = lines.filter(|(id, name)| is_id(id) && is_name(name));
        Self {
            view,
            folder,
            packed: lines.map(|(id, name)| (name.into(), id.into())).collect(),
        }
    }

    fn value(&self, name: &[u8]) -> Option<String> {
        let loose = self.view.read(&self.folder.join(name.to_path_lossy()));
        let value = loose.as_ref().or(self.packed.get(name))?.trim_ascii();
        let target = value.strip_prefix(b"ref: ").filter(|name| is_name(name));
        let value = target.or(is_id(value).then_some(value))?;
        Some(value.to_str_lossy().into())
    }
}

/// It becomes a path, so it must not lead out of `refs`.
fn is_name(name: &[u8]) -> bool {
    name.starts_with(b"refs/") && !name.contains_str("..") && name.len() < 4096
}

/// Those of the repositories in which a change was chosen.
pub(crate) fn reference_changes(review: &Review) -> Vec<ReferenceChange> {
    let mut by_folder: BTreeMap<&Path, Vec<&Change>> = BTreeMap::new();
    for change in review.chosen().filter(|change| !change.is_folder()) {
        if let Some(place) = git::locate(&change.path) {
            by_folder.entry(place.folder).or_default().push(change);
        }
    }
    let repositories = by_folder.into_iter();
    repositories
        .flat_map(|(folder, changes)| in_repository(review, folder, &changes))
        .collect()
}

fn in_repository(review: &Review, folder: &Path, changes: &[&Change]) -> Vec<ReferenceChange> {
    let host = References::read(View::Host(&review.sides), folder);
    let overlay = References::read(View::Overlay(&review.sides), folder);
    let mut names = BTreeSet::new();
    for change in changes {
        match git::role(&change.path) {
            Some(Role::Reference | Role::Head) => {
                names.insert(relative(&change.path, folder));
            }
            Some(Role::ReferenceList) => {
                names.extend(host.packed.keys().chain(overlay.packed.keys()).cloned());
            }
            _ => {}
        }
    }

    let mut history = History::new(review, folder);
    let hosts_tips = host.packed.values().map(|id| id.to_str_lossy().into());
    history.add_known(hosts_tips.chain(names.iter().filter_map(|name| host.value(name))));
    let below = changes[0].path.iter().count() - folder.iter().count();
    let repository = changes[0].label.ancestors().nth(below).unwrap_or(folder);

    let mut found = Vec::new();
    for name in names {
        let old = host.value(&name);
        let new = overlay.value(&name);
        if old == new {
            continue;
        }
        let is_branch = name == b"HEAD" || name.starts_with(BRANCHES.as_bytes());
        let (commits, may_have_more) = match &new {
            Some(tip) if is_branch && is_id(tip.as_bytes()) => history.new_commits(tip),
            _ => (Vec::new(), false),
        };
        found.push(ReferenceChange {
            repository: repository.into(),
            name: name.to_str_lossy().into(),
            old,
            new,
            commits,
            may_have_more,
        });
    }
    found
}

impl fmt::Display for ReferenceChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = visible(&self.name);
        if let Some(branch) = name.strip_prefix(BRANCHES) {
            write!(f, "branch {branch}")?;
        } else if let Some(tag) = name.strip_prefix("refs/tags/") {
            write!(f, "tag {tag}")?;
        } else {
            write!(f, "{name}")?;
        }
        if self.repository != Path::new(".git") {
            write!(f, " in {}", quote("", &self.repository))?;
        }
        match (
            self.old.as_deref().map(brief),
            self.new.as_deref().map(brief),
        ) {
            (Some(old), Some(new)) => write!(f, ": {old} -> {new}")?,
            (None, Some(new)) => write!(f, ": new, at {new}")?,
            (old, None) => write!(f, ": deleted, was {}", old.unwrap_or_default())?,
        }
        for commit in &self.commits {
            write!(f, "\n  {commit}")?;
        }
        if self.may_have_more {
            write!(f, "\n  there may be more commits")?;
        }
        Ok(())
    }
}

fn brief(value: &str) -> String {
    if is_id(value.as_bytes()) {
        return short(value).into();
    }
    visible(value.strip_prefix(BRANCHES).unwrap_or(value))
}
