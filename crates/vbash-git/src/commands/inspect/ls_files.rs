//! `git ls-files`

use crate::cli::{Args, Row};
use crate::paths::{Ignores, Pathspec, Quoting};
use crate::prelude::*;
use crate::worktree::Scan;

#[derive(Default)]
pub struct Settings {
    cached: bool,
    others: bool,
    modified: bool,
    deleted: bool,
    only_ignored: bool,
    only_unmerged: bool,
    shows_stages: bool,
    heeds_ignore_files: bool,
    excluded: Vec<Vec<u8>>,
    collapses: bool,
    hides_empty: bool,
    has_full_names: bool,
    requires_match: bool,
    is_nul_terminated: bool,
}

pub static LS_FILES: Row<Settings> = Row::new(
    "git ls-files",
    "[OPTION]... [PATH]...",
    "List tracked and untracked files",
    &[OPTIONS],
    run,
);

const OPTIONS: &[Opt<Settings>] = &[
    Opt::flag("-c --cached", "tracked files, which is the default", |s| {
        s.cached = true
    }),
    Opt::flag("-o --others", "untracked files", |s| s.others = true),
    Opt::flag("-m --modified", "modified or deleted files", |s| {
        s.modified = true
    }),
    Opt::flag("-d --deleted", "deleted files", |s| s.deleted = true),
    Opt::flag("-i --ignored", "of those, only the ignored", |s| {
        s.only_ignored = true
    }),
    Opt::flag("-s --stage", "show mode, id and stage", |s| {
        s.shows_stages = true
    }),
    Opt::flag("-u --unmerged", "show only the stages of conflicts", |s| {
        (s.shows_stages, s.only_unmerged) = (true, true)
    }),
    Opt::flag("--exclude-standard", "heed the usual ignore files", |s| {
        s.heeds_ignore_files = true
    }),
    Opt::value("-x --exclude", "PATTERN", "ignore this", |s, pattern| {
        push(&mut s.excluded, pattern)
    }),
    Opt::flag(
        "--directory",
        "show an untracked folder, not its files",
        |s| s.collapses = true,
    ),
    Opt::flag("--no-empty-directory", "but not an empty one", |s| {
        s.hides_empty = true
    }),
    Opt::flag("--full-name", "show paths from the top", |s| {
        s.has_full_names = true
    }),
    Opt::flag("--error-unmatch", "fail if a PATH matches nothing", |s| {
        s.requires_match = true
    }),
    Opt::flag("-z", "end records with NUL", |s| s.is_nul_terminated = true),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    if settings.only_ignored && !(settings.others || settings.cached) {
        return Err(fatal!("ls-files -i must be used with either -o or -c"));
    }
    let (paths, index) = (Pathspec::parse_here(repo, &args.all())?, repo.index()?);
    let (quoting, prefix) = (
        Quoting::of(&repo.config, settings.is_nul_terminated)?,
        if settings.has_full_names {
            &[][..]
        } else {
            &repo.prefix
        },
    );
    let print = |columns: &str, path: &[u8]| {
        repo.cx.out.write(&bytes![
            columns,
            quoting.relative(path, prefix),
            quoting.terminator()
        ])
    };
    let new_ignores = || Ignores::new(repo, settings.heeds_ignore_files, &settings.excluded);
    let mut others = Buffer::new();
    if settings.others {
        let mut scan = Scan::new(repo, &index, &paths)?;
        (scan.ignores, scan.lists_ignored) = (new_ignores()?, settings.only_ignored);
        (scan.collapses, scan.lists_empty) = (settings.collapses, !settings.hides_empty);
        others = scan.run().map(|found| {
            if settings.only_ignored {
                found.ignored
            } else {
                found.untracked
            }
        })?;
        others.iter().try_for_each(|path| print("", path))?;
    }
    let lists_all = settings.cached
        || settings.shows_stages
        || !(settings.others || settings.modified || settings.deleted);
    let (mut probe, mut ignores, mut listed) = (repo.probe(), new_ignores()?, Buffer::new());
    for (path, entry) in index
        .iter()
        .filter(|(_, entry)| !settings.only_unmerged || entry.conflict.is_some())
    {
        if !paths.matches(path)? || settings.only_ignored && !ignores.ignores(path, false)? {
            continue;
        }
        let now = if settings.modified || settings.deleted {
            probe.version(path, entry)?
        } else {
            Some(entry.version)
        };
        let reasons = [
            lists_all,
            settings.deleted && now.is_none(),
            settings.modified && (now != Some(entry.version) || entry.is_intended),
        ];
        if settings.requires_match && reasons.contains(&true) {
            listed.push(path)?;
        }
        for (stage, version) in entry.stages() {
            let columns = if settings.shows_stages {
                format!("{} {} {stage}\t", version.mode, version.id)
            } else {
                String::new()
            };
            reasons
                .iter()
                .filter(|applies| **applies)
                .try_for_each(|_| print(&columns, path))?;
        }
    }
    if !settings.requires_match {
        return Ok(());
    }
    repo.require_known(
        &paths,
        listed
            .iter()
            .copied()
            .chain(others.iter().map(Vec::as_slice)),
    )
}
