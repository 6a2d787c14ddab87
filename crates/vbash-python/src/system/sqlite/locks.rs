//! SQLite's locks, which it builds from three ranges of the database's file.
//!
//! Each range is taken in the sandbox's own table and on the host. Both forget a lock when its file
//! is closed, however the process ends.

use std::cell::{Cell, RefCell};
use std::ops::Range;
use std::rc::Rc;

use vbash_kernel::{Errno, File, Metadata, RangeLock, Result, WeakFile};

use super::wal::Wal;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    None,
    /// It reads.
    Shared,
    /// It writes its journal, while others may still read.
    Reserved,
    /// It writes the database, and is alone.
    Exclusive,
}

impl Level {
    pub(super) fn numbered(number: i32) -> Result<Self> {
        match number {
            0 => Ok(Self::None),
            1 => Ok(Self::Shared),
            2 => Ok(Self::Reserved),
            4 => Ok(Self::Exclusive),
            _ => Err(Errno::Invalid.into()),
        }
    }
}

#[derive(Clone, Copy)]
enum Part {
    /// A writer that waits for readers to leave holds it, to keep new ones out.
    Pending,
    Reserved,
    Readers,
}

impl Part {
    fn bytes(self) -> Range<u32> {
        const START: u32 = 1 << 30;
        match self {
            Self::Pending => START..START + 1,
            Self::Reserved => START + 1..START + 2,
            Self::Readers => START + 2..START + 512,
        }
    }
}

/// One opening of a database.
pub(super) struct Database {
    file: WeakFile,
    identity: Metadata,
    /// By [`Part`].
    held: [Cell<RangeLock>; 3],
    pub(super) wal: Wal,
}

impl Database {
    fn holds(&self, part: Part) -> RangeLock {
        self.held[part as usize].get()
    }

    pub(super) fn level(&self) -> Level {
        match (self.holds(Part::Readers), self.holds(Part::Reserved)) {
            (RangeLock::None, _) => Level::None,
            (RangeLock::Exclusive, _) => Level::Exclusive,
            (RangeLock::Shared, RangeLock::None) => Level::Shared,
            (RangeLock::Shared, _) => Level::Reserved,
        }
    }

    fn is_open(&self) -> bool {
        self.file.upgrade().is_some()
    }
}

/// Those of all processes in the sandbox. The limit on descriptors bounds their number.
#[derive(Default)]
pub(super) struct Databases(RefCell<Vec<Rc<Database>>>);

impl Databases {
    pub(super) fn find(&self, file: &File) -> Option<Rc<Database>> {
        let is_file = |open: File| open.is_same(file);
        let all = self.0.borrow();
        let found = all.iter().find(|it| it.file.upgrade().is_some_and(is_file));
        found.cloned()
    }

    pub(super) fn find_or_add(&self, file: &File) -> Result<Rc<Database>> {
        if let Some(database) = self.find(file) {
            return Ok(database);
        }
        let database = Rc::new(Database {
            file: file.downgrade(),
            identity: file.metadata()?,
            held: [const { Cell::new(RangeLock::None) }; 3],
            wal: Wal::default(),
        });
        let mut all = self.0.borrow_mut();
        all.retain(|other| other.is_open());
        all.push(database.clone());
        Ok(database)
    }

    /// Whether it now has the level. It never waits.
    pub(super) fn raise(&self, database: &Database, wanted: Level) -> Result<bool> {
        let set = |part, lock| self.set(database, part, lock);
        match wanted {
            _ if wanted <= database.level() => Ok(true),
            Level::None | Level::Shared => {
                let is_taken = set(Part::Pending, RangeLock::Shared)?
                    && set(Part::Readers, RangeLock::Shared)?;
                set(Part::Pending, RangeLock::None)?;
                Ok(is_taken)
            }
            Level::Reserved => set(Part::Reserved, RangeLock::Exclusive),
            Level::Exclusive => {
                // One that rolls a dead writer's journal back has reserved nothing, and never waits.
                let may_wait = database.level() == Level::Reserved;
                if may_wait && !set(Part::Pending, RangeLock::Exclusive)? {
                    return Ok(false);
                }
                set(Part::Readers, RangeLock::Exclusive)
            }
        }
    }

    pub(super) fn lower(&self, database: &Database, wanted: Level) -> Result<()> {
        let readers = match wanted.min(database.level()) {
            Level::None => RangeLock::None,
            _ => RangeLock::Shared,
        };
        // Nobody can be in the way of a weaker lock.
        self.set(database, Part::Readers, readers)?;
        self.set(database, Part::Reserved, RangeLock::None)?;
        self.set(database, Part::Pending, RangeLock::None)?;
        Ok(())
    }

    pub(super) fn is_reserved(&self, file: &File) -> Result<bool> {
        let identity = file.metadata()?;
        let reserves = |other: &Database| other.holds(Part::Reserved) != RangeLock::None;
        Ok(self.any(&identity, reserves) || !file.is_free_on_host(Part::Reserved.bytes())?)
    }

    fn any(&self, identity: &Metadata, test: impl Fn(&Database) -> bool) -> bool {
        let all = self.0.borrow();
        let mut openings = all.iter().filter(|it| it.identity.is_same_file(identity));
        openings.any(|it| it.is_open() && test(it))
    }

    fn set(&self, database: &Database, part: Part, lock: RangeLock) -> Result<bool> {
        if database.holds(part) == lock {
            return Ok(true);
        }
        let is_in_the_way = |other: &Database| match (other.holds(part), lock) {
            (RangeLock::None, _) | (_, RangeLock::None) => false,
            (RangeLock::Shared, RangeLock::Shared) => false,
            _ => !std::ptr::eq(other, database),
        };
        let file = database.file.upgrade().ok_or(Errno::BadDescriptor)?;
        if self.any(&database.identity, is_in_the_way) || !file.lock_on_host(part.bytes(), lock)? {
            return Ok(false);
        }
        database.held[part as usize].set(lock);
        Ok(true)
    }
}
