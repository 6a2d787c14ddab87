//! `git clone` of a repository that the sandbox can see.

use super::init;
use crate::cli::{Args, Row, wrong_usage};
use crate::config::section_text;
use crate::paths::absolute;
use crate::prelude::*;
use crate::refs::without_category;
use crate::repository::git_dir_at;

#[derive(Default)]
pub struct Settings {
    branch: Option<Vec<u8>>,
    leaves_files_out: bool,
    is_quiet: bool,
}

pub static CLONE: Row<Settings> = Row::anywhere(
    "git clone",
    "[OPTION]... PATH [DIR]",
    "Copy a local repository",
    &[OPTIONS],
    run,
);

const OPTIONS: &[Opt<Settings>] = &[
    Opt::value(
        "-b --branch",
        "NAME",
        "check this branch or tag out",
        |s, name| set(&mut s.branch, name),
    ),
    Opt::flag("-n --no-checkout", "write no files", |s| {
        s.leaves_files_out = true
    }),
    Opt::flag("-q --quiet", "print nothing", |s| s.is_quiet = true),
    Opt::flag(
        "-l --local --no-hardlinks",
        "objects are always copied",
        |_| {},
    ),
    Opt::unsupported(
        "--depth",
        "this git copies only whole local repositories, and does not use the network",
    ),
];

fn run(cx: &Context, settings: Settings, args: Args) -> Result<()> {
    let words = args.all();
    let ([address] | [address, _]) = &words[..] else {
        return Err(wrong_usage("clone"));
    };
    let (url, source) = open_source(cx, address)?;
    let folder = words
        .get(1)
        .cloned()
        .unwrap_or_else(|| default_folder(&url));
    let top = absolute(&cx.cwd(), &folder);
    let existed = cx.lstat(&top).or_absent()?.is_some();
    if existed && !cx.read_dir(&top).is_ok_and(|entries| entries.is_empty()) {
        return Err(fatal!(
            "destination path '{}' already exists and is not an empty directory.",
            folder.as_bstr()
        ));
    }
    let start = Start::find(&source, settings.branch.as_deref())?;
    if !settings.is_quiet {
        source.note(bytes!["Cloning into '", folder, "'..."])?;
    }
    if let Err(error) = fill(cx, &settings, &source, &url, &start, &top) {
        let made = if existed { bytes![top, "/.git"] } else { top };
        cx.remove_all(&made).optional()?;
        return Err(error);
    }
    if start.commit.is_none() {
        source.note("warning: You appear to have cloned an empty repository.")?;
    }
    if settings.is_quiet {
        return Ok(());
    }
    source.note("done.")
}

/// Gives the remote's URL too.
fn open_source<'a>(cx: &'a Context<'a>, address: &[u8]) -> Result<(Vec<u8>, Repo<'a>)> {
    let local = address.strip_prefix(b"file://");
    let place = absolute(&cx.cwd(), local.unwrap_or(address));
    for suffix in ["/.git", "", ".git"] {
        if let Some(git_dir) = git_dir_at(cx, &bytes![place, suffix])? {
            let url = match local {
                Some(_) => address.to_vec(),
                None => cx.canonicalize(&bytes![place, suffix.trim_start_matches("/.git")])?,
            };
            return Ok((url, Repo::open(cx, git_dir, None, None)?));
        }
    }
    let host = address.split_str("/").next().unwrap_or_default();
    if local.is_none() && host.contains(&b':') {
        return Err(fatal!(
            "'git clone' needs the network, which this git does not use"
        ));
    }
    Err(fatal!("repository '{}' does not exist", address.as_bstr()))
}

fn default_folder(url: &[u8]) -> Vec<u8> {
    let url = path::trim_slashes(url);
    let name = path::base_name(url.strip_suffix(b"/.git").unwrap_or(url));
    name.strip_suffix(b".git").unwrap_or(name).to_vec()
}

/// What the clone has checked out.
struct Start {
    /// Its full name.
    branch: Option<Vec<u8>>,
    commit: Option<Id>,
}

