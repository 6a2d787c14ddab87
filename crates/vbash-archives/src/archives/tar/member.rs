//! One member of an archive, as its headers describe it.

use tar::EntryType;
use vbash_kernel::Timestamp;
use vbash_toolkit::framework::prelude::*;

pub(super) const BLOCK: usize = 512;

#[derive(Clone)]
pub(super) struct Member {
    pub(super) name: Vec<u8>,
    pub(super) kind: EntryType,
    /// The target of a symbolic or hard link.
    pub(super) link: Vec<u8>,
    pub(super) mode: u32,
    pub(super) user: Account,
    pub(super) group: Account,
    /// The bytes that follow the header.
    pub(super) size: u64,
    pub(super) modified: Timestamp,
    pub(super) device: (u32, u32),
}

#[derive(Clone, Default)]
pub(super) struct Account {
    pub(super) name: Vec<u8>,
    pub(super) id: u64,
}

impl Member {
    /// A member that holds facts about the next one.
    pub(super) fn auxiliary(name: &[u8], kind: EntryType, size: usize) -> Self {
        let root = Account {
            name: b"root".into(),
            id: 0,
        };
        Self {
            name: name.into(),
            kind,
            link: Vec::new(),
            mode: 0o644,
            user: root.clone(),
            group: root,
            size: size as u64,
            modified: Timestamp::UNIX_EPOCH,
            device: (0, 0),
        }
    }

    /// What it is once it is extracted. A type that is not known counts as a file.
    pub(super) fn file_kind(&self) -> Kind {
        match self.kind {
            EntryType::Directory => Kind::Directory,
            EntryType::Symlink => Kind::Symlink,
            EntryType::Fifo => Kind::Fifo,
            EntryType::Char => Kind::CharDevice,
            EntryType::Block => Kind::BlockDevice,
            _ => Kind::File,
        }
    }

    /// Compares its time with `time`, as far as the archive can tell: most keep only seconds.
    pub(super) fn compare_time(&self, time: Timestamp) -> std::cmp::Ordering {
        if self.modified.subsec_nanosecond() == 0 {
            self.modified.as_second().cmp(&time.as_second())
        } else {
            self.modified.cmp(&time)
        }
    }
}

/// The zeros that fill the last block of `size` bytes.
pub(super) fn padding(size: u64) -> u64 {
    size.wrapping_neg() % BLOCK as u64
}

/// A name as tar shows it, with backslash escapes.
pub(super) fn escaped(name: &[u8]) -> String {
    if name
        .iter()
        .all(|&byte| matches!(byte, b' '..=b'~') && byte != b'\\')
    {
        return name.to_str_lossy().into_owned();
    }
    let quoted = quote_value(name);
    quoted['‘'.len_utf8()..quoted.len() - '’'.len_utf8()].into()
}
