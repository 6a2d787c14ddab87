//! Short-lived processes that share the caller's memory and descriptors. Unlike a thread, one can
//! create or join a user namespace.
#![allow(unsafe_code)]

use std::io;

use nix::sched::CloneFlags;
use nix::unistd::Pid;

use super::keeper::{BlockedSignals, wait};

/// One that has done its work. Dropping it waits until the kernel has cleared up after it.
pub struct Helper(Pid);

impl Drop for Helper {
    fn drop(&mut self) {
        // This fails only if the embedder has reaped it.
        let _ = wait(self.0.as_raw(), 0);
    }
}

/// Runs `action` in a helper, while the calling thread waits.
///
/// # Safety
///
/// `action` must not allocate, lock or panic, and must need little stack.
pub unsafe fn in_helper<T>(
    namespaces: CloneFlags,
    action: impl FnMut() -> io::Result<T>,
) -> io::Result<T> {
    // SAFETY: the caller vouches for `action`.
    let (outcome, _helper) = unsafe { start_helper(namespaces, action) }?;
    outcome
}

/// The same, but it returns as soon as `action` has.
///
/// # Safety
///
/// As for [`in_helper`].
pub unsafe fn start_helper<T>(
    namespaces: CloneFlags,
    mut action: impl FnMut() -> io::Result<T>,
) -> io::Result<(io::Result<T>, Helper)> {
    let mut outcome = Err(io::ErrorKind::Interrupted.into());
    let mut stack = vec![0; 128 * 1024];
    let flags =
        namespaces | CloneFlags::CLONE_VM | CloneFlags::CLONE_VFORK | CloneFlags::CLONE_FILES;
    let body = Box::new(|| {
        outcome = action();
        0
    });
    let _blocked = BlockedSignals::all()?;
    // SAFETY: this thread is suspended until the helper has let go of its memory, so the stack and
    // all that `body` borrows stay its own.
    let helper = unsafe { nix::sched::clone(body, &mut stack, flags, None) }?;
    Ok((outcome, Helper(helper)))
}
