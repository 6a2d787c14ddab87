//! Inflating and deflating in steps, within the memory budget.

use flate2::{Decompress, FlushDecompress, Status};
use vbash_toolkit::deflate::{DEFLATER_SIZE, Deflater, Framing, Pooled, inflater};

use crate::prelude::*;

const STEP: usize = 64 << 10;

/// One serves for many streams.
pub struct Inflater(Pooled<Decompress>);

/// A stream on its way to the size that its header promised. Memory is taken only as real data arrives.
pub struct Stream<'a> {
    state: &'a mut Decompress,
    output: Buffer,
    size: usize,
    is_finished: bool,
}

impl Inflater {
    pub fn new() -> Self {
        Self(inflater(Framing::Zlib))
    }

    fn fresh_state(&mut self) -> &mut Decompress {
        self.0.reset(true);
        &mut self.0
    }

    pub fn start(&mut self, size: u64) -> Result<Stream<'_>> {
        let size = usize::try_from(size).map_err(|_| Errno::TooLarge)?;
        Ok(Stream {
            state: self.fresh_state(),
            output: Buffer::new(),
            size,
            is_finished: false,
        })
    }

    /// Fills as much of `start` as `input` allows.
    pub fn peek<'a>(&mut self, input: &[u8], start: &'a mut [u8]) -> Option<&'a [u8]> {
        let state = self.fresh_state();
        state.decompress(input, start, FlushDecompress::None).ok()?;
        Some(&start[..state.total_out() as usize])
    }
}

impl Stream<'_> {
    pub fn is_finished(&self) -> bool {
        self.is_finished
    }

    pub fn consumed(&self) -> u64 {
        self.state.total_in()
    }

    /// Takes one step over `input`, which follows what was consumed. `false` means that the data is corrupt.
    pub fn feed(&mut self, input: &[u8]) -> Result<bool> {
        let (consumed, filled) = (self.consumed(), self.state.total_out() as usize);
        // One spare byte shows a stream that is longer than promised.
        let room = (self.size - filled).saturating_add(1).min(STEP);
        tick_bytes(4 * room)?;
        self.output
            .resize(self.output.len().max(filled + room), 0)?;
        let status = self.state.decompress(
            &input[..input.len().min(STEP)],
            &mut self.output[filled..],
            FlushDecompress::None,
        );
        let now_filled = self.state.total_out() as usize;
        self.is_finished = matches!(status, Ok(Status::StreamEnd));
        let has_advanced = status.is_ok() && (self.consumed() > consumed || now_filled > filled);
        Ok(if self.is_finished {
            now_filled == self.size
        } else {
            has_advanced && now_filled <= self.size
        })
    }

    pub fn into_output(mut self) -> Buffer {
        self.output.truncate(self.size);
        self.output
    }
}

/// Writes the pieces to `file` as one stream.
pub fn deflate(pieces: [&[u8]; 2], file: &File) -> Result<()> {
    let _lease = Lease::new(DEFLATER_SIZE + 2 * STEP)?;
    let mut deflater = Deflater::new(Framing::Zlib, 1);
    let mut ready = Vec::new();
    for chunk in pieces.iter().flat_map(|piece| piece.chunks(STEP / 4)) {
        tick_bytes(16 * chunk.len())?;
        deflater.write(chunk, &mut ready)?;
        if ready.len() > STEP / 2 {
            file.write_all(&ready)?;
            ready.clear();
        }
    }
    deflater.finish(&mut ready)?;
    file.write_all(&ready)
}
