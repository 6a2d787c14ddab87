//! What the files of a git folder are for. Git rewrites some of them without changing anything, so
//! their bytes do not tell whether the two sides disagree.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::io::{self, BufRead, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use sandbox_guard::git::{OPERATION_FOLDERS, Repository, Staged};
use sandbox_guard::names::{self, fold};
use sha1::{Digest, Sha1};

use crate::side::{BlobId, Effort, Stoppable};
use crate::sides::Sides;

const LONGEST_LINE: u64 = 8192;

/// What a file in a git folder is for. None of these can name a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// Its name tells its content, so it is the same on both sides.
    Object,
    /// The same, but of no use without the other files of its pack.
    Pack,
    Index,
    /// A loose reference.
    Reference,
    /// It names many references, or the files that hold them.
    ReferenceList,
    Head,
    /// A git that runs holds it.
    Lock,
    /// A cache, or a note on the last command. Either side's will do.
    Note,
    /// Any other record of history, or of a merge in progress.
    State,
}

/// A path, split at the git folder that it belongs to.
pub(crate) struct Place<'a> {
    /// A `.git`, or a submodule's or worktree's folder in one.
    pub folder: &'a Path,
    pub within: &'a Path,
}

/// Also the spellings that Windows and macOS take for `.git`.
pub(crate) fn is_dot_git(name: &OsStr) -> bool {
    names::is_dot_git(&fold(name))
}

/// Where `path` lies, if that is in a `.git`.
pub(crate) fn locate(path: &Path) -> Option<Place<'_>> {
    let below = path.iter().position(|name| name == ".git")? + 1;
    let depth = path.iter().count() - below;
    let folder = path.ancestors().nth(depth)?;
    Some(locate_in(folder, path))
}

/// Where `path` lies within the repository at `top`.
pub(crate) fn locate_in<'a>(top: &'a Path, path: &'a Path) -> Place<'a> {
    let place_in = |folder: &'a Path| Place {
        folder,
        within: path.strip_prefix(folder).unwrap_or(path),
    };
    let names: Vec<&OsStr> = place_in(top).within.iter().collect();
    let own_depth = match names[..] {
        [first, _, ..] if first == "worktrees" => 2,
        // A submodule's name may hold slashes, so its folder ends where git's own names start.
        [first, _, ref rest @ ..] if first == "modules" => {
            2 + rest.iter().take_while(|name| !is_own_name(name)).count()
        }
        _ => 0,
    };
    place_in(path.ancestors().nth(names.len() - own_depth).unwrap_or(top))
}

fn is_own_name(name: &OsStr) -> bool {
    let others = ["config", "description", "hooks", "info", "lfs"];
    let path = Path::new(name);
    role_within(path).is_some() || is_operation(path) || others.iter().any(|other| name == *other)
}

/// Whether it is part of a rebase or a cherry-pick in progress, whose files may name programs.
pub(crate) fn is_operation(within: &Path) -> bool {
    let mut folders = OPERATION_FOLDERS.iter();
    folders.any(|folder| within.starts_with(folder))
}

pub(crate) fn role(path: &Path) -> Option<Role> {
    role_within(locate(path)?.within)
}

pub(crate) fn role_within(within: &Path) -> Option<Role> {
    let names: Vec<_> = within.iter().map(OsStr::to_string_lossy).collect();
    let names: Vec<&str> = names.iter().map(AsRef::as_ref).collect();
    let role = match names[..] {
        [name] | ["logs" | "objects" | "refs" | "reftable", .., name]
            if name.ends_with(".lock") =>
        {
            Role::Lock
        }
        ["objects", "pack", "multi-pack-index"] => Role::State,
        ["objects", "pack", _] => Role::Pack,
        ["objects", "info", "commit-graph" | "packs"] | ["info", "refs"] => Role::Note,
        ["objects", "info", ..] => Role::State,
        ["objects", ..] | ["lfs", "objects", ..] => Role::Object,
        [name] if name.starts_with("sharedindex.") => Role::Object,
        ["index"] => Role::Index,
        ["refs", ..] => Role::Reference,
        ["packed-refs"] | ["reftable", "tables.list"] => Role::ReferenceList,
        ["HEAD"] => Role::Head,
        ["COMMIT_EDITMSG" | "FETCH_HEAD" | "ORIG_HEAD" | "TAG_EDITMSG" | "gc.log" | "gc.pid"] => {
            Role::Note
        }
        // Notes on a linked worktree.
        ["in-memory" | "locked"] => Role::State,
        ["lfs", "cache" | "incomplete" | "logs" | "tmp", ..] => Role::Note,
        ["logs" | "reftable" | "rr-cache", ..] | ["lfs" | "info" | "shallow"] => Role::State,
        ["AUTO_MERGE" | "CHERRY_PICK_HEAD" | "REBASE_HEAD" | "REVERT_HEAD" | "SQUASH_MSG"] => {
            Role::State
        }
        ["MERGE_AUTOSTASH" | "MERGE_HEAD" | "MERGE_MODE" | "MERGE_MSG" | "MERGE_RR"] => Role::State,
        ["BISECT_ANCESTORS_OK" | "BISECT_EXPECTED_REV" | "BISECT_FIRST_PARENT" | "BISECT_HEAD"]
        | ["BISECT_LOG" | "BISECT_NAMES" | "BISECT_RUN" | "BISECT_START" | "BISECT_TERMS"] => {
            Role::State
        }
        _ => return None,
    };
    Some(role)
}

