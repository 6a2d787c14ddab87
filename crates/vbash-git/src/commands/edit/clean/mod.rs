//! `git clean`

mod removal;

use self::removal::Remover;
use crate::cli::{Args, Row};
use crate::index::Index;
use crate::paths::{Ignores, Pathspec, Quoting};
use crate::prelude::*;
use crate::worktree::Scan;

#[derive(Default)]
pub struct Settings {
    force: u8,
    spares_files: bool,
    is_dry_run: bool,
    is_quiet: bool,
    takes_folders: bool,
    takes_ignored: bool,
    only_ignored: bool,
    kept: Vec<Vec<u8>>,
}

pub static CLEAN: Row<Settings> = Row::new(
    "git clean",
    "[OPTION]... [PATH]...",
    "Remove untracked files",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-f --force",
        "really remove them; twice, other repositories too",
        |s| s.force = s.force.saturating_add(1),
    ),
    Opt::flag("-n --dry-run", "only say what would go", |s| {
        s.is_dry_run = true
    }),
    Opt::flag("-q --quiet", "print nothing", |s| s.is_quiet = true),
    Opt::flag("-d", "remove untracked folders too", |s| {
        s.takes_folders = true
    }),
    Opt::flag("-x", "remove ignored files too", |s| s.takes_ignored = true),
    Opt::flag("-X", "remove only those", |s| s.only_ignored = true),
    Opt::value(
        "-e --exclude",
        "PATTERN",
        "ignore this too",
        |s, pattern| push(&mut s.kept, pattern),
    ),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    if settings.force == 0
        && !settings.is_dry_run
        && repo.config.flag("clean.requireforce")? != Some(false)
    {
        return Err(fatal!(
            "clean.requireForce defaults to true and neither -i, -n, nor -f given; refusing to clean"
        ));
    }
    let words = args.all();
    let settings = Settings {
        takes_folders: settings.takes_folders || !words.is_empty(),
        ..settings
    };
    clean(
        repo,
        &repo.index()?,
        &settings,
        &Pathspec::parse_here(repo, &words)?,
    )
}

/// Removes the untracked folders that hold no file.
pub(super) fn remove_empty_folders(
    repo: &Repo,
    index: &Index,
    paths: &Pathspec,
    takes_ignored: bool,
) -> Result<()> {
    let settings = Settings {
        is_quiet: true,
        takes_folders: true,
        spares_files: true,
        takes_ignored,
        ..Settings::default()
    };
    clean(repo, index, &settings, paths)
}

fn clean(repo: &Repo, index: &Index, settings: &Settings, paths: &Pathspec) -> Result<()> {
    let strays = |paths: &Pathspec, collapses| {
        let mut scan = Scan::new(repo, index, paths)?;
        scan.ignores = Ignores::new(repo, !settings.takes_ignored, &settings.kept)?;
        (scan.collapses, scan.lists_empty, scan.lists_ignored) = (collapses, true, true);
        scan.run().map(|found| {
            if settings.only_ignored {
                (found.ignored, found.untracked)
            } else {
                (found.untracked, found.ignored)
            }
        })
    };
    let remover = Remover {
        repo,
        quoting: &Quoting::of(&repo.config, false)?,
        is_quiet: settings.is_quiet,
        is_dry_run: settings.is_dry_run,
    };
    let found = strays(paths, true)?.0;
    let has_folders = settings.takes_folders && found.iter().any(|path| path.ends_with(b"/"));
    let (doomed, kept) = if has_folders {
        strays(&Pathspec::literal(paths.common_folder()), false)?
    } else {
        Default::default()
    };
    for path in found.iter() {
        let inside = below(&doomed, path);
        let may_go = |inner: &[u8]| {
            Ok::<_, Error>(
                !settings.spares_files
                    && paths.matches(inner)?
                    && (!inner.ends_with(b"/") || settings.force > 1),
            )
        };
        if !path.ends_with(b"/") {
            if may_go(path)? {
                remover.remove(path)?;
            }
        } else if settings.takes_folders {
            // A folder that holds a repository, or something that is to stay, loses only the rest.
            let mut going = Buffer::new();
            for inner in inside {
                if may_go(inner)? {
                    going.push(inner.as_slice())?;
                } else if inner.ends_with(b"/") && inner != path {
                    let verb = if settings.is_dry_run {
                        "Would skip repository "
                    } else {
                        "Skipping repository "
                    };
                    remover.say(verb, path::trim_slashes(inner))?;
                }
            }
            let goes_whole = |folder: &[u8]| {
                below(&going, folder).len() == below(inside, folder).len()
                    && below(&kept, folder).is_empty()
                    && !repo.prefix.starts_with(folder)
            };
            if goes_whole(path) {
                remover.remove(path)?;
                continue;
            }
            let mut rest = &going[..];
            while let Some(inner) = rest.first() {
                let mut folders = (path.len()..inner.len())
                    .filter(|&at| inner[at] == b'/')
                    .map(|at| &inner[..=at]);
                let whole = folders.find(|folder| goes_whole(folder));
                remover.remove(whole.unwrap_or(inner))?;
                rest = &rest[whole.map_or(1, |folder| below(rest, folder).len())..];
            }
        }
    }
    Ok(())
}

/// Those of the sorted `paths` that start with `folder`.
fn below<'a, P: AsRef<[u8]>>(paths: &'a [P], folder: &[u8]) -> &'a [P] {
    let rest = &paths[paths.partition_point(|path| path.as_ref() < folder)..];
    &rest[..rest.partition_point(|path| path.as_ref().starts_with(folder))]
}
