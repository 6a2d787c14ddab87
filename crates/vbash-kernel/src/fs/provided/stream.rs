//! One opening of a provided file.

use std::cell::{Cell, RefCell};
use std::io::{self, SeekFrom};
use std::rc::Rc;
use std::time::Instant;

use sandbox_core::{FileChange, ProvidedFile};

use super::ProvidedName;
use super::answers::FRESH_FOR;
use super::open_file::{OpenFile, Reader};
use super::ranges::{Range, copy_from};
use super::sending::Writer;
use crate::fs::guard::Change;
use crate::fs::host::SmallFile;
use crate::fs::open::OpenDirectory;
use crate::fs::resolve::{Follow, Node, ResolvedPath};
use crate::io::Stream;
use crate::{Errno, File, Kind, Metadata, Open, Process, ReadOptions, Result, ResultExt};

const MAX_LEN: u64 = i64::MAX as u64;

struct ProvidedStream {
    file: Rc<OpenFile>,
    mode: Open,
    position: Cell<u64>,
    range: RefCell<Range>,
    /// That of the file when the range was read.
    version: Cell<u64>,
    /// When a read first found the end, unless the file has been described since.
    ended: Cell<Option<Instant>>,
    reader: Cell<Option<Reader>>,
    writer: Option<Writer>,
}

impl Process {
    /// Opens or creates what `resolved` leads to, which is `name`.
    pub(in crate::fs) fn open_provided(
        &self,
        resolved: &ResolvedPath,
        name: &ProvidedName,
        mode: Open,
    ) -> Result<File> {
        let Some(Node::Provided(_, found)) = resolved.node else {
            self.check_change(resolved, Change::Put(Kind::File))?;
            let file = self.open_unguarded(name, None, mode)?;
            name.set_executable((mode.permissions & 0o100 != 0).then_some(true))?;
            self.note_own_provided(name)?;
            return Ok(file);
        };
        if found.is_folder {
            return Ok(File::new(OpenDirectory(self.describe(resolved)?)));
        }
        if mode.writes {
            self.check_change(resolved, Change::Modify)?;
        } else if let Some(content) = self.shown_in_place_of(name, found)? {
            let metadata = self.describe(resolved)?;
            return Ok(File::new(SmallFile::new(content, metadata)));
        }
        self.open_unguarded(name, Some(found), mode)
    }

    /// Fails if `path` is a provider's file that does not have the `size` that it was said to have.
    pub fn confirm_size(&self, path: &[u8], size: u64) -> Result<()> {
        if !self.kernel.vfs.mounts.borrow().has_providers() {
            return Ok(());
        }
        let resolved = self.resolve(path, Follow::Always)?;
        if !matches!(resolved.node, Some(Node::Provided(..))) {
            return Ok(());
        }
        let file = self.open_resolved(&resolved, Open::READ)?;
        file.confirm_size()?;
        if file.metadata()?.size != size {
            return Err(Errno::Io.into());
        }
        Ok(())
    }

    pub(super) fn open_unguarded(
        &self,
        name: &ProvidedName,
        found: Option<ProvidedFile>,
        mode: Open,
    ) -> Result<File> {
        let file = OpenFile::at(&self.kernel.vfs, name, found)?;
        let is_new = found.is_none();
        let stream = ProvidedStream {
            reader: Cell::new(mode.reads.then(|| Reader::new(&file))),
            writer: (mode.writes || is_new).then(|| Writer::new(self, &file)),
            version: Cell::new(file.version.get()),
            file,
            mode,
            position: Cell::new(0),
            range: RefCell::default(),
            ended: Cell::new(None),
        };
        if is_new || mode.truncates {
            stream.resize(0)?;
        }
        if is_new {
            self.tell_provided_change(name, FileChange::Created);
        } else if mode.writes {
            self.tell_provided_change(name, FileChange::Modified);
        }
        Ok(File::new(stream))
    }
}

