//! Reading small host files on a second core, ahead of a walk.
//!
//! The walk takes a batch of files from its start, and a worker from its end, so neither waits for
//! the other.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError, Weak, mpsc};

use super::host::{HostName, SmallFile};
use crate::{File, Lease, Process, Result, ResultExt, Worker, memory_left};

/// A shorter walk is not worth a thread, nor a smaller batch the time to wake it.
const MIN_WALK: usize = 100;
const MIN_BATCH: usize = 8;
const MAX_BATCH: usize = 64;
/// The most memory that a batch takes once it is read.
const BATCH_BYTES: usize = MAX_BATCH * SmallFile::MAX_SIZE;

/// One file of a batch. Whoever takes its name reads it, so it is not read twice.
struct Slot {
    name: Option<HostName>,
    /// What the worker has read.
    content: Option<SmallFile>,
}

/// A batch as the worker gets it. A slot that cannot be upgraded is one that the walk has passed.
type Batch = Vec<Weak<Mutex<Slot>>>;

/// The worker, and the charge for what it reads. It ends when this is dropped.
struct Prefetcher {
    batches: mpsc::Sender<Batch>,
    _worker: Worker<()>,
    _lease: Lease,
}

impl Prefetcher {
    fn start() -> Result<Self> {
        let lease = Lease::new(BATCH_BYTES)?;
        let (batches, receiver) = mpsc::channel();
        let worker = Worker::start(move || {
            for batch in receiver {
                read_backwards(batch);
            }
        })?;
        Ok(Self {
            batches,
            _worker: worker,
            _lease: lease,
        })
    }
}

/// The files that a walk will meet next.
#[derive(Default)]
pub struct ReadAhead {
    /// The rest of the batch, from the current file on. A file that is not read ahead has `None`.
    batch: VecDeque<Option<Arc<Mutex<Slot>>>>,
    prefetcher: Option<Prefetcher>,
    files_met: usize,
}

impl ReadAhead {
    /// Moves on to the first of `names`, which are regular files that follow each other in the
    /// folder `dir`.
    pub fn advance<'a>(
        &mut self,
        process: &Process,
        dir: &[u8],
        names: impl Iterator<Item = &'a [u8]>,
    ) -> Result<()> {
        self.files_met += 1;
        self.batch.pop_front();
        if !self.batch.is_empty() || self.files_met < MIN_WALK {
            return Ok(());
        }
        // This only saves time, so it must not take memory that the command could need.
        if memory_left() < 16 * BATCH_BYTES {
            return Ok(());
        }

        let names: Vec<_> = names.take(MAX_BATCH).collect();
        let host_dir = if names.len() < MIN_BATCH {
            None
        } else {
            process.plain_host_dir(dir).optional()?.flatten()
        };
        let Some(host_dir) = host_dir else {
            // Empty slots keep the question from being asked again for each of these files.
            self.batch = names.into_iter().map(|_| None).collect();
            return Ok(());
        };
        let new_slot = |name| {
            let slot = Slot {
                name: host_dir
                    .name(name)
                    .ok()
                    .filter(|name| process.is_never_masked(name)),
                content: None,
            };
            Some(Arc::new(Mutex::new(slot)))
        };
        self.batch = names.into_iter().map(new_slot).collect();

        let prefetcher = match &mut self.prefetcher {
            Some(prefetcher) => prefetcher,
            None => self.prefetcher.insert(Prefetcher::start()?),
        };
        let batch = self.batch.iter().flatten().map(Arc::downgrade).collect();
        // Without the worker, the walk reads every file by itself.
        prefetcher.batches.send(batch).ok();
        Ok(())
    }

    /// The current file, if the worker has read it.
    pub fn take(&self) -> Option<File> {
        let slot = self.batch.front()?.as_ref()?;
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        // If the worker has not got here, the walk reads the file, and the worker must not.
        slot.name = None;
        slot.content.take().map(File::new)
    }
}

/// Reads from the end of the batch until it meets the walk.
fn read_backwards(batch: Batch) {
    for slot in batch.iter().rev().map_while(Weak::upgrade) {
        let mut slot = slot.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(name) = slot.name.take() {
            slot.content = name.read_small();
        }
    }
}
