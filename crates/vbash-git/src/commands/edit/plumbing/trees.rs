//! `git write-tree`, `git read-tree` and `git commit-tree`

use crate::cli::{Args, Row, wrong_usage};
use crate::identity::Role;
use crate::index::Index;
use crate::object::EMPTY_TREE;
use crate::paths::Pathspec;
use crate::prelude::*;
use crate::worktree::Operation;

pub static WRITE_TREE: Row<Vec<u8>> = Row::new(
    "git write-tree",
    "[OPTION]...",
    "Store the index as a tree",
    &[opt_table![Opt::value(
        "--prefix",
        "DIR",
        "print the tree of this folder",
        |prefix, folder| {
            *prefix = folder.to_vec();
            Ok(())
        },
    )]],
    write_tree,
);

fn write_tree(repo: &Repo, prefix: Vec<u8>, _: Args) -> Result<()> {
    let index = repo.index()?;
    if let Some((path, _)) = index.conflicts().next() {
        return Err(fatal!(
            "git-write-tree: error building trees: {} is unmerged",
            path.as_bstr()
        ));
    }
    let top = repo.save_tree(repo.draft_index(&index)?)?;
    match repo.find_path(top, &prefix)? {
        Some(Version {
            mode: Mode::Tree,
            id,
        }) => writeln!(repo.cx.out, "{id}"),
        _ => Err(fatal!(
            "git-write-tree: prefix {} not found",
            prefix.as_bstr()
        )),
    }
}

#[derive(Default)]
pub struct Reading {
    merges: bool,
    resets: bool,
    updates_files: bool,
    is_empty: bool,
    prefix: Option<Vec<u8>>,
}

pub static READ_TREE: Row<Reading> = Row::new(
    "git read-tree",
    "[OPTION]... TREE\n-m -u OLD NEW\n--empty",
    "Fill the index from a tree",
    &[opt_table![
        Opt::flag("-m", "refuse to lose changes", |s| s.merges = true),
        Opt::flag("--reset", "lose them, and any conflicts", |s| {
            s.resets = true
        }),
        Opt::flag("-u", "update the files too", |s| s.updates_files = true),
        Opt::value(
            "--prefix",
            "DIR",
            "add the tree as this folder",
            |s, folder| set(&mut s.prefix, folder),
        ),
        Opt::flag("--empty", "empty the index", |s| s.is_empty = true),
    ]],
    read_tree,
);

fn read_tree(repo: &Repo, settings: Reading, args: Args) -> Result<()> {
    let trees = args
        .all()
        .into_iter()
        .map(|name| repo.require(&name, ObjectKind::Tree));
    let trees = trees.collect::<Result<Vec<_>>>()?;
    let modes = [settings.merges, settings.resets, settings.prefix.is_some()];
    let mode_count = modes.into_iter().filter(|&is_chosen| is_chosen).count();
    if mode_count > 1 || mode_count == 0 && settings.updates_files {
        return Err(fatal!(
            "-u needs one of -m, --reset and --prefix, and those exclude each other"
        ));
    }
    let (lock, mut index) = repo.lock_index()?;
    if mode_count == 1 && !settings.resets && index.conflicts().next().is_some() {
        return Err(fatal!("You need to resolve your current index first"));
    }
    index.forget_trees();
    let present = repo.draft_index(&index)?;
    let [old, new] = match (&trees[..], &settings.prefix) {
        ([], None) if settings.is_empty => [present, EMPTY_TREE],
        (&[tree], Some(folder)) => [present, graft(repo, present, folder, tree)?],
        (&[tree], None) => [present, tree],
        (&[old, new], None) if settings.merges && settings.updates_files => [old, new],
        ([], _) => return Err(wrong_usage("read-tree")),
        _ => {
            return Err(fatal!(
                "this merge of several trees is not implemented; try git merge"
            ));
        }
    };
    let all = Pathspec::default();
    if settings.updates_files && settings.resets {
        repo.reset_hard(&mut index, new)?;
    } else if settings.updates_files {
        let switched = repo.switch_trees(&mut index, [old, new], Operation::Merge);
        switched.map_err(|error| error.with_status(128))?;
    } else {
        if settings.merges {
            require_up_to_date(repo, &index, new)?;
        }
        repo.reset_to_tree(&mut index, new, &all)?;
    }
    repo.save_index(lock, &mut index)
}

