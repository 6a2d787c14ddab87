//! `git diff-tree`

use super::log;
use crate::cli::{Args, Row, wrong_usage};
use crate::diff::{Depth, DiffOptions, HasDiff, Report};
use crate::prelude::*;
use crate::pretty::{HasStyle, Header, History, Layout, Merges, Style};
use crate::revision::{Selection, Step};

#[derive(Default)]
pub struct Settings {
    log: log::Settings,
    depth: Option<Depth>,
    hides_ids: bool,
    shows_all: bool,
    reads_stdin: bool,
}

option_groups!(Settings: diff in log, style in log);

pub static DIFF_TREE: Row<Settings> = Row::new(
    "git diff-tree",
    "[OPTION]... TREE TREE [PATH]...\n[OPTION]... COMMIT [PATH]...",
    "Compare two trees, or a commit with its parent",
    &[OPTIONS, Settings::STYLE_OPTIONS, Settings::DIFF_OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-r", "enter folders", |s| {
        _ = s.depth.get_or_insert(Depth::Files)
    }),
    Opt::flag("-t", "and list them too", |s| {
        s.depth = Some(Depth::FilesAndFolders)
    }),
    Opt::flag("--root", "compare a first commit with nothing", |s| {
        s.log.shows_root = true
    }),
    Opt::flag("--no-commit-id", "do not show the commit's id", |s| {
        s.hides_ids = true
    }),
    Opt::flag("-v", "show its message", |s| {
        _ = s.log.style.layout.get_or_insert(Layout::Medium)
    }),
    Opt::flag("--always", "even if nothing differs", |s| {
        s.shows_all = true
    }),
    Opt::flag(
        "--stdin",
        "take a commit from each line of standard input",
        |s| s.reads_stdin = true,
    ),
    Opt::flag("-m", "compare a merge with each parent", |s| {
        s.log.merges = Some(Merges::EachParent)
    }),
    Opt::flag("--cc", "compare it with all at once", |s| {
        s.log.merges = Some(Merges::Combined)
    }),
    Opt::flag("-c", "the same, with every hunk", |s| {
        s.log.merges = Some(Merges::Combined);
        s.log.diff.keeps_trivial_hunks = true;
    }),
    Opt::flag(
        "--quiet",
        "print nothing, and end with 1 if anything differs",
        |s| {
            s.log.diff.sets_status = true;
            s.log.diff.formats.nothing = true;
            s.hides_ids = true;
        },
    ),
];

fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    let diff = &mut settings.log.diff;
    if settings.log.merges == Some(Merges::Combined)
        && !diff.keeps_trivial_hunks
        && diff.formats.is_unset()
    {
        diff.show_patch();
    }
    diff.default_to_plumbing();
    let formats = diff.formats;
    let reads_files = formats.patch
        || formats.stat
        || formats.numstat
        || formats.shortstat
        || formats.summary
        || formats.dirstat
        || formats.check;
    diff.depth = if reads_files || diff.selects_changes() {
        Depth::Files
    } else {
        settings.depth.unwrap_or(Depth::TopLevel)
    };
    settings.log.style.color = diff.color;
    settings.log.style.abbrev = diff.abbrev;
    let mut selection = Selection::parse(repo, args)?;
    // In `B ^A`, the old side comes last.
    selection.tips.sort_by_key(|tip| !tip.is_hidden);
    settings.log.with_history(repo, &selection, |history| {
        history.shows_root = settings.log.shows_root;
        history.needs_changes = !settings.shows_all;
        history.header = match settings.log.style.layout {
            _ if settings.hides_ids => Header::Nothing,
            Some(_) => Header::Message,
            None => Header::Id,
        };
        match &selection.tips[..] {
            [] if settings.reads_stdin => show_listed(repo, history),
            [tip] => history
                .show(
                    &Step::of(repo.commit(repo.require(&tip.name, ObjectKind::Commit)?)?),
                    None,
                )
                .map(drop),
            [old, new] => {
                let diff = &settings.log.diff;
                let trees = [
                    repo.require(&old.name, ObjectKind::Tree)?,
                    repo.require(&new.name, ObjectKind::Tree)?,
                ];
                let changes = diff.tree_changes(repo, trees, &history.paths)?;
                Report::new(repo, diff)?.show(&diff.refine_against(
                    repo,
                    changes,
                    Some(trees[0]),
                )?)
            }
            _ => Err(wrong_usage("diff-tree")),
        }
    })
}

/// A line has a commit, and perhaps the parents to compare it with. Any other line is copied.
fn show_listed(repo: &Repo, history: &mut History) -> Result<()> {
    let mut input = repo.cx.input(b"-")?;
    while let Some(line) = input.line()? {
        let line = line.trim_ascii_end();
        let ids: Option<Vec<Id>> = line
            .split_str(" ")
            .map(|hex| Id::from_hex(hex).ok())
            .collect();
        let Some((&id, parents)) = ids.as_ref().and_then(|ids| ids.split_first()) else {
            history.out.line(line)?;
            continue;
        };
        let mut commit = repo.commit(id)?;
        if let Some(commit) = Rc::get_mut(&mut commit).filter(|_| !parents.is_empty()) {
            commit.parents = parents.to_vec();
        }
        history.show(&Step::of(commit), None)?;
    }
    Ok(())
}
