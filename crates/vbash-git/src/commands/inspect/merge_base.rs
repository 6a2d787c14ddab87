//! `git merge-base`

use crate::cli::{Args, Row, wrong_usage};
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    shows_all: bool,
    tests_ancestry: bool,
}

pub static MERGE_BASE: Row<Settings> = Row::new(
    "git merge-base",
    "[OPTION] COMMIT COMMIT...",
    "Find common ancestors",
    &[OPTIONS],
    run,
);

const OPTIONS: &[Opt<Settings>] = &[
    Opt::flag("-a --all", "show each of the best", |s| s.shows_all = true),
    Opt::flag(
        "--is-ancestor",
        "tell by the status whether the first leads to the second",
        |s| s.tests_ancestry = true,
    ),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let commits = args
        .all()
        .iter()
        .map(|name| repo.require(name, ObjectKind::Commit))
        .collect::<Result<Vec<_>>>()?;
    let is_found = match (&commits[..], settings.tests_ancestry) {
        (&[ancestor, descendant], true) => repo.is_ancestor(ancestor, descendant)?,
        ([first, others @ ..], false) if !others.is_empty() => {
            let bases = repo.merge_bases(*first, others)?;
            bases
                .iter()
                .take(if settings.shows_all { usize::MAX } else { 1 })
                .try_for_each(|base| writeln!(repo.cx.out, "{base}"))?;
            !bases.is_empty()
        }
        _ => return Err(wrong_usage("merge-base")),
    };
    repo.cx.set_status(u8::from(!is_found));
    Ok(())
}
