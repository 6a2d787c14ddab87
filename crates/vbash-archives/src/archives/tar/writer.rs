//! Writes the members of an archive.

use tar::{EntryType, Header};
use vbash_toolkit::framework::prelude::*;

use super::member::{BLOCK, Member, padding};

const NAME_FIELD: usize = 100;
const PREFIX_FIELD: usize = 155;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Dialect {
    #[default]
    Gnu,
    Pax,
    Ustar,
    V7,
}

pub(super) struct Writer<'a> {
    output: &'a Output,
    dialect: Dialect,
    position: u64,
}

impl Dialect {
    /// Why a member cannot be stored, if it cannot.
    pub(super) fn objection(self, member: &Member) -> Option<&'static str> {
        match self {
            Self::Gnu | Self::Pax => None,
            _ if member.link.len() > NAME_FIELD => Some("link name is too long; not dumped"),
            Self::Ustar => split_name(&member.name)
                .is_none()
                .then_some("file name is too long (cannot be split); not dumped"),
            Self::V7 => (member.name.len() >= NAME_FIELD)
                .then_some("file name is too long (max 99); not dumped"),
        }
    }
}

impl<'a> Writer<'a> {
    /// A writer whose archive has `position` bytes already.
    pub(super) fn new(output: &'a Output, dialect: Dialect, position: u64) -> Self {
        Self {
            output,
            dialect,
            position,
        }
    }

    pub(super) fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.position += bytes.len() as u64;
        self.output.write(bytes)
    }

    pub(super) fn zeros(&mut self, count: u64) -> Result<()> {
        self.position += count;
        self.output.repeat(0, count as usize)
    }

    pub(super) fn end_member(&mut self) -> Result<()> {
        self.zeros(padding(self.position))
    }

    /// Ends the archive on a whole record, and gives its size.
    pub(super) fn finish(mut self, record_size: u64) -> Result<u64> {
        self.zeros(
            (self.position + 2 * BLOCK as u64).next_multiple_of(record_size) - self.position,
        )?;
        self.output.flush().map(|()| self.position)
    }

    pub(super) fn start_member(&mut self, member: &Member) -> Result<()> {
        let long_texts = [
            (&member.link, EntryType::GNULongLink, "linkpath"),
            (&member.name, EntryType::GNULongName, "path"),
        ];
        let mut records = Vec::new();
        for (text, kind, key) in long_texts
            .into_iter()
            .filter(|(text, ..)| text.len() > NAME_FIELD)
        {
            match self.dialect {
                Dialect::Gnu => {
                    self.auxiliary(b"././@LongLink", kind, &[text, &b"\0"[..]].concat())?
                }
                Dialect::Pax => records.extend(record(key, text)),
                Dialect::Ustar | Dialect::V7 => {}
            }
        }
        let (seconds, nanoseconds) = (
            member.modified.as_second(),
            member.modified.subsec_nanosecond(),
        );
        if self.dialect == Dialect::Pax && (nanoseconds > 0 || seconds < 0) {
            records.extend(record(
                "mtime",
                format!("{seconds}.{:09}", nanoseconds.abs()).as_bytes(),
            ));
        }
        if !records.is_empty() {
            self.auxiliary(
                &[b"./PaxHeaders/", path::base_name(&member.name)].concat(),
                EntryType::XHeader,
                &records,
            )?;
        }
        self.write(self.header(member).as_bytes())
    }

    fn auxiliary(&mut self, name: &[u8], kind: EntryType, content: &[u8]) -> Result<()> {
        self.write(
            self.header(&Member::auxiliary(name, kind, content.len()))
                .as_bytes(),
        )?;
        self.write(content)?;
        self.end_member()
    }

    /// Names go in as bytes: the crate's setters take host paths, and refuse `..`.
    fn header(&self, member: &Member) -> Header {
        let mut header = match self.dialect {
            Dialect::Gnu => Header::new_gnu(),
            Dialect::Pax | Dialect::Ustar => Header::new_ustar(),
            Dialect::V7 => Header::new_old(),
        };
        let (prefix, name) = split_name(&member.name)
            .filter(|_| self.dialect == Dialect::Ustar)
            .unwrap_or((b"", &member.name));
        fill(&mut header.as_old_mut().name, name);
        fill(&mut header.as_old_mut().linkname, &member.link);
        header.set_entry_type(member.kind);
        header.set_mode(member.mode);
        header.set_uid(member.user.id);
        header.set_gid(member.group.id);
        header.set_size(member.size);
        header.set_mtime(member.modified.as_second().max(0) as u64);
        if let Some(gnu) = header.as_gnu_mut() {
            fill(&mut gnu.uname, &member.user.name);
            fill(&mut gnu.gname, &member.group.name);
        } else if let Some(ustar) = header.as_ustar_mut() {
            fill(&mut ustar.uname, &member.user.name);
            fill(&mut ustar.gname, &member.group.name);
            fill(&mut ustar.prefix, prefix);
        }
        if matches!(member.kind, EntryType::Char | EntryType::Block) {
            // Only v7 lacks the fields.
            header
                .set_device_major(member.device.0)
                .and_then(|()| header.set_device_minor(member.device.1))
                .ok();
        }
        header.set_cksum();
        // GNU's form of the sum, so that the same files give the same archive.
        let checksum = &mut header.as_old_mut().cksum;
        checksum.rotate_left(1);
        checksum[7] = b' ';
        header
    }
}

pub(super) fn fill(field: &mut [u8], text: &[u8]) {
    let len = field.len().min(text.len());
    field[..len].copy_from_slice(&text[..len]);
}

/// A name as ustar's two fields.
fn split_name(name: &[u8]) -> Option<(&[u8], &[u8])> {
    if name.len() <= NAME_FIELD {
        return Some((b"", name));
    }
    let slash = name[..(name.len() - 1).min(PREFIX_FIELD + 1)].rfind_byte(b'/')?;
    Some((&name[..slash], &name[slash + 1..])).filter(|(_, rest)| rest.len() <= NAME_FIELD)
}

/// A pax record, whose length counts its own digits.
pub(super) fn record(key: &str, value: &[u8]) -> Vec<u8> {
    let (rest, digits) = (key.len() + value.len() + " =\n".len(), |number: usize| {
        number.ilog10() as usize + 1
    });
    [
        format!("{} {key}=", rest + digits(rest + digits(rest))).as_bytes(),
        value,
        b"\n",
    ]
    .concat()
}
