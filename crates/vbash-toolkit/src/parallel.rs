//! Jobs that run on all cores, and give their results in order.

use std::cell::Cell;
use std::collections::VecDeque;

use vbash_kernel::{Lease, Result, Worker, cores, memory_left};

/// Once a sandbox runs so many jobs, each of its commands runs one at a time. That keeps many
/// commands together within the kernel's limit on threads.
const MAX_SHARED_JOBS: usize = 32;
/// There are more jobs than cores, so that no core is idle while a result is delivered.
const EXTRA_JOBS: usize = 2;

thread_local! {
    /// The jobs of all the processes that this thread runs.
    static SHARED_JOBS: Cell<usize> = const { Cell::new(0) };
}

/// Runs jobs side by side, and delivers their results in the order in which they were added.
///
/// Each job gets a thread, so it should take a millisecond or so. One that can take much longer
/// must tick. Where memory is short, the jobs run one at a time. Dropping this abandons them.
pub struct Jobs<'a, T> {
    running: VecDeque<(Worker<Result<T>>, Slot)>,
    deliver: Box<dyn FnMut(T) -> Result<()> + 'a>,
}

/// What a job takes up until its result is delivered.
struct Slot {
    _memory: Lease,
}

impl Slot {
    fn new(memory: usize) -> Result<Self> {
        let _memory = Lease::new(memory)?;
        SHARED_JOBS.set(SHARED_JOBS.get() + 1);
        Ok(Self { _memory })
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        SHARED_JOBS.set(SHARED_JOBS.get() - 1);
    }
}

impl<'a, T: Send + 'static> Jobs<'a, T> {
    /// `deliver` runs in the calling process.
    pub fn new(deliver: impl FnMut(T) -> Result<()> + 'a) -> Self {
        Self {
            running: VecDeque::new(),
            deliver: Box::new(deliver),
        }
    }

    /// Charges `memory`, and then starts the job that `prepare` gives. The charge must cover the
    /// job's input, its work and its result.
    pub fn add<Job>(&mut self, memory: usize, prepare: impl FnOnce() -> Result<Job>) -> Result<()>
    where
        Job: FnOnce() -> Result<T> + Send + 'static,
    {
        while !self.has_room(memory) {
            self.deliver_oldest()?;
        }
        let slot = Slot::new(memory)?;
        let worker = Worker::start(prepare()?)?;
        self.running.push_back((worker, slot));
        Ok(())
    }

    /// Delivers the results that are left.
    pub fn finish(mut self) -> Result<()> {
        while !self.running.is_empty() {
            self.deliver_oldest()?;
        }
        Ok(())
    }

    fn has_room(&self, memory: usize) -> bool {
        if self.running.is_empty() {
            return true;
        }
        // Going faster must not take the memory that other commands need to run at all.
        let is_affordable = memory <= memory_left() / 8;
        let max_jobs = cores() + EXTRA_JOBS;
        is_affordable && self.running.len() < max_jobs && SHARED_JOBS.get() < MAX_SHARED_JOBS
    }

    fn deliver_oldest(&mut self) -> Result<()> {
        match self.running.pop_front() {
            Some((worker, _slot)) => (self.deliver)(worker.join()??),
            None => Ok(()),
        }
    }
}
