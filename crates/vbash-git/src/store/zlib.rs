//! Inflating and deflating in steps, within the memory budget.

use std::cell::RefCell;

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};

use crate::prelude::*;

const STEP: usize = 64 << 10;
const DEFLATE_STATE: usize = 400 << 10;

/// The states that no command of this call is using. They are large and aligned, so a new one for each
/// object would fragment the heap, and take resident memory that no budget sees.
#[derive(Default)]
struct Spares {
    inflaters: RefCell<Vec<Decompress>>,
    deflaters: RefCell<Vec<Deflater>>,
}

/// One serves for many streams.
pub struct Inflater {
    state: Option<Decompress>,
    spares: Rc<Spares>,
}

struct Deflater {
    state: Compress,
    output: Vec<u8>,
    _lease: Lease,
}

/// A stream on its way to the size that its header promised. Memory is taken only as real data arrives.
pub struct Stream<'a> {
    state: &'a mut Decompress,
    output: Buffer,
    size: usize,
    is_finished: bool,
}

impl Inflater {
    pub fn new(process: &Process) -> Self {
        Self {
            state: None,
            spares: process.shared(),
        }
    }

    fn fresh_state(&mut self) -> &mut Decompress {
        let state = self.state.get_or_insert_with(|| {
            let spare = self.spares.inflaters.borrow_mut().pop();
            spare.unwrap_or_else(|| Decompress::new(true))
        });
        state.reset(true);
        state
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

impl Drop for Inflater {
    fn drop(&mut self) {
        self.spares.inflaters.borrow_mut().extend(self.state.take());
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
pub fn deflate(process: &Process, pieces: [&[u8]; 2], file: &File) -> Result<()> {
    let spares = process.shared::<Spares>();
    let spare = spares.deflaters.borrow_mut().pop();
    let mut deflater = spare.map_or_else(Deflater::new, Ok)?;
    let outcome = deflater.write(pieces, file);
    spares.deflaters.borrow_mut().push(deflater);
    outcome
}

impl Deflater {
    fn new() -> Result<Self> {
        Ok(Self {
            _lease: Lease::new(DEFLATE_STATE + STEP)?,
            state: Compress::new(Compression::fast(), true),
            output: Vec::with_capacity(STEP),
        })
    }

    fn write(&mut self, pieces: [&[u8]; 2], file: &File) -> Result<()> {
        self.state.reset();
        self.output.clear();
        for mut chunk in pieces.iter().flat_map(|piece| piece.chunks(STEP / 4)) {
            tick_bytes(16 * chunk.len())?;
            while !chunk.is_empty() {
                let before = self.state.total_in();
                self.step(chunk, FlushCompress::None, file)?;
                chunk = &chunk[(self.state.total_in() - before) as usize..];
            }
        }
        while self.step(b"", FlushCompress::Finish, file)? != Status::StreamEnd {}
        file.write_all(&self.output)
    }

    fn step(&mut self, input: &[u8], flush: FlushCompress, file: &File) -> Result<Status> {
        if self.output.len() > STEP / 2 {
            file.write_all(&self.output)?;
            self.output.clear();
        }
        let status = self.state.compress_vec(input, &mut self.output, flush);
        status.map_err(|cause| fatal!("unable to deflate an object: {cause}"))
    }
}
