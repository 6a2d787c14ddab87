//! `dd`'s conversions, and its output in blocks.

use std::io::SeekFrom;

use vbash_toolkit::framework::prelude::*;

use super::Records;
use super::ebcdic::{TO_ASCII, TO_EBCDIC, TO_IBM, translate};
use super::operands::Plan;

pub(super) struct Writer<'a> {
    plan: &'a Plan,
    file: File,
    makes_holes: bool,
    pending: Buffer,
    /// `conv=swab`: the first byte of an unfinished pair.
    odd_byte: Option<u8>,
    /// `conv=block` and `unblock`: the place in the record, and the blanks that may turn out to be its padding.
    column: usize,
    blanks: usize,
    pub(super) records: Records,
    pub(super) truncated_records: u64,
    pub(super) bytes: u64,
}

impl<'a> Writer<'a> {
    pub(super) fn new(plan: &'a Plan, file: File) -> Result<Self> {
        Ok(Self {
            plan,
            makes_holes: plan.conversions.has("sparse") && file.metadata()?.is_file(),
            file,
            pending: Buffer::new(),
            odd_byte: None,
            column: 0,
            blanks: 0,
            records: Records::default(),
            truncated_records: 0,
            bytes: 0,
        })
    }

    pub(super) fn write_block(&mut self, block: &[u8]) -> Result<()> {
        if self.makes_holes && block.iter().all(|&byte| byte == 0) {
            self.file.seek(SeekFrom::Current(block.len() as i64))?;
        } else {
            self.file.write_all(block)?;
        }
        self.records.add(block.len(), self.plan.output_size());
        self.bytes += block.len() as u64;
        Ok(())
    }

    pub(super) fn convert(&mut self, block: &mut [u8]) -> Result<()> {
        let conversions = &self.plan.conversions;
        if conversions.has("ascii") {
            translate(block, &TO_ASCII);
        }
        if conversions.has("ucase") {
            block.make_ascii_uppercase();
        } else if conversions.has("lcase") {
            block.make_ascii_lowercase();
        }
        if !conversions.has("swab") {
            return self.reshape(block);
        }
        block
            .iter()
            .try_for_each(|&byte| match self.odd_byte.take() {
                Some(first) => self.reshape(&[byte, first]),
                None => tick().map(|()| self.odd_byte = Some(byte)),
            })
    }

    fn reshape(&mut self, bytes: &[u8]) -> Result<()> {
        match self.plan.record_size {
            Some(size) if self.plan.conversions.has("block") => {
                bytes.iter().try_for_each(|&byte| self.pad(byte, size))
            }
            Some(size) if self.plan.conversions.has("unblock") => {
                bytes.iter().try_for_each(|&byte| self.unpad(byte, size))
            }
            _ => self.push(bytes),
        }
    }

    /// Turns lines into records of one size.
    fn pad(&mut self, byte: u8, size: usize) -> Result<()> {
        tick()?;
        if byte == b'\n' {
            return (std::mem::take(&mut self.column)..size).try_for_each(|_| self.push(b" "));
        }
        self.truncated_records += u64::from(self.column == size);
        self.column += 1;
        if self.column <= size {
            self.push(&[byte])
        } else {
            Ok(())
        }
    }

    /// Turns records of one size into lines.
    fn unpad(&mut self, byte: u8, size: usize) -> Result<()> {
        tick()?;
        if self.column == size {
            (self.column, self.blanks) = (0, 0);
            self.push(b"\n")?;
        }
        self.column += 1;
        if byte == b' ' {
            self.blanks += 1;
            return Ok(());
        }
        (0..std::mem::take(&mut self.blanks)).try_for_each(|_| self.push(b" "))?;
        self.push(&[byte])
    }

    fn push(&mut self, mut bytes: &[u8]) -> Result<()> {
        let size = self.plan.output_size();
        while !bytes.is_empty() {
            tick()?;
            let fitting;
            (fitting, bytes) = bytes.split_at(bytes.len().min(size - self.pending.len()));
            self.pending.extend_from_slice(fitting)?;
            if self.pending.len() == size {
                self.flush()?;
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<()> {
        let mut block = std::mem::take(&mut self.pending);
        if self.plan.conversions.has("ebcdic") {
            translate(&mut block, &TO_EBCDIC);
        } else if self.plan.conversions.has("ibm") {
            translate(&mut block, &TO_IBM);
        }
        let written = if block.is_empty() {
            Ok(())
        } else {
            self.write_block(&block)
        };
        self.pending = block;
        self.pending.clear();
        written
    }

    pub(super) fn finish(&mut self) -> Result<()> {
        if let Some(byte) = self.odd_byte.take() {
            self.reshape(&[byte])?;
        }
        match self.plan.record_size.filter(|_| self.column > 0) {
            Some(size) if self.plan.conversions.has("block") => self.pad(b'\n', size)?,
            Some(_) => self.push(b"\n")?,
            None => {}
        }
        self.flush()?;
        if self.makes_holes {
            self.file
                .set_len(self.file.position()?.max(self.file.metadata()?.size))?;
        }
        Ok(())
    }
}
