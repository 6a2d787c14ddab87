//! Writing a checkpoint. The caller keeps other writers away.

use std::fs::File;
use std::io::{self, BufWriter, Seek, SeekFrom, Write};
use std::sync::Arc;
use std::sync::atomic::Ordering;

use cap_fs_ext::{FollowSymlinks, MetadataExt, OpenOptionsFollowExt};
use cap_std::fs::{Dir, Metadata, OpenOptions};

use super::file::{Address, Checkpoint, FIRST_PAGE, HEAD_BYTES, MAGIC, PageFile, checksum};
use super::page::{Encoder, Place, Placed};

const BUFFER_BYTES: usize = 256 << 10;

type WriteRoot<'a> = &'a dyn Fn(&mut Encoder<'_, '_>) -> io::Result<()>;

/// Where a state is to be saved.
pub struct Destination<'a> {
    /// The folder of the file.
    pub dir: &'a Dir,
    /// The file's name.
    pub name: &'a str,
    /// What that file held when it was last read or written. Without it, a new file is written.
    pub earlier: Option<&'a Checkpoint>,
    /// Whether a new file must have reached the disk before it takes the old one's place.
    pub syncs_new_file: bool,
}

impl Destination<'_> {
    /// Saves the state whose root page `write` fills. `size` is about the most that all of its pages
    /// take. After a failure the file holds the earlier state.
    pub fn save(&self, size: u64, write: WriteRoot<'_>) -> io::Result<Checkpoint> {
        let Some((earlier, file)) = self.earlier.zip(self.open_to_append()) else {
            return self.rewrite(write);
        };
        // That fails if the disk has no room for a second copy, or if a page is damaged.
        if earlier.root.end() > size.saturating_add(size / 2)
            && let Ok(rewritten) = self.rewrite(write)
        {
            return Ok(rewritten);
        }
        let end = earlier.root.end();
        let writer = Writer::new(&file, earlier.pages.clone(), end)?;
        let appended = writer.append(write);
        if appended.is_err() && earlier.is_latest() {
            // On a full disk, what there is of it takes the last room.
            file.set_len(end).ok();
        }
        appended
    }

    /// Removes the new file that a killed save was writing.
    pub fn remove_unfinished(&self) {
        self.dir.remove_file(self.temporary_name()).ok();
    }

    fn temporary_name(&self) -> String {
        format!("{}.new", self.name)
    }

    fn open_to_append(&self) -> Option<File> {
        let earlier = self.earlier.filter(|earlier| earlier.is_latest())?;
        let mut options = OpenOptions::new();
        options.write(true).follow(FollowSymlinks::No);
        let file = self.dir.open_with(self.name, &options).ok()?.into_std();
        let found = Metadata::from_file(&file).ok()?;
        let known = Metadata::from_file(&earlier.pages.file).ok()?;
        let is_same = (found.dev(), found.ino()) == (known.dev(), known.ino());
        let end = earlier.root.end();
        // A second name is somebody's backup, which must stay as it is.
        if !is_same || found.nlink() != 1 || found.len() < end {
            return None;
        }
        // A killed save has left the rest.
        if found.len() > end {
            file.set_len(end).ok()?;
        }
        Some(file)
    }

    fn rewrite(&self, write: WriteRoot<'_>) -> io::Result<Checkpoint> {
        self.remove_unfinished();
        let written = self.write_new_file(write);
        if written.is_err() {
            self.remove_unfinished();
        }
        written
    }

    fn write_new_file(&self, write: WriteRoot<'_>) -> io::Result<Checkpoint> {
        let temporary = self.temporary_name();
        let mut options = OpenOptions::new();
        options.read(true).write(true).create_new(true);
        // A state may hold secrets.
        #[cfg(unix)]
        cap_std::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = self.dir.open_with(&temporary, &options)?.into_std();
        file.write_all(&[MAGIC, &[0; HEAD_BYTES]].concat())?;

        let pages = PageFile::new(file.try_clone()?, 0);
        let mut writer = Writer::new(&file, pages, FIRST_PAGE)?;
        let root = writer.write_pages(write)?;
        write_head(&file, root)?;
        if self.syncs_new_file {
            file.sync_data()?;
        }
        self.dir.rename(temporary, self.dir, self.name)?;
        Ok(writer.into_checkpoint(root))
    }
}

pub(super) struct Writer<'a> {
    out: BufWriter<&'a File>,
    pub pages: Arc<PageFile>,
    end: u64,
    /// The pages learn their places only once the save has succeeded.
    pub written: Vec<(Arc<dyn Placed>, Address)>,
    /// What was copied without being loaded, and so will be loaded from this file.
    pub unloaded_bytes: u64,
}

impl<'a> Writer<'a> {
    fn new(mut file: &'a File, pages: Arc<PageFile>, end: u64) -> io::Result<Self> {
        file.seek(SeekFrom::Start(end))?;
        Ok(Self {
            out: BufWriter::with_capacity(BUFFER_BYTES, file),
            pages,
            end,
            written: Vec::new(),
            unloaded_bytes: 0,
        })
    }

    pub fn add(&mut self, page: &[u8]) -> io::Result<Address> {
        let address = Address {
            offset: self.end,
            len: u32::try_from(page.len()).map_err(|_| io::ErrorKind::FileTooLarge)?,
            checksum: checksum(page),
        };
        self.out.write_all(page)?;
        self.end = address.end();
        Ok(address)
    }

    /// Gives the root's address.
    fn write_pages(&mut self, write: WriteRoot<'_>) -> io::Result<Address> {
        let root = Encoder::write_page(self, write)?;
        self.out.flush()?;
        Ok(root)
    }

    fn append(mut self, write: WriteRoot<'_>) -> io::Result<Checkpoint> {
        let root = self.write_pages(write)?;
        let file = *self.out.get_ref();
        // The head must never name what a power cut could lose.
        file.sync_data()?;
        write_head(file, root)?;
        Ok(self.into_checkpoint(root))
    }

    fn into_checkpoint(self, root: Address) -> Checkpoint {
        let pages = self.pages;
        let allowance = &pages.allowance;
        allowance.fetch_add(self.unloaded_bytes, Ordering::Relaxed);
        for (page, address) in self.written {
            let file = pages.clone();
            page.set_place(Place { file, address });
        }
        Checkpoint { pages, root }
    }
}

fn write_head(mut file: &File, root: Address) -> io::Result<()> {
    file.seek(SeekFrom::Start(MAGIC.len() as u64))?;
    file.write_all(&root.to_head())
}
