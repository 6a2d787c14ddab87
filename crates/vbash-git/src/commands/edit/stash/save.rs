//! Setting changes aside.

use super::REFERENCE;
use crate::cli::{Args, Row};
use crate::identity::Role;
use crate::index::Index;
use crate::paths::{Ignores, Pathspec};
use crate::prelude::*;
use crate::worktree::Scan;

#[derive(Default)]
pub struct Settings {
    message: Option<Vec<u8>>,
    takes_untracked: bool,
    takes_ignored: bool,
    keeps_index: bool,
    /// It is made for `--autostash`.
    is_automatic: bool,
    is_quiet: bool,
}

pub static PUSH: Row<Settings> = Row::new(
    "git stash push",
    "[OPTION]... [PATH]...",
    "Set changes aside",
    &[OPTIONS],
    run,
);
pub static SAVE: Row<Settings> = Row::new(
    "git stash save",
    "[OPTION]... [MESSAGE]",
    "Set all changes aside",
    &[OPTIONS],
    |repo, settings, args| {
        let message = Some(bstr::join(" ", args.all()))
            .filter(|text| !text.is_empty())
            .or(settings.message);
        run(
            repo,
            Settings {
                message,
                ..settings
            },
            Args {
                words: Vec::new(),
                paths: None,
            },
        )
    },
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("-m --message", "TEXT", "describe them", |s, text| {
        set(&mut s.message, text)
    }),
    Opt::flag("-u --include-untracked", "take untracked files too", |s| {
        s.takes_untracked = true
    }),
    Opt::flag("-a --all", "take ignored ones too", |s| {
        (s.takes_untracked, s.takes_ignored) = (true, true)
    }),
    Opt::flag(
        "-k --keep-index",
        "leave the staged changes in place",
        |s| s.keeps_index = true,
    ),
    Opt::flag("-q --quiet", "print nothing", |s| s.is_quiet = true),
];

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    save(repo, settings, Pathspec::parse(repo, &args.all())?).map(drop)
}

pub(super) fn autostash(repo: &Repo) -> Result<Option<Id>> {
    let settings = Settings {
        message: Some(b"autostash".into()),
        is_automatic: true,
        is_quiet: true,
        ..Settings::default()
    };
    save(repo, settings, Pathspec::default())
}

/// Gives the stash, unless there was nothing to save.
fn save(repo: &Repo, settings: Settings, paths: Pathspec) -> Result<Option<Id>> {
    let head = repo.refs.head()?;
    let (lock, mut index) = repo.lock_index()?;
    let say = |text: &[u8]| {
        if settings.is_quiet {
            Ok(())
        } else {
            repo.cx.out.line(text)
        }
    };
    if index.conflicts().next().is_some() || index.iter().any(|(_, entry)| entry.is_intended) {
        for (path, _) in index.iter().filter(|(_, entry)| entry.conflict.is_some()) {
            repo.cx.out.line(&bytes![path, ": needs merge"])?;
        }
        return Err(error!(
            "Cannot save the current state: the index has unmerged paths, or paths that are only intended"
        ));
    }
    let base = head
        .id
        .ok_or_else(|| error!("You do not have the initial commit yet"))?;
    let committed = repo.index_like(&index, repo.head_tree()?)?;
    if !settings.takes_untracked {
        repo.require_known(&paths, index.iter().map(|(path, _)| path))?;
    }
    let (untracked, staged) = (
        untracked(repo, &settings, &index, &paths)?,
        repo.draft_index(&index)?,
    );
    let is_clean = repo
        .staged_changes(repo.head_tree()?, &index, &paths)?
        .is_empty()
        && repo.unstaged_changes(&index, &paths)?.is_empty();
    if is_clean && untracked.iter().next().is_none() {
        say(b"No local changes to save")?;
        return Ok(None);
    }
    // A file that has only left the index is about to be overwritten, so it is saved too.
    let mut files = repo.index()?;
    for (path, entry) in committed
        .select(&paths)?
        .iter()
        .filter(|(path, _)| index.get(path).is_none() && !index.has_folder(path))
    {
        if repo.probe().stat(path)?.is_some_and(|file| !file.is_dir()) {
            files.insert(path, entry.clone())?;
        }
    }
    repo.stage_tracked(&mut files, &paths)?;

    // A stash that cannot be taken out of the work tree is not made.
    let target = if settings.keeps_index {
        repo.index_like(&index, staged)?
    } else {
        committed
    };
    repo.require_updatable(&index, &repo.forced_updates(&index, &target, &paths, true)?)?;
    for (path, _) in untracked.files() {
        repo.require_changeable(path)?;
    }

    let (branch, people) = (
        head.branch_name().unwrap_or(b"(no branch)"),
        [
            repo.guessed_identity(Role::Author)?,
            repo.guessed_identity(Role::Committer)?,
        ],
    );
    let place = bytes![branch, ": ", repo.one_line(base)?];
    let write = |tree, parents: &[Id], message: &[u8]| {
        repo.write_commit(tree, parents, people.each_ref(), message)
    };
    let mut parents = vec![
        base,
        write(staged, &[base], &bytes!["index on ", place, "\n"])?,
    ];
    if settings.takes_untracked {
        parents.push(write(
            repo.draft_index(&untracked)?,
            &[],
            &bytes!["untracked files on ", place, "\n"],
        )?);
    }
    let title = settings
        .message
        .as_ref()
        .map_or(bytes!["WIP on ", place], |text| {
            bytes!["On ", branch, ": ", text]
        });
    let id = write(repo.draft_index(&files)?, &parents, &title)?;
    if settings.is_automatic {
        repo.list_autostash(id)?;
    } else {
        repo.update_ref(REFERENCE, repo.refs.get(REFERENCE)?, id, &title)?;
    }
    say(&bytes!["Saved working directory and index state ", title])?;

    untracked
        .files()
        .try_for_each(|(path, _)| repo.remove_work_file(path))?;
    if settings.takes_untracked && !paths.has_exclusions() {
        crate::commands::edit::clean::remove_empty_folders(
            repo,
            &index,
            &paths,
            settings.takes_ignored,
        )?;
    }
    repo.force_files(&mut index, &target, &paths, true)?;
    repo.save_index(lock, &mut index)?;
    if paths.is_everything() && !settings.is_automatic {
        repo.append_log(b"HEAD", Some(base), base, b"reset: moving to HEAD")?;
        repo.forget_pending()?;
    }
    Ok(Some(id))
}

fn untracked(repo: &Repo, settings: &Settings, index: &Index, paths: &Pathspec) -> Result<Index> {
    let (mut files, mut probe, mut scan) = (
        Index::default(),
        repo.probe(),
        Scan::new(repo, index, paths)?,
    );
    if settings.takes_untracked {
        scan.ignores = Ignores::new(repo, !settings.takes_ignored, &[])?;
        // Other repositories stay where they are.
        for path in scan
            .run()?
            .untracked
            .iter()
            .filter(|path| !path.ends_with(b"/"))
        {
            probe
                .store(path, None)?
                .map_or(Ok(()), |entry| files.insert(path, entry))?;
        }
    }
    Ok(files)
}
