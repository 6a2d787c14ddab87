//! Where formatted text goes.

use vbash_kernel::{Buffer, Result, tick_bytes};

use crate::framework::Output;

/// Takes bytes, and either streams them or charges them.
pub trait Sink {
    /// Appends bytes.
    fn put(&mut self, bytes: &[u8]) -> Result<()>;

    /// Appends `byte` this many times.
    #[inline]
    fn fill(&mut self, byte: u8, mut count: usize) -> Result<()> {
        while count > 0 {
            let block = [byte; 256];
            let piece = &block[..count.min(block.len())];
            tick_bytes(piece.len())?;
            self.put(piece)?;
            count -= piece.len();
        }
        Ok(())
    }
}

impl Sink for Buffer {
    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.extend_from_slice(bytes)
    }
}

impl Sink for &Output {
    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        match *bytes {
            // A length that is known spares the call of `memcpy`.
            [byte] => self.byte(byte),
            _ => self.write(bytes),
        }
    }
}

/// It is not charged, so the caller bounds or charges what it may grow to.
impl Sink for Vec<u8> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) -> Result<()> {
        self.extend_from_slice(bytes);
        Ok(())
    }
}
