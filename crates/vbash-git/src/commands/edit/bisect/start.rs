//! `git bisect start` and `git bisect reset`

use super::next::{Outcome, next};
use super::state::{self, Terms};
use crate::cli::{Args, Row};
use crate::commands;
use crate::operation::quoted_words;
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    bad: Option<Vec<u8>>,
    good: Option<Vec<u8>>,
    skips_checkout: bool,
    first_parent: bool,
}

/// Only its options are used, since the log needs the words as they were typed.
static START: Row<Settings> = Row::new(
    "git bisect start",
    "[OPTION]... [BAD [GOOD]...] [--] [PATH]...",
    "Start a bisection",
    &[OPTIONS],
    |_, _, _| Ok(()),
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "--term-new --term-bad",
        "WORD",
        "say this for bad",
        |s, word| set(&mut s.bad, word),
    ),
    Opt::value(
        "--term-old --term-good",
        "WORD",
        "say this for good",
        |s, word| set(&mut s.good, word),
    ),
    Opt::flag(
        "--no-checkout",
        "only set BISECT_HEAD to the commit to test",
        |s| s.skips_checkout = true,
    ),
    Opt::flag(
        "--first-parent",
        "follow only the first parent of a merge",
        |s| s.first_parent = true,
    ),
];

pub(super) fn start(repo: &Repo, words: &[Vec<u8>]) -> Result<()> {
    let Some((settings, args)) = START.parse(repo.cx, words.to_vec())? else {
        return Ok(());
    };
    let (commits, paths) = commits_and_paths(repo, args)?;
    let has_terms = settings.bad.is_some() || settings.good.is_some() || !commits.is_empty();
    let terms = Terms {
        bad: settings.bad.unwrap_or(Terms::default().bad),
        good: settings.good.unwrap_or(Terms::default().good),
    };
    terms.check()?;
    let skips_checkout = settings.skips_checkout || repo.work_tree.is_none();
    let head = repo.refs.head()?;
    let id = head.id.ok_or_else(|| error!("bad HEAD - I need a HEAD"))?;
    let origin = match state::read(repo, state::START)? {
        Some(earlier) if skips_checkout => earlier.trim_ascii().to_vec(),
        Some(earlier) => {
            commands::run(repo.cx, "checkout", &[earlier.trim_ascii(), b"--"])?;
            earlier.trim_ascii().to_vec()
        }
        None => head
            .branch_name()
            .map_or(id.to_string().into(), <[u8]>::to_vec),
    };
    vbash_kernel::without_stopping(|| {
        state::clear(repo)?;
        state::write(repo, state::START, &bytes![origin, "\n"])?;
        state::write(repo, state::NAMES, &bytes![quoted_words(&paths), "\n"])?;
        if settings.first_parent {
            state::write(repo, state::FIRST_PARENT, b"\n")?;
        }
        if skips_checkout {
            repo.refs
                .set(state::HEAD, repo.require(&origin, ObjectKind::Commit)?)?;
        }
        if has_terms { terms.save(repo) } else { Ok(()) }
    })?;
    for (position, &id) in commits.iter().enumerate() {
        let word = if position == 0 {
            &terms.bad
        } else {
            &terms.good
        };
        state::mark(repo, &terms, word, id)?;
    }
    state::log(repo, &bytes!["git bisect start", quoted_words(words)])?;
    let outcome = next(repo, &terms);
    if outcome == Ok(Outcome::Stuck) || outcome.is_err() && repo.refs.head()?.id == Some(id) {
        vbash_kernel::without_stopping(|| state::clear(repo))?;
    }
    outcome.map(drop)
}

/// Without `--`, the paths start at the first word that is no commit.
fn commits_and_paths(repo: &Repo, args: Args) -> Result<(Vec<Id>, Operands)> {
    let mut commits = Vec::new();
    for (position, word) in args.words.iter().enumerate() {
        match repo.resolve_as(word, ObjectKind::Commit)? {
            Some(id) => commits.push(id),
            None if args.paths.is_none() => return Ok((commits, args.words[position..].to_vec())),
            None => {
                return Err(fatal!(
                    "'{}' does not appear to be a valid revision",
                    word.as_bstr()
                ));
            }
        }
    }
    Ok((commits, args.paths.unwrap_or_default()))
}

pub(super) fn reset(repo: &Repo, named: Option<&[u8]>) -> Result<()> {
    let start = state::read(repo, state::START)?;
    let Some(target) = named.or(start.as_deref().map(<[u8]>::trim_ascii)) else {
        return repo.cx.out.line(b"We are not bisecting.");
    };
    if repo.resolve_as(target, ObjectKind::Commit)?.is_none() {
        return Err(error!("'{}' is not a valid commit", target.as_bstr()));
    }
    if !repo.has_git_file(state::HEAD)? {
        commands::run(
            repo.cx,
            "checkout",
            &[b"--ignore-other-worktrees", target, b"--"],
        )?;
    }
    state::clear(repo)
}
