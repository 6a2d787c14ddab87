//! The gzip format of RFC 1952, around [`deflate`](crate::deflate). flate2's own would make a new
//! state for each file.

use std::io::{self, BufRead, ErrorKind, Read};

use flate2::{Crc, CrcReader};

use crate::deflate::Inflated;

/// The magic number, and the one method of compression.
const START: [u8; 3] = [0x1f, 0x8b, 8];
const HAS_CHECKSUM: u8 = 2;
const HAS_EXTRA: u8 = 4;
const HAS_NAME: u8 = 8;
const HAS_COMMENT: u8 = 16;
const RESERVED: u8 = 0xe0;
const UNIX: u8 = 3;
const MAX_TEXT: u64 = 64 << 10;

/// What gzip records of the file that it compresses.
#[derive(Default)]
pub struct Origin {
    /// The file's name.
    pub name: Option<Vec<u8>>,
    /// Its time in seconds, or 0.
    pub modified: u32,
}

impl Origin {
    /// Reads a member's header.
    pub fn read(source: impl BufRead) -> io::Result<Self> {
        let mut source = CrcReader::new(source);
        let [a, b, method, flags] = take(&mut source)?;
        if [a, b, method] != START || flags & RESERVED != 0 {
            return Err(invalid("invalid gzip header"));
        }
        let modified = u32::from_le_bytes(take(&mut source)?);
        let [_effort, _system] = take(&mut source)?;
        if flags & HAS_EXTRA != 0 {
            let len = u16::from_le_bytes(take(&mut source)?);
            source.read_exact(&mut vec![0; len.into()])?;
        }
        let mut name = None;
        if flags & HAS_NAME != 0 {
            name = Some(text(&mut source)?);
        }
        if flags & HAS_COMMENT != 0 {
            text(&mut source)?;
        }
        let checksum = source.crc().sum() as u16;
        if flags & HAS_CHECKSUM != 0 && take(&mut source)? != checksum.to_le_bytes() {
            return Err(invalid("the gzip header has a wrong checksum"));
        }
        Ok(Self { name, modified })
    }

    /// What a member starts with.
    pub fn header(&self, level: u32) -> Vec<u8> {
        let flags = if self.name.is_some() { HAS_NAME } else { 0 };
        let effort = match level {
            9 => 2,
            1 => 4,
            _ => 0,
        };
        let mut header = START.to_vec();
        header.push(flags);
        header.extend(self.modified.to_le_bytes());
        header.extend([effort, UNIX]);
        if let Some(name) = &self.name {
            header.extend(name);
            header.push(0);
        }
        header
    }
}

fn take<const N: usize>(source: &mut impl Read) -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    source.read_exact(&mut bytes)?;
    Ok(bytes)
}

fn text(source: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut text = Vec::new();
    source.take(MAX_TEXT).read_until(0, &mut text)?;
    match text.pop() {
        Some(0) => Ok(text),
        _ => Err(invalid("invalid gzip header")),
    }
}

fn invalid(message: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidInput, message)
}

/// What a member ends with, for content of this CRC-32 and size.
pub fn trailer(checksum: u32, size: u64) -> Vec<u8> {
    [checksum.to_le_bytes(), (size as u32).to_le_bytes()].concat()
}

/// Reads what gzip data holds. Only the message of a wrong checksum has the word "checksum".
pub struct Decoder<R> {
    inflated: Inflated<R>,
    content: Crc,
    place: Place,
    reads_all_members: bool,
}

#[derive(PartialEq)]
enum Place {
    Header,
    Content,
    End,
}

impl<R> Decoder<R> {
    /// Reads one member, and takes nothing from `source` beyond it.
    pub fn of_one_member(source: R) -> Self {
        Self {
            inflated: Inflated::new(source),
            content: Crc::new(),
            place: Place::Header,
            reads_all_members: false,
        }
    }

    /// Reads members until `source` ends.
    pub fn of_all_members(source: R) -> Self {
        Self {
            reads_all_members: true,
            ..Self::of_one_member(source)
        }
    }
}

impl<R: BufRead> Decoder<R> {
    fn end_member(&mut self) -> io::Result<()> {
        let source = &mut self.inflated.source;
        let expected = trailer(self.content.sum(), self.content.amount().into());
        if take::<8>(source)?[..] != expected {
            return Err(invalid("the gzip data has a wrong checksum"));
        }
        if !self.reads_all_members || source.fill_buf()?.is_empty() {
            self.place = Place::End;
            return Ok(());
        }
        self.place = Place::Header;
        self.content.reset();
        self.inflated.restart();
        Ok(())
    }
}

impl<R: BufRead> Read for Decoder<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.place != Place::End && !buffer.is_empty() {
            if self.place == Place::Header {
                Origin::read(&mut self.inflated.source)?;
                self.place = Place::Content;
            }
            let count = self.inflated.read(buffer)?;
            if count > 0 {
                self.content.update(&buffer[..count]);
                return Ok(count);
            }
            self.end_member()?;
        }
        Ok(0)
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;
    use crate::deflate::{WINDOW, deflate_piece};

    fn decode(data: &[u8]) -> io::Result<Vec<u8>> {
        let mut content = Vec::new();
        Decoder::of_all_members(data).read_to_end(&mut content)?;
        Ok(content)
    }

    #[test]
    fn it_agrees_with_flate2_although_its_states_are_reused() {
        let mut random = fastrand::Rng::with_seed(1);
        for level in (1..=9).cycle().take(30) {
            let content: Vec<u8> = (0..random.usize(..80_000))
                .map(|_| random.u8(..9))
                .collect();
            let builder = flate2::GzBuilder::new()
                .extra([1, 2])
                .filename("f")
                .comment("c");
            let mut theirs = builder.write(Vec::new(), flate2::Compression::new(level));
            theirs.write_all(&content).unwrap();
            let theirs = theirs.finish().unwrap();
            let mut ours = Origin::default().header(level);
            let (first, second) = content.split_at(random.usize(..=content.len()));
            let before = &first[first.len().saturating_sub(WINDOW)..];
            ours.extend(deflate_piece(level, &[], first, false).unwrap());
            ours.extend(deflate_piece(level, before, second, true).unwrap());
            let mut checksum = Crc::new();
            checksum.update(&content);
            ours.extend(trailer(checksum.sum(), content.len() as u64));

            let mut read_back = Vec::new();
            flate2::read::GzDecoder::new(&ours[..])
                .read_to_end(&mut read_back)
                .unwrap();
            assert!(read_back == content);
            assert!(decode(&theirs[..random.usize(..theirs.len())]).is_err());
            assert!(decode(&[theirs, ours].concat()).unwrap() == content.repeat(2));
        }
    }
}