/// A digest of what the host's index or reference at `path` says. It stays the same when `git
/// status` refreshes the index, or `git gc` packs the reference.
pub(crate) fn meaning(sides: &Sides, path: &Path, effort: Effort) -> Option<BlobId> {
    let place = locate(path)?;
    match role_within(place.within)? {
        Role::Index => host_index_meaning(sides, place.folder, &|| effort.allows(0)),
        Role::Reference => {
            let value = reference_value(sides, &place, effort).ok()?;
            Some(Sha1::digest(value.trim_ascii()).into())
        }
        _ => None,
    }
}

pub(crate) fn host_index_meaning(
    sides: &Sides,
    folder: &Path,
    may_go_on: &dyn Fn() -> bool,
) -> Option<BlobId> {
    let staged = read_index(sides, folder, false, may_go_on).ok()?;
    Some(digest(&staged))
}

pub(crate) fn upper_index_meaning(sides: &Sides, path: &Path, effort: Effort) -> Option<BlobId> {
    let staged = read_index(sides, path.parent()?, true, &|| effort.allows(0)).ok()?;
    Some(digest(&staged))
}

/// The paths of the checkout for which the overlay's index in `folder` differs from the host's.
pub(crate) fn restaged(sides: &Sides, folder: &Path) -> BTreeSet<PathBuf> {
    let read = |is_upper| read_index(sides, folder, is_upper, &|| true);
    let Ok(new) = read(true) else {
        return BTreeSet::new();
    };
    let old = BTreeSet::from_iter(read(false).unwrap_or_default());
    let new = BTreeSet::from_iter(new);
    let differing = old.symmetric_difference(&new);
    differing
        .map(|entry| entry.path.to_path_lossy().into())
        .collect()
}

fn read_index(
    sides: &Sides,
    folder: &Path,
    is_upper: bool,
    may_go_on: &dyn Fn() -> bool,
) -> io::Result<Vec<Staged>> {
    let repository = Repository::behind(&sides.host_path.join(folder));
    let open = |name: &str| {
        let path = folder.join(name);
        let is_own = is_upper && (name == "index" || sides.upper.look_up(&path)?.is_some());
        let side = if is_own { &sides.upper } else { &sides.host };
        Ok(Stoppable(side.file(&path)?, may_go_on))
    };
    repository.ok_or(ErrorKind::NotFound)?.staged(open)
}

fn digest(staged: &[Staged]) -> BlobId {
    let mut hasher = Sha1::new();
    for entry in staged {
        hasher.update(&entry.path);
        hasher.update([0]);
        hasher.update(&entry.state);
    }
    hasher.finalize().into()
}

/// It is empty if the host has no such reference.
fn reference_value(sides: &Sides, place: &Place<'_>, effort: Effort) -> io::Result<Vec<u8>> {
    let loose = place.folder.join(place.within);
    if sides.host.look_up(&loose)?.is_some() {
        let mut value = Vec::new();
        let file = sides.host.file(&loose)?;
        file.take(LONGEST_LINE).read_to_end(&mut value)?;
        return Ok(value);
    }
    let packed = match sides.host.file(&place.folder.join("packed-refs")) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        packed => Stoppable(packed?, || effort.allows(0)),
    };
    for line in BufReader::new(packed).split(b'\n') {
        if let Some((value, name)) = line?.split_once_str(" ")
            && name.trim_ascii().to_path_lossy() == place.within
        {
            return Ok(value.into());
        }
    }
    Ok(Vec::new())
}
