//! `git cherry`

use crate::cli::{Args, Row, wrong_usage};
use crate::diff::Patches;
use crate::paths::Pathspec;
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    is_verbose: bool,
    abbrev: Option<Option<usize>>,
}

pub static CHERRY: Row<Settings> = Row::new(
    "git cherry",
    "[OPTION]... [UPSTREAM [HEAD [LIMIT]]]",
    "Mark with + the commits whose changes upstream lacks",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-v --verbose", "show subjects", |s| s.is_verbose = true),
    Opt::optional("--abbrev", "N", "shorten ids", |s, digits| {
        set(&mut s.abbrev, digits.map(count).transpose()?)
    }),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let names = args.all();
    if names.len() > 3 {
        return Err(wrong_usage("cherry"));
    }
    let commit = |position: usize, usual: &[u8]| {
        repo.require(
            names.get(position).map_or(usual, Vec::as_slice),
            ObjectKind::Commit,
        )
    };
    let upstream = commit(0, b"@{upstream}")?;
    let head = commit(1, b"HEAD")?;
    let limit = if names.len() == 3 {
        commit(2, b"")?
    } else {
        upstream
    };
    let paths = Pathspec::default();
    let applied = Patches::of(repo, &repo.commits_between(&[head], upstream)?, &paths)?;
    for commit in repo
        .commits_between(&[upstream, limit], head)?
        .iter()
        .rev()
        .filter(|commit| commit.parents.len() < 2)
    {
        let sign = if applied.equal_to(commit)?.is_empty() {
            "+ "
        } else {
            "- "
        };
        let id = repo.abbreviate(commit.id, settings.abbrev.unwrap_or(Some(40)))?;
        let subject = if settings.is_verbose {
            bytes![" ", commit.subject()]
        } else {
            Vec::new()
        };
        repo.cx.out.line(&bytes![sign, id, subject])?;
    }
    Ok(())
}
