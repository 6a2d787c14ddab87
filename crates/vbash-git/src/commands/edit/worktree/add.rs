//! `git worktree add`

use vbash_kernel::without_stopping;

use super::{clear_place, real_path, register_place, remove, split_existing};
use crate::cli::{Args, Row, wrong_usage};
use crate::prelude::*;
use crate::refs::{self, Refs, without_category};
use crate::worktree::already_checked_out;

#[derive(Default)]
pub struct Settings {
    created: Option<Vec<u8>>,
    may_exist: bool,
    detaches: bool,
    force: usize,
    skips_checkout: bool,
    locks: bool,
    reason: Option<Vec<u8>>,
    tracks: Option<bool>,
    is_quiet: bool,
}

pub static ADD: Row<Settings> = Row::new(
    "git worktree add",
    "[OPTION]... PATH [BRANCH|COMMIT]",
    "Check a branch out in a new folder",
    &[OPTIONS],
    run,
);

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("-b", "NAME", "create this branch", |s, name| {
        set(&mut s.created, name)
    }),
    Opt::value("-B", "NAME", "create or reset it", |s, name| {
        s.may_exist = true;
        set(&mut s.created, name)
    }),
    Opt::flag("-d --detach", "be on no branch", |s| s.detaches = true),
    Opt::flag("-f --force", "even a branch that is checked out", |s| {
        s.force += 1
    }),
    Opt::flag("--no-checkout", "write no files", |s| {
        s.skips_checkout = true
    }),
    Opt::flag("--checkout", "", |s| s.skips_checkout = false),
    Opt::flag("--lock", "lock it", |s| s.locks = true),
    Opt::value("--reason", "TEXT", "say why", |s, text| {
        set(&mut s.reason, text)
    }),
    Opt::flag("--track", "make the starting point the upstream", |s| {
        s.tracks = Some(true)
    }),
    Opt::flag("--no-track", "not even a remote one", |s| {
        s.tracks = Some(false)
    }),
    Opt::flag("-q --quiet", "print nothing", |s| s.is_quiet = true),
];

/// What the new worktree is to have.
struct Head {
    id: Id,
    /// Its full name.
    branch: Option<Vec<u8>>,
    /// Where the branch starts, if it is to be created or reset.
    start: Option<Vec<u8>>,
}

fn run(repo: &Repo, settings: Settings, args: Args) -> Result<()> {
    let words = args.all();
    let (typed, named) = match &words[..] {
        [path] => (path, None),
        [path, name] if name == b"-" => (path, repo.earlier_checkout(b"1")?.or(Some(name.clone()))),
        [path, name] => (path, Some(name.clone())),
        _ => return Err(wrong_usage("worktree add")),
    };
    if settings.detaches && settings.created.is_some()
        || settings.reason.is_some() && !settings.locks
    {
        return Err(wrong_usage("worktree add"));
    }
    let place = real_path(repo.cx, typed)?;
    if place.find_byteset("\r\n").is_some() {
        return Err(fatal!("the path of a worktree cannot hold a line break"));
    }
    let head = choose_head(repo, &settings, path::base_name(&place), named)?;
    if !settings.is_quiet {
        let plan = match (head.branch.as_deref().map(without_category), &head.start) {
            (Some(name), Some(_)) => bytes!["new branch '", name, "'"],
            (Some(name), None) => bytes!["checking out '", name, "'"],
            (None, _) => bytes!["detached HEAD ", repo.short(head.id)?],
        };
        repo.note(bytes!["Preparing worktree (", plan, ")"])?;
    }
    if let Some(branch) = &head.branch
        && (settings.force == 0 || head.start.is_some())
        && let Some(other) = repo.work_tree_on(branch)?
    {
        return Err(already_checked_out(branch, &other));
    }
    clear_place(repo, typed, &place, settings.force)?;
    let (existing, _) = split_existing(repo.cx, &place)?;
    let git_dir = free_git_dir(repo, path::base_name(&place))?;
    if let Err(error) = create(repo, &settings, &head, &git_dir, &place) {
        without_stopping(|| take_back(repo, &git_dir, &place, &existing))?;
        return Err(error);
    }
    if let (Some(branch), Some(start)) = (&head.branch, &head.start) {
        repo.track(
            without_category(branch),
            start,
            settings.tracks,
            settings.is_quiet,
        )?;
    }
    if settings.is_quiet || settings.skips_checkout {
        return Ok(());
    }
    repo.cx
        .out
        .line(&bytes!["HEAD is now at ", repo.one_line(head.id)?])
}

