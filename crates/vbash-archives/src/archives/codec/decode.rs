//! Decompression. The memory that a header asks for is charged before the decoder takes it.

use std::io::{self, BufRead, Read};

use lzma_rust2::{Action, Status, XzStream};
use vbash_toolkit::compression::{Format, xz_index_size};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::gzip;
use zrip::DecompressError;
use zrip::frame::header::parse_frame_header;
use zrip::push::{self, PushDecoder};

use super::Emit;

const PIECE: usize = 64 << 10;

/// Why a stream could not be unpacked. Each tool has its own words for these.
pub(in crate::archives) enum Fault {
    WrongFormat,
    Truncated,
    Corrupt,
    BadChecksum,
    /// All was unpacked, but something else follows.
    TrailingGarbage,
    Other(Error),
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self::Other(error)
    }
}

/// Unpacks every stream of `input`, one after the other.
pub(in crate::archives) fn decompress(
    format: Format,
    input: &mut Input,
    mut emit: impl FnMut(&[u8]) -> Result<()>,
) -> Result<(), Fault> {
    match input.peek(Format::MAGIC_LEN)? {
        [] if format != Format::Xz => return Err(Fault::Truncated),
        start if !format.starts(start) => return Err(Fault::WrongFormat),
        _ => {}
    }
    while format.starts(input.peek(Format::MAGIC_LEN)?) {
        let mut source = Source {
            input,
            failure: None,
            has_ended: false,
        };
        let unpacked = match format {
            Format::Gzip => copy(
                &mut gzip::Decoder::of_one_member(&mut source),
                256 << 10,
                &mut emit,
            ),
            Format::Bzip2 => copy(
                &mut bzip2::bufread::BzDecoder::new(&mut source),
                3700 << 10,
                &mut emit,
            ),
            Format::Xz => xz(source.input, &mut emit),
            Format::Zstd => zstd_frame(source.input, &mut emit),
        };
        unpacked.map_err(|fault| source.explain(fault))?;
    }
    // Tape drives pad with zeros.
    while let Some(rest) = input.chunk()? {
        if rest.iter().any(|&byte| byte != 0) {
            return Err(Fault::TrailingGarbage);
        }
    }
    Ok(())
}

/// The input, remembering what went wrong, since decoders wrap or reword its errors.
struct Source<'a> {
    input: &'a mut Input,
    failure: Option<Error>,
    has_ended: bool,
}

impl Source<'_> {
    fn explain(self, fault: Fault) -> Fault {
        match (self.failure, fault) {
            (Some(error), _) => Fault::Other(error),
            (None, Fault::Corrupt) if self.has_ended => Fault::Truncated,
            (None, fault) => fault,
        }
    }
}

impl BufRead for Source<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        let bytes = tick()
            .and_then(|()| self.input.peek(1))
            .inspect_err(|error| self.failure = Some(error.clone()))?;
        self.has_ended = bytes.is_empty();
        Ok(&bytes[..bytes.len().min(PIECE)])
    }

    fn consume(&mut self, count: usize) {
        self.input.consume(count);
    }
}

impl Read for Source<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.fill_buf()?.read(buffer)?;
        self.consume(count);
        Ok(count)
    }
}

fn copy(decoder: &mut dyn Read, memory: usize, emit: Emit<'_>) -> Result<(), Fault> {
    let _lease = Lease::new(memory.saturating_add(PIECE))?;
    let mut piece = vec![0; PIECE];
    loop {
        match decoder.read(&mut piece) {
            Ok(0) => return Ok(()),
            Ok(count) => tick_bytes(count).and_then(|()| emit(&piece[..count]))?,
            Err(error) if error.to_string().contains("checksum") => return Err(Fault::BadChecksum),
            Err(_) => return Err(Fault::Corrupt),
        }
    }
}

fn xz(input: &mut Input, emit: Emit<'_>) -> Result<(), Fault> {
    let (mut stream, mut lease, mut piece) = (
        XzStream::new_mem_limit(true, 0),
        Lease::new(PIECE)?,
        vec![0; PIECE],
    );
    let mut index = Lease::default();
    loop {
        let available = input.peek(1)?;
        let action = if available.is_empty() {
            Action::Finish
        } else {
            Action::Run
        };
        let offered = &available[..available.len().min(PIECE)];
        // The totals also count what a call did before it met the memory limit, which is then raised.
        let (consumed_before, produced_before) = (stream.total_in(), stream.total_out());
        let outcome = stream.process(offered, &mut piece, action);
        let consumed = (stream.total_in() - consumed_before) as usize;
        index.grow(xz_index_size(&offered[..consumed]))?;
        input.consume(consumed);
        let produced = &piece[..(stream.total_out() - produced_before) as usize];
        tick_bytes(produced.len()).and_then(|()| emit(produced))?;
        match (
            outcome,
            stream
                .memory_usage()
                .filter(|&needed| needed > stream.mem_limit()),
        ) {
            (Ok(step), _) if step.status == Status::StreamEnd => return Ok(()),
            (Ok(_), _) if action == Action::Finish && produced.is_empty() => {
                return Err(Fault::Truncated);
            }
            (Ok(_), _) => {}
            (Err(_), Some(kibibytes)) => {
                lease.resize(PIECE.saturating_add((kibibytes as usize).saturating_mul(1024)))?;
                stream.set_mem_limit(kibibytes);
            }
            (Err(_), None) => {
                return Err(if action == Action::Finish {
                    Fault::Truncated
                } else {
                    Fault::Corrupt
                });
            }
        }
    }
}

fn zstd_frame(input: &mut Input, emit: Emit<'_>) -> Result<(), Fault> {
    const MAX_HEADER: usize = 18;
    /// A block as it came, its literals, its sequences and its content.
    const BLOCK_STATE: usize = 1 << 20;
    // A frame that is skipped has no window. Nor has a bad header, which the decoder reports.
    let header = parse_frame_header(input.peek(MAX_HEADER)?);
    let window = header.map_or(0, |header| header.window_size);
    let history = usize::try_from(window.saturating_mul(2)).unwrap_or(usize::MAX);
    let _lease = Lease::new(history.saturating_add(BLOCK_STATE + PIECE))?;
    let mut decoder = PushDecoder::new().max_window(window);
    let mut piece = vec![0; PIECE];
    loop {
        // Only more input is waited for, so that what has come is passed on.
        let available = input.buffered();
        let offered = &available[..available.len().min(PIECE)];
        let step = match decoder.decode(offered, &mut piece) {
            Ok(step) => step,
            Err(DecompressError::ChecksumMismatch { .. }) => return Err(Fault::BadChecksum),
            Err(_) => return Err(Fault::Corrupt),
        };
        input.consume(step.consumed);
        tick_bytes(step.consumed + step.produced)?;
        emit(&piece[..step.produced])?;
        match step.status {
            push::Status::Finished => return Ok(()),
            push::Status::NeedsInput if input.peek(1)?.is_empty() => return Err(Fault::Truncated),
            _ => {}
        }
    }
}
