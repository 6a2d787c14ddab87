//! A growing byte string.

use vbash_kernel::{File, ReadOptions, Result};

use super::ChargedVec;

pub(crate) type Buffer = ChargedVec<u8>;

impl Buffer {
    /// Appends each piece in turn.
    pub fn put(&mut self, pieces: &[&[u8]]) -> Result<()> {
        pieces.iter().try_for_each(|piece| self.extend(piece))
    }

    pub fn put_integer(&mut self, number: impl itoa::Integer) -> Result<()> {
        self.extend(itoa::Buffer::new().format(number).as_bytes())
    }

    /// Appends what one read gives, and tells how much that was.
    pub fn read_from(&mut self, file: &File, options: &ReadOptions) -> Result<usize> {
        self.read_at_most(
            self.len().clamp(
                128,
                if options.until.is_some() {
                    256
                } else {
                    64 << 10
                },
            ),
            file,
            options,
        )
    }

    pub fn read_at_most(
        &mut self,
        limit: usize,
        file: &File,
        options: &ReadOptions,
    ) -> Result<usize> {
        let start = self.len();
        self.resize(start + limit, 0)?;
        let count = file.read_with(&mut self[start..], options);
        self.truncate(start + count.as_ref().map_or(0, |count| *count));
        count
    }
}
