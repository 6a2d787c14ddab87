//! Streams of bzip2 and xz, for which the guest has no libraries. The guest names each by a number.
//!
//! A stream's memory is charged before it is taken, and one request does a bounded amount of work.

use std::io::{self, Write};
use std::mem;

use data_encoding::HEXLOWER;
use foldhash::HashMap;
use lzma_rust2::{Action, CheckType, XzOptions, XzStream, XzWriter};
use vbash_kernel::{Errno, Lease, Result, Worker, tick_bytes};
use vbash_toolkit::compression::xz_index_size;

use super::{Reply, Request, Words, numbers};
use crate::system::System;

pub(super) const REQUESTS: &[Request] = &[
    ("compressor", new_compressor),
    ("compress", compress),
    ("decompressor", new_decompressor),
    ("decompress", decompress),
    ("close_codec", close),
];

/// The most bytes that one request brings or fetches.
const PIECE: usize = 256 << 10;
const BZIP2_DECODER_SIZE: usize = 3700 << 10;
/// Of an xz decoder, before its dictionary.
const XZ_DECODER_SIZE: usize = 64 << 10;

#[derive(Default)]
pub(in crate::system) struct Codecs {
    encoders: HashMap<u64, (Encoder, Lease)>,
    decoders: HashMap<u64, (Decoder, Lease)>,
    last_number: u64,
}

enum Encoder {
    Bzip2(bzip2::write::BzEncoder<Vec<u8>>),
    Xz(Box<XzWriter<Vec<u8>>>),
}

enum Decoder {
    Bzip2(bzip2::Decompress),
    Xz {
        stream: Box<XzStream>,
        memory_limit: Option<usize>,
        /// The charge for what it keeps of each block.
        index: Lease,
    },
}

/// A number of bytes, or a negative one for none.
fn optional_size(words: &mut Words) -> Result<Option<usize>> {
    Ok(words.number::<i64>()?.try_into().ok())
}

fn piece(words: &mut Words) -> Result<Vec<u8>> {
    let digits = Some(words.data()?).filter(|digits| digits.len() <= 2 * PIECE);
    let bytes = digits.and_then(|digits| HEXLOWER.decode(digits).ok());
    Ok(bytes.ok_or(Errno::Invalid)?)
}

/// Takes a format, a level, xz's kind of check, and the size of the input if that is known.
fn new_compressor(system: &mut System, words: &mut Words) -> Result<Reply> {
    let (format, level): (_, u32) = (words.word()?, words.number()?);
    let check = match words.number()? {
        0 => CheckType::None,
        1 => CheckType::Crc32,
        4 => CheckType::Crc64,
        10 => CheckType::Sha256,
        _ => return Err(Errno::Invalid.into()),
    };
    let mut lease = Lease::new(PIECE)?;
    let encoder = match (format, level) {
        (b"bzip2", 1..=9) => {
            lease.grow((400 + 900 * level as usize) << 10)?;
            let level = bzip2::Compression::new(level);
            Encoder::Bzip2(bzip2::write::BzEncoder::new(Vec::new(), level))
        }
        (b"xz", 0..=9) => {
            let mut options = XzOptions::with_preset(level);
            options.set_check_sum_type(check);
            if let Some(size) = optional_size(words)? {
                options.lzma_options.dict_size = size.clamp(4096, PIECE).next_power_of_two() as u32;
            }
            lease.grow((options.lzma_options.get_memory_usage() as usize) << 10)?;
            Encoder::Xz(Box::new(XzWriter::new(Vec::new(), options)?))
        }
        _ => return Err(Errno::Invalid.into()),
    };
    let codecs = &mut system.codecs;
    codecs.last_number += 1;
    codecs.encoders.insert(codecs.last_number, (encoder, lease));
    Ok(numbers([codecs.last_number]))
}

/// Takes a stream, a piece and whether that is the last. It gives the bytes that are ready.
fn compress(system: &mut System, words: &mut Words) -> Result<Reply> {
    let (number, piece) = (words.number()?, piece(words)?);
    let is_last = words.word()? == b"1";
    let encoders = &mut system.codecs.encoders;
    let (encoder, lease) = encoders.remove(&number).ok_or(Errno::Invalid)?;
    // An encoder cannot be interrupted.
    let (encoder, ready) = Worker::start(move || encoder.take(&piece, is_last))?.join()??;
    if let Some(encoder) = encoder {
        encoders.insert(number, (encoder, lease));
    }
    Ok(vec![ready])
}

