//! One bzip2 stream from blocks that were compressed apart.
//!
//! Streams that follow one another would be simpler, but some readers stop silently after the first.

use std::io::Write;

use bzip2::Compression;
use bzip2::write::BzEncoder;
use vbash_toolkit::framework::prelude::*;

const STREAM_HEADER: usize = 4;
const BLOCK_MAGIC: usize = 6;
const END_MAGIC: u128 = 0x1772_4538_5090;
/// The end's magic number, and the checksum.
const END_BITS: usize = 80;

/// How much of the input the next block takes. Those bytes are then at hand.
///
/// A block holds a fixed number of bytes, in which a run of 4 to 255 equal ones counts as five.
pub(super) fn next_len(level: u32, input: &mut Input) -> Result<usize> {
    let capacity = 100_000 * level as usize - 19;
    // Long runs would fit 50 times as much, which is not worth the memory.
    let most = 2 * capacity;
    let available = input.peek(most)?;
    let available = &available[..available.len().min(most)];
    let mut len = 0;
    let mut used = 0;
    while used < capacity && len < available.len() {
        tick()?;
        let rest = available[len..].iter().take(255);
        let run = rest.take_while(|&&byte| byte == available[len]).count();
        len += run;
        used += if run < 4 { run } else { 5 };
    }
    Ok(len)
}

/// A whole stream.
pub(super) fn compress(level: u32, content: &[u8]) -> Result<Vec<u8>> {
    let mut encoder = BzEncoder::new(Vec::new(), Compression::new(level));
    encoder.write_all(content)?;
    Ok(encoder.finish()?)
}

/// Joins streams of one block each. A block may start and end at any bit.
pub(super) struct Joiner {
    ready: Vec<u8>,
    /// Its lowest `pending_len` bits do not fill a byte yet.
    pending: u16,
    pending_len: usize,
    checksum: u32,
}

impl Joiner {
    pub(super) fn new(level: u32) -> Self {
        Self {
            ready: format!("BZh{level}").into_bytes(),
            pending: 0,
            pending_len: 0,
            checksum: 0,
        }
    }

    /// Takes the block of `stream`, and gives the bytes that are ready.
    pub(super) fn add(&mut self, stream: &[u8]) -> Result<Vec<u8>> {
        let block = &stream[STREAM_HEADER..];
        let (bits, checksum) = measure(block).ok_or(Errno::Io)?;
        self.ready.reserve(block.len());
        for &byte in &block[..bits / 8] {
            self.push(byte, 8);
        }
        self.push(block[bits / 8], bits % 8);
        self.checksum = self.checksum.rotate_left(1) ^ checksum;
        Ok(std::mem::take(&mut self.ready))
    }

    /// Gives the rest of the stream.
    pub(super) fn finish(mut self) -> Vec<u8> {
        let end = ending(self.checksum).to_be_bytes();
        for &byte in &end[end.len() - END_BITS / 8..] {
            self.push(byte, 8);
        }
        self.push(0, 7);
        self.ready
    }

    /// Adds the highest `len` bits of `byte`.
    fn push(&mut self, byte: u8, len: usize) {
        self.pending = self.pending << len | u16::from(byte) >> (8 - len);
        self.pending_len += len;
        if self.pending_len >= 8 {
            self.pending_len -= 8;
            self.ready.push((self.pending >> self.pending_len) as u8);
        }
    }
}

fn ending(checksum: u32) -> u128 {
    END_MAGIC << 32 | u128::from(checksum)
}

/// The length in bits and the checksum of a block that the end of its stream follows. Only a
/// stream of one block ends with that block's own checksum.
fn measure(block: &[u8]) -> Option<(usize, u32)> {
    let checksum = u32::from_be_bytes(*block.get(BLOCK_MAGIC..)?.first_chunk()?);
    let last = u128::from_be_bytes(*block.last_chunk()?);
    let ends_before = |padding: &usize| (last >> padding) % (1 << END_BITS) == ending(checksum);
    let padding = (0..8).find(ends_before)?;
    Some((8 * block.len() - padding - END_BITS, checksum))
}
