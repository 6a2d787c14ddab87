//! What goes into an archive.

use crate::paths::{Attribute, Pathspec, is_within};
use crate::prelude::*;

/// A file or a folder, by its path from the working folder. That of a folder ends in a slash.
pub type Member = (Vec<u8>, Version);

/// The files that are selected and not ignored, each after the folders above it.
pub fn members(repo: &Repo, tree: Id, typed: &[Vec<u8>]) -> Result<Buffer<Member>> {
    let paths = Pathspec::parse_here(repo, typed)?;
    let mut files = Buffer::new();
    repo.each_file(tree, &paths, &mut |path, version| {
        files.push_owning(path.len(), (path.to_vec(), version))
    })?;
    if let Some(item) = paths
        .unmatched(files.iter().map(|(path, _)| &path[..]))?
        .first()
    {
        return Err(fatal!(
            "pathspec '{}' did not match any files",
            item.typed.as_bstr()
        ));
    }
    let is_ignored = |path: &[u8]| {
        Ok::<_, Error>(repo.attributes_of(path, ["export-ignore"])? == [Attribute::Set])
    };
    let mut members = Buffer::<Member>::new();
    let mut previous: &[u8] = b"";
    let mut ignored_folder: Option<&[u8]> = None;
    for (path, version) in files
        .iter()
        .filter(|(path, _)| path.starts_with(&repo.prefix))
    {
        let start = repo.prefix.len();
        for folder in path
            .find_iter("/")
            .filter(|&slash| slash >= start)
            .map(|slash| &path[..=slash])
        {
            if previous.starts_with(folder)
                || ignored_folder.is_some_and(|ignored| is_within(folder, ignored))
            {
                continue;
            }
            if is_ignored(folder)? {
                ignored_folder = Some(path::trim_slashes(folder));
            } else if let Some(version) = repo.find_path(tree, folder)? {
                members.push_owning(folder.len(), (folder[start..].to_vec(), version))?;
            }
        }
        previous = path;
        let path = bytes![
            path,
            if version.mode == Mode::Submodule {
                "/"
            } else {
                ""
            }
        ];
        if !ignored_folder.is_some_and(|ignored| is_within(&path, ignored)) && !is_ignored(&path)? {
            members.push_owning(path.len(), (path[start..].to_vec(), *version))?;
        }
    }
    Ok(members)
}
