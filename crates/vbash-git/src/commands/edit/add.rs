//! `git add`

use crate::cli::{Args, Row};
use crate::index::{Entry, Index, Stat};
use crate::object::EMPTY_BLOB;
use crate::paths::{Ignores, Pathspec};
use crate::prelude::*;
use crate::worktree::{Extent, Scan};

#[derive(Default)]
pub struct Settings {
    takes_all: bool,
    only_tracked: bool,
    keeps_removed: bool,
    is_forced: bool,
    is_dry_run: bool,
    is_verbose: bool,
    only_intends: bool,
    mode: Option<Mode>,
}

pub static ADD: Row<Settings> = Row::new(
    "git add",
    "[OPTION]... [PATH]...",
    "Stage files",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-A --all", "without a PATH, stage everything", |s| {
        s.takes_all = true
    }),
    Opt::flag("-u --update", "stage only tracked files", |s| {
        s.only_tracked = true
    }),
    Opt::flag("--no-all --ignore-removal", "do not stage removals", |s| {
        s.keeps_removed = true
    }),
    Opt::flag("-f --force", "stage ignored files too", |s| {
        s.is_forced = true
    }),
    Opt::flag("-n --dry-run", "only say what would be staged", |s| {
        s.is_dry_run = true
    }),
    Opt::flag("-v --verbose", "say what is staged", |s| {
        s.is_verbose = true
    }),
    Opt::flag(
        "-N --intent-to-add",
        "record new paths without their content",
        |s| s.only_intends = true,
    ),
    Opt::value("--chmod", "+x|-x", "set the staged mode", |s, change| {
        set(
            &mut s.mode,
            choose(
                "--chmod",
                change,
                &[("+x", Mode::Executable), ("-x", Mode::File)],
            )?,
        )
    }),
    Opt::unsupported(
        "-p --patch -i --interactive -e --edit",
        "there is no interactive mode; use git apply --cached",
    ),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let words = args.all();
    if words.is_empty() && !settings.takes_all && !settings.only_tracked {
        return repo
            .note("Nothing specified, nothing added.\nhint: Maybe you wanted to say 'git add .'?");
    }
    let (paths, (lock, mut index)) = (Pathspec::parse(repo, &words)?, repo.lock_index()?);
    let extent = if settings.only_tracked {
        Extent::Files
    } else {
        Extent::Both
    };
    let survey = repo.survey(&index, &paths, extent)?;
    // A new mode is for the unchanged files too.
    let tracked = match settings.mode {
        Some(_) => index.select(&paths)?,
        None => survey.copy_suspects()?,
    };
    let mut scan = Scan::new(repo, &index, &paths)?;
    scan.survey = Some(survey);
    scan.ignores = Ignores::new(repo, !settings.is_forced, &[])?;
    let new = if settings.only_tracked {
        Buffer::new()
    } else {
        scan.run()?.untracked
    };
    let returning = if settings.only_tracked {
        Buffer::new()
    } else {
        masked_in_head(repo, &paths, &index)?
    };
    check_unmatched(repo, &paths, &index, &new)?;

    let tell = |verb: &str, path: &[u8]| {
        if settings.is_verbose || settings.is_dry_run {
            repo.cx.out.line(&bytes![verb, " '", path, "'"])
        } else {
            Ok(())
        }
    };
    let mut probe = repo.probe();
    for (path, version) in returning.iter() {
        tell("add", path)?;
        index.set(path, Some(*version))?;
    }
    let tracked = tracked
        .iter()
        .filter(|_| !settings.only_intends)
        .map(|(path, entry)| (&path[..], Some(entry)));
    for (path, known) in tracked.chain(new.iter().map(|path| (path::trim_slashes(path), None))) {
        if returning
            .binary_search_by(|(back, _)| back[..].cmp(path))
            .is_ok()
        {
            continue;
        }
        if known.is_none() && probe.is_masked(path)? {
            repo.note(bytes![
                "warning: not adding '",
                path,
                "', which the sandbox masks"
            ])?;
            continue;
        }
        let blank = Entry::new(
            Version {
                mode: Mode::File,
                id: EMPTY_BLOB,
            },
            Stat::default(),
        );
        let staged = if settings.is_dry_run || settings.only_intends {
            probe
                .version(path, known.unwrap_or(&blank))?
                .map(|version| Entry::new(version, Stat::default()))
        } else {
            probe.store(path, known)?
        };
        match staged {
            Some(mut entry) => {
                if known.is_none_or(|old| {
                    old.version != entry.version || old.is_intended || old.conflict.is_some()
                }) {
                    tell("add", path)?;
                }
                if settings.only_intends {
                    (entry.is_intended, entry.version.id) =
                        (true, repo.store.write(ObjectKind::Blob, b"")?);
                }
                if let Some(mode) = settings
                    .mode
                    .filter(|&mode| entry.version.mode.is_regular() && mode != entry.version.mode)
                {
                    (entry.version.mode, entry.stat) = (mode, Stat::default());
                }
                index.insert(path, entry)?;
            }
            None if known.is_none() && repo.holds_repository(path)? => {
                return Err(fatal!(
                    "'{}/' does not have a commit checked out",
                    path.as_bstr()
                ));
            }
            None if settings.keeps_removed => {}
            None => tell("remove", path).map(|()| index.remove(path))?,
        }
    }
    if settings.is_dry_run {
        Ok(())
    } else {
        repo.save_index(lock, &mut index)
    }
}

