//! The in-memory files as a session stores them: the tree's own maps, read on demand.
//!
//! Nothing can check such a tree as a whole without reading all of it. A forged one may have wrong
//! link counts or a folder within itself, which only its own commands meet. But each name is a plain
//! one, and no more is loaded than a few times what the tree says it is charged.

use std::borrow::Borrow;
use std::io;

use sandbox_overlay::pages::{Decoder, Encoder, PagedMap, Stored, Unreadable};

use super::content::Content;
use super::inode::{Body, Directory, Entry, Inode};
use super::saved::{SavedAttributes, is_valid_link, is_valid_name};
use super::tree::{ENTRY_BYTES, ROOT, Tree};
use crate::io::Device;
use crate::{Errno, Error, Kind};

/// A value counts once for its bytes in a page, and once for its charge. The rest is room to spare.
const LOADING_FACTOR: u64 = 3;
/// No tree gets this far, and no sum of such numbers overflows.
pub(super) const LARGEST_COUNT: u64 = 1 << 48;

const FILE: u8 = 0;
const DIRECTORY: u8 = 1;
const SYMLINK: u8 = 2;
const FIFO: u8 = 3;
const DEVICE: u8 = 4;

impl From<Unreadable> for Error {
    fn from(_: Unreadable) -> Self {
        Errno::Io.into()
    }
}

/// A name in a folder.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Name(pub(super) Box<[u8]>);

impl Borrow<[u8]> for Name {
    fn borrow(&self) -> &[u8] {
        &self.0
    }
}

impl Stored for Name {
    fn write(&self, out: &mut Encoder<'_, '_>) -> io::Result<()> {
        out.put_bytes(&self.0)
    }

    fn read(input: &mut Decoder<'_>) -> Result<Self, Unreadable> {
        let name: &[u8] = input.take()?;
        if !is_valid_name(name) {
            return Err(input.fail("it holds an impossible name"));
        }
        Ok(Self(name.into()))
    }
}

impl Stored for Entry {
    fn write(&self, out: &mut Encoder<'_, '_>) -> io::Result<()> {
        out.put(&(self.ino, self.is_listed))
    }

    fn read(input: &mut Decoder<'_>) -> Result<Self, Unreadable> {
        input.count(ENTRY_BYTES)?;
        let (ino, is_listed) = input.take()?;
        Ok(Self { ino, is_listed })
    }
}

impl Stored for Body {
    fn write(&self, out: &mut Encoder<'_, '_>) -> io::Result<()> {
        match self {
            Self::File(content) => {
                out.put(&FILE)?;
                content.write(out)
            }
            Self::Lazy(_) => Err(io::Error::other("a file has not been loaded")),
            Self::Directory(directory) => {
                out.put(&(DIRECTORY, directory.role))?;
                directory.entries.write(out)
            }
            Self::Symlink(target) => {
                out.put(&SYMLINK)?;
                out.put_bytes(target)
            }
            Self::Fifo => out.put(&FIFO),
            Self::Device(device) => out.put(&(DEVICE, device.minor())),
        }
    }

    fn read(input: &mut Decoder<'_>) -> Result<Self, Unreadable> {
        let body = match input.take()? {
            FILE => Some(Self::File(Content::read(input)?)),
            DIRECTORY => Some(Self::Directory(Directory {
                role: input.take()?,
                entries: PagedMap::read(input)?,
            })),
            SYMLINK => {
                let target: &[u8] = input.take()?;
                is_valid_link(target).then(|| Self::Symlink(target.into()))
            }
            FIFO => Some(Self::Fifo),
            DEVICE => Device::from_minor(input.take()?).map(Self::Device),
            _ => None,
        };
        body.ok_or_else(|| input.fail("it holds an impossible file"))
    }
}

impl Stored for Inode {
    fn write(&self, out: &mut Encoder<'_, '_>) -> io::Result<()> {
        self.body.write(out)?;
        out.put(&(SavedAttributes::of(self), self.links))
    }

    fn read(input: &mut Decoder<'_>) -> Result<Self, Unreadable> {
        let body = Body::read(input)?;
        let (attributes, links): (SavedAttributes, u64) = input.take()?;
        let mut inode = attributes.inode_with(body);
        inode.links = links;
        let restored = attributes.restore_times(&mut inode);
        restored.map_err(|error| input.fail(error))?;
        input.count(inode.charged_bytes())?;
        Ok(inode)
    }
}

impl Stored for Tree {
    fn write(&self, out: &mut Encoder<'_, '_>) -> io::Result<()> {
        if self.has_lost_a_name {
            return Err(Unreadable.into());
        }
        out.put(&(self.last_ino, self.bytes))?;
        self.inodes.write(out)
    }

    fn read(input: &mut Decoder<'_>) -> Result<Self, Unreadable> {
        let (last_ino, bytes): (u64, usize) = input.take()?;
        if last_ino > LARGEST_COUNT || bytes as u64 > LARGEST_COUNT {
            return Err(input.fail("it holds an impossible number"));
        }
        input.limit_loading(bytes as u64 * LOADING_FACTOR);
        let inodes = PagedMap::<_, Inode>::read(input)?;
        if inodes.get(&ROOT)?.map(Inode::kind) != Some(Kind::Directory) {
            return Err(input.fail("it has no root folder"));
        }
        Ok(Self {
            inodes,
            last_ino,
            bytes,
            ..Self::default()
        })
    }
}
