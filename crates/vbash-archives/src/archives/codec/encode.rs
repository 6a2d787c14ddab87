//! Compression. No encoder can be interrupted, so all but small inputs go through a worker, a block at a time.

use std::io::{self, Write};

use lzma_rust2::{XzOptions, XzWriter};
use ruzstd::encoding::CompressionLevel;
use vbash_kernel::Worker;
use vbash_toolkit::compression::Format;
use vbash_toolkit::deflate::DEFLATER_SIZE;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::gzip::{self, Origin};

const BLOCK: usize = 256 << 10;
const SMALL: usize = 8 << 10;

enum Encoder {
    Gzip(gzip::Encoder),
    Bzip2(bzip2::write::BzEncoder<Vec<u8>>),
    Xz(Box<XzWriter<Vec<u8>>>),
    /// Each block is a frame of its own.
    Zstd,
}

/// Gives the bytes read and written.
pub(in crate::archives) fn compress(
    format: Format,
    level: u32,
    origin: Origin,
    input: &mut Input,
    output: &Output,
) -> Result<(u64, u64)> {
    let known_size = Some(input.peek(BLOCK)?.len()).filter(|&len| len < BLOCK);
    let mut lease = Lease::new(3 * known_size.unwrap_or(BLOCK))?;
    let mut encoder = Some(Encoder::new(format, level, origin, known_size, &mut lease)?);
    let (mut read, mut written) = (0, 0);
    while let Some(current) = encoder {
        let available = input.peek(BLOCK + 1)?;
        let (block, is_last) = (
            available[..available.len().min(BLOCK)].to_vec(),
            available.len() <= BLOCK,
        );
        input.consume(block.len());
        read += block.len() as u64;
        let step = move || current.step(&block, is_last);
        let bytes;
        (encoder, bytes) = if known_size.is_some_and(|size| size <= SMALL) {
            step()
        } else {
            Worker::start(step)?.join()?
        }?;
        output.write(&bytes)?;
        written += bytes.len() as u64;
    }
    Ok((read, written))
}

impl Encoder {
    /// Where the size is known to be small, the dictionaries are too.
    fn new(
        format: Format,
        level: u32,
        origin: Origin,
        known_size: Option<usize>,
        lease: &mut Lease,
    ) -> Result<Self> {
        Ok(match format {
            Format::Gzip => {
                lease.grow(DEFLATER_SIZE)?;
                Self::Gzip(gzip::Encoder::new(&origin, level.clamp(1, 9)))
            }
            Format::Bzip2 => {
                let level = level.clamp(1, 9);
                lease.grow((400 + 900 * level as usize) << 10)?;
                Self::Bzip2(bzip2::write::BzEncoder::new(
                    Vec::new(),
                    bzip2::Compression::new(level),
                ))
            }
            Format::Xz => {
                let mut options = XzOptions::with_preset(level.min(9));
                if let Some(size) = known_size {
                    options.lzma_options.dict_size = size.next_power_of_two().max(4096) as u32;
                }
                lease.grow((options.lzma_options.get_memory_usage() as usize) << 10)?;
                Self::Xz(Box::new(XzWriter::new(Vec::new(), options)?))
            }
            Format::Zstd => {
                lease.grow(3 << 20)?;
                Self::Zstd
            }
        })
    }

    /// Takes a block, and gives the compressed bytes that are ready. After the last one no encoder is left.
    fn step(mut self, block: &[u8], is_last: bool) -> io::Result<(Option<Self>, Vec<u8>)> {
        let mut ready = match &mut self {
            Self::Gzip(encoder) => encoder.write(block)?,
            Self::Bzip2(encoder) => encoder
                .write_all(block)
                .map(|()| std::mem::take(encoder.get_mut()))?,
            Self::Xz(encoder) => encoder
                .write_all(block)
                .map(|()| std::mem::take(encoder.inner_mut()))?,
            Self::Zstd => ruzstd::encoding::compress_to_vec(block, CompressionLevel::Fastest),
        };
        if !is_last {
            return Ok((Some(self), ready));
        }
        ready.extend(match self {
            Self::Gzip(encoder) => encoder.finish()?,
            Self::Bzip2(encoder) => encoder.finish()?,
            Self::Xz(encoder) => encoder.finish()?,
            Self::Zstd => Vec::new(),
        });
        Ok((None, ready))
    }
}
