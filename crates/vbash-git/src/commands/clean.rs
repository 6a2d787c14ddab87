//! `git clean`

use crate::cli::{Args, Row};
use crate::paths::{Ignores, Pathspec, Quoting};
use crate::prelude::*;
use crate::repository::git_dir_at;
use crate::worktree::Scan;

#[derive(Default)]
pub struct Settings {
    is_forced: bool,
    is_dry_run: bool,
    is_quiet: bool,
    takes_folders: bool,
    takes_ignored: bool,
    only_ignored: bool,
    kept: Vec<Vec<u8>>,
}

pub static CLEAN: Row<Settings> =
    Row::new("git clean", "[OPTION]... [PATH]...", "Remove untracked files", &[OPTIONS], run);

const OPTIONS: &[Opt<Settings>] = &[
    Opt::flag("-f --force", "really remove them", |s| s.is_forced = true),
    Opt::flag("-n --dry-run", "only say what would go", |s| s.is_dry_run = true),
    Opt::flag("-q --quiet", "print nothing", |s| s.is_quiet = true),
    Opt::flag("-d", "remove untracked folders too", |s| s.takes_folders = true),
    Opt::flag("-x", "remove ignored files too", |s| s.takes_ignored = true),
    Opt::flag("-X", "remove only those", |s| s.only_ignored = true),
    Opt::value("-e --exclude", "PATTERN", "ignore this too", |s, pattern| push(&mut s.kept, pattern)),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    if !settings.is_forced && !settings.is_dry_run && repo.config.flag("clean.requireforce")? != Some(false) {
        return Err(fatal!("clean.requireForce defaults to true and neither -i, -n, nor -f given; refusing to clean"));
    }
    let words = args.all();
    clean(
        repo,
        &Settings { takes_folders: settings.takes_folders || !words.is_empty(), ..settings },
        &Pathspec::parse_here(repo, &words)?,
    )
}

/// What `git clean -fdq` does, or with `takes_ignored`, `git clean -fdqx`.
pub(super) fn remove_untracked(repo: &Repo, paths: &Pathspec, takes_ignored: bool) -> Result<()> {
    clean(repo, &Settings { is_quiet: true, takes_folders: true, takes_ignored, ..Settings::default() }, paths)
}

fn clean(repo: &Repo, settings: &Settings, paths: &Pathspec) -> Result<()> {
    let index = repo.index()?;
    let strays = |paths: &Pathspec, collapses| {
        let mut scan = Scan::new(repo, &index, paths)?;
        scan.ignores = Ignores::new(repo, !settings.takes_ignored, &settings.kept)?;
        (scan.collapses, scan.lists_empty, scan.lists_ignored) = (collapses, true, true);
        scan.run().map(|found| {
            if settings.only_ignored { (found.ignored, found.untracked) } else { (found.untracked, found.ignored) }
        })
    };
    let quoting = Quoting::of(&repo.config, false)?;
    let remove = |path: &[u8]| {
        if !settings.is_quiet {
            let verb = if settings.is_dry_run { "Would remove " } else { "Removing " };
            repo.cx.out.line(&bytes![verb, quoting.relative(path, &repo.prefix)])?;
        }
        if settings.is_dry_run { Ok(()) } else { repo.cx.remove_all(&repo.work_path(path::trim_slashes(path))?) }
    };
    for path in strays(paths, true)?.0.iter() {
        if !path.ends_with(b"/") {
            remove(path)?;
        } else if settings.takes_folders {
            // A folder that holds a repository, or something that is to stay, loses only its other files.
            let (doomed, kept) = strays(&Pathspec::literal(path::trim_slashes(path)), false)?;
            let is_repository =
                git_dir_at(repo.cx, &repo.work_path(&bytes![path, ".git"])?).optional()?.flatten().is_some();
            if kept.is_empty() && !is_repository && !doomed.iter().any(|inner| inner.ends_with(b"/")) {
                remove(path)?;
            } else {
                doomed.iter().filter(|inner| !inner.ends_with(b"/")).try_for_each(|inner| remove(inner))?;
            }
        }
    }
    Ok(())
}