/// Fails if a file has changes, and `tree` would replace its entry.
fn require_up_to_date(repo: &Repo, index: &Index, tree: Id) -> Result<()> {
    for change in repo.unstaged_changes(index, &Pathspec::default())?.iter() {
        if change.new.is_some() && repo.find_path(tree, &change.path)? != change.old {
            return Err(fatal!(
                "Entry '{}' not uptodate. Cannot merge.",
                change.path.as_bstr()
            ));
        }
    }
    Ok(())
}

/// The tree `top`, with the files of `tree` in `folder`.
fn graft(repo: &Repo, top: Id, folder: &[u8], tree: Id) -> Result<Id> {
    let mut files = repo.index_of(top)?;
    repo.each_file(tree, &Pathspec::default(), &mut |inner, version| {
        let path = path::join(folder, inner);
        let is_below_file = path
            .find_iter("/")
            .any(|slash| files.get(&path[..slash]).is_some());
        if files.get(&path).is_some() || files.has_folder(&path) || is_below_file {
            return Err(fatal!(
                "Entry '{}' overlaps with the index. Cannot bind.",
                path.as_bstr()
            ));
        }
        files.set(&path, Some(version))
    })?;
    repo.draft_index(&files)
}

#[derive(Default)]
pub struct Committing {
    parents: Vec<Vec<u8>>,
    /// Each is a text, or the name of a file if it is marked.
    paragraphs: Vec<(bool, Vec<u8>)>,
}

pub static COMMIT_TREE: Row<Committing> = Row::new(
    "git commit-tree",
    "[OPTION]... TREE",
    "Store a commit, with the message from standard input",
    &[opt_table![
        Opt::value("-p", "COMMIT", "add a parent", |s, name| {
            push(&mut s.parents, name)
        }),
        Opt::value("-m", "TEXT", "add a paragraph to the message", |s, text| {
            push(&mut s.paragraphs, (false, text.to_vec()))
        }),
        Opt::value("-F", "FILE", "add one from a file", |s, file| {
            push(&mut s.paragraphs, (true, file.to_vec()))
        }),
        Opt::flag("--no-gpg-sign", "", |_| {}),
    ]],
    commit_tree,
);

fn commit_tree(repo: &Repo, mut settings: Committing, args: Args) -> Result<()> {
    let [name] = &args.all()[..] else {
        return Err(fatal!("must give exactly one tree"));
    };
    let tree = repo.require(name, ObjectKind::Tree)?;
    let mut parents = Vec::new();
    for name in &settings.parents {
        tick()?;
        match repo.require(name, ObjectKind::Commit)? {
            id if parents.contains(&id) => {
                repo.note(format!("error: duplicate parent {id} ignored"))?
            }
            id => parents.push(id),
        }
    }
    if settings.paragraphs.is_empty() {
        settings.paragraphs.push((true, b"-".into()));
    }
    let mut text = Buffer::new();
    for (is_file, value) in &settings.paragraphs {
        if !text.is_empty() {
            text.push(b'\n')?;
        }
        if *is_file {
            let content = repo.cx.input(value).and_then(|mut input| input.read_all());
            text.extend_from_slice(&content.context(|| value.as_bstr())?)?;
        } else if !value.is_empty() {
            text.extend_from_slice(&bytes![value.strip_suffix(b"\n").unwrap_or(value), "\n"])?;
        }
    }
    if text.contains(&0) {
        return Err(error!("a NUL byte in commit log message not allowed."));
    }
    let people = [
        &repo.identity(Role::Author)?,
        &repo.identity(Role::Committer)?,
    ];
    writeln!(
        repo.cx.out,
        "{}",
        repo.write_commit(tree, &parents, people, &text)?
    )
}
