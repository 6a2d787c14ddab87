//! `git checkout` and `git switch`

use super::restore::Restoration;
use crate::cli::{Args, Row, wrong_usage};
use crate::diff::{DiffOptions, Report};
use crate::history::{CHERRY_PICK_HEAD, MERGE_HEAD, REVERT_HEAD};
use crate::index::Index;
use crate::object::EMPTY_TREE;
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::refs::{Head, without_category};
use crate::worktree::Operation;

#[derive(Default)]
pub struct Settings {
    created: Option<Vec<u8>>,
    may_exist: bool,
    is_orphan: bool,
    detaches: bool,
    is_forced: bool,
    shares_branch: bool,
    is_quiet: bool,
    tracks: Option<bool>,
    side: Option<usize>,
}

pub static CHECKOUT: Row<Settings> = Row::new(
    "git checkout",
    "[OPTION]... [BRANCH|COMMIT]\n[TREE] [--] PATH...",
    "Switch branches, or restore files",
    &[CHECKOUT_OPTIONS, SHARED],
    checkout,
);
pub static SWITCH: Row<Settings> = Row::new(
    "git switch",
    "[OPTION]... [BRANCH|COMMIT]",
    "Switch branches",
    &[SWITCH_OPTIONS, SHARED],
    switch,
);

const CHECKOUT_OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("-b", "NAME", "create this branch", |s, name| {
        set(&mut s.created, name)
    }),
    Opt::value("-B", "NAME", "create or reset it", |s, name| {
        set(&mut s.created, name).map(|()| s.may_exist = true)
    }),
    Opt::flag("--ours", "take our side of a conflict", |s| {
        s.side = Some(1)
    }),
    Opt::flag("--theirs", "take theirs", |s| s.side = Some(2)),
];
const SWITCH_OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("-c --create", "NAME", "create this branch", |s, name| {
        set(&mut s.created, name)
    }),
    Opt::value(
        "-C --force-create",
        "NAME",
        "create or reset it",
        |s, name| set(&mut s.created, name).map(|()| s.may_exist = true),
    ),
];
const SHARED: OptTable<Settings> = opt_table![
    Opt::value(
        "--orphan",
        "NAME",
        "start a branch with no history",
        |s, name| set(&mut s.created, name).map(|()| s.is_orphan = true),
    ),
    Opt::flag("-d --detach", "leave all branches", |s| s.detaches = true),
    Opt::flag(
        "-f --force --discard-changes",
        "throw local changes away",
        |s| s.is_forced = true,
    ),
    Opt::flag("-t --track", "make the starting point the upstream", |s| {
        s.tracks = Some(true)
    }),
    Opt::flag("--no-track", "not even a remote one", |s| {
        s.tracks = Some(false)
    }),
    Opt::flag(
        "--ignore-other-worktrees",
        "take a branch that another one has",
        |s| s.shares_branch = true,
    ),
    Opt::flag("-q --quiet", "print no notices", |s| s.is_quiet = true),
    Opt::unsupported(
        "-m --merge -p --patch",
        "it is not implemented; try git stash",
    ),
];

/// Where to go.
struct Destination {
    /// As the user gave it.
    name: Vec<u8>,
    id: Option<Id>,
    branch: Option<Vec<u8>>,
}

fn checkout(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    let (first, dashed) = (
        args.words.first(),
        args.paths.as_deref().unwrap_or_default(),
    );
    if args.words.len() < 2 && dashed.is_empty() {
        let creates =
            settings.created.is_some() || settings.tracks == Some(true) || args.paths.is_some();
        match destination(repo, &mut settings, first.map(Vec::as_slice))? {
            Some(_)
                if !creates
                    && settings.created.is_some()
                    && repo.is_existing_path(&args.words[0])? =>
            {
                return Err(fatal!(
                    "'{}' could be both a local file and a tracking branch.",
                    args.words[0].as_bstr()
                ));
            }
            Some(destination) => return go(repo, &settings, destination, false),
            None if settings.created.is_some() || args.paths.is_some() => {
                return Err(invalid_reference(first));
            }
            None => {}
        }
    }
    let has_source = match first {
        Some(word) => args.paths.is_some() || repo.resolve_as(word, ObjectKind::Tree)?.is_some(),
        None => false,
    };
    let (source, words) = (
        first.filter(|_| has_source).cloned(),
        [&args.words[usize::from(has_source)..], dashed].concat(),
    );
    if settings.created.is_some() || settings.detaches || words.is_empty() {
        return Err(wrong_usage("checkout"));
    }
    let restoration = Restoration {
        source,
        of_index: has_source,
        of_files: true,
        overlays: true,
        side: settings.side,
    };
    let count = restoration.apply(repo, &words)?;
    if settings.is_quiet || args.paths.is_some() {
        return Ok(());
    }
    let origin = restoration.source.map_or(Ok("the index".into()), |name| {
        repo.short(repo.require(&name, ObjectKind::Tree)?)
    })?;
    repo.note(format!("Updated {} from {origin}", plural(count, "path")))
}

