//! The commands that a call could not find, for the embedder's hints.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use vbash_kernel::Process;

const MOST_NAMES: usize = 8;
const LONGEST_NAME: usize = 64;

/// A clone is the same list, since the call may run on another thread.
#[derive(Clone, Default)]
pub(crate) struct UnknownCommands(Arc<Mutex<BTreeSet<String>>>);

impl UnknownCommands {
    /// Makes this the list of the call of `process`.
    pub(crate) fn collect_in(self, process: &Process) {
        process.shared::<OnceCell<Self>>().get_or_init(|| self);
    }

    pub(crate) fn note(process: &Process, name: &[u8]) {
        let list = process.shared::<OnceCell<Self>>();
        let mut names = list.get_or_init(Self::default).lock();
        if names.len() < MOST_NAMES
            && name.len() <= LONGEST_NAME
            && name.iter().all(u8::is_ascii_graphic)
        {
            names.insert(String::from_utf8_lossy(name).into());
        }
    }

    pub(crate) fn take(&self) -> BTreeSet<String> {
        std::mem::take(&mut self.lock())
    }

    fn lock(&self) -> MutexGuard<'_, BTreeSet<String>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
