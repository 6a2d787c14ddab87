//! Buffered reading, by lines or by chunks, with no copy.

use std::io::{self, SeekFrom};

use vbash_kernel::{Buffer, File, Result, tick};

use super::Output;

/// Most inputs are tiny, so the buffer starts small and grows while reads fill it.
const FIRST_SIZE: usize = 2 << 10;
const FULL_SIZE: usize = 128 << 10;

/// A buffered reader, and a `std::io::BufRead`. A long line grows its buffer, which is charged. Each call ticks.
///
/// Dropping it gives unread bytes back to a file that can seek, so `{ head -n 1; cat; } < file` works.
pub struct Input {
    file: File,
    buffer: Buffer,
    /// The unread bytes are `buffer[start..end]`.
    start: usize,
    end: usize,
    is_at_end: bool,
    total_read: u64,
    to_flush: Option<Output>,
}

impl Input {
    /// Reads from `file`.
    pub fn new(file: File) -> Self {
        Self {
            file,
            buffer: Buffer::new(),
            start: 0,
            end: 0,
            is_at_end: false,
            total_read: 0,
            to_flush: None,
        }
    }

    /// Reads a regular file that a walk has opened, in one piece if it is small.
    pub fn scan(file: File) -> Result<Self> {
        let mut input = Self::new(file);
        let size = input.file.metadata()?.size;
        if size < FULL_SIZE as u64 {
            // With a byte to spare, the first read does not fill the buffer and make it grow.
            input.buffer.resize(FIRST_SIZE.max(size as usize + 1), 0)?;
        }
        Ok(input)
    }

    /// Flushes `output` before each read that would wait, so that a pipeline's results appear as they come.
    #[must_use]
    pub fn flushing(mut self, output: &Output) -> Self {
        self.to_flush = Some(output.clone());
        self
    }

    /// The file behind it.
    #[inline]
    pub fn file(&self) -> &File {
        &self.file
    }

    /// The bytes that it has taken from the file, read or still at hand.
    #[inline]
    pub fn total_read(&self) -> u64 {
        self.total_read
    }

    /// The next line, with its newline if it has one.
    #[inline]
    pub fn line(&mut self) -> Result<Option<&[u8]>> {
        self.record(b'\n')
    }

    /// The next record, with its `terminator` if it has one.
    #[inline]
    pub fn record(&mut self, terminator: u8) -> Result<Option<&[u8]>> {
        self.take_through(|bytes| memchr::memchr(terminator, bytes))
    }

    /// As many whole records as are at hand, for searching them in one go. Only the last of the input may lack its
    /// `terminator`.
    pub fn records(&mut self, terminator: u8) -> Result<Option<&[u8]>> {
        self.take_through(|bytes| memchr::memrchr(terminator, bytes))
    }

    /// Whatever is at hand.
    pub fn chunk(&mut self) -> Result<Option<&[u8]>> {
        self.take_through(|bytes| bytes.len().checked_sub(1))
    }

    /// Reads until `find_last` finds the last byte of a piece, and takes that piece. At the end it takes what is left.
    #[inline]
    fn take_through(
        &mut self,
        find_last: impl Fn(&[u8]) -> Option<usize>,
    ) -> Result<Option<&[u8]>> {
        tick()?;
        let mut searched = 0;
        let len = loop {
            if let Some(at) = find_last(&self.buffered()[searched..]) {
                break searched + at + 1;
            }
            searched = self.buffered().len();
            if !self.fill()? {
                break searched;
            }
        };
        if len == 0 {
            return Ok(None);
        }
        let piece = self.start..self.start + len;
        self.start = piece.end;
        Ok(Some(&self.buffer[piece]))
    }

    /// The unread bytes at hand, after reading until there are `wanted` of them or the input ends.
    pub fn peek(&mut self, wanted: usize) -> Result<&[u8]> {
        while self.buffered().len() < wanted {
            if !self.fill()? {
                break;
            }
        }
        Ok(self.buffered())
    }

    /// The unread bytes at hand.
    #[inline]
    pub fn buffered(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    /// Marks `count` of the bytes at hand as read.
    #[inline]
    pub fn consume(&mut self, count: usize) {
        self.start = (self.start + count).min(self.end);
    }

    /// Marks the last `count` bytes of what the latest call returned as unread.
    #[inline]
    pub fn unread(&mut self, count: usize) {
        self.start -= count.min(self.start);
    }

    /// Reads once more, keeping the unread bytes, and tells whether anything came.
    pub fn fill(&mut self) -> Result<bool> {
        if self.is_at_end {
            return Ok(false);
        }
        self.make_room()?;
        // This read is about to wait, and the next stage of a pipeline should not wait with it.
        if let Some(output) = &self.to_flush
            && !output.is_empty()
            && !self.file.is_ready()
        {
            output.flush_ahead()?;
        }
        let count = self.file.read(&mut self.buffer[self.end..])?;
        self.end += count;
        self.total_read += count as u64;
        self.is_at_end = count == 0;
        Ok(count > 0)
    }

    /// Moves the unread bytes to the front, and grows the buffer if that is worth it.
    fn make_room(&mut self) -> Result<()> {
        let was_filled = self.end == self.buffer.len();
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            self.end -= self.start;
            self.start = 0;
        }
        let len = self.buffer.len();
        if was_filled && len < FULL_SIZE {
            // The input is not tiny, so larger reads pay.
            let grown = (len * 8).clamp(FIRST_SIZE, FULL_SIZE);
            self.buffer.resize(grown, 0)
        } else if len >= FULL_SIZE && len - self.end < FULL_SIZE / 4 {
            // One long record takes up most of the buffer.
            self.buffer.resize(len + FULL_SIZE, 0)
        } else {
            Ok(())
        }
    }

    /// Everything that is left.
    pub fn read_all(&mut self) -> Result<Buffer> {
        while self.fill()? {}
        let mut content = std::mem::take(&mut self.buffer);
        content.truncate(self.end);
        content.drain(..self.start);
        self.start = 0;
        self.end = 0;
        Ok(content)
    }

    /// Copies everything that is left, and gives the number of bytes.
    pub fn copy_to(&mut self, output: &Output) -> Result<u64> {
        let mut total = 0;
        while let Some(chunk) = self.chunk()? {
            output.write(chunk)?;
            total += chunk.len() as u64;
        }
        Ok(total)
    }

    /// Moves to a position in the file, which also lets a reader that met the end try again.
    pub fn seek(&mut self, position: SeekFrom) -> Result<u64> {
        let unread = self.buffered().len() as i64;
        let position = match position {
            // The file is ahead of the reader by the unread bytes.
            SeekFrom::Current(offset) => SeekFrom::Current(offset.saturating_sub(unread)),
            absolute => absolute,
        };
        let reached = self.file.seek(position)?;
        self.start = 0;
        self.end = 0;
        self.is_at_end = false;
        Ok(reached)
    }
}

impl Drop for Input {
    fn drop(&mut self) {
        if !self.buffered().is_empty() {
            // A pipe cannot take them back, as with the real tools.
            self.seek(SeekFrom::Current(0)).ok();
        }
    }
}

impl io::Read for Input {
    fn read(&mut self, target: &mut [u8]) -> io::Result<usize> {
        let count = self.peek(1)?.read(target)?;
        self.consume(count);
        Ok(count)
    }
}

impl io::BufRead for Input {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        Ok(self.peek(1)?)
    }

    fn consume(&mut self, count: usize) {
        Input::consume(self, count);
    }
}
