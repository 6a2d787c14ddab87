//! Reads the members of an archive in turn, with GNU's long names and pax's records.

use tar::{EntryType, Header, PaxExtensions};
use vbash_kernel::Timestamp;
use vbash_toolkit::framework::prelude::*;

use super::member::{Account, BLOCK, Member, padding};

/// Names and pax records are held whole, and copied freely.
const MAX_AUXILIARY: u64 = 1 << 20;
const CHECKSUM: std::ops::Range<usize> = 148..156;
/// Where a sparse member's extra block says that one more follows.
const MORE_SPARSE_BLOCKS: usize = 504;

pub(super) struct Reader<'a> {
    cx: &'a Context<'a>,
    input: &'a mut Input,
    ignores_zeros: bool,
    /// The bytes of the current member that are still unread, without and with its padding.
    left: u64,
    next_header: u64,
    position: u64,
    start: u64,
    global_records: Vec<u8>,
}

#[derive(Default)]
struct Extras {
    name: Option<Vec<u8>>,
    link: Option<Vec<u8>>,
    records: Vec<u8>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(cx: &'a Context<'a>, input: &'a mut Input, ignores_zeros: bool) -> Self {
        Self {
            cx,
            input,
            ignores_zeros,
            left: 0,
            next_header: 0,
            position: 0,
            start: 0,
            global_records: Vec::new(),
        }
    }

    /// The bytes of the current member, headers and all. After the last one it starts where the members end.
    pub(super) fn extent(&self) -> std::ops::Range<u64> {
        self.start..self.next_header
    }

    pub(super) fn next(&mut self) -> Result<Option<Member>> {
        let mut extras = Extras::default();
        self.start = self.next_header;
        while let Some(header) = self.header()? {
            let mut member = describe(&header).context(|| "Invalid header")?;
            self.expect(member.size);
            match member.kind {
                EntryType::GNULongName => extras.name = Some(until_nul(&self.auxiliary()?).into()),
                EntryType::GNULongLink => extras.link = Some(until_nul(&self.auxiliary()?).into()),
                EntryType::XHeader => extras.records = self.auxiliary()?,
                EntryType::XGlobalHeader => {
                    (self.global_records, self.start) = (self.auxiliary()?, self.next_header)
                }
                _ => {
                    (member.name, member.link) = (
                        extras.name.unwrap_or(member.name),
                        extras.link.unwrap_or(member.link),
                    );
                    apply_records(&self.global_records, &mut member)?;
                    apply_records(&extras.records, &mut member)?;
                    self.start_data(&header, &mut member)?;
                    return Ok(Some(member));
                }
            }
        }
        Ok(None)
    }

    /// Reads on to the end of the record that holds the archive's two blocks of zeros, of which it has read one.
    ///
    /// Whoever writes into a pipe would get SIGPIPE otherwise, and the next reader would start too early.
    pub(super) fn finish_record(&mut self, record_size: u64) -> Result<()> {
        let end = (self.position + BLOCK as u64).next_multiple_of(record_size);
        while self.position < end && self.block()?.is_some() {}
        Ok(())
    }

    fn start_data(&mut self, header: &Header, member: &mut Member) -> Result<()> {
        let mut is_extended = header.entry_type().is_gnu_sparse()
            && header.as_gnu().is_some_and(|gnu| gnu.is_extended());
        while is_extended {
            is_extended = self.block()?.ok_or_else(cut_short)?.as_bytes()[MORE_SPARSE_BLOCKS] != 0;
        }
        if matches!(member.kind, EntryType::Directory | EntryType::Link) {
            member.size = 0;
        }
        // Old archives mark folders by name alone, and incremental ones with a type of their own.
        if member.kind.is_file() && member.name.ends_with(b"/") || member.kind.as_byte() == b'D' {
            member.kind = EntryType::Directory;
        }
        self.expect(member.size);
        Ok(())
    }

    fn expect(&mut self, size: u64) {
        (self.left, self.next_header) = (
            size,
            self.position
                .saturating_add(size)
                .saturating_add(padding(size)),
        );
    }

    fn header(&mut self) -> Result<Option<Header>> {
        self.left = self.next_header - self.position;
        self.read_data(|_| Ok(()))?;
        let mut is_lost = false;
        loop {
            let is_first = self.position == 0;
            let block = self.block()?;
            let is_zero = block
                .as_ref()
                .is_some_and(|block| block.as_bytes() == &[0; BLOCK]);
            let is_valid = block.as_ref().is_some_and(has_valid_checksum);
            if is_first && !is_valid && !is_zero {
                self.cx
                    .report(Error::new("This does not look like a tar archive"))?;
            }
            match block {
                Some(_) if is_valid => return Ok(block),
                Some(_) if is_zero && self.ignores_zeros => self.start = self.position,
                Some(_) if !is_zero && is_lost => {}
                Some(_) if !is_zero => {
                    is_lost = self
                        .cx
                        .report(Error::new("Skipping to next header"))
                        .map(|()| true)?
                }
                _ => return Ok(None),
            }
        }
    }

