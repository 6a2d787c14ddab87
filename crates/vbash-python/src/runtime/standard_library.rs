//! The standard library, as read-only files that only Python's processes see.
//!
//! It is on no filesystem of the sandbox, so it costs no memory, and is in no snapshot.

use std::collections::BTreeMap;
use std::ops::{Bound, Range};
use std::sync::Arc;

use bstr::ByteSlice;
use jiff::Timestamp;
use vbash_kernel::{Buffer, DirEntry, Errno, File, Kind, Metadata, Result};

use super::archive::Files;

pub(super) const FOLDER: &str = "/usr/lib/python3.14";
/// One that no mount has.
const DEVICE: u64 = u32::MAX as u64;

/// Each path below [`FOLDER`], with its inode's number and a file's place among the bytes. The
/// folder itself is the empty path.
pub(super) type Index = BTreeMap<String, (u64, Option<Range<usize>>)>;

/// A part of shared bytes.
#[derive(Clone)]
struct Slice(Arc<dyn AsRef<[u8]> + Send + Sync>, Range<usize>);

impl AsRef<[u8]> for Slice {
    fn as_ref(&self) -> &[u8] {
        &(*self.0).as_ref()[self.1.clone()]
    }
}

pub(crate) struct StandardLibrary {
    bytes: Slice,
    index: Index,
}

impl StandardLibrary {
    pub(super) fn new(files: &Files) -> Self {
        let mut bytes = Vec::new();
        // CPython looks for this folder when it starts.
        let mut places = BTreeMap::from([("", None), ("lib-dynload", None)]);
        for (path, content) in files {
            for (slash, _) in path.match_indices('/') {
                places.insert(&path[..slash], None);
            }
            places.insert(path, Some(bytes.len()..bytes.len() + content.len()));
            bytes.extend(content);
        }
        let numbered = (1..).zip(places);
        let index = numbered.map(|(inode, (path, place))| (path.to_owned(), (inode, place)));
        let whole = 0..bytes.len();
        Self::within(Arc::new(bytes), whole, index.collect())
    }

    pub(super) fn within(
        bytes: Arc<dyn AsRef<[u8]> + Send + Sync>,
        range: Range<usize>,
        index: Index,
    ) -> Self {
        let bytes = Slice(bytes, range);
        Self { bytes, index }
    }

    pub(super) fn bytes(&self) -> &[u8] {
        self.bytes.as_ref()
    }

    pub(super) fn index(&self) -> &Index {
        &self.index
    }

    pub(super) fn content(&self, path: &str) -> Option<&[u8]> {
        let (_, place) = self.index.get(path)?;
        Some(&self.bytes()[place.clone()?])
    }

    /// `None` if the path is outside the library.
    pub(crate) fn find(&self, path: &[u8]) -> Option<Result<Entry<'_>>> {
        let rest = path.strip_prefix(FOLDER.as_bytes())?;
        if !rest.is_empty() && !rest.starts_with(b"/") {
            return None;
        }
        let mut names = Vec::new();
        for name in rest.split_str("/") {
            match name {
                b"" | b"." => {}
                b".." => drop(names.pop()?),
                _ => names.push(name),
            }
        }
        // The same bytecode serves `-O`, which would otherwise compile all that it imports.
        let path = names.join(&b'/').to_str_lossy().into_owned();
        let path = path.replace(".opt-1.pyc", ".pyc");
        let path = path.replace(".opt-2.pyc", ".pyc");
        Some(match self.index.get_key_value(&path) {
            Some((path, (inode, place))) => Ok(Entry {
                library: self,
                path,
                inode: *inode,
                place: place.clone(),
            }),
            None => Err(Errno::NotFound.into()),
        })
    }
}

/// A file or a folder of the library.
pub(crate) struct Entry<'a> {
    library: &'a StandardLibrary,
    path: &'a str,
    inode: u64,
    place: Option<Range<usize>>,
}

fn kind_at(place: &Option<Range<usize>>) -> Kind {
    match place {
        Some(_) => Kind::File,
        None => Kind::Directory,
    }
}

impl Entry<'_> {
    pub(crate) fn metadata(&self) -> Metadata {
        let size = self.place.as_ref().map_or(0, Range::len) as u64;
        // Python 3.14's release. A zip file cannot hold a time before 1980.
        let time = Timestamp::constant(1_759_795_200, 0);
        Metadata {
            kind: kind_at(&self.place),
            mode: if self.place.is_some() { 0o644 } else { 0o755 },
            size,
            blocks: size.div_ceil(512),
            links: 1,
            uid: 0,
            gid: 0,
            device: DEVICE,
            inode: self.inode,
            device_number: (0, 0),
            accessed: time,
            modified: time,
            changed: time,
            created: None,
        }
    }

    pub(crate) fn open(&self) -> File {
        let Slice(bytes, whole) = &self.library.bytes;
        let place = self.place.clone().unwrap_or_default();
        let range = whole.start + place.start..whole.start + place.end;
        File::constant(Slice(bytes.clone(), range), self.metadata())
    }

    pub(crate) fn list(&self) -> Result<Buffer<DirEntry>> {
        if self.place.is_some() {
            return Err(Errno::NotDirectory.into());
        }
        let prefix = match self.path {
            "" => String::new(),
            path => format!("{path}/"),
        };
        let after = (Bound::Excluded(prefix.as_str()), Bound::Unbounded);
        let mut entries = Buffer::new();
        for (path, (_, place)) in self.library.index.range::<str, _>(after) {
            let Some(name) = path.strip_prefix(&prefix) else {
                break;
            };
            if !name.contains('/') {
                let (name, kind) = (name.into(), kind_at(place));
                entries.push(DirEntry { name, kind })?;
            }
        }
        Ok(entries)
    }
}
