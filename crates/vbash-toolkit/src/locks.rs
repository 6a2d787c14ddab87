//! Advisory locks on whole files, among the processes of one sandbox.

use std::cell::RefCell;
use std::time::Duration;

use vbash_kernel::{File, Lease, Metadata, Pid, Process, Result, WeakFile};

/// Closing a file wakes nobody, so a waiting process looks again this often.
pub const POLL: Duration = Duration::from_millis(2);

/// The lock that is wanted.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Request {
    /// One that nobody else may have.
    #[default]
    Exclusive,
    /// One that others may have too.
    Shared,
    /// None.
    Unlock,
}

/// Whose a lock is. As on Linux, locks of the two kinds do not meet.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Owner {
    /// One opening of the file, as with `flock`.
    Opening,
    /// A process, as with `lockf`.
    Process(Pid),
}

/// It lasts until the last descriptor for its opening is closed, or the process that owns it ends.
struct Lock {
    opening: WeakFile,
    owner: Owner,
    file: Metadata,
    request: Request,
    _lease: Lease,
}

impl Lock {
    fn is_held(&self, process: &Process) -> bool {
        let has_owner = match self.owner {
            Owner::Opening => true,
            Owner::Process(pid) => process.kill(pid, None).is_ok(),
        };
        has_owner && self.opening.upgrade().is_some()
    }
}

#[derive(Default)]
struct Locks(RefCell<Vec<Lock>>);

/// Takes, changes or gives up a lock, and tells whether it could.
pub fn try_lock(process: &Process, opening: &File, owner: Owner, request: Request) -> Result<bool> {
    let file = opening.metadata()?;
    let is_own = |lock: &Lock| match owner {
        _ if lock.owner != owner => false,
        Owner::Opening => lock.opening.upgrade().is_some_and(|it| it.is_same(opening)),
        Owner::Process(_) => lock.file.is_same_file(&file),
    };
    let conflicts = |lock: &Lock| {
        let is_same_kind = (lock.owner == Owner::Opening) == (owner == Owner::Opening);
        let excludes = [lock.request, request].contains(&Request::Exclusive);
        is_same_kind && excludes && lock.file.is_same_file(&file) && !is_own(lock)
    };

    let locks = process.shared_with_jobs::<Locks>();
    let mut locks = locks.0.borrow_mut();
    locks.retain(|lock| lock.is_held(process));
    let is_free = request == Request::Unlock || !locks.iter().any(conflicts);
    // `flock` gives the old lock up even if it does not get the new one.
    if is_free || owner == Owner::Opening {
        locks.retain(|lock| !is_own(lock));
    }
    if is_free && request != Request::Unlock {
        locks.push(Lock {
            opening: opening.downgrade(),
            owner,
            file,
            request,
            _lease: Lease::new(size_of::<Lock>())?,
        });
    }
    Ok(is_free)
}