fn invalid_reference(name: Option<&Vec<u8>>) -> Error {
    fatal!(
        "invalid reference: {}",
        name.map_or(&b""[..], |name| name).as_bstr()
    )
}

fn switch(repo: &Repo, mut settings: Settings, args: Args) -> Result<()> {
    let words = args.all();
    if words.len() > 1 || words.is_empty() && settings.created.is_none() && !settings.detaches {
        return Err(fatal!("missing branch or commit argument"));
    }
    let operations = [
        (MERGE_HEAD, "merging"),
        (CHERRY_PICK_HEAD, "cherry-picking"),
        (REVERT_HEAD, "reverting"),
        ("rebase-merge", "rebasing"),
        ("rebase-apply", "rebasing"),
    ];
    for (marker, doing) in operations {
        if repo.has_git_file(marker)? {
            return Err(fatal!("cannot switch branch while {doing}"));
        }
    }
    let found = destination(repo, &mut settings, words.first().map(Vec::as_slice))?
        .ok_or_else(|| invalid_reference(words.first()))?;
    if found.branch.is_none() && settings.created.is_none() && !settings.detaches {
        return Err(fatal!(
            "a branch is expected, got commit '{}'",
            found.name.as_bstr()
        ));
    }
    go(repo, &settings, found, settings.is_orphan)
}

/// A name that only one remote has stands for a new branch that follows that one.
fn destination(
    repo: &Repo,
    settings: &mut Settings,
    word: Option<&[u8]>,
) -> Result<Option<Destination>> {
    let name = match word {
        None | Some(b"HEAD" | b"@") => {
            let Head { branch, id } = repo.refs.head()?;
            return Ok(Some(Destination {
                name: b"HEAD".to_vec(),
                id,
                branch: branch.filter(|_| !settings.detaches),
            }));
        }
        Some(b"-") => repo
            .earlier_checkout(b"1")?
            .ok_or_else(|| fatal!("invalid reference: @{{-1}}"))?,
        Some(name) => name.to_vec(),
    };
    let branch = bytes!["refs/heads/", name];
    if let Some(id) = repo.refs.get(&branch).optional()?.flatten() {
        return Ok(Some(Destination {
            name,
            id: Some(id),
            branch: Some(branch).filter(|_| !settings.detaches),
        }));
    }
    if let Some(id) = repo.resolve_as(&name, ObjectKind::Commit)? {
        if settings.tracks == Some(true) && settings.created.is_none() {
            settings.created = name.split_once_str("/").map(|(_, local)| local.to_vec());
        }
        return Ok(Some(Destination {
            name,
            id: Some(id),
            branch: None,
        }));
    }
    let mut candidates = Vec::new();
    for remote in repo
        .remotes()
        .iter()
        .filter(|_| settings.created.is_none() && !settings.detaches)
    {
        let full = bytes!["refs/remotes/", remote, "/", name];
        candidates.extend(
            repo.refs
                .get(&full)
                .optional()?
                .flatten()
                .map(|id| Destination {
                    name: full,
                    id: Some(id),
                    branch: None,
                }),
        );
    }
    Ok(candidates
        .pop()
        .filter(|_| candidates.is_empty())
        .inspect(|_| settings.created = Some(name)))
}

