//! A tar archive of files that are in memory, with the bytes that `git archive` gives it.

use tar::{EntryType, Header};
use vbash_toolkit::deflate::{DEFLATER_SIZE, Deflater, Framing};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::gzip::{self, Origin};

use super::member::{BLOCK, padding};
use super::writer::{fill, record};

const STEP: usize = 16 << 10;
const RECORD: u64 = 10 << 10;
const NAME_FIELD: usize = 100;
const PREFIX_FIELD: usize = 155;

/// A file, a folder or a link.
pub struct Entry<'a> {
    /// A folder's ends in a slash.
    pub name: &'a [u8],
    /// What it is.
    pub kind: Kind,
    /// Its permissions.
    pub mode: u32,
    /// A file's bytes, or a link's target.
    pub content: &'a [u8],
    /// What names it where its own name is too long.
    pub id: &'a str,
}

/// An archive that is being written.
pub struct Tar<'a> {
    output: &'a Output,
    gzip: Option<Gzip>,
    position: u64,
    seconds: u64,
}

struct Gzip {
    deflater: Deflater,
    checksum: crc32fast::Hasher,
    _lease: Lease,
}

impl<'a> Tar<'a> {
    /// Starts an archive in which everything has the time `seconds`.
    pub fn new(
        output: &'a Output,
        seconds: u64,
        gzip_level: Option<u32>,
        comment: Option<&str>,
    ) -> Result<Self> {
        let mut tar = Self {
            output,
            gzip: None,
            position: 0,
            seconds,
        };
        if let Some(level) = gzip_level {
            tar.gzip = Some(Gzip {
                _lease: Lease::new(DEFLATER_SIZE)?,
                deflater: Deflater::new(Framing::Raw, level),
                checksum: crc32fast::Hasher::new(),
            });
            output.write(&Origin::default().header(level))?;
        }
        if let Some(comment) = comment {
            tar.records(
                "pax_global_header",
                EntryType::XGlobalHeader,
                &record("comment", comment.as_bytes()),
            )?;
        }
        Ok(tar)
    }

    /// Adds a member.
    pub fn add(&mut self, entry: &Entry) -> Result<()> {
        let mut header = Header::new_ustar();
        let mut records = Vec::new();
        match (split_name(entry.name), header.as_ustar_mut()) {
            (Some((prefix, name)), Some(fields)) => {
                fill(&mut fields.prefix, prefix);
                fill(&mut fields.name, name);
            }
            _ => {
                fill(
                    &mut header.as_old_mut().name,
                    format!("{}.data", entry.id).as_bytes(),
                );
                records.extend(record("path", entry.name));
            }
        }
        let (kind, content) = match entry.kind {
            Kind::Directory => (EntryType::Directory, &[][..]),
            Kind::Symlink => (EntryType::Symlink, &[][..]),
            _ => (EntryType::Regular, entry.content),
        };
        if kind == EntryType::Symlink && entry.content.len() > NAME_FIELD {
            fill(
                &mut header.as_old_mut().linkname,
                format!("see {}.paxheader", entry.id).as_bytes(),
            );
            records.extend(record("linkpath", entry.content));
        } else if kind == EntryType::Symlink {
            fill(&mut header.as_old_mut().linkname, entry.content);
        }
        if !records.is_empty() {
            self.records(
                &format!("{}.paxheader", entry.id),
                EntryType::XHeader,
                &records,
            )?;
        }
        self.member(header, kind, entry.mode, content)
    }

    /// Ends the archive, and flushes it.
    pub fn finish(mut self) -> Result<()> {
        let end = (self.position + 2 * BLOCK as u64).next_multiple_of(RECORD);
        self.write(&vec![0; (end - self.position) as usize])?;
        if let Some(gzip) = self.gzip {
            let mut rest = Vec::new();
            gzip.deflater.finish(&mut rest)?;
            rest.extend(gzip::trailer(gzip.checksum.finalize(), self.position));
            self.output.write(&rest)?;
        }
        self.output.flush()
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.position += bytes.len() as u64;
        let Some(gzip) = &mut self.gzip else {
            return self.output.write(bytes);
        };
        for piece in bytes.chunks(STEP) {
            tick_bytes(16 * piece.len())?;
            let mut ready = Vec::new();
            gzip.checksum.update(piece);
            gzip.deflater.write(piece, &mut ready)?;
            self.output.write(&ready)?;
        }
        Ok(())
    }

    fn records(&mut self, name: &str, kind: EntryType, records: &[u8]) -> Result<()> {
        let mut header = Header::new_ustar();
        fill(&mut header.as_old_mut().name, name.as_bytes());
        self.member(header, kind, 0o666, records)
    }

    fn member(
        &mut self,
        mut header: Header,
        kind: EntryType,
        mode: u32,
        content: &[u8],
    ) -> Result<()> {
        header.set_entry_type(kind);
        header.set_mode(mode);
        header.set_uid(0);
        header.set_gid(0);
        header.set_size(content.len() as u64);
        header.set_mtime(self.seconds);
        header.set_username("root")?;
        header.set_groupname("root")?;
        header.set_device_major(0)?;
        header.set_device_minor(0)?;
        header.set_cksum();
        self.write(header.as_bytes())?;
        self.write(content)?;
        self.write(&[0; BLOCK][..padding(self.position) as usize])
    }
}

/// A name as ustar's two fields. git's prefix is a byte shorter than tar's may be.
fn split_name(name: &[u8]) -> Option<(&[u8], &[u8])> {
    if name.len() <= NAME_FIELD {
        return Some((b"", name));
    }
    let slash = name[..(name.len() - 1).min(PREFIX_FIELD)]
        .rfind_byte(b'/')
        .filter(|&slash| slash > 0)?;
    Some((&name[..slash], &name[slash + 1..])).filter(|(_, rest)| rest.len() <= NAME_FIELD)
}
