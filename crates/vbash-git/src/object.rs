//! Commits, tags, file modes and signatures, as objects hold them.

use std::fmt;
use std::ops::Range;

pub use gix_object::Kind as ObjectKind;
use gix_object::{CommitRef, TagRefIter};

use crate::prelude::*;

pub const SHA1: gix_hash::Kind = gix_hash::Kind::Sha1;
pub const NULL_ID: Id = Id::null(SHA1);
pub const EMPTY_BLOB: Id = Id::empty_blob(SHA1);
pub const EMPTY_TREE: Id = Id::empty_tree(SHA1);

/// The SHA-1 of the pieces, one after the other.
pub fn checksum(pieces: &[&[u8]]) -> Result<Id> {
    let mut hasher = gix_hash::hasher(SHA1);
    for chunk in pieces.iter().flat_map(|piece| piece.chunks(16 << 10)) {
        tick_bytes(4 * chunk.len())?;
        hasher.update(chunk);
    }
    hasher.try_finalize().map_err(Error::new)
}

pub fn hash_object(kind: ObjectKind, data: &[u8]) -> Result<Id> {
    checksum(&[
        &gix_object::encode::loose_header(kind, data.len() as u64),
        data,
    ])
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    File = 0o100644,
    Executable = 0o100755,
    Symlink = 0o120000,
    Submodule = 0o160000,
    Tree = 0o040000,
}

impl Mode {
    pub fn from_bits(bits: u32) -> Self {
        match bits & 0o170000 {
            0o100000 if bits & 0o100 != 0 => Self::Executable,
            0o100000 => Self::File,
            0o120000 => Self::Symlink,
            0o040000 => Self::Tree,
            _ => Self::Submodule,
        }
    }

    pub fn is_regular(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }

    /// Whether they differ at most in the executable bit.
    pub fn is_same_type(self, other: Self) -> bool {
        self == other || self.is_regular() && other.is_regular()
    }

    pub fn object_kind(self) -> ObjectKind {
        match self {
            Self::Tree => ObjectKind::Tree,
            Self::Submodule => ObjectKind::Commit,
            _ => ObjectKind::Blob,
        }
    }
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:06o}", *self as u32)
    }
}

/// What a path holds, in a tree or in the index.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Version {
    pub mode: Mode,
    pub id: Id,
}

impl Version {
    /// The mode and id as listings show them: zeros where there is nothing.
    pub fn columns(version: Option<Self>) -> (String, Id) {
        version.map_or(("000000".into(), NULL_ID), |version| {
            (version.mode.to_string(), version.id)
        })
    }
}

/// A moment, and the author's distance from UTC.
#[derive(Clone, Copy, Default)]
pub struct Time {
    pub seconds: i64,
    pub offset_minutes: i32,
}

impl Time {
    /// Reads `1700000000 +0100`.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let (seconds, zone) = text.trim_ascii().cut_at(b' ')?;
        let zone: i16 = number(zone).filter(|_| matches!(zone.first(), Some(b'+' | b'-')))?;
        Some(Self {
            seconds: number(seconds)?,
            offset_minutes: (zone / 100 * 60 + zone % 100).into(),
        })
    }

    /// The offset as `+0100`, with `separator` before the minutes.
    pub fn zone(self, separator: &str) -> String {
        let (sign, minutes) = (
            if self.offset_minutes < 0 { '-' } else { '+' },
            self.offset_minutes.abs(),
        );
        format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
    }
}

#[derive(Clone, Default)]
pub struct Signature {
    pub name: Vec<u8>,
    pub email: Vec<u8>,
    pub time: Time,
}

impl Signature {
    /// Reads `Name <email> time`. Old histories hold malformed ones, so what is missing stays empty.
    pub fn parse(line: &[u8]) -> Self {
        let (name, rest) = line.cut_at(b'<').unwrap_or((line, b""));
        let email = rest.cut_at(b'>').map_or(rest, |(email, _)| email);
        Self {
            name: name.trim_ascii().to_vec(),
            email: email.to_vec(),
            time: Self::time_of(line),
        }
    }

    fn time_of(line: &[u8]) -> Time {
        line.rfind_byte(b'>')
            .and_then(|end| Time::parse(&line[end + 1..]))
            .unwrap_or_default()
    }

    /// `Name <email>`
    pub fn person(&self) -> Vec<u8> {
        bytes![self.name, " <", self.email, ">"]
    }

    pub fn encode(&self) -> Vec<u8> {
        bytes![
            self.person(),
            format!(" {} {}", self.time.seconds, self.time.zone(""))
        ]
    }
}

pub struct Commit {
    pub id: Id,
    pub tree: Id,
    pub parents: Vec<Id>,
    /// When it was committed.
    pub seconds: i64,
    pub data: Rc<Buffer>,
    _parents: Lease,
}

impl Commit {
    pub fn parse(id: Id, data: Rc<Buffer>) -> Result<Self> {
        let _while_parsing = Lease::new(16 * split_message(&data).0.len())?;
        let fields =
            CommitRef::from_bytes(&data, SHA1).map_err(|_| fatal!("commit {id} is corrupt"))?;
        let (tree, seconds) = (fields.tree(), Signature::time_of(fields.committer).seconds);
        let (parents, _parents) = (
            fields.parents().collect(),
            Lease::new(200 + 20 * fields.parents.len())?,
        );
        drop(fields);
        Ok(Self {
            id,
            tree,
            parents,
            seconds,
            data,
            _parents,
        })
    }

    pub fn author(&self) -> Signature {
        Signature::parse(header(&self.data, "author").unwrap_or_default())
    }

    pub fn committer(&self) -> Signature {
        Signature::parse(header(&self.data, "committer").unwrap_or_default())
    }

    pub fn message(&self) -> &[u8] {
        split_message(&self.data).1
    }

    pub fn subject(&self) -> Vec<u8> {
        subject(self.message())
    }
}

/// The headers of a commit or tag, and its message.
pub fn split_message(data: &[u8]) -> (&[u8], &[u8]) {
    let mut start = 0;
    while let Some(len) = data[start..].find_byte(b'\n') {
        start += len + 1;
        if data.get(start) == Some(&b'\n') {
            return (&data[..start], &data[start + 1..]);
        }
    }
    (data, b"")
}

pub fn header<'a>(data: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let mut lines = data
        .split(|&byte| byte == b'\n')
        .take_while(|line| !line.is_empty());
    lines.find_map(|line| line.strip_prefix(name.as_bytes())?.strip_prefix(b" "))
}

pub fn tag_target(id: Id, data: &[u8]) -> Result<Id> {
    TagRefIter::from_bytes(data, SHA1)
        .target_id()
        .map_err(|_| fatal!("tag {id} is corrupt"))
}

/// A message's first paragraph, on one line.
pub fn subject(message: &[u8]) -> Vec<u8> {
    bstr::join(
        " ",
        message[first_paragraph(message)]
            .lines()
            .map(<[u8]>::trim_ascii_end),
    )
}

/// What follows a message's first paragraph.
pub fn body(message: &[u8]) -> &[u8] {
    let rest = &message[first_paragraph(message).end..];
    &rest[first_paragraph(rest).start..]
}

pub fn first_paragraph(message: &[u8]) -> Range<usize> {
    let run = |text: &[u8], is_blank: bool| -> usize {
        text.lines_with_terminator()
            .take_while(|line| line.trim_ascii().is_empty() == is_blank)
            .map(<[u8]>::len)
            .sum()
    };
    let start = run(message, true);
    start..start + run(&message[start..], false)
}
