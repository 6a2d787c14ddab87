//! A reference that a command deleted, and that `git gc` on the host has since moved into
//! `packed-refs`. The whiteout on its own file would no longer delete it.

use std::io::{self, Read, Write};
use std::path::Path;

use bstr::ByteSlice;

use super::watch::{Mark, Watch};
use crate::baseline::{Baseline, Entry, Version};
use crate::git::{self, Place};
use crate::side::{Effort, set_mode};
use crate::sides::Sides;

const FILE: &str = "packed-refs";
/// A later call removes it as a lock, if this one is killed.
const TEMPORARY: &str = "packed-refs.lock";

/// Takes `reference` out of the overlay's `packed-refs`, if it is in there.
pub(super) fn delete(
    sides: &Sides,
    baseline: &mut Baseline,
    watch: &mut Watch,
    reference: &Path,
) -> io::Result<()> {
    let Some(Place { folder, within }) = git::locate(reference) else {
        return Ok(());
    };
    let path = folder.join(FILE);
    let Some(on_host) = sides.host.look_up(&path)? else {
        return Ok(());
    };
    let is_own = sides.upper.look_up(&path)?.is_some();
    let seen = Version::read(&sides.host, &path, Some(&on_host), Effort::unhurried());
    let side = if is_own { &sides.upper } else { &sides.host };
    let mut packed = Vec::new();
    side.file(&path)?.read_to_end(&mut packed)?;

    let rest = without(&packed, within);
    if rest == packed {
        return Ok(());
    }
    let (dir, name) = sides.upper.place(&path)?;
    dir.create(TEMPORARY)?.write_all(&rest)?;
    set_mode(
        &dir,
        TEMPORARY.as_ref(),
        seen.shape().map_or(0o644, |shape| shape.mode),
    )?;
    dir.rename(TEMPORARY, &dir, name)?;
    if !is_own {
        baseline.set(&path, Entry::of(seen));
    }
    watch.set(&path, Mark::Unsettled);
    Ok(())
}

fn without(packed: &[u8], reference: &Path) -> Vec<u8> {
    let mut rest = Vec::new();
    let mut is_dropped = false;
    for line in packed.lines_with_terminator() {
        // A line that starts with `^` belongs to the tag before it.
        if !line.starts_with(b"^") {
            let name = line.split_once_str(" ").map(|(_, name)| name.trim_ascii());
            is_dropped = name.is_some_and(|name| name.to_path_lossy() == reference);
        }
        if !is_dropped {
            rest.extend_from_slice(line);
        }
    }
    rest
}