fn choose_head(
    repo: &Repo,
    settings: &Settings,
    folder: &[u8],
    named: Option<Vec<u8>>,
) -> Result<Head> {
    let commit = |name: &[u8]| {
        let id = repo.resolve_as(name, ObjectKind::Commit)?;
        id.ok_or_else(|| fatal!("invalid reference: {}", name.as_bstr()))
    };
    let new_branch = |name: &[u8], start: &[u8]| {
        let branch = repo.new_branch(name, settings.may_exist);
        let branch = branch.map_err(|error| error.with_status(255))?;
        repo.refs.require_room_for(&branch, None)?;
        Ok(Head {
            id: commit(start)?,
            branch: Some(branch),
            start: Some(start.to_vec()),
        })
    };
    let detached = |name: &[u8]| {
        Ok(Head {
            id: commit(name)?,
            branch: None,
            start: None,
        })
    };
    let start = named.as_deref().unwrap_or(b"HEAD");
    if let Some(name) = &settings.created {
        return new_branch(name, start);
    } else if settings.detaches {
        return detached(start);
    }
    let branch = bytes!["refs/heads/", named.as_deref().unwrap_or(folder)];
    if let Some(id) = repo.refs.get(&branch)? {
        return Ok(Head {
            id,
            branch: Some(branch),
            start: None,
        });
    } else if named.is_none() {
        return new_branch(folder, start);
    }
    // A name that only one remote has stands for a new branch that follows that one.
    let mut remote_branches = Vec::new();
    for remote in repo.remotes() {
        let full = bytes!["refs/remotes/", remote, "/", start];
        remote_branches.extend(repo.refs.get(&full)?.and(Some(full)));
    }
    match &remote_branches[..] {
        [only] if repo.resolve(start)?.is_none() => new_branch(start, only),
        _ => detached(start),
    }
}

/// A folder in the repository that is named after the worktree's, as a reference could be.
fn free_git_dir(repo: &Repo, folder: &[u8]) -> Result<Vec<u8>> {
    let mut name = folder.to_vec();
    if !refs::is_valid(&bytes!["refs/", name]) {
        for byte in name.iter_mut().filter(|byte| !byte.is_ascii_alphanumeric()) {
            *byte = b'-';
        }
    }
    let plain = bytes![repo.common_dir, "/worktrees/", name];
    let (mut git_dir, mut number) = (plain.clone(), 0);
    while repo.cx.lstat(&git_dir).or_absent()?.is_some() {
        number += 1;
        git_dir = bytes![plain, number.to_string()];
    }
    Ok(git_dir)
}

/// The branch comes last, since all the rest can be taken back.
fn create(
    repo: &Repo,
    settings: &Settings,
    head: &Head,
    git_dir: &[u8],
    place: &[u8],
) -> Result<()> {
    let cx = repo.cx;
    let cannot_create = || format!("could not create the worktree '{}'", place.as_bstr());
    cx.create_dir_all(git_dir, 0o777).context(cannot_create)?;
    cx.create_dir_all(place, 0o777).context(cannot_create)?;
    cx.write_git_state(&bytes![git_dir, "/commondir"], b"../..\n")
        .context(cannot_create)?;
    register_place(repo, git_dir, place).context(cannot_create)?;
    let own_refs = Refs::new(cx, git_dir, &repo.common_dir);
    own_refs.set("HEAD", head.id)?;
    cx.write_git_state(&bytes![place, "/.git"], &bytes!["gitdir: ", git_dir, "\n"])
        .context(cannot_create)?;
    if settings.locks {
        let reason = settings.reason.as_deref().unwrap_or(b"added with --lock");
        cx.write_file(&bytes![git_dir, "/locked"], &bytes![reason, "\n"])?;
    }
    let inner = Repo::open(cx, git_dir.to_vec(), Some(place.to_vec()), None)?;
    inner.append_log(b"HEAD", None, head.id, b"")?;
    if !settings.skips_checkout {
        inner.check_out_first(inner.tree_of(Some(head.id))?)?;
        inner.append_log(b"HEAD", Some(head.id), head.id, b"reset: moving to HEAD")?;
    }
    let Some(branch) = &head.branch else {
        return Ok(());
    };
    own_refs.set_symbolic(b"HEAD", branch)?;
    match &head.start {
        Some(start) => without_stopping(|| repo.start_branch(branch, head.id, start)),
        None => Ok(()),
    }
}

/// Removes what [`create`] has made, up to the folder `existing`.
fn take_back(repo: &Repo, git_dir: &[u8], place: &[u8], existing: &[u8]) -> Result<()> {
    let cx = repo.cx;
    for entry in cx.read_dir(place).optional()?.unwrap_or_default().iter() {
        cx.remove_git_state(&path::join(place, &entry.name))
            .optional()?;
    }
    let mut folder = place;
    while folder != existing {
        cx.remove_dir(folder).optional()?;
        folder = path::dir_name(folder);
    }
    remove::unregister(repo, git_dir).optional().map(drop)
}