    fn block(&mut self) -> Result<Option<Header>> {
        tick()?;
        let header = self
            .input
            .peek(BLOCK)?
            .get(..BLOCK)
            .map(|bytes| Header::from_byte_slice(bytes).clone());
        self.input.consume(BLOCK);
        self.position += BLOCK as u64;
        Ok(header)
    }

    /// Hands over what is left of the current member's content.
    pub(super) fn read_data(&mut self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        while self.left > 0 {
            let available = self.input.peek(1)?;
            let len = self.left.min(available.len() as u64) as usize;
            if len == 0 {
                return Err(cut_short());
            }
            take(&available[..len])?;
            self.input.consume(len);
            (self.left, self.position) = (self.left - len as u64, self.position + len as u64);
        }
        Ok(())
    }

    fn auxiliary(&mut self) -> Result<Vec<u8>> {
        if self.left > MAX_AUXILIARY {
            return Err(Error::new("A long name or extended header is over 1 MiB"));
        }
        let mut content = Vec::new();
        self.read_data(|bytes| vbash_toolkit::format::Sink::put(&mut content, bytes))?;
        Ok(content)
    }
}

fn cut_short() -> Error {
    Error::new("Unexpected EOF in archive")
}

fn until_nul(bytes: &[u8]) -> &[u8] {
    &bytes[..bytes.find_byte(0).unwrap_or(bytes.len())]
}

fn has_valid_checksum(header: &Header) -> bool {
    let sum = |bytes: &[u8]| bytes.iter().map(|&byte| u32::from(byte)).sum::<u32>();
    let bytes = header.as_bytes();
    header
        .cksum()
        .is_ok_and(|stored| stored == sum(bytes) - sum(&bytes[CHECKSUM]) + sum(b"        "))
}

fn describe(header: &Header) -> Result<Member> {
    let account = |name: Option<&[u8]>, id: std::io::Result<u64>| Account {
        name: name.unwrap_or_default().into(),
        id: id.unwrap_or(0),
    };
    let kind = header.entry_type();
    let is_device = matches!(kind, EntryType::Char | EntryType::Block);
    let device = || {
        header
            .device_major()
            .ok()
            .flatten()
            .zip(header.device_minor().ok().flatten())
    };
    Ok(Member {
        name: header.path_bytes().into_owned(),
        kind,
        link: header.link_name_bytes().unwrap_or_default().into_owned(),
        mode: header.mode().unwrap_or(0) & 0o7777,
        user: account(header.username_bytes(), header.uid()),
        group: account(header.groupname_bytes(), header.gid()),
        size: if header.as_old().size[0] == 0 {
            0
        } else {
            header.entry_size()?
        },
        modified: Timestamp::from_second(header.mtime().unwrap_or(0) as i64)
            .unwrap_or(Timestamp::MAX),
        device: is_device.then(device).flatten().unwrap_or_default(),
    })
}

fn apply_records(records: &[u8], member: &mut Member) -> Result<()> {
    for record in PaxExtensions::new(records) {
        tick()?;
        let record = record.context(|| "Malformed extended header")?;
        let value = record.value_bytes();
        let number = || parse_number::<u64>(value, "Malformed extended header");
        match record.key_bytes() {
            b"path" | b"GNU.sparse.name" => member.name = until_nul(value).into(),
            b"linkpath" => member.link = until_nul(value).into(),
            b"size" => member.size = number()?,
            b"uid" => member.user.id = number()?,
            b"gid" => member.group.id = number()?,
            b"uname" => member.user.name = value.into(),
            b"gname" => member.group.name = value.into(),
            b"mtime" => member.modified = decimal_time(value).unwrap_or(member.modified),
            key if key.starts_with(b"GNU.sparse.") => member.kind = EntryType::GNUSparse,
            _ => {}
        }
    }
    Ok(())
}

fn decimal_time(text: &[u8]) -> Option<Timestamp> {
    let text = text.to_str().ok()?;
    let (seconds, fraction) = text.split_once('.').unwrap_or((text, ""));
    let nanoseconds: i32 = format!("{fraction:0<9.9}").parse().ok()?;
    Timestamp::new(
        seconds.parse().ok()?,
        if text.starts_with('-') {
            -nanoseconds
        } else {
            nanoseconds
        },
    )
    .ok()
}
