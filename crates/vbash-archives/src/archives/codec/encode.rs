//! Compression. Large inputs go to workers, a block at a time, which uses the cores and keeps an
//! encoder that cannot be interrupted from delaying a stop. The number of cores does not change
//! the blocks, nor so the result.

use std::io::Write;

use lzma_rust2::{XzOptions, XzWriter};
use vbash_kernel::Worker;
use vbash_toolkit::compression::Format;
use vbash_toolkit::deflate::{DEFLATER_SIZE, WINDOW, deflate_piece};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::gzip::{self, Origin};
use vbash_toolkit::parallel::Jobs;

use super::Emit;
use super::bzip2_blocks::{self, Joiner};

const BLOCK: usize = 256 << 10;
/// So few bytes are compressed sooner than a worker starts.
const SMALL: usize = 8 << 10;

/// Gives the bytes read and written.
pub(in crate::archives) fn compress(
    format: Format,
    level: u32,
    origin: Origin,
    input: &mut Input,
    output: &Output,
) -> Result<(u64, u64)> {
    let mut written = 0;
    let emit = &mut |bytes: &[u8]| {
        written += bytes.len() as u64;
        output.write(bytes)
    };
    match format {
        Format::Gzip => gzip(level.clamp(1, 9), &origin, input, emit)?,
        Format::Bzip2 => bzip2(level.clamp(1, 9), input, emit)?,
        Format::Xz => xz(level.min(9), input, emit)?,
        Format::Zstd => zstd(level, input, emit)?,
    }
    Ok((input.total_read(), written))
}

/// All of the input, if it has no more than `len` bytes.
fn take_if_within(len: usize, input: &mut Input) -> Result<Option<&[u8]>> {
    if input.peek(len + 1)?.len() > len {
        return Ok(None);
    }
    Ok(Some(input.chunk()?.unwrap_or_default()))
}

/// Moves up to `len` bytes of the input to `block`, which the caller has charged.
fn read_block(input: &mut Input, len: usize, block: &mut Vec<u8>) -> Result<()> {
    block.reserve_exact(len);
    let end = block.len() + len;
    while block.len() < end && !input.peek(1)?.is_empty() {
        let available = input.buffered();
        let count = available.len().min(end - block.len());
        block.extend_from_slice(&available[..count]);
        input.consume(count);
    }
    Ok(())
}

fn gzip(level: u32, origin: &Origin, input: &mut Input, emit: Emit<'_>) -> Result<()> {
    // An input that cannot be read must leave no header behind.
    input.peek(1)?;
    emit(&origin.header(level))?;
    let checksum = deflate(level, input, emit)?;
    emit(&gzip::trailer(checksum, input.total_read()))
}

/// Makes one raw stream of the input, and gives the input's CRC-32.
pub(in crate::archives) fn deflate(level: u32, input: &mut Input, emit: Emit<'_>) -> Result<u32> {
    if let Some(content) = take_if_within(BLOCK, input)? {
        let _lease = Lease::new(DEFLATER_SIZE + 2 * content.len())?;
        emit(&deflate_piece(level, &[], content, true)?)?;
        return Ok(crc32fast::hash(content));
    }
    let mut checksum = crc32fast::Hasher::new();
    let mut window = Buffer::new();
    let mut jobs = Jobs::new(|packed: Vec<u8>| emit(&packed));
    while !input.peek(1)?.is_empty() {
        jobs.add(DEFLATER_SIZE + WINDOW + 3 * BLOCK, || {
            let start = window.len();
            let mut block = window.to_vec();
            read_block(input, BLOCK, &mut block)?;
            let is_last = input.peek(1)?.is_empty();
            checksum.update(&block[start..]);
            window.clear();
            window.extend_from_slice(&block[block.len().saturating_sub(WINDOW)..])?;
            Ok(move || {
                let (before, piece) = block.split_at(start);
                deflate_piece(level, before, piece, is_last)
            })
        })?;
    }
    jobs.finish()?;
    Ok(checksum.finalize())
}

fn bzip2(level: u32, input: &mut Input, emit: Emit<'_>) -> Result<()> {
    let encoder_size = (400 + 900 * level as usize) << 10;
    if let Some(content) = take_if_within(SMALL, input)? {
        let _lease = Lease::new(encoder_size + 2 * SMALL)?;
        return emit(&bzip2_blocks::compress(level, content)?);
    }
    let mut joiner = Joiner::new(level);
    let mut jobs = Jobs::new(|stream: Vec<u8>| emit(&joiner.add(&stream)?));
    loop {
        let len = bzip2_blocks::next_len(level, input)?;
        if len == 0 {
            break;
        }
        jobs.add(encoder_size + 4 * len, || {
            let block = input.buffered()[..len].to_vec();
            input.consume(len);
            Ok(move || bzip2_blocks::compress(level, &block))
        })?;
    }
    jobs.finish()?;
    emit(&joiner.finish())
}

/// One encoder sees all of the input, since its long memory is the reason to choose xz.
fn xz(level: u32, input: &mut Input, emit: Emit<'_>) -> Result<()> {
    let mut options = XzOptions::with_preset(level);
    let first_len = input.peek(BLOCK)?.len().min(BLOCK);
    // Where the size is known to be small, the dictionary is too.
    if first_len < BLOCK {
        options.lzma_options.dict_size = first_len.next_power_of_two().max(4096) as u32;
    }
    let encoder_size = (options.lzma_options.get_memory_usage() as usize) << 10;
    let _lease = Lease::new(encoder_size + 3 * first_len)?;
    let mut encoder = Box::new(XzWriter::new(Vec::new(), options)?);
    if let Some(content) = take_if_within(SMALL, input)? {
        encoder.write_all(content)?;
        return emit(&encoder.finish()?);
    }
    while !input.peek(1)?.is_empty() {
        let mut block = Vec::new();
        read_block(input, first_len, &mut block)?;
        let step = move || encoder.write_all(&block).map(|()| encoder);
        encoder = Worker::start(step)?.join()??;
        emit(&std::mem::take(encoder.inner_mut()))?;
    }
    emit(&Worker::start(move || encoder.finish())?.join()??)
}

/// Each block is a frame of its own.
fn zstd(level: u32, input: &mut Input, emit: Emit<'_>) -> Result<()> {
    /// The encoder's space for one block's sequences and literals.
    const WORKSPACE: usize = 1 << 20;
    let level = match level {
        0 => Format::Zstd.default_level(),
        _ => level.min(zrip::MAX_LEVEL as u32),
    };
    // A short input is not charged for a long frame. A higher level looks further back.
    let (frame_len, tables_size) = if input.peek(BLOCK)?.len() < BLOCK {
        (BLOCK, 2 << 20)
    } else if level <= Format::Zstd.default_level() {
        (1 << 20, 1 << 20)
    } else {
        (4 << 20, 3 << 20)
    };
    let frame = move |content: &[u8]| zrip::compress(content, level as i32).map_err(Error::new);
    if let Some(content) = take_if_within(SMALL, input)? {
        let _lease = Lease::new(WORKSPACE)?;
        return emit(&frame(content)?);
    }
    let mut jobs = Jobs::new(|packed: Vec<u8>| emit(&packed));
    while !input.peek(1)?.is_empty() {
        // Content that does not shrink makes the result's vector grow once.
        jobs.add(WORKSPACE + tables_size + 3 * frame_len, || {
            let mut block = Vec::new();
            read_block(input, frame_len, &mut block)?;
            Ok(move || frame(&block))
        })?;
    }
    jobs.finish()
}
