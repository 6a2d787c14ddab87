//! Deflating and inflating, with states that are used again.
//!
//! zlib aligns its state, and glibc's allocator cannot put a new one into the gap that an old one
//! left. With a state for each file, resident memory would grow without end, and no budget would
//! see it. So a state is never freed: the process keeps as many as were ever in use at once.

use std::io::{self, BufRead, ErrorKind, Read};
use std::ops::{Deref, DerefMut};
use std::sync::{Mutex, PoisonError};

use flate2::{Compress, Compression, Decompress, FlushCompress, FlushDecompress, Status};
use vbash_kernel::{Result, tick_bytes};

/// What a [`Deflater`] takes, for its user to charge.
pub const DEFLATER_SIZE: usize = 400 << 10;
/// How far back a stream can refer.
pub const WINDOW: usize = 32 << 10;
const MAX_LEVEL: usize = 9;
/// The output that one call of zlib may give.
const STEP: usize = 8 << 10;

type Pool<T> = Mutex<Vec<T>>;

/// By whether they write zlib's header and checksum, and by level.
static DEFLATERS: [[Pool<Compress>; MAX_LEVEL + 1]; 2] =
    [const { [const { Mutex::new(Vec::new()) }; MAX_LEVEL + 1] }; 2];
static INFLATERS: Pool<Decompress> = Mutex::new(Vec::new());

/// A state that goes back to its pool when it is dropped.
pub struct Pooled<T: 'static> {
    state: Option<T>,
    pool: &'static Pool<T>,
}

impl<T> Pooled<T> {
    fn take(pool: &'static Pool<T>, make: impl FnOnce() -> T) -> Self {
        let idle = pool.lock().unwrap_or_else(PoisonError::into_inner).pop();
        let state = Some(idle.unwrap_or_else(make));
        Self { state, pool }
    }
}

impl<T> Deref for Pooled<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.state.as_ref().expect("only dropping takes the state")
    }
}

impl<T> DerefMut for Pooled<T> {
    fn deref_mut(&mut self) -> &mut T {
        self.state.as_mut().expect("only dropping takes the state")
    }
}

impl<T> Drop for Pooled<T> {
    fn drop(&mut self) {
        let mut idle = self.pool.lock().unwrap_or_else(PoisonError::into_inner);
        idle.extend(self.state.take());
    }
}

/// What surrounds the compressed data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Framing {
    /// Nothing, as in gzip and zip, which bring their own.
    Raw,
    /// zlib's header and checksum, as in git.
    Zlib,
}

/// A state for inflating, at the start of a stream.
pub fn inflater(framing: Framing) -> Pooled<Decompress> {
    let has_header = framing == Framing::Zlib;
    let mut state = Pooled::take(&INFLATERS, || Decompress::new(has_header));
    state.reset(has_header);
    state
}

/// Compresses one stream. It does not tick, so that a worker can use it.
pub struct Deflater(Pooled<Compress>);

impl Drop for Deflater {
    /// A reset does not clear all that an unfinished stream leaves, and the next one would be
    /// corrupt. So a state only goes back to the pool at the end of a stream.
    fn drop(&mut self) {
        if self.end_stream(&mut Vec::new()).is_err() {
            self.0.state = None;
        }
    }
}

impl Deflater {
    /// Starts a stream. The highest level is 9.
    pub fn new(framing: Framing, level: u32) -> Self {
        let has_header = framing == Framing::Zlib;
        let level = level.min(MAX_LEVEL as u32);
        let pool = &DEFLATERS[usize::from(has_header)][level as usize];
        let mut state = Pooled::take(pool, || Compress::new(Compression::new(level), has_header));
        state.reset();
        Self(state)
    }

    /// Takes `input`, and adds to `output` what is ready.
    pub fn write(&mut self, mut input: &[u8], output: &mut Vec<u8>) -> io::Result<()> {
        while !input.is_empty() {
            let before = self.0.total_in();
            self.step(input, output, FlushCompress::None)?;
            input = &input[(self.0.total_in() - before) as usize..];
        }
        Ok(())
    }

    /// Adds the rest of the stream to `output`.
    pub fn finish(mut self, output: &mut Vec<u8>) -> io::Result<()> {
        self.end_stream(output)
    }

    /// Lets a raw stream refer to the bytes that come before it.
    fn start_after(&mut self, before: &[u8]) -> io::Result<()> {
        // zlib-rs hashes a byte beyond the dictionary, where an earlier stream has left its own. The
        // result would depend on that stream, so a longer dictionary clears the place first.
        self.0.set_dictionary(&vec![0; before.len() + 8])?;
        self.0.reset();
        self.0.set_dictionary(before)?;
        Ok(())
    }

    fn end_stream(&mut self, output: &mut Vec<u8>) -> io::Result<()> {
        while self.step(&[], output, FlushCompress::Finish)? != Status::StreamEnd {}
        Ok(())
    }

