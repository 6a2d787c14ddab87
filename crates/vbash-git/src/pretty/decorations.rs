//! The names that point at each commit.

use crate::prelude::*;
use crate::refs::without_category;

pub struct Decorations {
    /// Full names, in the reverse of the order in which they are shown.
    names: HashMap<Id, Vec<Vec<u8>>>,
    current_branch: Option<Vec<u8>>,
    _lease: Lease,
}

impl Decorations {
    pub fn load(repo: &Repo) -> Result<Self> {
        let (mut names, mut lease) = (HashMap::<Id, Vec<_>>::default(), Lease::default());
        for tip in repo.all_tips()?.into_iter().filter(|tip| {
            without_category(&tip.name) != tip.name
                || tip.name == b"refs/stash"
                || tip.name == b"HEAD"
        }) {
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

    /// Such as `HEAD -> main, tag: v1`.
    pub fn of(&self, id: Id, is_full: bool) -> Vec<u8> {
        let names = self.names.get(&id).map_or(&[][..], Vec::as_slice);
        let shown = |name: &[u8]| {
            if is_full {
                name
            } else {
                without_category(name)
            }
            .to_vec()
        };
        let labels = names
            .iter()
            .rev()
            .filter(|&name| Some(name) != self.current_branch.as_ref())
            .map(|name| match &self.current_branch {
                Some(branch) if name == b"HEAD" => bytes!["HEAD -> ", shown(branch)],
                _ if name.starts_with(b"refs/tags/") => bytes!["tag: ", shown(name)],
                _ => shown(name),
            });
        bstr::join(", ", labels)
    }
}
