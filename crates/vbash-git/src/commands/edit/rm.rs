//! `git rm`

use crate::cli::{Args, Row};
use crate::index::Entry;
use crate::paths::Pathspec;
use crate::prelude::*;

#[derive(Default)]
pub struct Settings {
    keeps_files: bool,
    recurses: bool,
    is_forced: bool,
    is_dry_run: bool,
    is_quiet: bool,
    allows_unmatched: bool,
}

pub static RM: Row<Settings> = Row::new(
    "git rm",
    "[OPTION]... PATH...",
    "Remove tracked files",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("--cached", "remove them only from the index", |s| {
        s.keeps_files = true
    }),
    Opt::flag("-r", "remove what folders hold", |s| s.recurses = true),
    Opt::flag("-f --force", "remove files that have changes too", |s| {
        s.is_forced = true
    }),
    Opt::flag("-n --dry-run", "only say what would go", |s| {
        s.is_dry_run = true
    }),
    Opt::flag("-q --quiet", "print nothing", |s| s.is_quiet = true),
    Opt::flag(
        "--ignore-unmatch",
        "accept a PATH that matches nothing",
        |s| s.allows_unmatched = true,
    ),
];

const LOSSES: [(&str, &str); 3] = [
    (
        "staged content different from both the\nfile and the HEAD",
        "use -f to force removal",
    ),
    (
        "changes staged in the index",
        "use --cached to keep the file, or -f to force removal",
    ),
    (
        "local modifications",
        "use --cached to keep the file, or -f to force removal",
    ),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let (paths, (lock, mut index)) = (Pathspec::parse(repo, &args.all())?, repo.lock_index()?);
    if paths.includes.is_empty() {
        return Err(fatal!(
            "No pathspec was given. Which files should I remove?"
        ));
    }
    let mut chosen = index.select(&paths)?;
    chosen.retain(|(_, entry)| !entry.skips_work_tree);
    if let Some((path, _)) = chosen
        .iter()
        .find(|(_, entry)| entry.version.mode == Mode::Submodule && !settings.keeps_files)
    {
        return Err(fatal!(
            "removing the submodule '{}' is not supported, except with --cached",
            path.as_bstr()
        ));
    }
    if let Some(item) = paths
        .unmatched(chosen.iter().map(|(path, _)| &path[..]))?
        .first()
        .filter(|_| !settings.allows_unmatched)
    {
        return Err(fatal!(
            "pathspec '{}' did not match any files",
            item.typed.as_bstr()
        ));
    }
    let is_folder = |path: &[u8]| path.is_empty() || index.has_folder(path);
    if let Some(item) = paths
        .includes
        .iter()
        .find(|item| !settings.recurses && item.is_literal() && is_folder(&item.path))
    {
        return Err(fatal!(
            "not removing '{}' recursively without -r",
            item.typed.as_bstr()
        ));
    }
    if !settings.is_forced {
        require_no_loss(repo, &chosen, settings.keeps_files)?;
    }
    for (path, _) in chosen
        .iter()
        .filter(|_| !settings.keeps_files && !settings.is_dry_run)
    {
        repo.require_changeable(path)?;
    }
    for (path, _) in chosen.iter() {
        if !settings.is_quiet {
            repo.cx.out.line(&bytes!["rm '", path, "'"])?;
        }
        if !settings.keeps_files && !settings.is_dry_run {
            repo.remove_work_file(path)?;
        }
        index.remove(path);
    }
    if settings.is_dry_run {
        Ok(())
    } else {
        repo.save_index(lock, &mut index)
    }
}

fn require_no_loss(repo: &Repo, chosen: &[(Vec<u8>, Entry)], keeps_files: bool) -> Result<()> {
    let (head, mut probe, mut lists) = (repo.head_tree()?, repo.probe(), [const { Vec::new() }; 3]);
    for (path, entry) in chosen.iter().filter(|(_, entry)| entry.conflict.is_none()) {
        let Some(now) = probe.actual(path, entry)? else {
            continue;
        };
        match (
            repo.find_path(head, path)? != Some(entry.version),
            now != entry.version,
        ) {
            (true, true) if !(keeps_files && entry.is_intended) => lists[0].push(path),
            _ if keeps_files => {}
            (true, _) => lists[1].push(path),
            (_, true) => lists[2].push(path),
            _ => {}
        }
    }
    let describe = |(paths, (loss, hint)): (&Vec<&Vec<u8>>, (&str, &str))| {
        let names: String = paths
            .iter()
            .map(|path| format!("\n    {}", path.as_bstr()))
            .collect();
        format!(
            "the following {} {loss}:{names}\n({hint})",
            if paths.len() == 1 {
                "file has"
            } else {
                "files have"
            }
        )
    };
    let complaints: Vec<_> = lists
        .iter()
        .zip(LOSSES)
        .filter(|(paths, _)| !paths.is_empty())
        .map(describe)
        .collect();
    if complaints.is_empty() {
        Ok(())
    } else {
        Err(error!("{}", complaints.join("\nerror: ")))
    }
}