impl Start {
    fn find(source: &Repo, wanted: Option<&[u8]>) -> Result<Self> {
        let Some(name) = wanted else {
            let head = source.refs.head()?;
            return Ok(Self {
                branch: head.branch,
                commit: head.id,
            });
        };
        let branch = bytes!["refs/heads/", name];
        if let Some(id) = source.refs.get(&branch)? {
            return Ok(Self {
                branch: Some(branch),
                commit: Some(id),
            });
        }
        let missing = || {
            fatal!(
                "Remote branch {} not found in upstream origin",
                name.as_bstr()
            )
        };
        let tagged = source.resolve_as(&bytes!["refs/tags/", name], ObjectKind::Commit)?;
        Ok(Self {
            branch: None,
            commit: Some(tagged.ok_or_else(missing)?),
        })
    }
}

fn fill(
    cx: &Context,
    settings: &Settings,
    source: &Repo,
    url: &[u8],
    start: &Start,
    top: &[u8],
) -> Result<()> {
    let fetch = b"+refs/heads/*:refs/remotes/origin/*";
    let mut config = section_text(b"remote.origin", &[("url", url), ("fetch", fetch)]);
    if let Some(branch) = &start.branch {
        let section = bytes!["branch.", without_category(branch)];
        config.extend(section_text(
            &section,
            &[("remote", b"origin"), ("merge", branch)],
        ));
    }
    let git_dir = bytes![top, "/.git"];
    let first_branch = start
        .branch
        .as_deref()
        .map_or(&b"master"[..], without_category);
    init::create(cx, &git_dir, first_branch, false, &config)?;
    copy_objects(source, &git_dir)?;

    let repo = Repo::open(
        cx,
        cx.canonicalize(&git_dir)?,
        Some(cx.canonicalize(top)?),
        None,
    )?;
    copy_references(source, &repo)?;
    let Some(commit) = start.commit else {
        return Ok(());
    };
    if start.branch.is_none() {
        repo.refs.set("HEAD", commit)?;
    } else {
        repo.update_ref(b"HEAD", None, commit, &bytes!["clone: from ", url])?;
    }
    if settings.leaves_files_out {
        return Ok(());
    }
    let (lock, mut index) = repo.lock_index()?;
    repo.reset_hard(&mut index, repo.tree_of(Some(commit))?)?;
    repo.save_index(lock, &mut index)
}

fn copy_objects(source: &Repo, git_dir: &[u8]) -> Result<()> {
    let cx = source.cx;
    if source.config.get("extensions.partialclone").is_some() {
        return Err(fatal!("cloning a partial clone is not supported"));
    }
    for store in source.store.folders() {
        for folder in cx.read_dir(store)?.iter() {
            if folder.kind != Kind::Directory || folder.name == b"info" {
                continue;
            }
            let from = path::join(store, &folder.name);
            let to = bytes![git_dir, "/objects/", folder.name];
            cx.create_dir_all(&to, 0o777)?;
            for file in cx.read_dir(&from)?.iter() {
                if file.name.ends_with(b".promisor") {
                    return Err(fatal!("cloning a partial clone is not supported"));
                }
                // That lists the packs of one store alone.
                if file.kind == Kind::File && !file.name.starts_with(b"multi-pack-index") {
                    let target = path::join(&to, &file.name);
                    copy_file(cx, &path::join(&from, &file.name), &target, 0o444)?;
                }
            }
        }
    }
    let shallow = bytes![source.common_dir, "/shallow"];
    copy_file(cx, &shallow, &bytes![git_dir, "/shallow"], 0o666).or_absent()?;
    Ok(())
}

fn copy_file(cx: &Context, from: &[u8], to: &[u8], mode: u32) -> Result<()> {
    let mut original = cx.open(from, Open::READ)?;
    let copy = cx.replace_anew(to, mode)?;
    std::io::copy(&mut original, &mut copy.file())?;
    copy.commit()
}

fn copy_references(source: &Repo, repo: &Repo) -> Result<()> {
    let remote = |branch: &[u8]| bytes!["refs/remotes/origin/", without_category(branch)];
    for branch in source.refs.list(b"refs/heads/")?.iter() {
        repo.refs.set(remote(&branch.name), branch.id)?;
    }
    for tag in source.refs.list(b"refs/tags/")?.iter() {
        repo.refs.set(&tag.name, tag.id)?;
    }
    let head = source.refs.head()?;
    if let (Some(branch), Some(_)) = (head.branch, head.id) {
        repo.refs
            .set_symbolic(b"refs/remotes/origin/HEAD", &remote(&branch))?;
    }
    Ok(())
}
