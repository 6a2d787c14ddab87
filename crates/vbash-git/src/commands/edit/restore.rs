//! `git restore`

use crate::cli::{Args, Row};
use crate::index::Index;
use crate::paths::Pathspec;
use crate::prelude::*;

#[derive(Default)]
pub struct Restoration {
    pub source: Option<Vec<u8>>,
    pub of_index: bool,
    pub of_files: bool,
    /// Files that the source lacks stay.
    pub overlays: bool,
    /// The stage to take from a conflict.
    pub side: Option<usize>,
}

pub static RESTORE: Row<Restoration> = Row::new(
    "git restore",
    "[OPTION]... PATH...",
    "Restore files or their staged content",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Restoration> = opt_table![
    Opt::value("-s --source", "TREE", "take them from here", |s, name| {
        set(&mut s.source, name)
    }),
    Opt::flag(
        "-S --staged",
        "restore the index, by default from HEAD",
        |s| s.of_index = true,
    ),
    Opt::flag(
        "-W --worktree",
        "restore the files, by default from the index",
        |s| s.of_files = true,
    ),
    Opt::flag("--ours", "take our side of a conflict", |s| {
        s.side = Some(1)
    }),
    Opt::flag("--theirs", "take theirs", |s| s.side = Some(2)),
    Opt::flag("--overlay", "remove no file", |s| s.overlays = true),
    Opt::flag("-q --quiet", "", |_| {}),
];

fn run(repo: &Repo, mut restoration: Restoration, args: Args) -> Result<()> {
    let words = args.all();
    if words.is_empty() {
        return Err(fatal!("you must specify path(s) to restore"));
    }
    restoration.of_files |= !restoration.of_index;
    restoration.source = restoration
        .source
        .or(restoration.of_index.then(|| "HEAD".into()));
    restoration.apply(repo, &words).map(drop)
}

impl Restoration {
    /// Tells how many files it wrote.
    pub fn apply(&self, repo: &Repo, words: &[Vec<u8>]) -> Result<usize> {
        let (paths, (lock, mut index)) = (Pathspec::parse(repo, words)?, repo.lock_index()?);
        let source = match &self.source {
            Some(name) => repo.index_like(
                &index,
                repo.resolve_as(name, ObjectKind::Tree)?
                    .ok_or_else(|| fatal!("could not resolve {}", name.as_bstr()))?,
            )?,
            None => self.staged(&index, &paths)?,
        };
        let tracked = index
            .iter()
            .filter(|_| !self.overlays || self.source.is_none());
        repo.require_known(&paths, source.iter().chain(tracked).map(|(path, _)| path))?;
        if !self.of_files {
            repo.reset_entries(&mut index, &source, &paths)?;
            return repo.save_index(lock, &mut index).map(|()| 0);
        }
        // Unless the index is to change too, a copy takes the new entries, and only their times are kept.
        let mut copy = repo.index()?;
        let count = repo.force_files(
            &mut copy,
            &source,
            &paths,
            !self.overlays && self.source.is_some(),
        )?;
        if self.of_index {
            return repo.save_index(lock, &mut copy).map(|()| count);
        }
        for (path, entry) in copy.select(&paths)?.iter() {
            if index.get(path).is_some_and(|old| {
                old.version == entry.version && old.conflict.is_none() && !old.is_intended
            }) {
                index.insert(path, entry.clone())?;
            }
        }
        repo.save_index(lock, &mut index).map(|()| count)
    }

    fn staged(&self, index: &Index, paths: &Pathspec) -> Result<Index> {
        let mut source = Index::default();
        for (path, entry) in index.select(paths)?.iter() {
            let version = entry
                .conflict
                .as_ref()
                .map_or(Some(entry.version), |stages| stages[self.side?]);
            let problem = [
                "is unmerged",
                "does not have our version",
                "does not have their version",
            ][self.side.unwrap_or(0)];
            source.set(
                path,
                Some(version.ok_or_else(|| error!("path '{}' {problem}", path.as_bstr()))?),
            )?;
        }
        Ok(source)
    }
}