fn go(repo: &Repo, settings: &Settings, to: Destination, starts_empty: bool) -> Result<()> {
    let (old, (lock, mut index)) = (repo.refs.head()?, repo.lock_index()?);
    let created = settings
        .created
        .as_ref()
        .map(|name| repo.new_branch(name, settings.may_exist))
        .transpose()?;
    let branch = created.as_ref().or(to.branch.as_ref());
    if let Some(branch) = branch.filter(|&branch| old.branch.as_ref() != Some(branch))
        && !settings.shares_branch
    {
        repo.require_not_checked_out(branch)?;
    }
    let tree = if starts_empty {
        EMPTY_TREE
    } else {
        repo.tree_of(to.id)?
    };
    let stays = to.name == b"HEAD" && !starts_empty;
    if settings.is_forced {
        repo.reset_hard(&mut index, tree)?;
    } else if !(stays && created.is_some()) {
        if index.conflicts().next().is_some() {
            return Err(error!("you need to resolve your current index first"));
        }
        repo.switch_trees(
            &mut index,
            [repo.tree_of(old.id)?, tree],
            Operation::Checkout,
        )?;
        if !settings.is_quiet {
            list_local_changes(repo, &index, tree)?;
        }
    }
    repo.save_index(lock, &mut index)?;
    let existed = branch
        .map(|branch| repo.refs.get(branch))
        .transpose()?
        .flatten()
        .is_some();
    if let (Some(full), Some(id), false) = (&created, to.id, settings.is_orphan) {
        repo.start_branch(full, id, &to.name)?;
        repo.track(
            without_category(full),
            &to.name,
            settings.tracks,
            settings.is_quiet,
        )?;
    }
    if !stays || created.is_some() || settings.detaches {
        move_head(repo, &old, branch, &to, settings.is_orphan)?;
        if !settings.is_quiet {
            announce(repo, &old, created.is_some(), existed)?;
        }
    }
    repo.forget_pending()?;
    let standing = branch
        .filter(|_| existed && !settings.is_quiet)
        .map(|branch| repo.standing(branch))
        .transpose()?
        .flatten();
    standing.map_or(Ok(()), |standing| {
        repo.cx.out.write(standing.describe(true).as_bytes())
    })
}

fn list_local_changes(repo: &Repo, index: &Index, tree: Id) -> Result<()> {
    let (mut options, all) = (DiffOptions::default(), Pathspec::default());
    options.formats.name_status = true;
    Report::new(repo, &options)?
        .show(&repo.tree_changes([tree, repo.draft_work_tree(index, &all)?], &all)?)
}

fn move_head(
    repo: &Repo,
    old: &Head,
    branch: Option<&Vec<u8>>,
    to: &Destination,
    is_orphan: bool,
) -> Result<()> {
    match (branch, to.id) {
        (Some(branch), _) => repo.refs.set_symbolic(b"HEAD", branch)?,
        (None, Some(id)) => repo.refs.set("HEAD", id)?,
        (None, None) => return Err(fatal!("You are on a branch yet to be born")),
    }
    let from = old.branch_name().map_or_else(
        || old.id.map(|id| id.to_string()).unwrap_or_default().into(),
        <[u8]>::to_vec,
    );
    let reason = bytes![
        "checkout: moving from ",
        from,
        " to ",
        branch.map_or(&to.name[..], |branch| without_category(branch))
    ];
    to.id
        .filter(|_| !is_orphan)
        .map_or(Ok(()), |id| repo.append_log(b"HEAD", old.id, id, &reason))
}

fn announce(repo: &Repo, old: &Head, is_created: bool, existed: bool) -> Result<()> {
    let new = repo.refs.head()?;
    if let Some(id) = old.id.filter(|_| old.branch.is_none() && old.id != new.id) {
        repo.note(bytes!["Previous HEAD position was ", repo.one_line(id)?])?;
    }
    let verb = match (is_created, existed, old.branch == new.branch) {
        (true, false, _) => "Switched to a new branch",
        (true, true, true) => "Reset branch",
        (true, true, false) => "Switched to and reset branch",
        (false, _, true) => "Already on",
        (false, _, false) => "Switched to branch",
    };
    match (new.branch_name(), new.id) {
        (Some(name), _) => repo.note(bytes![verb, " '", name, "'"]),
        (None, id) => id.map_or(Ok(()), |id| {
            repo.note(bytes!["HEAD is now at ", repo.one_line(id)?])
        }),
    }
}
