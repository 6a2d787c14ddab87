//! Inflating and deflating in steps, within the memory budget.

use std::io::Write;

use flate2::write::ZlibEncoder;
use flate2::{Compression, Decompress, FlushDecompress, Status};

use crate::prelude::*;

const STEP: usize = 64 << 10;
const DEFLATE_STATE: usize = 400 << 10;

/// Its state is costly to make, so one serves for many streams.
pub struct Inflater(Decompress);

/// A stream on its way to the size that its header promised. Memory is taken only as real data arrives.
pub struct Stream<'a> {
    state: &'a mut Decompress,
    output: Buffer,
    size: usize,
    is_finished: bool,
}

impl Inflater {
    pub fn new() -> Self {
        Self(Decompress::new(true))
    }

    pub fn start(&mut self, size: u64) -> Result<Stream<'_>> {
        self.0.reset(true);
        let size = usize::try_from(size).map_err(|_| Errno::TooLarge)?;
        Ok(Stream {
            state: &mut self.0,
            output: Buffer::new(),
            size,
            is_finished: false,
        })
    }

    /// Fills as much of `start` as `input` allows.
    pub fn peek<'a>(&mut self, input: &[u8], start: &'a mut [u8]) -> Option<&'a [u8]> {
        self.0.reset(true);
        self.0
            .decompress(input, start, FlushDecompress::None)
            .ok()?;
        Some(&start[..self.0.total_out() as usize])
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
    let _state = Lease::new(DEFLATE_STATE)?;
    let mut encoder = ZlibEncoder::new(Output::new(file.clone()), Compression::fast());
    for chunk in pieces.iter().flat_map(|piece| piece.chunks(STEP / 4)) {
        tick_bytes(16 * chunk.len())?;
        encoder.write_all(chunk)?;
    }
    Output::flush(&encoder.finish()?)
}
