//! Copying a draft over a host file's content, so that neither a limit nor a full disk leaves a mix.

use std::io::SeekFrom;

use crate::{Buffer, File, Result, without_stopping};

/// How much is copied at a time.
pub(super) const STEP: u64 = 256 << 10;

/// A copy that has its room on the disk. Dropping it unfinished leaves the old content.
pub(super) struct CopyBack<'f> {
    draft: &'f File,
    target: &'f File,
    old_len: u64,
    new_len: u64,
    /// Whether the old content may have holes.
    is_sparse: bool,
    is_finished: bool,
    new_piece: Buffer,
    old_piece: Buffer,
}

impl<'f> CopyBack<'f> {
    /// Does all that needs room on the disk.
    pub(super) fn prepare(draft: &'f File, target: &'f File) -> Result<Self> {
        let old = target.metadata()?;
        let new_len = draft.metadata()?.size;
        let piece_len = new_len.min(STEP) as usize;
        let mut copy = Self {
            draft,
            target,
            old_len: old.size,
            new_len,
            is_sparse: old.blocks * 512 < old.size,
            is_finished: false,
            new_piece: Buffer::with_capacity(piece_len)?,
            old_piece: Buffer::with_capacity(piece_len)?,
        };
        if copy.is_sparse {
            copy.fill_holes()?;
        }
        copy.append_rest()?;
        Ok(copy)
    }

    /// Writes the old content over itself where it is about to change, which gives holes their room.
    fn fill_holes(&mut self) -> Result<()> {
        for (offset, len) in pieces(0, self.old_len.min(self.new_len)) {
            read_at(self.draft, offset, len, &mut self.new_piece)?;
            read_at(self.target, offset, len, &mut self.old_piece)?;
            if self.new_piece[..] != self.old_piece[..] {
                write_at(self.target, offset, &self.old_piece)?;
            }
        }
        Ok(())
    }

    /// Writes what lies beyond the old end. Runs of zeros stay holes.
    fn append_rest(&mut self) -> Result<()> {
        for (offset, len) in pieces(self.old_len, self.new_len) {
            read_at(self.draft, offset, len, &mut self.new_piece)?;
            if self.new_piece.iter().any(|&byte| byte != 0) {
                write_at(self.target, offset, &self.new_piece)?;
            }
        }
        Ok(())
    }

    /// Overwrites the old content. It cannot be stopped.
    pub(super) fn finish(mut self) -> Result<()> {
        self.is_finished = true;
        without_stopping(|| {
            for (offset, len) in pieces(0, self.old_len.min(self.new_len)) {
                read_at(self.draft, offset, len, &mut self.new_piece)?;
                if self.is_sparse {
                    read_at(self.target, offset, len, &mut self.old_piece)?;
                    if self.new_piece[..] == self.old_piece[..] {
                        continue;
                    }
                }
                write_at(self.target, offset, &self.new_piece)?;
            }
            self.target.set_len(self.new_len)
        })
    }
}

impl Drop for CopyBack<'_> {
    fn drop(&mut self) {
        if !self.is_finished && self.new_len > self.old_len {
            // There is nobody left to tell if this fails.
            without_stopping(|| self.target.set_len(self.old_len)).ok();
        }
    }
}

/// The offset and the length of each step from `start` to `end`.
fn pieces(start: u64, end: u64) -> impl Iterator<Item = (u64, usize)> {
    let offsets = (start..end).step_by(STEP as usize);
    offsets.map(move |offset| (offset, (end - offset).min(STEP) as usize))
}

fn read_at(mut file: &File, offset: u64, len: usize, piece: &mut Buffer) -> Result<()> {
    piece.resize(len, 0)?;
    file.seek(SeekFrom::Start(offset))?;
    Ok(std::io::Read::read_exact(&mut file, piece)?)
}

fn write_at(file: &File, offset: u64, piece: &[u8]) -> Result<()> {
    file.seek(SeekFrom::Start(offset))?;
    file.write_all(piece)
}
