//! `git grep`

mod expression;
mod options;
mod search;

use self::expression::Token;
use self::options::{OPTIONS, Settings};
use self::search::Search;
use crate::cli::{Args, Row};
use crate::index::Index;
use crate::paths::{Ignores, Pathspec, is_within};
use crate::prelude::*;
use crate::revision::Selection;
use crate::worktree::{Extent, Scan};

pub static GREP: Row<Settings> = Row::anywhere(
    "git grep",
    "[OPTION]... PATTERN [TREE]... [--] [PATH]...",
    "Search tracked files",
    &[OPTIONS],
    run,
);

fn run(cx: &Context, mut settings: Settings, mut args: Args) -> Result<()> {
    args.words = std::mem::take(&mut settings.words);
    if settings.tokens.is_empty() {
        let words = if args.words.is_empty() {
            args.paths.get_or_insert_default()
        } else {
            &mut args.words
        };
        if words.is_empty() {
            return Err(fatal!("no pattern given"));
        }
        settings.tokens.push(Token::Pattern(words.remove(0)));
    }
    let repo = match Repo::find(cx)? {
        Some(repo) => repo,
        None if settings.has_no_index => Repo::open(
            cx,
            crate::diff::NO_FILE.to_vec(),
            Some(cx.cwd().to_vec()),
            None,
        )?,
        None => Repo::discover(cx)?,
    };
    settings.configure(&repo)?;
    let search = Search::new(&repo, &settings)?;
    let selection = Selection::parse(&repo, args)?;
    if selection.has_revisions
        && (settings.is_cached || settings.takes_untracked || settings.has_no_index)
    {
        return Err(fatal!(
            "--cached, --no-index and --untracked cannot be used with revisions"
        ));
    }
    let files = Files {
        search: &search,
        settings: &settings,
        paths: Pathspec::parse_here(&repo, &selection.paths)?,
    };
    cx.set_status(1);
    for tip in &selection.tips {
        files.in_tree(
            &repo,
            b"",
            &bytes![tip.name, ":"],
            repo.require(&tip.name, ObjectKind::Tree)?,
        )?;
    }
    if selection.has_revisions {
        Ok(())
    } else {
        files.in_work_tree(&repo, b"")
    }
}

/// Finds the files to search. Each method takes a repository, and the folder at which it lies in the outermost one.
struct Files<'a> {
    search: &'a Search<'a>,
    settings: &'a Settings,
    paths: Pathspec,
}

impl Files<'_> {
    fn is_selected(&self, path: &[u8]) -> Result<bool> {
        let depth = |start: &[u8]| {
            path[start.len()..]
                .trim_start_with(|c| c == '/')
                .find_iter("/")
                .count()
        };
        let is_near = |most: usize| {
            let mut starts = self.paths.includes.iter();
            depth(b"") <= most
                || starts.any(|item| {
                    !item.is_literal() || is_within(path, &item.path) && depth(&item.path) <= most
                })
        };
        Ok(self.settings.max_depth.is_none_or(is_near) && self.paths.matches(path)?)
    }

    fn submodule<'r>(&self, repo: &Repo<'r>, path: &[u8]) -> Result<Option<Repo<'r>>> {
        if self.settings.enters_submodules {
            repo.nested(path)
        } else {
            Ok(None)
        }
    }

    fn in_tree(&self, repo: &Repo, folder: &[u8], label: &[u8], tree: Id) -> Result<()> {
        let all = Pathspec::default();
        repo.each_file(
            tree,
            if self.settings.enters_submodules {
                &all
            } else {
                &self.paths
            },
            &mut |path, version| {
                let whole = path::join(folder, path);
                if version.mode.is_regular() && self.is_selected(&whole)? {
                    self.search.file(label, &whole, &repo.blob(version.id)?)?;
                } else if version.mode == Mode::Submodule
                    && let Some(nested) = self.submodule(repo, path)?
                {
                    self.in_tree(&nested, &whole, label, nested.commit(version.id)?.tree)?;
                }
                Ok(())
            },
        )
    }

    fn in_work_tree(&self, repo: &Repo, folder: &[u8]) -> Result<()> {
        let settings = self.settings;
        let index = if settings.has_no_index {
            Index::default()
        } else {
            repo.index()?
        };
        let mut names = Buffer::new();
        if folder.is_empty() && (settings.takes_untracked || settings.has_no_index) {
            let mut scan = Scan::new(repo, &index, &self.paths)?;
            scan.ignores = Ignores::new(
                repo,
                settings
                    .heeds_ignore_files
                    .unwrap_or(!settings.has_no_index),
                &[],
            )?;
            names = scan.run()?.untracked;
        }
        index
            .iter()
            .try_for_each(|(path, _)| names.push_owning(path.len(), path.to_vec()))?;
        sort_by(&mut names, Vec::cmp)?;
        let mut probe = repo.probe();
        // The paths that were asked for say nothing about a submodule's own index.
        let survey = (folder.is_empty() && !settings.is_cached)
            .then(|| repo.survey(&index, &self.paths, Extent::Files))
            .transpose()?;
        for path in names.iter() {
            let whole = path::join(folder, path);
            let staged = index.get(path).map(|entry| entry.version);
            if staged.is_some_and(|version| version.mode == Mode::Submodule)
                && let Some(nested) = self.submodule(repo, path)?
            {
                self.in_work_tree(&nested, &whole)?;
            }
            let is_known_file = staged.is_some()
                && survey
                    .as_ref()
                    .is_some_and(|survey| !survey.suspects_file(path));
            match staged.filter(|_| settings.is_cached) {
                _ if !self.is_selected(&whole)? => {}
                Some(version) if version.mode.is_regular() => {
                    self.search.file(b"", &whole, &repo.blob(version.id)?)?
                }
                None if is_known_file || probe.stat(path)?.is_some_and(|file| file.is_file()) => {
                    let file = repo.cx.open(&repo.work_path(path)?, Open::SCAN)?;
                    self.search.file(b"", &whole, &file.read_to_end()?)?
                }
                _ => {}
            }
        }
        Ok(())
    }
}
