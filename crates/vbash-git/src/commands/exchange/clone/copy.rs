//! Copying a local repository's objects as the files that they are.

use crate::prelude::*;

pub fn copy_objects(source: &Repo, git_dir: &[u8]) -> Result<()> {
    let cx = source.cx;
    if source.config.get("extensions.partialclone").is_some() {
        return Err(fatal!("cloning a partial clone is not supported"));
    }
    for store in source.store.folders() {
        for folder in cx.read_dir(store)?.iter() {
            require_no_link(store, &folder.name, folder.kind)?;
            if folder.kind != Kind::Directory || folder.name == b"info" {
                continue;
            }
            let from = path::join(store, &folder.name);
            let to = bytes![git_dir, "/objects/", folder.name];
            cx.create_dir_all(&to, 0o777)?;
            for file in cx.read_dir(&from)?.iter() {
                require_no_link(&from, &file.name, file.kind)?;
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

/// Following it could copy any file, and passing over it would lose objects.
fn require_no_link(folder: &[u8], name: &[u8], kind: Kind) -> Result<()> {
    if kind != Kind::Symlink {
        return Ok(());
    }
    Err(fatal!(
        "'{}' is a symbolic link; clone this repository with --no-local",
        path::join(folder, name).as_bstr()
    ))
}

fn copy_file(cx: &Context, from: &[u8], to: &[u8], mode: u32) -> Result<()> {
    let mut original = cx.open(from, Open::READ)?;
    let copy = cx.replace_anew(to, mode)?;
    std::io::copy(&mut original, &mut copy.file())?;
    copy.commit()
}