impl ProvidedStream {
    fn resize(&self, len: u64) -> Result<()> {
        let turn = self.file.take_turn()?;
        if len > 0 {
            self.file.load(&turn)?;
        }
        self.file
            .edit(&turn, |content| content.resize(len).map(drop))
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8], options: &ReadOptions) -> Result<usize> {
        if let Some(content) = &*self.file.content.borrow() {
            return Ok(copy_from(&content.bytes, offset, buffer, options));
        }
        let version = self.file.version.get();
        if self.version.get() != version {
            self.range.take();
        }
        let count = self.range.borrow().read_at(offset, buffer, options);
        if count > 0 || buffer.is_empty() {
            return Ok(count);
        }
        // Only the provider's word ends a file. Its size may be out of date.
        let range = Range::fetch(&self.file.stored_name()?, offset, self.range.take())?;
        let count = range.read_at(offset, buffer, options);
        if count == 0 {
            self.reader.take();
            self.ended.set(self.ended.get().or(Some(Instant::now())));
        }
        self.range.replace(range);
        self.version.set(version);
        Ok(count)
    }

    /// Whether the provider has the last word on it.
    fn is_stored(&self) -> bool {
        self.file.has_name.get() && self.file.content.borrow().is_none()
    }

    fn describe_anew(&self) -> Result<()> {
        let found = self.file.name().stat()?;
        if self.is_stored() {
            self.file.take_on(Some(found));
        }
        Ok(())
    }

    /// The size, for a command that relies on it and reads no further, as `wc -c` does.
    fn confirmed_size(&self) -> Result<u64> {
        if self.is_stored() && !self.ends_as_described()? {
            self.describe_anew()?;
            if self.is_stored() && !self.ends_as_described()? {
                let size = self.file.described.get().size;
                let problem = format!("it does not have the {size} bytes that it is said to have");
                let name = self.file.name();
                return name.ask("measure", |_, _| Err(io::Error::other(problem)));
            }
        }
        Ok(self.file.described.get().size)
    }

    fn ends_as_described(&self) -> Result<bool> {
        let size = self.file.described.get().size;
        let name = self.file.name();
        let has_last_byte = size == 0 || !name.read(size - 1, 1)?.is_empty();
        Ok(has_last_byte && name.read(size, 1)?.is_empty())
    }
}

impl Stream for ProvidedStream {
    fn metadata(&self) -> Result<Metadata> {
        // Whoever stays at the end, as `tail -f` does, waits for a change.
        let ended = self.ended.get();
        if self.is_stored() && ended.is_some_and(|since| since.elapsed() >= FRESH_FOR) {
            self.ended.take();
            self.describe_anew().optional()?;
        }
        let file = &self.file;
        let name = file.name.borrow();
        Ok(file.vfs.provided_metadata(&name, file.described.get()))
    }

    fn read(&self, buffer: &mut [u8], options: &ReadOptions) -> Result<usize> {
        if !self.mode.reads {
            return Err(Errno::BadDescriptor.into());
        }
        loop {
            let offset = self.position.get();
            let count = self.read_at(offset, buffer, options)?;
            // Another process that shares the position may have taken these bytes meanwhile.
            if self.position.get() == offset {
                self.position.set(offset + count as u64);
                return Ok(count);
            }
        }
    }

    fn write(&self, data: &[u8]) -> Result<usize> {
        if !self.mode.writes {
            return Err(Errno::BadDescriptor.into());
        }
        let turn = self.file.take_turn()?;
        self.file.load(&turn)?;
        self.file.edit(&turn, |content| {
            let len = content.bytes.len() as u64;
            let start = if self.mode.appends {
                len
            } else {
                self.position.get()
            };
            let end = start + data.len() as u64;
            if end > MAX_LEN {
                return Err(Errno::TooLarge.into());
            }
            content.resize(len.max(end))?[start as usize..end as usize].copy_from_slice(data);
            self.position.set(end);
            Ok(())
        })?;
        Ok(data.len())
    }

    fn seek(&self, position: SeekFrom) -> Result<u64> {
        let target = match position {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::Current(offset) => self.position.get().checked_add_signed(offset),
            SeekFrom::End(offset) => self.confirmed_size()?.checked_add_signed(offset),
        };
        let target = target.filter(|&target| target <= MAX_LEN);
        self.position.set(target.ok_or(Errno::Invalid)?);
        Ok(self.position.get())
    }

    fn set_len(&self, len: u64) -> Result<()> {
        if !self.mode.writes || len > MAX_LEN {
            return Err(Errno::Invalid.into());
        }
        self.resize(len)
    }

    fn synchronize(&self) -> Result<()> {
        self.file.send()
    }

    fn confirm_size(&self) -> Result<()> {
        self.confirmed_size().map(drop)
    }

    fn is_sent_on_close(&self) -> bool {
        self.writer.is_some()
    }
}
