//! Applying a patch to the blobs that it was made from, so that the result can be merged.

use super::Settings;
use super::patcher::Patcher;
use crate::index::Index;
use crate::prelude::*;

/// The files that the patch names as they were before it, and with it applied.
pub fn trees(repo: &Repo, settings: &Settings, text: &[u8]) -> Result<[Id; 2]> {
    let settings = Settings {
        changes_index: true,
        spares_files: true,
        is_verbose: false,
        ..settings.clone()
    };
    let mut patcher = Patcher::new(repo.cx, &settings, Some(repo), Index::default());
    patcher.originals = Some(Index::default());
    patcher.read_patches(text)?;
    patcher.write()?;
    let before = patcher.originals.take().unwrap_or_default();
    Ok([
        repo.draft_index(&before)?,
        repo.draft_index(&patcher.index)?,
    ])
}

/// Merges the patch into the index and the files.
pub(super) fn merge(repo: &Repo, settings: &Settings, text: &[u8]) -> Result<()> {
    let [base, theirs] = trees(repo, settings, text)?;
    let (lock, mut index) = repo.lock_index()?;
    repo.require_no_conflicts(&index, "Applying")?;
    let ours = repo.draft_index(&index)?;
    let merged = repo.merge_patch([base, ours, theirs], [b"ours", b"theirs"])?;
    if settings.only_checks {
        return Ok(());
    }
    repo.apply_merge(&mut index, ours, &merged)?;
    repo.save_index(lock, &mut index)?;
    for path in merged.conflicts.keys() {
        repo.cx.set_status(1);
        repo.note(bytes![
            "Applied patch to '",
            path,
            "' with conflicts.\nU ",
            path
        ])?;
    }
    Ok(())
}
