//! The names that point at each commit.

use super::color::Palette;
use crate::paths::{is_within, matches_any};
use crate::prelude::*;
use crate::refs::without_category;

pub struct Decorations {
    /// Full names, in the reverse of the order in which they are shown.
    names: HashMap<Id, Vec<Vec<u8>>>,
    current_branch: Option<Vec<u8>>,
    _lease: Lease,
}

/// Whether a pattern of `--decorate-refs` selects the reference.
fn is_selected(patterns: &[Vec<u8>], name: &[u8]) -> Result<bool> {
    for pattern in patterns {
        let is_full = pattern.starts_with(b"refs/") || pattern == b"HEAD";
        let pattern = bytes![
            if is_full { "" } else { "refs/" },
            path::trim_slashes(pattern)
        ];
        if is_within(name, &pattern) || matches_any(&[pattern], name)? {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The setting for the colour of a name, and its usual colour.
fn slot(name: &[u8]) -> (&'static str, &'static str) {
    match name {
        b"HEAD" => ("decorate.head", "bold cyan"),
        b"grafted" => ("decorate.grafted", "bold blue"),
        b"refs/stash" => ("decorate.stash", "bold magenta"),
        _ if name.starts_with(b"refs/heads/") => ("decorate.branch", "bold green"),
        _ if name.starts_with(b"refs/remotes/") => ("decorate.remotebranch", "bold red"),
        _ if name.starts_with(b"refs/tags/") => ("decorate.tag", "bold yellow"),
        _ => ("decorate.other", "reset"),
    }
}

impl Decorations {
    pub fn load(repo: &Repo, [included, excluded]: &[Vec<Vec<u8>>; 2]) -> Result<Self> {
        let mut names = HashMap::<Id, Vec<_>>::default();
        let mut lease = Lease::default();
        for tip in repo.all_tips()? {
            let is_wanted = match (&included[..], &excluded[..]) {
                ([], []) => {
                    without_category(&tip.name) != tip.name
                        || matches!(&tip.name[..], b"refs/stash" | b"HEAD")
                }
                ([], _) => true,
                _ => is_selected(included, &tip.name)?,
            };
            if !is_wanted || is_selected(excluded, &tip.name)? {
                continue;
            }
            lease.grow(tip.name.len() + 200)?;
            let id = if tip.name.starts_with(b"refs/tags/") {
                repo.peel(tip.id)?.0
            } else {
                tip.id
            };
            names.entry(id).or_default().push(tip.name);
        }
        repo.shallow
            .iter()
            .for_each(|&id| names.entry(id).or_default().push(b"grafted".to_vec()));
        Ok(Self {
            names,
            current_branch: repo.refs.head()?.branch,
            _lease: lease,
        })
    }

    /// The commits that have names.
    pub fn commits(&self) -> HashSet<Id> {
        self.names.keys().copied().collect()
    }

    /// Such as `HEAD -> main, tag: v1`, between `around`. It is empty if there are no names.
    pub fn of(
        &self,
        id: Id,
        is_full: bool,
        around: [&str; 2],
        palette: Palette,
    ) -> Result<Vec<u8>> {
        let Some(names) = self.names.get(&id) else {
            return Ok(Vec::new());
        };
        let color = |name: &[u8]| palette.get(slot(name).0, slot(name).1);
        let shown = |name: &[u8]| {
            if is_full {
                name.to_vec()
            } else {
                without_category(name).to_vec()
            }
        };
        let has_head = names.iter().any(|name| name == b"HEAD");
        let current = self
            .current_branch
            .as_ref()
            .filter(|branch| has_head && names.contains(branch));
        let mut labels = Vec::new();
        for name in names.iter().rev().filter(|&name| Some(name) != current) {
            labels.push(color(name)?.paint(match current {
                Some(branch) if name == b"HEAD" => bytes![
                    "HEAD -> ",
                    color(name)?.reset,
                    color(branch)?.code,
                    shown(branch)
                ],
                _ if name.starts_with(b"refs/tags/") => bytes!["tag: ", shown(name)],
                _ => shown(name),
            }));
        }
        let frame = palette.get("diff.commit", "yellow")?;
        Ok(bytes![
            frame.paint(around[0]),
            bstr::join(frame.paint(", "), labels),
            frame.paint(around[1])
        ])
    }
}
