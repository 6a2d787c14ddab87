//! What `stat` and `readdir` tell.

use jiff::Timestamp;

use crate::{GROUP_ID, USER_ID};

/// What a file is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A regular file.
    File,
    /// A directory.
    Directory,
    /// A symbolic link.
    Symlink,
    /// A pipe, named or not.
    Fifo,
    /// A character device.
    CharDevice,
    /// A block device. Only a host mount can hold one, and it cannot be opened.
    BlockDevice,
    /// A socket. Only a host mount can hold one, and it cannot be opened.
    Socket,
}

impl Kind {
    /// Its part of Linux's `st_mode`.
    pub fn type_bits(self) -> u32 {
        match self {
            Self::Fifo => 0o010000,
            Self::CharDevice => 0o020000,
            Self::Directory => 0o040000,
            Self::BlockDevice => 0o060000,
            Self::File => 0o100000,
            Self::Symlink => 0o120000,
            Self::Socket => 0o140000,
        }
    }
}

/// One of the three permission bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Permission {
    /// `r`
    Read = 4,
    /// `w`
    Write = 2,
    /// `x`, which is search on a directory.
    Execute = 1,
}

impl Permission {
    /// Whether the user has it. A file's group is always its owner's, so the group's bits never
    /// decide.
    pub(super) fn is_granted(self, mode: u32, owner: u32) -> bool {
        let bits = if owner == USER_ID { mode >> 6 } else { mode };
        bits & self as u32 != 0
    }
}

/// Describes a file. In memory, sizes and block counts are those of Linux's tmpfs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Metadata {
    /// What it is.
    pub kind: Kind,
    /// Its permission bits, with set-id and sticky: at most `0o7777`.
    pub mode: u32,
    /// Its length in bytes.
    pub size: u64,
    /// The 512-byte blocks that it occupies.
    pub blocks: u64,
    /// Its hard links.
    pub links: u64,
    /// Its owner: [`USER_ID`], or 0. Host files all appear as the user's.
    pub uid: u32,
    /// Its group: [`GROUP_ID`], or 0.
    pub gid: u32,
    /// Its filesystem. It is 0 for a pipe or one of the call's own streams.
    pub device: u64,
    /// Its number on that filesystem.
    pub inode: u64,
    /// A device's major and minor numbers.
    pub device_number: (u32, u32),
    /// When it was last read. In memory, reading does not change this.
    pub accessed: Timestamp,
    /// When its content last changed.
    pub modified: Timestamp,
    /// When its content or attributes last changed.
    pub changed: Timestamp,
    /// When it was created, if that is known.
    pub created: Option<Timestamp>,
}

impl Metadata {
    /// Describes an open file that is on no filesystem, such as a pipe.
    pub(crate) fn of_stream(kind: Kind) -> Self {
        Self {
            kind,
            mode: 0o600,
            size: 0,
            blocks: 0,
            links: 1,
            uid: USER_ID,
            gid: GROUP_ID,
            device: 0,
            inode: 0,
            device_number: (0, 0),
            accessed: Timestamp::UNIX_EPOCH,
            modified: Timestamp::UNIX_EPOCH,
            changed: Timestamp::UNIX_EPOCH,
            created: None,
        }
    }

    /// Whether it is a regular file.
    pub fn is_file(&self) -> bool {
        self.kind == Kind::File
    }

    /// Whether it is a directory.
    pub fn is_dir(&self) -> bool {
        self.kind == Kind::Directory
    }

    /// Whether it is a symbolic link.
    pub fn is_symlink(&self) -> bool {
        self.kind == Kind::Symlink
    }

    /// Whether both describe one file.
    pub fn is_same_file(&self, other: &Self) -> bool {
        // Streams all have device 0 and inode 0, and are different files nonetheless.
        self.device != 0 && self.device == other.device && self.inode == other.inode
    }
}

/// A name in a directory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DirEntry {
    /// The name.
    pub name: Vec<u8>,
    /// What it is, without following a symbolic link.
    pub kind: Kind,
}
