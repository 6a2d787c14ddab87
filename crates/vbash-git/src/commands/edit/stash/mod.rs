//! `git stash`

mod auto;
mod restore;
mod save;

use crate::cli::{Args, Row, Subcommand, wrong_usage};
use crate::commands::inspect::log;
use crate::diff::{DiffOptions, HasDiff, Report};
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::pretty::{Layout, Merges};

const REFERENCE: &[u8] = b"refs/stash";

pub struct Stash;
pub static STASH: Stash = Stash;

static LIST: Row<log::Settings> = Row::new(
    "git stash list",
    "[OPTION]...",
    "List the stashes",
    log::TABLES,
    list,
);
static SHOW: Row<DiffOptions> = Row::new(
    "git stash show",
    "[OPTION]... [STASH]",
    "Show a stash's changes",
    &[DiffOptions::DIFF_OPTIONS],
    show,
);
static CLEAR: Row<()> = Row::new(
    "git stash clear",
    "",
    "Drop every stash",
    &[],
    |repo, (), _| repo.refs.rewrite_log(REFERENCE, &[]),
);

impl Subcommand for Stash {
    fn name(&self) -> &'static str {
        "stash"
    }

    fn summary(&self) -> &'static str {
        "Set changes aside: push, save, list, show, apply, pop, drop or clear"
    }

    fn run(&self, cx: &Context, mut args: Vec<Vec<u8>>) -> Result<()> {
        let name = if args.first().is_none_or(|word| word.starts_with(b"-")) {
            b"push".to_vec()
        } else {
            args.remove(0)
        };
        let actions: [&dyn Subcommand; 8] = [
            &save::PUSH,
            &save::SAVE,
            &LIST,
            &SHOW,
            &restore::APPLY,
            &restore::POP,
            &restore::DROP,
            &CLEAR,
        ];
        let action = actions
            .iter()
            .find(|action| action.name().as_bytes() == bytes!["stash ", name]);
        action
            .ok_or_else(|| fatal!("'git stash {}' is not implemented here", name.as_bstr()))?
            .run(cx, args)
    }
}

/// One stash.
struct Saved {
    name: Vec<u8>,
    /// Its place in the list, if it was named by that.
    position: Option<usize>,
    /// The files. Its parents are the base, the index, and perhaps the untracked files.
    commit: Rc<Commit>,
}

impl Saved {
    fn named(repo: &Repo, args: Args) -> Result<Self> {
        let name = match &args.all()[..] {
            [] if repo.refs.get(REFERENCE)?.is_none() => {
                return Err(error!("No stash entries found."));
            }
            [] => b"refs/stash@{0}".to_vec(),
            [digits] if number::<usize>(digits).is_some() => bytes!["refs/stash@{", digits, "}"],
            [name] => name.clone(),
            _ => return Err(wrong_usage("stash")),
        };
        let id = repo
            .resolve_as(&name, ObjectKind::Commit)?
            .ok_or_else(|| error!("{} is not a valid reference", name.as_bstr()))?;
        let commit = Some(repo.commit(id)?).filter(|commit| commit.parents.len() > 1);
        let position = name
            .strip_prefix(b"refs/")
            .unwrap_or(&name)
            .strip_prefix(b"stash@{")
            .and_then(|rest| number(rest.strip_suffix(b"}")?));
        Ok(Self {
            commit: commit
                .ok_or_else(|| fatal!("'{}' is not a stash-like commit", name.as_bstr()))?,
            position,
            name,
        })
    }

    fn parent_tree(&self, repo: &Repo, parent: usize) -> Result<Id> {
        repo.tree_of(self.commit.parents.get(parent).copied())
    }
}

fn list(repo: &Repo, mut settings: log::Settings, args: Args) -> Result<()> {
    settings
        .style
        .layout
        .get_or_insert(Layout::named(b"%gd: %gs")?);
    (settings.walks_log, settings.merges, settings.walk.words) =
        (true, Some(Merges::FirstParent), vec![REFERENCE.to_vec()]);
    if repo.refs.get(REFERENCE)?.is_some() {
        log::run(repo, settings, args)
    } else {
        Ok(())
    }
}

fn show(repo: &Repo, mut options: DiffOptions, args: Args) -> Result<()> {
    let saved = Saved::named(repo, args)?;
    options.formats.stat |= options.formats.is_unset();
    let changes = repo.tree_changes(
        [saved.parent_tree(repo, 0)?, saved.commit.tree],
        &Pathspec::default(),
    )?;
    Report::new(repo, &options)?.show(&options.refine(repo, changes)?)
}
