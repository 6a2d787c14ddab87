//! Upstream branches, and how far a branch is from its own.

use super::without_category;
use crate::prelude::*;

/// A branch against its upstream.
pub struct Standing {
    /// The upstream's short name.
    pub upstream: Vec<u8>,
    /// The commits ahead and behind, unless the upstream is gone.
    pub distance: Option<(usize, usize)>,
}

impl Standing {
    /// Such as `ahead 1, behind 2`. It is empty when they are level.
    pub fn summary(&self) -> String {
        match self.distance {
            None => "gone".into(),
            Some((0, 0)) => String::new(),
            Some((ahead, 0)) => format!("ahead {ahead}"),
            Some((0, behind)) => format!("behind {behind}"),
            Some((ahead, behind)) => format!("ahead {ahead}, behind {behind}"),
        }
    }

    /// What `status` and `checkout` say.
    pub fn describe(&self, with_hints: bool) -> String {
        let upstream = self.upstream.as_bstr();
        let (text, hint) = match self.distance {
            None => (
                format!("is based on '{upstream}', but the upstream is gone."),
                "\"git branch --unset-upstream\" to fixup",
            ),
            Some((0, 0)) => return format!("Your branch is up to date with '{upstream}'.\n"),
            Some((ahead, 0)) => (
                format!("is ahead of '{upstream}' by {}.", plural(ahead, "commit")),
                "\"git push\" to publish your local commits",
            ),
            Some((0, behind)) => (
                format!(
                    "is behind '{upstream}' by {}, and can be fast-forwarded.",
                    plural(behind, "commit")
                ),
                "\"git pull\" to update your local branch",
            ),
            Some((ahead, behind)) => (
                format!(
                    "and '{upstream}' have diverged,\nand have {ahead} and {behind} different commits each, respectively."
                ),
                "\"git pull\" to merge the remote branch into yours",
            ),
        };
        if with_hints {
            format!("Your branch {text}\n  (use {hint})\n")
        } else {
            format!("Your branch {text}\n")
        }
    }
}

/// What one side of a refspec makes of a name that matches the other side.
pub fn translate(name: &[u8], from: &[u8], to: &[u8]) -> Option<Vec<u8>> {
    match from.split_once_str("*") {
        Some((start, end)) => {
            Some(to.replacen("*", name.strip_prefix(start)?.strip_suffix(end)?, 1))
        }
        None => (name == from).then(|| to.to_vec()),
    }
}

impl Repo<'_> {
    fn refspecs(&self, remote: &[u8]) -> impl Iterator<Item = (&[u8], &[u8])> {
        let specs = self.config.all(bytes!["remote.", remote, ".fetch"]);
        specs.filter_map(|spec| spec.strip_prefix(b"+").unwrap_or(spec).split_once_str(":"))
    }

    pub fn remotes(&self) -> std::collections::BTreeSet<&[u8]> {
        let keys = self
            .config
            .settings
            .iter()
            .filter_map(|setting| setting.key.strip_prefix(b"remote."));
        keys.filter_map(|key| Some(key.rsplit_once_str(".")?.0))
            .collect()
    }

    /// The full name of the reference that a branch follows.
    pub fn upstream(&self, branch: &[u8]) -> Option<Vec<u8>> {
        let setting = |name: &str| {
            self.config
                .get(bytes!["branch.", without_category(branch), name])
        };
        let (remote, merge) = (setting(".remote")?, setting(".merge")?);
        if remote == b"." {
            return Some(merge.to_vec());
        }
        self.refspecs(remote)
            .find_map(|(theirs, ours)| translate(merge, theirs, ours))
    }

    /// The remote that a reference mirrors, and its name there. A local branch is on the remote `.`.
    pub fn origin_of(&self, name: &[u8]) -> Option<(&[u8], Vec<u8>)> {
        let on = |remote| {
            Some((
                remote,
                self.refspecs(remote)
                    .find_map(|(theirs, ours)| translate(name, ours, theirs))?,
            ))
        };
        self.remotes().into_iter().find_map(on).or_else(|| {
            name.starts_with(b"refs/heads/")
                .then(|| (&b"."[..], name.to_vec()))
        })
    }

    pub fn standing(&self, branch: &[u8]) -> Result<Option<Standing>> {
        let Some(upstream) = self.upstream(branch) else {
            return Ok(None);
        };
        let distance = match (self.refs.get(branch)?, self.refs.get(&upstream)?) {
            (Some(ours), Some(theirs)) => Some((
                self.commits_between(&[theirs], ours)?.len(),
                self.commits_between(&[ours], theirs)?.len(),
            )),
            _ => None,
        };
        Ok(Some(Standing {
            upstream: self.refs.shorten(&upstream)?,
            distance,
        }))
    }
}

/// The full names that a short one can mean, best first.
pub fn expansions(short: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let around = super::EXPANSIONS.iter();
    around.map(move |(start, end)| bytes![start, short, end])
}