/// The masked files that are committed and have only left the index. They cannot be read, so they
/// come back as they were, and are not committed as deleted.
fn masked_in_head(
    repo: &Repo,
    paths: &Pathspec,
    index: &Index,
) -> Result<Buffer<(Vec<u8>, Version)>> {
    let mut probe = repo.probe();
    let mut ignores = Ignores::standard(repo)?;
    let mut found = Buffer::new();
    for change in repo.staged_changes(repo.head_tree()?, index, paths)?.iter() {
        if let (Some(version), None) = (change.old, change.new)
            && probe.stat(&change.path)?.is_some()
            && probe.is_masked(&change.path)?
            && !ignores.ignores(&change.path, false)?
        {
            found.push_owning(change.path.len(), (change.path.clone(), version))?;
        }
    }
    Ok(found)
}

/// Fails for a path that does not exist, and warns of those that are ignored.
fn check_unmatched(repo: &Repo, paths: &Pathspec, index: &Index, new: &[Vec<u8>]) -> Result<()> {
    let (mut ignores, mut ignored) = (Ignores::standard(repo)?, Vec::new());
    for item in paths.unmatched(
        index
            .iter()
            .map(|(path, _)| path)
            .chain(new.iter().map(Vec::as_slice)),
    )? {
        let Some(file) = repo.cx.lstat(&repo.work_path(&item.path)?).or_absent()? else {
            return Err(fatal!(
                "pathspec '{}' did not match any files",
                item.typed.as_bstr()
            ));
        };
        if repo.probe().obstacle(&item.path)?.is_some() {
            return Err(fatal!(
                "pathspec '{}' is beyond a symbolic link",
                item.typed.as_bstr()
            ));
        }
        let mut above = item.path.find_iter("/").map(|slash| &item.path[..slash]);
        if let Some(folder) = above.find(|folder| {
            index
                .get(folder)
                .is_some_and(|entry| entry.version.mode == Mode::Submodule)
        }) {
            return Err(fatal!(
                "Pathspec '{}' is in submodule '{}'",
                item.typed.as_bstr(),
                folder.as_bstr()
            ));
        }
        if let Some((path, _)) = ignores
            .rule(&item.path, file.is_dir())?
            .filter(|(_, rule)| rule.ignores())
        {
            ignored.extend(bytes![path, "\n"]);
        }
    }
    if !ignored.is_empty() {
        repo.cx.set_status(1);
        let heading = "The following paths are ignored by one of your .gitignore files:\n";
        repo.note(bytes![
            heading,
            ignored,
            "hint: Use -f if you really want to add them."
        ])?;
    }
    Ok(())
}
