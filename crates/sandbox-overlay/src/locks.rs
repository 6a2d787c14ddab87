//! Who may use a store when. Each lock is a file's, so a kill releases it.
//!
//! | File | Held |
//! | --- | --- |
//! | `books` | alone, to change the store's own files, or to try `running` and `jobs` |
//! | `running` | shared, by each call |
//! | `jobs` | shared, while jobs live or overlayfs is mounted |
//! | `queue` | alone, by whoever is next, so that neither calls nor reviews starve |

use std::fs::File;

use sandbox_core::Result;

use crate::store::{Store, failure};
use crate::waiting::{Lock, Waiting};

/// What may be changing the upper folders.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Activity {
    Idle,
    /// No call runs, but files may be open, and overlayfs mounted.
    Jobs,
    Call,
}

/// The sole right to change a store's own files.
pub(crate) struct Books {
    _lock: Lock,
    /// No call or job starts while this is held.
    pub activity: Activity,
}

/// Says that jobs may change a store's overlays between calls, or that overlayfs is mounted on them.
///
/// Dropping the last one records what they changed. A kill releases it too.
pub struct JobsRunning {
    store: Store,
    lock: Option<Lock>,
}

impl Drop for JobsRunning {
    fn drop(&mut self) {
        self.lock = None;
        self.store.record(&[]);
    }
}

impl Store {
    /// Take it during a call, and drop it when the last job has ended or the mount is gone.
    ///
    /// A job must not stay within [`during`](Self::during), since `apply` waits for that to end.
    pub fn keep_for_jobs(&self) -> Result<JobsRunning> {
        let books = self.lock_books()?;
        for layer in self.layers()? {
            layer.expect_unlogged_writes()?;
            if books.activity == Activity::Idle {
                layer.expect_changes().map_err(failure(layer.path()))?;
            }
        }
        Ok(JobsRunning {
            store: Self::at(self.path())?,
            lock: Some(self.share("jobs")?),
        })
    }

    pub(crate) fn lock_books(&self) -> Result<Books> {
        let books = self.take("books")?;
        let activity = if self.is_held("running")? {
            Activity::Call
        } else if self.is_held("jobs")? {
            Activity::Jobs
        } else {
            Activity::Idle
        };
        Ok(Books {
            _lock: books,
            activity,
        })
    }

    /// A review that waits goes first, unless this call is part of one that runs.
    pub(crate) fn lock_books_for_call(&self) -> Result<Books> {
        let books = self.lock_books()?;
        if books.activity == Activity::Call || !self.is_held("queue")? {
            return Ok(books);
        }
        drop(books);
        let _place = self.take("queue")?;
        self.lock_books()
    }

    /// Waits until no call runs. If that takes more than a moment, `tell` is called once.
    pub(crate) fn lock_books_between_calls(&self, tell: &dyn Fn()) -> Result<Books> {
        let mut waiting = Waiting::new(tell);
        let mut place = None;
        loop {
            if place.is_none() {
                place = self.try_take("queue")?;
            }
            if place.is_some() {
                let books = self.lock_books()?;
                if books.activity != Activity::Call {
                    return Ok(books);
                }
            }
            waiting.pause();
        }
    }

    fn is_held(&self, name: &str) -> Result<bool> {
        Ok(self.try_take(name)?.is_none())
    }

    pub(crate) fn share(&self, name: &str) -> Result<Lock> {
        Lock::share(self.open_lock(name)?).map_err(failure(self.path()))
    }

    fn take(&self, name: &str) -> Result<Lock> {
        Lock::take(self.open_lock(name)?).map_err(failure(self.path()))
    }

    fn try_take(&self, name: &str) -> Result<Option<Lock>> {
        Lock::try_take(self.open_lock(name)?).map_err(failure(self.path()))
    }

    fn open_lock(&self, name: &str) -> Result<File> {
        let path = self.path().join(name);
        let file = File::options()
            .create(true)
            .append(true)
            .read(true)
            .open(&path);
        file.map_err(failure(&path))
    }
}
