//! A zip archive of files that are in memory, for `git archive`.

use std::io::{Cursor, Write};

use vbash_toolkit::framework::prelude::*;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

use super::archive::{CODEC_SIZE, from_zip, text, zip_time};
use crate::archives::tar::export::Entry;

const STEP: usize = 16 << 10;

/// An archive that is being written. It is kept in memory, since its headers are corrected afterwards.
pub struct Zip {
    writer: ZipWriter<Cursor<Vec<u8>>>,
    options: SimpleFileOptions,
    level: u32,
    lease: Lease,
}

impl Zip {
    /// Starts an archive in which everything has the local `time`.
    pub fn new(time: jiff::civil::DateTime, level: u32, comment: Option<&str>) -> Result<Self> {
        let mut writer = ZipWriter::new(Cursor::default());
        writer
            .set_comment(comment.unwrap_or_default())
            .map_err(from_zip)?;
        let options = SimpleFileOptions::default()
            .last_modified_time(zip_time(time))
            .compression_method(CompressionMethod::Stored);
        Ok(Self {
            writer,
            options,
            level,
            lease: Lease::new(CODEC_SIZE)?,
        })
    }

    /// Adds a member.
    pub fn add(&mut self, entry: &Entry) -> Result<()> {
        // The archive may double its room as it grows.
        self.lease
            .grow(2 * entry.content.len() + 6 * entry.name.len() + 1024)?;
        let name = text(entry.name)?;
        let mut options = self
            .options
            .unix_permissions(entry.mode)
            .large_file(entry.content.len() >> 31 > 0);
        match entry.kind {
            Kind::Directory => return self.writer.add_directory(name, options).map_err(from_zip),
            Kind::Symlink => {
                return self
                    .writer
                    .add_symlink(name, text(entry.content)?, options)
                    .map_err(from_zip);
            }
            _ => {}
        }
        if self.level > 0 && !entry.content.is_empty() {
            options = options
                .compression_method(CompressionMethod::Deflated)
                .compression_level(Some(self.level.into()));
        }
        self.writer.start_file(name, options).map_err(from_zip)?;
        for piece in entry.content.chunks(STEP) {
            tick_bytes(16 * piece.len())?;
            self.writer.write_all(piece)?;
        }
        Ok(())
    }

    /// Writes the archive, and flushes it.
    pub fn finish(self, output: &Output) -> Result<()> {
        output.write(self.writer.finish().map_err(from_zip)?.get_ref())?;
        output.flush()
    }
}
