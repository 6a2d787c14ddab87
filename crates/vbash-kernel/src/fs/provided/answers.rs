//! What the providers have said. Each command asks afresh, and then reuses an answer for a moment.

use std::cell::{Cell, RefCell};
use std::time::{Duration, Instant};

use foldhash::HashMap;
use jiff::Timestamp;
use sandbox_core::ProvidedFile;

use super::{ENTRY_BYTES, PathSet, ProvidedName};
use crate::clock::Clock;
use crate::{Lease, Pid, Result, memory_left};

/// For how long one command takes an answer for true.
pub(super) const FRESH_FOR: Duration = Duration::from_secs(1);

/// A process, and its count of commands and pauses.
pub(super) type Asker = (Pid, u64);

/// What the providers have said during this call.
#[derive(Default)]
pub(super) struct Answers {
    by_path: RefCell<HashMap<String, Answer>>,
    lease: RefCell<Lease>,
    /// Folders that commands have made or emptied. An object store has no empty ones, and `rm -r`
    /// would find its folder gone.
    pub(super) kept_folders: PathSet,
    /// What is shown where a provider knows no time. It moves on with each write, so that no tool
    /// takes a changed file for the one that it knows.
    unknown_time: Cell<Option<Timestamp>>,
    folder_moves: Cell<u64>,
}

#[derive(Clone, Copy)]
pub(super) struct Answer {
    /// `None` if nothing has that name.
    pub(super) found: Option<ProvidedFile>,
    /// `None` for the result of a change, which only overrules a question that was under way.
    asker: Option<Asker>,
    since: Instant,
    /// A listing's entry waits for its first use, however long a walk takes to get there.
    is_unused: bool,
}

impl Answers {
    pub(super) fn is_folder(&self, name: &ProvidedName) -> bool {
        let by_path = self.by_path.borrow();
        let found = by_path.get(name.path()).and_then(|answer| answer.found);
        found.is_some_and(|found| found.is_folder)
    }

    pub(super) fn unknown_time(&self, clock: &Clock) -> Timestamp {
        let time = self.unknown_time.get().unwrap_or_else(|| clock.now());
        self.unknown_time.set(Some(time));
        time
    }

    pub(super) fn forget(&self) {
        self.forget_paths();
        self.kept_folders.clear();
        self.unknown_time.take();
    }

    /// How often a folder has moved. Whatever was being asked meanwhile must be asked again.
    pub(super) fn folder_moves(&self) -> u64 {
        self.folder_moves.get()
    }

    pub(super) fn note_moved_folder(&self) {
        self.folder_moves.set(self.folder_moves.get() + 1);
        self.forget_paths();
    }

    fn forget_paths(&self) {
        self.by_path.take();
        self.lease.take();
    }

    /// Notes what a command has just made of `name`.
    pub(super) fn note_change(
        &self,
        name: &ProvidedName,
        found: Option<ProvidedFile>,
    ) -> Result<()> {
        self.unknown_time.take();
        self.make_room();
        self.keep(name, Answer::new(found, None), Instant::now())?;
        Ok(())
    }

    pub(super) fn make_room(&self) {
        if self.lease.borrow().bytes() > memory_left() / 4 {
            self.forget_paths();
        }
    }

    /// Keeps the answer to a question that was `asked` then, unless a command has changed the file
    /// since. It gives the one that holds.
    pub(super) fn keep(
        &self,
        name: &ProvidedName,
        answer: Answer,
        asked: Instant,
    ) -> Result<Answer> {
        let mut by_path = self.by_path.borrow_mut();
        match by_path.get_mut(name.path()) {
            Some(known) if known.asker.is_none() && known.since > asked => return Ok(*known),
            Some(known) => *known = answer,
            None => {
                let bytes = ENTRY_BYTES + name.path().len();
                self.lease.borrow_mut().grow(bytes)?;
                by_path.insert(name.path().into(), answer);
            }
        }
        Ok(answer)
    }

    pub(super) fn fresh(&self, name: &ProvidedName, asker: Asker) -> Option<Answer> {
        let mut by_path = self.by_path.borrow_mut();
        let answer = by_path.get_mut(name.path())?;
        if answer.asker != Some(asker) {
            return None;
        }
        if std::mem::take(&mut answer.is_unused) {
            answer.since = Instant::now();
        }
        (answer.since.elapsed() < FRESH_FOR).then_some(*answer)
    }
}

impl Answer {
    pub(super) fn listed(found: ProvidedFile, asker: Asker) -> Self {
        Self {
            is_unused: true,
            ..Self::new(Some(found), Some(asker))
        }
    }

    pub(super) fn new(found: Option<ProvidedFile>, asker: Option<Asker>) -> Self {
        Self {
            found,
            asker,
            since: Instant::now(),
            is_unused: false,
        }
    }
}
