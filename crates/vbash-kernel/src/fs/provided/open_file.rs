//! What all openings of one provided file share. From the first write until the last writer has
//! closed it, that is the whole content.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant, UNIX_EPOCH};

use sandbox_core::ProvidedFile;

use super::ProvidedName;
use super::answers::FRESH_FOR;
use super::content::Content;
use crate::budget::{charge_disk, release_disk};
use crate::fs::Vfs;
use crate::fs::host::ENTRY_BYTES as LEAST_DISK_BYTES;
use crate::scheduler::WaitQueue;
use crate::{Errno, Lease, Result};

/// The open files that still have a name, by their paths.
#[derive(Default)]
pub(super) struct OpenFiles {
    by_path: RefCell<BTreeMap<String, Weak<OpenFile>>>,
    /// It spares a loop of appends from reading the file back each time.
    last_sent: RefCell<Option<(String, Instant, Content)>>,
}

pub(super) struct OpenFile {
    pub(super) vfs: Rc<Vfs>,
    pub(super) name: RefCell<ProvidedName>,
    /// As commands see it.
    pub(super) described: Cell<ProvidedFile>,
    /// Its size at the provider, if it is there.
    pub(super) stored_size: Cell<Option<u64>>,
    pub(super) content: RefCell<Option<Content>>,
    /// Whether the provider lacks the content.
    pub(super) is_changed: Cell<bool>,
    /// Whether it is on its way to another name, and so never sent under this one.
    pub(super) is_draft: Cell<bool>,
    pub(super) has_name: Cell<bool>,
    pub(super) writers: Cell<usize>,
    /// How many openings have yet to read to its end.
    readers: Cell<usize>,
    /// It counts the changes, after which a range that was read before is wrong.
    pub(super) version: Cell<u64>,
    is_busy: Cell<bool>,
    waiting: WaitQueue,
    _lease: Lease,
}

/// The sole right to load, change, send or move an open file, until it is dropped.
pub(super) struct Turn(Rc<OpenFile>);

/// An opening that has yet to read to the end.
pub(super) struct Reader(Rc<OpenFile>);

impl OpenFiles {
    pub(super) fn are_open(&self) -> bool {
        !self.by_path.borrow().is_empty()
    }

    pub(super) fn get(&self, name: &ProvidedName) -> Option<Rc<OpenFile>> {
        self.by_path.borrow().get(name.path())?.upgrade()
    }

    /// The one at `name`, or those in that folder at any depth.
    pub(super) fn within(&self, name: &ProvidedName) -> Vec<Rc<OpenFile>> {
        let by_path = self.by_path.borrow();
        let held = by_path.iter().filter(|(path, _)| name.holds(path));
        held.filter_map(|(_, file)| file.upgrade()).collect()
    }

    /// Describes `name`, if the provider does not know how it is now.
    pub(super) fn unsent(&self, name: &ProvidedName) -> Option<ProvidedFile> {
        let file = self.get(name)?;
        file.is_changed.get().then(|| file.described.get())
    }

    /// The same for each name directly in `folder`.
    pub(super) fn unsent_in(&self, folder: &ProvidedName) -> BTreeMap<String, ProvidedFile> {
        let mut unsent = BTreeMap::new();
        for file in self.within(folder) {
            if let Some((parent, name)) = file.name().path().rsplit_once('/')
                && parent == folder.path()
                && file.is_changed.get()
                && !file.is_draft.get()
            {
                unsent.insert(name.into(), file.described.get());
            }
        }
        unsent
    }

    pub(super) fn forget_last_sent(&self) {
        self.last_sent.take();
    }

    fn take_last_sent(&self, name: &ProvidedName, size: u64) -> Option<Content> {
        let (path, sent, content) = self.last_sent.take()?;
        let is_same = path == name.path() && content.bytes.len() as u64 == size;
        (is_same && sent.elapsed() < FRESH_FOR).then_some(content)
    }
}

impl OpenFile {
    /// The open file at `name`, where a look-up has just `found` that.
    pub(super) fn at(
        vfs: &Rc<Vfs>,
        name: &ProvidedName,
        found: Option<ProvidedFile>,
    ) -> Result<Rc<Self>> {
        let files = &vfs.provided.files;
        if let Some(file) = files.get(name) {
            if !file.is_changed.get() && !file.is_busy.get() {
                file.take_on(found);
            }
            return Ok(file);
        }
        let file = Rc::new(Self {
            _lease: Lease::new(2 * (size_of::<Self>() + name.path().len()))?,
            vfs: vfs.clone(),
            name: RefCell::new(name.clone()),
            described: Cell::new(ProvidedFile::file(0)),
            stored_size: Cell::new(None),
            content: RefCell::default(),
            is_changed: Cell::new(false),
            is_draft: Cell::new(false),
            has_name: Cell::new(false),
            writers: Cell::new(0),
            readers: Cell::new(0),
            version: Cell::new(0),
            is_busy: Cell::new(false),
            waiting: WaitQueue::default(),
        });
        file.take_on(found);
        file.link(name.clone());
        Ok(file)
    }

    /// Believes what the provider has just said. Somebody outside may have changed the file.
    pub(super) fn take_on(&self, found: Option<ProvidedFile>) {
        let size = found.map(|found| found.size);
        if self.stored_size.replace(size) != size {
            self.content.take();
            self.version.set(self.version.get() + 1);
        }
        self.described.set(found.unwrap_or(ProvidedFile::file(0)));
    }

    pub(super) fn name(&self) -> ProvidedName {
        self.name.borrow().clone()
    }

