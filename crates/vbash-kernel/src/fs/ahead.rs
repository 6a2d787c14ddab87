//! Reading small host files on a second core, ahead of a walk.
//!
//! The walk takes a run of files from its start, and a worker from its end, so neither waits for the other.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError, Weak, mpsc};

use super::host::{HostName, SmallFile};
use crate::{File, Lease, Process, Result, ResultExt, Worker, memory_left};

/// A shorter walk is not worth a thread, nor a shorter run the time to wake it.
const MIN_WALK: usize = 100;
const MIN_RUN: usize = 8;
const MAX_RUN: usize = 64;

/// The name of a file until somebody takes it on, and then what the worker has read of it.
type Slot = Mutex<(Option<HostName>, Option<SmallFile>)>;

type Run = Vec<Weak<Slot>>;

/// The files that a walk will meet next.
#[derive(Default)]
pub struct ReadAhead {
    run: VecDeque<Option<Arc<Slot>>>,
    worker: Option<(mpsc::Sender<Run>, Worker<()>, Lease)>,
    met: usize,
}

impl ReadAhead {
    /// Moves on to the first of `names`, which are regular files that follow each other in the folder `dir`.
    pub fn advance<'a>(
        &mut self,
        process: &Process,
        dir: &[u8],
        names: impl Iterator<Item = &'a [u8]>,
    ) -> Result<()> {
        self.met += 1;
        self.run.pop_front();
        if !self.run.is_empty()
            || self.met < MIN_WALK
            || memory_left() < 16 * MAX_RUN * SmallFile::MAX_SIZE
        {
            return Ok(());
        }
        let names: Vec<_> = names.take(MAX_RUN).collect();
        let dir = if names.len() < MIN_RUN {
            None
        } else {
            process.plain_host_dir(dir).optional()?.flatten()
        };
        let slot = |name| Some(Arc::new(Mutex::new((dir.as_ref()?.name(name).ok(), None))));
        self.run = names.into_iter().map(slot).collect();
        if dir.is_some() {
            let (runs, ..) = match &mut self.worker {
                Some(worker) => worker,
                none => {
                    let (lease, (runs, received)) =
                        (Lease::new(MAX_RUN * SmallFile::MAX_SIZE)?, mpsc::channel());
                    none.insert((
                        runs,
                        Worker::start(move || received.into_iter().for_each(read_backwards))?,
                        lease,
                    ))
                }
            };
            // Without the worker, the walk reads every file by itself.
            runs.send(self.run.iter().flatten().map(Arc::downgrade).collect())
                .ok();
        }
        Ok(())
    }

    /// The current file, if the worker has read it.
    pub fn take(&self) -> Option<File> {
        let slot = self.run.front()?.as_ref()?;
        std::mem::take(&mut *slot.lock().unwrap_or_else(PoisonError::into_inner))
            .1
            .map(File::new)
    }
}

fn read_backwards(run: Run) {
    for slot in run.iter().rev().map_while(Weak::upgrade) {
        let (name, content) = &mut *slot.lock().unwrap_or_else(PoisonError::into_inner);
        *content = name.take().and_then(|name| name.read_small());
    }
}
