//! A folder of the host as `/tmp`, so that real programs have the same one.

use std::path::Path;

use bstr::ByteSlice;
use sandbox_core::{Limits, Result};
use sandbox_guard::Guards;
use vbash_kernel::{Kind, Metadata, Open, Process, ResultExt, Source};
use vbash_toolkit::framework::path;

use crate::Vbash;

pub(crate) const TMP: &[u8] = b"/tmp";
/// Where the folder is while files move into it. Its name is no longer, so that every path fits.
const STAGE: &[u8] = b"/.to";

impl Vbash {
    /// Mounts `folder`, and moves into it what a snapshot has brought in memory. The mounts at
    /// `others` are still to come.
    pub(crate) fn mount_tmp(
        &mut self,
        folder: &Path,
        guards: &Guards,
        others: &[&[u8]],
    ) -> Result<()> {
        let source = Source::Private(folder);
        self.machine.open_way_to(TMP);
        // No limit may keep a stored sandbox from opening.
        self.with_process_within(Limits::default(), TMP, |process| {
            match process.lstat(TMP).optional()? {
                Some(found) if found.is_dir() => {
                    process.mount(source, guards.area(folder), STAGE)?;
                    let moved = move_entries(process, TMP, STAGE);
                    process.unmount(STAGE)?;
                    moved?;
                }
                // A mount would follow it.
                Some(found) if found.is_symlink() => process.remove_file(TMP)?,
                _ => {}
            }
            process.mount(source, guards.area(folder), TMP)?;
            others
                .iter()
                .try_for_each(|guest| clear_way(process, guest))
        })
    }
}

/// What `to` has under the same names is replaced.
fn move_entries(process: &Process, from: &[u8], to: &[u8]) -> vbash_kernel::Result<()> {
    open_up(process, from)?;
    open_up(process, to)?;
    for entry in process.read_dir(from)?.iter() {
        let source = path::join(from, &entry.name);
        let target = path::join(to, &entry.name);
        let found = process.lstat(&source)?;
        if let Some(old) = process.lstat(&target).optional()?
            && !(old.is_dir() && found.is_dir())
        {
            process.remove_all(&target)?;
        }
        copy(process, &source, &found, &target)?;
        process.remove_all(&source)?;
    }
    Ok(())
}

fn copy(
    process: &Process,
    source: &[u8],
    found: &Metadata,
    target: &[u8],
) -> vbash_kernel::Result<()> {
    match found.kind {
        Kind::Symlink => return process.symlink(&process.read_link(source)?, target),
        Kind::Fifo => return process.create_fifo(target, found.mode & 0o777),
        Kind::Directory => {
            process.create_dir_all(target, 0o700)?;
            move_entries(process, source, target)?;
        }
        _ => {
            // Another name of the file must still tell the real mode.
            process.chmod(source, 0o400)?;
            let opened = process.open(source, Open::READ);
            process.chmod(source, found.mode)?;
            std::io::copy(&mut opened?, &mut process.open(target, Open::TRUNCATE)?)?;
        }
    }
    process.chmod(target, found.mode & 0o1777)?;
    process.set_times(target, Some(found.accessed), Some(found.modified), false)
}

fn open_up(process: &Process, folder: &[u8]) -> vbash_kernel::Result<()> {
    let mode = process.lstat(folder)?.mode;
    if mode & 0o700 == 0o700 {
        return Ok(());
    }
    process.chmod(folder, mode | 0o700)
}

/// An earlier command may have left a link on the way to a mount, which would then appear elsewhere.
fn clear_way(process: &Process, guest: &[u8]) -> vbash_kernel::Result<()> {
    if !guest.starts_with(b"/tmp/") {
        return Ok(());
    }
    let name_ends = guest.find_iter("/").skip(1).chain([guest.len()]);
    for step in name_ends.map(|end| &guest[..end]) {
        match process.lstat(step).optional()? {
            Some(found) if found.is_dir() => open_up(process, step)?,
            Some(found) if found.is_symlink() => return process.remove_file(step),
            _ => break,
        }
    }
    Ok(())
}
