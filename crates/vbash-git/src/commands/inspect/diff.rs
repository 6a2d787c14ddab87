//! `git diff`, and `git diff-files` and `git diff-index`, which are for scripts

use super::no_index;
use crate::cli::{Args, Row, wrong_usage};
use crate::diff::{Change, Changes, DiffOptions, HasDiff, Report};
use crate::index::{Entry, Index, Stat};
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::revision::{Selection, Tip};

#[derive(Default)]
pub struct Settings {
    pub diff: DiffOptions,
    is_cached: bool,
    uses_merge_base: bool,
    has_no_index: bool,
    output: Option<Vec<u8>>,
}

option_groups!(Settings: diff);

pub static DIFF: Row<Settings> = Row::anywhere(
    "git diff",
    "[OPTION]... [COMMIT [COMMIT]] [--] [PATH]...\n[OPTION]... --no-index PATH PATH",
    "Show changes between commits, the index and the work tree",
    &[NO_INDEX, WITH_COMMIT, OPTIONS, Settings::DIFF_OPTIONS],
    run,
);
pub static DIFF_FILES: Row<Settings> = Row::new(
    "git diff-files",
    "[OPTION]... [PATH]...",
    "Compare the index with the work tree",
    &[OPTIONS, Settings::DIFF_OPTIONS],
    |repo, settings, args| run_for_script(repo, settings, args, 0),
);
pub static DIFF_INDEX: Row<Settings> = Row::new(
    "git diff-index",
    "[OPTION]... TREE [PATH]...",
    "Compare a tree with the work tree or the index",
    &[WITH_COMMIT, OPTIONS, Settings::DIFF_OPTIONS],
    |repo, settings, args| run_for_script(repo, settings, args, 1),
);

const NO_INDEX: OptTable<Settings> = opt_table![Opt::flag(
    "--no-index",
    "compare two files or folders",
    |s| s.has_no_index = true,
)];
const WITH_COMMIT: OptTable<Settings> = opt_table![
    Opt::flag(
        "--cached --staged",
        "compare the index with a commit",
        |s| s.is_cached = true,
    ),
    Opt::flag("--merge-base", "start from the common ancestor", |s| {
        s.uses_merge_base = true
    }),
];
const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "--quiet",
        "print nothing, and end with 1 if anything differs",
        |s| {
            s.diff.sets_status = true;
            s.diff.formats.nothing = true;
        },
    ),
    Opt::value("--output", "FILE", "write to FILE", |s, file| {
        set(&mut s.output, file)
    }),
    Opt::flag("-r -q", "", |_| {}),
];

fn run(cx: &Context, mut settings: Settings, args: Args) -> Result<()> {
    if settings.diff.formats.is_unset() {
        settings.diff.show_patch();
    }
    let operands: Vec<_> = args
        .words
        .iter()
        .chain(args.paths.iter().flatten())
        .cloned()
        .collect();
    let repo = match Repo::find(cx)? {
        Some(repo) => repo,
        None if settings.has_no_index || operands.len() == 2 => {
            settings.has_no_index = true;
            // It holds the two sides and the user's settings, and has no files of its own.
            Repo::open(cx, crate::diff::NO_FILE.to_vec(), None, None)?
        }
        None => return cx
            .note_missing_repository()
            .optional()
            .and(Err(Error::usage(
                "Not a git repository. Use --no-index to compare two paths outside a working tree",
            ))),
    };
    let is_outside = |path: &Vec<u8>| repo.resolve_path(path).is_err();
    if settings.has_no_index || operands.len() == 2 && operands.iter().any(is_outside) {
        settings.diff.sets_status = true;
        let changes = no_index::changes(&repo, &settings.diff, &operands)?;
        return settings.report(&repo, |report| report.show(&changes));
    }
    if repo.config.is_on("diff.relative") {
        settings.diff.relative.get_or_insert(None);
    }
    let selection = Selection::parse(&repo, args)?;
    if repo.config.is_on("diff.mnemonicprefix") && !repo.config.is_on("diff.noprefix") {
        settings
            .diff
            .default_to_prefixes(match (selection.tips.len(), settings.is_cached) {
                (_, true) => ["c/", "i/"],
                (0, _) => ["i/", "w/"],
                (1, _) => ["c/", "w/"],
                _ => ["a/", "b/"],
            });
    }
    settings.report(&repo, |report| {
        compare(&repo, &settings, &selection, report)
    })
}