impl Encoder {
    fn take(mut self, piece: &[u8], is_last: bool) -> io::Result<(Option<Self>, Vec<u8>)> {
        let output = match &mut self {
            Self::Bzip2(encoder) => encoder.write_all(piece).map(|()| encoder.get_mut())?,
            Self::Xz(encoder) => encoder.write_all(piece).map(|()| encoder.inner_mut())?,
        };
        if !is_last {
            let ready = mem::take(output);
            return Ok((Some(self), ready));
        }
        match self {
            Self::Bzip2(encoder) => Ok((None, encoder.finish()?)),
            Self::Xz(encoder) => Ok((None, encoder.finish()?)),
        }
    }
}

/// Takes a format, and the guest's own limit on the memory.
fn new_decompressor(system: &mut System, words: &mut Words) -> Result<Reply> {
    let (lease, decoder) = match words.word()? {
        b"bzip2" => (
            Lease::new(BZIP2_DECODER_SIZE)?,
            Decoder::Bzip2(bzip2::Decompress::new(false)),
        ),
        b"xz" => (
            Lease::new(XZ_DECODER_SIZE)?,
            Decoder::Xz {
                // It stops at each header that asks for more memory, which is then charged.
                stream: Box::new(XzStream::new_mem_limit(false, 0)),
                memory_limit: optional_size(words)?,
                index: Lease::default(),
            },
        ),
        _ => return Err(Errno::Invalid.into()),
    };
    let codecs = &mut system.codecs;
    codecs.last_number += 1;
    codecs.decoders.insert(codecs.last_number, (decoder, lease));
    Ok(numbers([codecs.last_number]))
}

/// Takes a stream, a piece of it and the room for its content. It gives the stream's state, how
/// much of the piece it took, and the content.
fn decompress(system: &mut System, words: &mut Words) -> Result<Reply> {
    let (number, piece) = (words.number()?, piece(words)?);
    let mut content = vec![0; words.number::<usize>()?.min(PIECE)];
    let found = system.codecs.decoders.get_mut(&number);
    let (decoder, lease) = found.ok_or(Errno::Invalid)?;

    let (taken_before, given_before) = decoder.totals();
    let state = decoder.advance(&piece, &mut content, lease)?;
    let (taken, given) = decoder.totals();
    content.truncate((given - given_before) as usize);
    let taken = (taken - taken_before) as usize;
    if let Decoder::Xz { index, .. } = decoder {
        index.grow(xz_index_size(&piece[..taken]))?;
    }
    tick_bytes(content.len())?;
    if state != "going" {
        system.codecs.decoders.remove(&number);
    }
    Ok(vec![state.into(), taken.to_string().into(), content])
}

impl Decoder {
    fn totals(&self) -> (u64, u64) {
        match self {
            Self::Bzip2(stream) => (stream.total_in(), stream.total_out()),
            Self::Xz { stream, .. } => (stream.total_in(), stream.total_out()),
        }
    }

    fn advance(
        &mut self,
        piece: &[u8],
        room: &mut [u8],
        lease: &mut Lease,
    ) -> Result<&'static str> {
        let has_ended = match self {
            Self::Bzip2(stream) => match stream.decompress(piece, room) {
                Ok(bzip2::Status::MemNeeded) | Err(_) => return Ok("corrupt"),
                Ok(status) => status == bzip2::Status::StreamEnd,
            },
            Self::Xz {
                stream,
                memory_limit,
                ..
            } => match stream.process(piece, room, Action::Run) {
                Ok(step) => step.status == lzma_rust2::Status::StreamEnd,
                Err(_) => return grant_memory(stream, *memory_limit, lease),
            },
        };
        Ok(if has_ended { "ended" } else { "going" })
    }
}

/// Lets a stream that has failed go on, if all that it lacked was memory.
fn grant_memory(
    stream: &mut XzStream,
    limit: Option<usize>,
    lease: &mut Lease,
) -> Result<&'static str> {
    let kibibytes = stream.memory_usage().unwrap_or(0);
    if kibibytes <= stream.mem_limit() {
        return Ok("corrupt");
    }
    let bytes = (kibibytes as usize).saturating_mul(1024);
    if limit.is_some_and(|limit| bytes > limit) {
        return Ok("too large");
    }
    lease.resize(bytes.saturating_add(XZ_DECODER_SIZE))?;
    stream.set_mem_limit(kibibytes);
    Ok("going")
}

fn close(system: &mut System, words: &mut Words) -> Result<Reply> {
    let number = words.number()?;
    system.codecs.encoders.remove(&number);
    system.codecs.decoders.remove(&number);
    Ok(Reply::new())
}
