//! The `zip` crate, over the sandbox's files and within its budget.

use std::cell::{Cell, RefCell};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
use std::rc::Rc;

use jiff::civil;
use vbash_kernel::Timestamp;
use vbash_toolkit::clock::TimeZone;
use vbash_toolkit::deflate::Inflated;
use vbash_toolkit::framework::prelude::*;
use zip::result::ZipError;
use zip::unstable::read::ZipIterable;
use zip::{CompressionMethod, ZipArchive, ZipReadOptions};

/// About what the crate keeps for each member, and for each byte of an archive's directory.
const COST_PER_MEMBER: usize = 512;
const COST_PER_BYTE: usize = 3;
/// What a compressor or a decompressor takes.
pub(super) const CODEC_SIZE: usize = 512 << 10;

pub(super) fn from_zip(error: ZipError) -> Error {
    if let ZipError::Io(error) = error {
        error.into()
    } else {
        Error::new(error)
    }
}

/// A member's name, or a link's target, as the writer takes it.
pub(super) fn text(bytes: &[u8]) -> Result<String> {
    bytes
        .to_str()
        .map(String::from)
        .map_err(|_| Error::new("the name is not UTF-8").context(quote(bytes)))
}

/// A local time in the format's own terms. One that it cannot hold becomes the start of 1980.
pub(super) fn zip_time(time: civil::DateTime) -> zip::DateTime {
    let [month, day, hour, minute, second] = [
        time.month(),
        time.day(),
        time.hour(),
        time.minute(),
        time.second(),
    ]
    .map(|field| field as u8);
    zip::DateTime::from_date_and_time(time.year() as u16, month, day, hour, minute, second)
        .unwrap_or_default()
}

pub(super) struct Member {
    pub(super) index: usize,
    pub(super) name: Vec<u8>,
    pub(super) size: u64,
    pub(super) packed_size: u64,
    pub(super) is_stored: bool,
    pub(super) checksum: u32,
    pub(super) mode: Option<u32>,
    pub(super) is_link: bool,
    pub(super) local_time: civil::DateTime,
}

impl Member {
    pub(super) fn is_dir(&self) -> bool {
        self.name.ends_with(b"/")
    }

    pub(super) fn modified(&self, zone: &TimeZone) -> Timestamp {
        zone.to_timestamp(self.local_time).unwrap_or_default()
    }
}

pub(super) struct Archive {
    pub(super) zip: ZipArchive<Source>,
    _directory: Lease,
}

/// While the directory is being read, what is read is charged.
pub(super) struct Source(Input, Rc<RefCell<Option<Lease>>>);

impl Source {
    fn charge(&self, bytes: usize) -> Result<()> {
        self.1
            .borrow_mut()
            .iter_mut()
            .try_for_each(|lease| lease.grow(bytes))
    }
}

impl Read for Source {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = tick()
            .map_err(io::Error::from)
            .and_then(|()| self.0.read(buffer))?;
        self.charge(count * COST_PER_BYTE)?;
        Ok(count)
    }
}

impl Seek for Source {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        Ok(self.0.seek(position)?)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        Ok(self.0.file().position()? - self.0.buffered().len() as u64)
    }
}

impl Archive {
    pub(super) fn open(file: File) -> Result<Self> {
        let lease = Rc::new(RefCell::new(Some(Lease::new(CODEC_SIZE)?)));
        let mut source = Source(Input::new(file), lease.clone());
        // The crate makes room for as many members as the archive claims to have.
        let claimed = ZipIterable::try_new(&mut source, Default::default())
            .map_err(from_zip)?
            .len();
        source.charge(claimed.saturating_mul(COST_PER_MEMBER))?;
        let zip = ZipArchive::new(source).map_err(from_zip)?;
        Ok(Self {
            zip,
            _directory: lease.take().unwrap_or_default(),
        })
    }

    pub(super) fn members(&self) -> Result<Buffer<Member>> {
        let mut members = Buffer::new();
        for index in 0..self.zip.len() {
            tick()?;
            let entry = self.zip.by_index_data(index).map_err(from_zip)?;
            let time = entry.last_modified().unwrap_or_default();
            let [month, day, hour, minute, second] = [
                time.month(),
                time.day(),
                time.hour(),
                time.minute(),
                time.second(),
            ]
            .map(|field| field as i8);
            members.push(Member {
                index,
                name: entry.name_raw().to_vec(),
                size: entry.size(),
                packed_size: entry.compressed_size(),
                is_stored: entry.compression() == CompressionMethod::Stored,
                checksum: entry.crc32(),
                mode: entry.unix_mode(),
                is_link: entry.is_symlink(),
                local_time: civil::DateTime::new(
                    time.year() as i16,
                    month,
                    day,
                    hour,
                    minute,
                    second,
                    0,
                )
                .unwrap_or_default(),
            })?;
        }
        Ok(members)
    }

    fn content(&mut self, member: &Member) -> Result<Box<dyn Read + '_>> {
        let entry = self.zip.by_index_data(member.index).map_err(from_zip)?;
        // The crate would make a new zlib state for each member.
        if entry.compression() == CompressionMethod::Deflated && !entry.encrypted() {
            let packed = self.zip.by_index_raw(member.index).map_err(from_zip)?;
            return Ok(Box::new(Inflated::new(BufReader::new(packed))));
        }
        let options = ZipReadOptions::new().ignore_crc32(true);
        let content = self.zip.by_index_with_options(member.index, options);
        Ok(Box::new(content.map_err(from_zip)?))
    }

    /// Gives `emit` the member's content. If the checksum is wrong, it tells so in unzip's words.
    pub(super) fn read(
        &mut self,
        member: &Member,
        mut emit: impl FnMut(&[u8]) -> Result<()>,
    ) -> Result<Option<String>> {
        let mut content = self.content(member)?;
        let (mut piece, mut hasher) = (
            vec![0; member.size.clamp(1, 64 << 10) as usize],
            crc32fast::Hasher::new(),
        );
        while let count @ 1.. = content.read(&mut piece)? {
            hasher.update(&piece[..count]);
            tick_bytes(count).and_then(|()| emit(&piece[..count]))?;
        }
        let found = hasher.finalize();
        Ok((found != member.checksum)
            .then(|| format!("bad CRC {found:08x}  (should be {:08x})", member.checksum)))
    }
}

/// A file that keeps its first failure for later, since the crate's writer would print one on the host when dropped.
pub(super) struct Sink<'a> {
    file: &'a File,
    failure: &'a Cell<Option<Error>>,
    position: u64,
    len: u64,
}

impl<'a> Sink<'a> {
    pub(super) fn new(file: &'a File, failure: &'a Cell<Option<Error>>) -> Self {
        Self {
            file,
            failure,
            position: 0,
            len: 0,
        }
    }
}

impl Write for Sink<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let write = || {
            self.file
                .seek(SeekFrom::Start(self.position))
                .and_then(|_| self.file.write_all(bytes))
                .err()
        };
        self.failure.set(self.failure.take().or_else(write));
        self.position += bytes.len() as u64;
        self.len = self.len.max(self.position);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for Sink<'_> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.position = match position {
            SeekFrom::Start(offset) => offset,
            SeekFrom::Current(offset) => self.position.saturating_add_signed(offset),
            SeekFrom::End(offset) => self.len.saturating_add_signed(offset),
        };
        Ok(self.position)
    }
}