    /// Gives it a name that no other open file has, in place of its old one.
    pub(super) fn link(self: &Rc<Self>, name: ProvidedName) {
        self.unlink();
        let mut by_path = self.vfs.provided.files.by_path.borrow_mut();
        by_path.insert(name.path().into(), Rc::downgrade(self));
        self.name.replace(name);
        self.has_name.set(true);
    }

    /// From now on, the provider is neither asked for it nor sent it.
    pub(super) fn unlink(&self) {
        if self.has_name.replace(false) {
            let mut by_path = self.vfs.provided.files.by_path.borrow_mut();
            by_path.remove(self.name.borrow().path());
        }
    }

    pub(super) fn take_turn(self: &Rc<Self>) -> Result<Turn> {
        while self.is_busy.get() {
            crate::budget::with_stopping(|| self.waiting.wait(None))?;
        }
        self.is_busy.set(true);
        Ok(Turn(self.clone()))
    }

    /// The name under which the provider has its content. One that was removed or replaced has none.
    pub(super) fn stored_name(&self) -> Result<ProvidedName> {
        if !self.has_name.get() {
            return Err(Errno::Io.into());
        }
        Ok(self.name())
    }

    /// Makes the content present.
    pub(super) fn load(&self, _: &Turn) -> Result<()> {
        if self.content.borrow().is_some() {
            return Ok(());
        }
        let name = self.stored_name()?;
        let size = self.described.get().size;
        let content = match self.vfs.provided.files.take_last_sent(&name, size) {
            Some(content) => content,
            None => Content::load(&name, size)?,
        };
        self.set_size(content.bytes.len() as u64);
        self.content.replace(Some(content));
        Ok(())
    }

    pub(super) fn set_size(&self, size: u64) {
        let mut described = self.described.get();
        described.size = size;
        self.described.set(described);
    }

    /// Changes the content, which is empty unless it was loaded.
    pub(super) fn edit(
        &self,
        _: &Turn,
        edit: impl FnOnce(&mut Content) -> Result<()>,
    ) -> Result<()> {
        let mut content = self.content.borrow_mut();
        let content = content.get_or_insert_default();
        edit(content)?;
        let mut described = self.described.get();
        described.size = content.bytes.len() as u64;
        let since_epoch = self.vfs.clock.now().as_duration().try_into();
        described.modified = since_epoch.ok().map(|since: Duration| UNIX_EPOCH + since);
        self.described.set(described);
        self.is_changed.set(true);
        self.version.set(self.version.get() + 1);
        Ok(())
    }

    /// Stores the content under `name`, where the provider has `old_size` bytes so far.
    pub(super) fn store(&self, _: &Turn, name: &ProvidedName, old_size: Option<u64>) -> Result<()> {
        let bytes = match &*self.content.borrow() {
            Some(content) => content.bytes.clone(),
            None => return Err(Errno::Io.into()),
        };
        let size = bytes.len() as u64;
        let (before, after) = (old_size.map_or(0, disk_bytes), disk_bytes(size));
        let growth = after.saturating_sub(before);
        charge_disk(growth)?;
        let written = name.change("write", move |provider, path| provider.write(path, &bytes));
        written.inspect_err(|_| release_disk(growth))?;
        release_disk(before.saturating_sub(after));
        self.stored_size.set(Some(size));
        self.is_changed.set(false);
        self.vfs.provided.files.forget_last_sent();
        let answers = &self.vfs.provided.answers;
        answers.note_change(name, Some(self.described.get()))
    }

    /// Gives the provider what it lacks.
    pub(super) fn send(self: &Rc<Self>) -> Result<()> {
        let turn = self.take_turn()?;
        if self.is_changed.get() && self.has_name.get() && !self.is_draft.get() {
            self.store(&turn, &self.name(), self.stored_size.get())?;
        }
        Ok(())
    }

    /// Lets go of the content with the last writer, so that readers ask the provider again.
    pub(super) fn remove_writer(&self) {
        self.writers.set(self.writers.get() - 1);
        if self.writers.get() > 0 || !self.has_name.get() || self.is_draft.get() {
            return;
        }
        // It could not be sent, and must not pass for the provider's.
        if self.is_changed.get() {
            self.warn_if_stopped();
            return self.unlink();
        }
        let Some(content) = self.content.take() else {
            return;
        };
        if content.bytes.capacity() < crate::memory_left() / 4 {
            let sent = (self.name().path().into(), Instant::now(), content);
            self.vfs.provided.files.last_sent.replace(Some(sent));
        }
    }
}

impl Drop for OpenFile {
    fn drop(&mut self) {
        self.unlink();
    }
}

impl Reader {
    pub(super) fn new(file: &Rc<OpenFile>) -> Self {
        file.readers.set(file.readers.get() + 1);
        Self(file.clone())
    }
}

impl Drop for Reader {
    fn drop(&mut self) {
        self.0.readers.set(self.0.readers.get() - 1);
    }
}

impl Turn {
    /// Fetches a file that is about to be removed or replaced, if it fits, for those who still read it.
    pub(super) fn keep_for_readers(&self) -> Result<()> {
        let file = &self.0;
        let fits = file.described.get().size < crate::memory_left() as u64 / 4;
        if file.readers.get() > 0 && file.has_name.get() && fits {
            file.load(self)?;
        }
        Ok(())
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.is_busy.set(false);
        self.0.waiting.wake_all();
    }
}

/// What a file of this size counts for, against the limit on disk.
pub(super) fn disk_bytes(size: u64) -> u64 {
    size.max(LEAST_DISK_BYTES)
}