    fn step(
        &mut self,
        input: &[u8],
        output: &mut Vec<u8>,
        flush: FlushCompress,
    ) -> io::Result<Status> {
        // A fixed size keeps the bytes the same, whatever room `output` has.
        let mut piece = [0; STEP];
        let before = self.0.total_out();
        let status = self.0.compress(input, &mut piece, flush)?;
        output.extend_from_slice(&piece[..(self.0.total_out() - before) as usize]);
        Ok(status)
    }
}

/// Compresses a piece of a raw stream apart from the others, so that several can be made at once.
/// `before` is the [`WINDOW`] of input that precedes it. The results join into one stream.
pub fn deflate_piece(level: u32, before: &[u8], piece: &[u8], is_last: bool) -> Result<Vec<u8>> {
    let mut deflater = Deflater::new(Framing::Raw, level);
    if !before.is_empty() {
        deflater.start_after(before)?;
    }
    let mut output = Vec::with_capacity(piece.len() / 2);
    for part in piece.chunks(2 * STEP) {
        tick_bytes(part.len())?;
        deflater.write(part, &mut output)?;
    }
    if is_last {
        deflater.finish(&mut output)?;
        return Ok(output);
    }
    // This flush ends the piece at a whole byte. It is complete once it leaves room unused.
    loop {
        let len = output.len();
        deflater.step(&[], &mut output, FlushCompress::Sync)?;
        if output.len() - len < STEP {
            return Ok(output);
        }
    }
}

/// Reads what one raw stream holds, and takes nothing from its source beyond that.
pub struct Inflated<R> {
    pub(crate) source: R,
    state: Pooled<Decompress>,
    is_finished: bool,
}

impl<R> Inflated<R> {
    /// The stream starts where `source` stands.
    pub fn new(source: R) -> Self {
        Self {
            source,
            state: inflater(Framing::Raw),
            is_finished: false,
        }
    }

    /// Starts on the next stream of the same source.
    pub(crate) fn restart(&mut self) {
        self.state.reset(false);
        self.is_finished = false;
    }
}

impl<R: BufRead> Read for Inflated<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while !self.is_finished && !buffer.is_empty() {
            let input = self.source.fill_buf()?;
            let is_at_end = input.is_empty();
            let read_before = self.state.total_in();
            let written_before = self.state.total_out();
            let status = self.state.decompress(input, buffer, FlushDecompress::None);
            let status = status
                .map_err(|_| io::Error::new(ErrorKind::InvalidInput, "corrupt deflate stream"))?;
            self.is_finished = status == Status::StreamEnd;
            self.source
                .consume((self.state.total_in() - read_before) as usize);
            let written = (self.state.total_out() - written_before) as usize;
            if written > 0 {
                return Ok(written);
            }
            if is_at_end && !self.is_finished {
                let message = "incomplete deflate stream";
                return Err(io::Error::new(ErrorKind::UnexpectedEof, message));
            }
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn deflated(mut deflater: Deflater, content: &[u8]) -> Vec<u8> {
        let mut output = Vec::new();
        deflater.write(content, &mut output).unwrap();
        deflater.finish(&mut output).unwrap();
        output
    }

    /// Another sandbox may have used the state last.
    #[test]
    fn a_reused_state_writes_what_a_new_one_does() {
        static UNUSED: Pool<Compress> = Mutex::new(Vec::new());
        let mut random = fastrand::Rng::with_seed(1);
        for level in (0..=9).cycle().take(100) {
            let [earlier, content] = [(); 2].map(|()| {
                let bytes = 0..random.usize(..90_000);
                bytes.map(|_| random.u8(..5)).collect::<Vec<u8>>()
            });
            let mut abandoned = Deflater::new(Framing::Zlib, level);
            abandoned.write(&earlier, &mut Vec::new()).unwrap();
            drop(abandoned);

            let new = Deflater(Pooled {
                state: Some(Compress::new(Compression::new(level), true)),
                pool: &UNUSED,
            });
            let reused = Deflater::new(Framing::Zlib, level);
            assert!(
                deflated(reused, &content) == deflated(new, &content),
                "level {level}"
            );
        }
    }

    #[test]
    fn a_piece_does_not_depend_on_what_its_state_did_earlier() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut text = |len| (0..len).map(|_| random.u8(..5)).collect::<Vec<u8>>();
        for level in [1, 2, 4, 6] {
            let before = text(WINDOW);
            let piece = text(20_000);
            let first = deflate_piece(level, &before, &piece, false).unwrap();
            for _ in 0..5 {
                deflate_piece(level, &[], &text(WINDOW + 100), true).unwrap();
                let again = deflate_piece(level, &before, &piece, false).unwrap();
                assert!(again == first, "level {level}");
            }
        }
    }
}
