//! `git merge-base`

use crate::cli::{Args, Row, wrong_usage};
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    shows_all: bool,
    tests_ancestry: bool,
    is_octopus: bool,
    reduces: bool,
    finds_fork_point: bool,
}

pub static MERGE_BASE: Row<Settings> = Row::new(
    "git merge-base",
    "[OPTION] COMMIT COMMIT...",
    "Find common ancestors",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("--octopus", "find those that all the commits have", |s| {
        s.is_octopus = true
    }),
    Opt::flag(
        "--independent",
        "list the commits that no other leads to",
        |s| s.reduces = true,
    ),
    Opt::flag(
        "--fork-point",
        "find where the second left any earlier state of the first",
        |s| s.finds_fork_point = true,
    ),
    Opt::flag("-a --all", "show each of the best", |s| s.shows_all = true),
    Opt::flag(
        "--is-ancestor",
        "tell by the status whether the first leads to the second",
        |s| s.tests_ancestry = true,
    ),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let names = args.all();
    let commits = names
        .iter()
        .map(|name| repo.require(name, ObjectKind::Commit))
        .collect::<Result<Vec<_>>>()?;
    let bases = match commits[..] {
        [ancestor, descendant] if settings.tests_ancestry => {
            return exit(repo.cx, u8::from(!repo.is_ancestor(ancestor, descendant)?));
        }
        _ if settings.tests_ancestry => return Err(wrong_usage("merge-base")),
        [_] | [_, _] if settings.finds_fork_point => {
            let tip = repo.require(
                names.get(1).map_or(b"HEAD", Vec::as_slice),
                ObjectKind::Commit,
            )?;
            Vec::from_iter(repo.fork_point(&names[0], tip)?)
        }
        [_, ..] if settings.reduces => independent(repo, &commits)?,
        [first, ref others @ ..] if settings.is_octopus => {
            let mut bases = vec![first];
            for &other in others {
                bases = repo.merge_bases(other, &bases)?;
            }
            bases
        }
        [first, ref others @ ..] if !others.is_empty() => repo.merge_bases(first, others)?,
        _ => return Err(wrong_usage("merge-base")),
    };
    let shown = if settings.shows_all || settings.reduces {
        bases.len()
    } else {
        1
    };
    bases
        .iter()
        .take(shown)
        .try_for_each(|base| writeln!(repo.cx.out, "{base}"))?;
    exit(repo.cx, u8::from(bases.is_empty()))
}

fn independent(repo: &Repo, commits: &[Id]) -> Result<Vec<Id>> {
    let mut kept = Vec::new();
    for &commit in commits {
        let others: Vec<Id> = commits
            .iter()
            .copied()
            .filter(|&other| other != commit)
            .collect();
        if !kept.contains(&commit) && !repo.merge_bases(commit, &others)?.contains(&commit) {
            kept.push(commit);
        }
    }
    Ok(kept)
}
