//! `git diff`

use crate::cli::{Args, Row, wrong_usage};
use crate::diff::{Changes, DiffOptions, HasDiff, Report};
use crate::index::Index;
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::revision::{Selection, Tip};

#[derive(Default)]
pub struct Settings {
    diff: DiffOptions,
    is_cached: bool,
    uses_merge_base: bool,
    sets_status: bool,
}

impl HasDiff for Settings {
    fn diff(&mut self) -> &mut DiffOptions {
        &mut self.diff
    }
}

pub static DIFF: Row<Settings> = Row::new(
    "git diff",
    "[OPTION]... [COMMIT [COMMIT]] [--] [PATH]...",
    "Show changes between commits, the index and the work tree",
    &[OPTIONS, Settings::DIFF_OPTIONS],
    run,
);

const OPTIONS: &[Opt<Settings>] = &[
    Opt::flag(
        "--cached --staged",
        "compare the index with a commit",
        |s| s.is_cached = true,
    ),
    Opt::flag("--merge-base", "start from the common ancestor", |s| {
        s.uses_merge_base = true
    }),
    Opt::flag("--exit-code", "end with 1 if anything differs", |s| {
        s.sets_status = true
    }),
    Opt::flag("--quiet", "the same, and print nothing", |s| {
        (s.sets_status, s.diff.formats.nothing) = (true, true)
    }),
    Opt::unsupported("--no-index", "use diff -u"),
];

fn run(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    if settings.diff.formats.is_unset() {
        settings.diff.show_patch();
    }
    if repo.config.is_on("diff.relative") {
        settings.diff.relative.get_or_insert(None);
    }
    let selection = Selection::parse(repo, args)?;
    let (paths, report) = (
        Pathspec::parse(repo, &selection.paths)?,
        Report::new(repo, &settings.diff)?,
    );
    let changes = match (
        &trees(repo, &selection.tips, settings.uses_merge_base)?[..],
        settings.is_cached,
    ) {
        (&[old, new], false) => repo.tree_changes([old, new], &paths)?,
        ([], true) => repo.staged_changes(repo.head_tree()?, &repo.index()?, &paths)?,
        (&[old], true) => repo.staged_changes(old, &repo.index()?, &paths)?,
        (&[old], false) => {
            repo.tree_changes([old, repo.draft_work_tree(&repo.index()?, &paths)?], &paths)?
        }
        ([], false) => unstaged(repo, &repo.index()?, &paths, &report, &settings)?,
        _ => return Err(wrong_usage("diff")),
    };
    let changes = settings.diff.refine(repo, changes)?;
    if settings.sets_status && report.has_differences(&changes)? {
        repo.cx.set_status(1);
    }
    report.show(&changes)
}

fn trees(repo: &Repo, tips: &[Tip], uses_merge_base: bool) -> Result<Vec<Id>> {
    let mut ids: Vec<Id> = match tips {
        [base, .., left, right] if left.is_left => vec![base.id, right.id],
        [left, _] if left.is_left => return Err(fatal!("there is no merge base")),
        [new, old] if old.is_hidden && !new.is_hidden => vec![old.id, new.id],
        _ => tips.iter().map(|tip| tip.id).collect(),
    };
    if let Some(&first) = ids.first().filter(|_| uses_merge_base) {
        let other = ids.get(1).map_or_else(
            || repo.require(b"HEAD", ObjectKind::Commit),
            |&id| Ok(repo.peel(id)?.0),
        )?;
        ids[0] = *repo
            .merge_bases(repo.peel(first)?.0, &[other])?
            .first()
            .ok_or_else(|| fatal!("no merge base found"))?;
    }
    ids.iter()
        .map(|&id| {
            repo.peel_to(id, ObjectKind::Tree)?
                .ok_or_else(|| fatal!("comparing blobs is not supported"))
        })
        .collect()
}

/// A patch shows each conflict at once, against both its sides. The other changes are returned.
fn unstaged(
    repo: &Repo,
    index: &Index,
    paths: &Pathspec,
    report: &Report,
    settings: &Settings,
) -> Result<Changes> {
    let mut changes = repo.unstaged_changes(index, paths)?;
    repo.warn_of_dirty_submodules(index, paths)?;
    for (path, entry) in index
        .iter()
        .filter(|_| settings.diff.formats.resolved().patch)
    {
        if let Some([_, ours @ Some(_), theirs @ Some(_)]) = entry.conflict.as_deref()
            && paths.matches(path)?
        {
            report.combined(
                path,
                &[*ours, *theirs],
                repo.probe().version(path, entry)?,
                true,
            )?;
            changes.retain(|change| change.path != path);
            repo.cx.set_status(settings.sets_status.into());
        }
    }
    Ok(changes)
}
