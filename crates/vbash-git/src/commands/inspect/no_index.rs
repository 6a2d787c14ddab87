//! `git diff --no-index`: how two files or folders differ. They are read as any command would read them.

use std::collections::BTreeSet;

use crate::cli::wrong_usage;
use crate::diff::{Change, Changes, DiffOptions, NO_FILE};
use crate::prelude::*;

pub fn changes(repo: &Repo, options: &DiffOptions, operands: &[Vec<u8>]) -> Result<Changes> {
    let [old, new] = operands else {
        return Err(wrong_usage("diff"));
    };
    let mut paths = [old.clone(), new.clone()];
    // A file is compared with its namesake in a folder.
    match [is_folder(repo, old)?, is_folder(repo, new)?] {
        [true, false] if new != NO_FILE => paths[0] = path::join(old, path::base_name(new)),
        [false, true] if old != NO_FILE => paths[1] = path::join(new, path::base_name(old)),
        _ => {}
    }
    let mut changes = Changes::new();
    compare(
        repo,
        paths
            .each_ref()
            .map(|path| (path != NO_FILE).then_some(&path[..])),
        &mut changes,
    )?;
    let mut changes = options.refine(repo, changes)?;
    for change in changes.iter_mut() {
        if change.old.is_none() {
            change.source = Some((NO_FILE.to_vec(), 0));
        } else if change.new.is_none() {
            change.source = Some((std::mem::replace(&mut change.path, NO_FILE.to_vec()), 0));
        }
    }
    Ok(changes)
}

fn status(repo: &Repo, path: &[u8]) -> Result<Metadata> {
    repo.cx
        .lstat(path)
        .optional()?
        .ok_or_else(|| error!("Could not access '{}'", path.as_bstr()))
}

fn is_folder(repo: &Repo, path: &[u8]) -> Result<bool> {
    Ok(path != b"-" && status(repo, path)?.is_dir())
}

fn compare(repo: &Repo, paths: [Option<&[u8]>; 2], changes: &mut Changes) -> Result<()> {
    tick()?;
    let mut files = [None; 2];
    let mut folders = [None; 2];
    for (side, path) in paths.into_iter().enumerate() {
        match path {
            Some(path) if is_folder(repo, path)? => folders[side] = Some(path),
            _ => files[side] = path,
        }
    }
    let versions = [version(repo, files[0])?, version(repo, files[1])?];
    if let Some(path) = files[1].or(files[0]).filter(|_| versions[0] != versions[1]) {
        let mut change = Change::new(path, versions);
        change.source = files[0]
            .filter(|&old| old != path)
            .map(|old| (old.to_vec(), 0));
        change.add_to(changes)?;
    }
    let mut names = [BTreeSet::new(), BTreeSet::new()];
    let mut lease = Lease::default();
    for (names, folder) in names.iter_mut().zip(folders) {
        let Some(folder) = folder else { continue };
        for entry in repo
            .cx
            .read_dir(folder)
            .context(|| format!("Could not open directory {}", folder.as_bstr()))?
            .iter()
        {
            lease.grow(entry.name.len() + 64)?;
            names.insert(entry.name.clone());
        }
    }
    for name in names[0].union(&names[1]) {
        let inner = [0, 1].map(|side| {
            folders[side]
                .filter(|_| names[side].contains(name))
                .map(|folder| path::join(folder, name))
        });
        compare(repo, inner.each_ref().map(Option::as_deref), changes)?;
    }
    Ok(())
}

fn version(repo: &Repo, path: Option<&[u8]>) -> Result<Option<Version>> {
    let Some(path) = path else { return Ok(None) };
    let cx = repo.cx;
    let mode = match path {
        b"-" => Mode::File,
        // A pipe such as /dev/fd/63 is read through its link.
        _ if cx
            .stat(path)
            .optional()?
            .is_some_and(|file| file.kind == Kind::Fifo) =>
        {
            Mode::File
        }
        _ => match status(repo, path)? {
            link if link.kind == Kind::Symlink => Mode::Symlink,
            file => Mode::from_bits(0o100000 | file.mode),
        },
    };
    let content = match mode {
        Mode::Symlink => Buffer::adopt(cx.read_link(path)?)?,
        _ => cx
            .input(path)
            .and_then(|mut input| input.read_all())
            .context(|| format!("cannot read '{}'", path.as_bstr()))?,
    };
    Ok(Some(Version {
        mode,
        id: repo.store.draft(ObjectKind::Blob, content)?,
    }))
}
