//! Folders that the host has removed, and that stay in the upper one for no command's sake.

use std::io;
use std::path::{Path, PathBuf};

use crate::baseline::{Baseline, Entry, Version, copy_at};
use crate::git;
use crate::repository::Rules;
use crate::sides::Sides;

/// Notes those of `orphans` that only jobs or ignored files keep. Commands can see that the host's
/// files are gone from them, so what they put there from now on is no conflict.
///
/// Each must come before those in it.
pub(crate) fn note(sides: &Sides, baseline: &mut Baseline, orphans: &[PathBuf]) {
    // It reads the indexes, which is seldom needed.
    let mut rules = None;
    let mut is_ignored = |path: &Path, is_folder| {
        if git::locate(path).is_some() {
            return false;
        }
        let rules = rules.get_or_insert_with(|| Rules::new(sides).ok()).as_mut();
        rules.is_some_and(|rules| rules.ignored_depth(path, is_folder).is_some())
    };
    for path in orphans.iter().rev() {
        if holds_no_work(sides, baseline, path, &mut is_ignored).unwrap_or(false)
            && let Ok(copy) = copy_at(sides, path)
        {
            let absent = Entry::of(Version::Absent);
            baseline.set(path, Entry { copy, ..absent });
        }
    }
}

fn holds_no_work(
    sides: &Sides,
    baseline: &Baseline,
    top: &Path,
    is_ignored: &mut impl FnMut(&Path, bool) -> bool,
) -> io::Result<bool> {
    let mut pending = vec![top.to_owned()];
    while let Some(path) = pending.pop() {
        let folder = sides.folder(path, false)?;
        let names = folder.names()?;
        if names.is_empty() && folder.path != top {
            return Ok(false);
        }
        for name in names.into_keys() {
            let spot = folder.spot(&name)?;
            if spot.upper.is_none()
                || baseline.entry(&spot.path).is_left_over_folder()
                || is_ignored(&spot.path, spot.is_upper_folder())
            {
                continue;
            }
            if !spot.is_upper_folder() {
                return Ok(false);
            }
            pending.push(spot.path);
        }
    }
    Ok(true)
}