fn run_for_script(repo: &Repo, mut settings: Settings, args: Args, trees: usize) -> Result<()> {
    settings.diff.default_to_plumbing();
    let selection = Selection::parse(repo, args)?;
    if selection.tips.len() != trees {
        return Err(wrong_usage(["diff-files", "diff-index"][trees]));
    }
    settings.report(repo, |report| compare(repo, &settings, &selection, report))
}

impl Settings {
    fn report(&self, repo: &Repo, show: impl FnOnce(&Report) -> Result<()>) -> Result<()> {
        let mut report = Report::new(repo, &self.diff)?;
        let out = super::output::create(repo.cx, self.output.as_deref())?;
        report.out = out.clone();
        show(&report)?;
        out.flush()
    }
}

fn compare(repo: &Repo, settings: &Settings, selection: &Selection, report: &Report) -> Result<()> {
    if let Some(changes) = blobs(repo, selection)? {
        return report.show(&settings.diff.refine(repo, changes)?);
    }
    let paths = Pathspec::parse(repo, &selection.paths)?;
    let mut trees = trees(repo, &selection.tips, settings.uses_merge_base)?;
    if trees.is_empty() && settings.is_cached {
        trees.push(repo.head_tree()?);
    }
    let changes = match (&trees[..], settings.is_cached) {
        (&[old, new], false) => repo.tree_changes([old, new], &paths)?,
        (&[old], true) => repo.staged_changes(old, &repo.index()?, &paths)?,
        (&[old], false) => {
            let index = repo.index()?;
            let mut changes =
                repo.tree_changes([old, repo.draft_work_tree(&index, &paths)?], &paths)?;
            settings
                .diff
                .add_dirty_submodules(repo, &index, &paths, &mut changes)?;
            changes
        }
        ([], _) => unstaged(repo, &repo.index()?, &paths, report, settings)?,
        _ => return Err(wrong_usage("diff")),
    };
    report.show(
        &settings
            .diff
            .refine_against(repo, changes, trees.first().copied())?,
    )
}

/// The change between a blob such as `HEAD:a` and another one or a file, if that is what is named.
fn blobs(repo: &Repo, selection: &Selection) -> Result<Option<Changes>> {
    let mut sides = Vec::new();
    for tip in &selection.tips {
        let Some(id) = repo.peel_to(tip.id, ObjectKind::Blob)? else {
            return Ok(None);
        };
        let (revision, path) = tip.name.split_once_str(":").unwrap_or((b"", &tip.name));
        let listed = match repo.resolve_as(revision, ObjectKind::Tree)? {
            Some(tree) => repo.find_path(tree, path)?,
            None => None,
        };
        sides.push((
            path.to_vec(),
            Version {
                mode: listed.map_or(Mode::File, |version| version.mode),
                id,
            },
        ));
    }
    if let ([(_, old)], [typed]) = (&sides[..], &selection.paths[..]) {
        let path = repo.resolve_path(typed)?;
        let entry = repo
            .index()?
            .get(&path)
            .cloned()
            .unwrap_or_else(|| Entry::new(*old, Stat::default()));
        let new = repo
            .probe()
            .version(&path, &entry)?
            .ok_or_else(|| fatal!("'{}': not a regular file or symlink", typed.as_bstr()))?;
        sides.push((path, new));
    }
    let &[(ref source, old), (ref path, new)] = &sides[..] else {
        return Ok(None);
    };
    let mut change = Change::new(path, [Some(old), Some(new)]);
    change.source = (source != path).then(|| (source.to_vec(), 0));
    let mut changes = Changes::new();
    if old != new {
        change.add_to(&mut changes)?;
    }
    Ok(Some(changes))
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
                .ok_or_else(|| fatal!("a blob can only be compared with another blob or a file"))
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
    settings
        .diff
        .add_dirty_submodules(repo, index, paths, &mut changes)?;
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
            repo.cx.set_status(settings.diff.sets_status.into());
        }
    }
    Ok(changes)
}
