//! What a package holds, and the work that an operation on it comes to.

use std::panic::{self, AssertUnwindSafe};
use std::sync::Arc;

use sandbox::CancelHandle;
use serde::{Deserialize, Deserializer};

use crate::callback::Callback;
use crate::failure::Kind;
use crate::instance::Instance;
use crate::job::Job;
use crate::{Failure, Library, Reply, Result};

/// Something to perform operations on. A sandbox is closed when its last clone is dropped.
#[derive(Clone)]
pub struct Target(Object);

#[derive(Clone)]
enum Object {
    Library(Arc<Library>),
    Sandbox(Arc<Instance>),
    Job(Arc<Job>),
    Callback(Arc<Callback>),
}

impl Target {
    /// The target that opens sandboxes.
    pub fn library(library: Arc<Library>) -> Self {
        Self(Object::Library(library))
    }

    pub(crate) fn sandbox(instance: Arc<Instance>) -> Self {
        Self(Object::Sandbox(instance))
    }

    pub(crate) fn job(job: Job) -> Self {
        Self(Object::Job(Arc::new(job)))
    }

    pub(crate) fn callback(callback: Callback) -> Self {
        Self(Object::Callback(Arc::new(callback)))
    }

    /// Reads an operation. Nothing is done until its work is run.
    pub fn prepare<'de>(&self, operation: impl Deserializer<'de>) -> Result<Work> {
        Ok(match self.0.clone() {
            Object::Library(library) => library.prepare(read(operation)?)?,
            Object::Sandbox(instance) => instance.prepare(read(operation)?),
            Object::Job(job) => job.prepare(read(operation)?),
            Object::Callback(callback) => callback.prepare(read(operation)?),
        })
    }
}

fn read<'de, T: Deserialize<'de>>(operation: impl Deserializer<'de>) -> Result<T> {
    serde_path_to_error::deserialize(operation)
        .map_err(|error| Failure::new(Kind::InvalidRequest, error))
}

type Action = Box<dyn FnOnce(&CancelHandle) -> Result<Reply> + Send>;

/// An operation that is ready to run, on any thread.
pub struct Work {
    is_direct: bool,
    action: Action,
}

impl Work {
    pub(crate) fn new(
        is_direct: bool,
        action: impl FnOnce(&CancelHandle) -> Result<Reply> + Send + 'static,
    ) -> Self {
        let action = Box::new(action);
        Self { is_direct, action }
    }

    /// Whether, as things stand, it would wait for no other thread or process. Such work either
    /// ends soon, or is a virtual script that [polls](CancelHandle::polling).
    pub fn is_direct(&self) -> bool {
        self.is_direct
    }

    /// Does it on this thread.
    pub fn run(self, cancel: &CancelHandle) -> Result<Reply> {
        // The panic hook has printed the cause.
        panic::catch_unwind(AssertUnwindSafe(|| (self.action)(cancel)))
            .unwrap_or_else(|_| Err(Failure::new(Kind::Internal, "the native library panicked")))
    }
}
