//! `git mv`

use crate::cli::{Args, Row, wrong_usage};
use crate::index::{Index, require_safe};
use crate::paths::{Pathspec, is_within};
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    is_forced: bool,
    skips_errors: bool,
    is_dry_run: bool,
    is_verbose: bool,
}

pub static MV: Row<Settings> = Row::new(
    "git mv",
    "[OPTION]... SOURCE... DESTINATION",
    "Move tracked files",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-f --force", "replace a file at the destination", |s| {
        s.is_forced = true
    }),
    Opt::flag("-k", "skip what cannot be moved", |s| s.skips_errors = true),
    Opt::flag("-n --dry-run", "only say what would move", |s| {
        s.is_dry_run = true
    }),
    Opt::flag("-v --verbose", "say what moves", |s| s.is_verbose = true),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let words = args.all();
    let [sources @ .., typed] = &words[..] else {
        return Err(wrong_usage("mv"));
    };
    let (destination, (lock, mut index)) = (repo.resolve_path(typed)?, repo.lock_index()?);
    let is_folder = repo
        .cx
        .lstat(&repo.work_path(&destination)?)
        .or_absent()?
        .is_some_and(|file| file.is_dir());
    if sources.is_empty() {
        return Err(wrong_usage("mv"));
    } else if sources.len() > 1 && !is_folder {
        return Err(fatal!(
            "destination '{}' is not a directory",
            destination.as_bstr()
        ));
    }
    let mut moves: Vec<(Vec<u8>, Vec<u8>)> = Vec::new();
    for source in sources {
        let from = repo.resolve_path(source)?;
        let to = if is_folder {
            path::join(&destination, path::base_name(&from))
        } else {
            destination.clone()
        };
        let problem = match obstacle(repo, &index, &from, &to, settings.is_forced)? {
            None if moves.iter().any(|(_, taken)| *taken == to) => {
                Some("multiple sources for the same target")
            }
            None if !is_folder && typed.ends_with(b"/") && !index.has_folder(&from) => {
                Some("destination directory does not exist")
            }
            problem => problem,
        };
        match problem {
            None => moves.push((from, to)),
            Some(_) if settings.skips_errors => {}
            Some(problem) => {
                return Err(fatal!(
                    "{problem}, source={}, destination={}",
                    from.as_bstr(),
                    to.as_bstr()
                ));
            }
        }
    }
    for (from, to) in &moves {
        if settings.is_dry_run {
            repo.cx
                .out
                .line(&bytes!["Checking rename of '", from, "' to '", to, "'"])?;
        }
        if settings.is_dry_run || settings.is_verbose {
            repo.cx.out.line(&bytes!["Renaming ", from, " to ", to])?;
        }
        if !settings.is_dry_run {
            let renamed = repo.cx.rename(&repo.work_path(from)?, &repo.work_path(to)?);
            if renamed.is_err() {
                // The index must know of the files that have moved already.
                repo.save_index(lock, &mut index)?;
                return renamed.context(|| format!("renaming '{}' failed", from.as_bstr()));
            }
        }
        for (path, entry) in index.select(&Pathspec::literal(from))?.iter() {
            index.remove(path);
            index.insert(&bytes![to, &path[from.len()..]], entry.clone())?;
        }
    }
    if settings.is_dry_run {
        Ok(())
    } else {
        repo.save_index(lock, &mut index)
    }
}

fn obstacle(
    repo: &Repo,
    index: &Index,
    from: &[u8],
    to: &[u8],
    is_forced: bool,
) -> Result<Option<&'static str>> {
    let Some(source) = repo.probe().stat(from)? else {
        return Ok(Some("bad source"));
    };
    require_safe(
        to,
        if source.is_symlink() {
            Mode::Symlink
        } else {
            Mode::File
        },
    )?;
    let target = repo.probe().stat(to)?;
    Ok(match index.get(from) {
        _ if is_within(to, from) => Some("can not move directory into itself"),
        Some(entry) if entry.conflict.is_some() => Some("conflicted"),
        Some(entry) if entry.version.mode == Mode::Submodule => {
            Some("moving a submodule is not supported")
        }
        None if index
            .below(from)
            .any(|(_, entry)| entry.version.mode == Mode::Submodule) =>
        {
            Some("moving a submodule is not supported")
        }
        None if !source.is_dir() => Some("not under version control"),
        None if !index.has_folder(from) => Some("source directory is empty"),
        _ if target.is_some_and(|target| !is_forced || target.is_dir() || source.is_dir()) => {
            Some("destination exists")
        }
        _ => repo
            .probe()
            .obstacle(to)?
            .map(|_| "destination directory does not exist"),
    })
}
