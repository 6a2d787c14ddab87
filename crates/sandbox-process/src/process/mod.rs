//! Starting a sandbox's processes, and making sure that they end.
//!
//! The caller may have many threads, so everything is planned before `clone`. The copies make system calls only:
//! they never allocate, lock or unwind.

mod child;
mod command_line;
mod exec;
mod helper;
mod identity;
mod join;
mod keeper;
pub mod pause;
pub(crate) mod tree;

use std::ffi::CString;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use nix::errno::Errno;
use nix::poll::{PollFd, PollTimeout};
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::thread::{CapabilitySet, CapabilitySets};

pub use child::{Child, Killer, SHELL_HANDSHAKE, Start, Starting};
pub use exec::{Confine, Executable, Failure, Step};
pub use helper::{Helper, in_helper, start_helper};
pub use identity::Identity;
pub use join::Namespaces;
pub use keeper::Descriptors;
pub use tree::process_of;

/// A path for a system call.
pub fn c_path(path: impl AsRef<Path>) -> sandbox_core::Result<CString> {
    let path = path.as_ref();
    let refusal = |_| sandbox_core::Error::InvalidPolicy(format!("{path:?} holds a NUL byte"));
    CString::new(path.as_os_str().as_bytes()).map_err(refusal)
}

/// A file in memory that holds `content`, positioned at its start.
pub fn memory_file(content: &[u8]) -> io::Result<OwnedFd> {
    // Not through glibc, which lacks it before 2.27. The Java SDK loads on 2.17.
    let mut file = File::from(memfd_create(c"sandbox", MemfdFlags::CLOEXEC)?);
    file.write_all(content)?;
    file.rewind()?;
    Ok(file.into())
}

/// The user namespace that owns a namespace. Joining that one gives the right to join the other.
#[allow(unsafe_code)]
pub(crate) fn owner_of(namespace: &File) -> io::Result<OwnedFd> {
    // SAFETY: the request takes no argument, and returns a new descriptor.
    unsafe {
        let owner = Errno::result(libc::ioctl(namespace.as_raw_fd(), libc::NS_GET_USERNS))?;
        Ok(OwnedFd::from_raw_fd(owner))
    }
}

/// A descriptor that stands for this process, whoever gets its id later.
pub fn open_pidfd(pid: nix::unistd::Pid) -> rustix::io::Result<OwnedFd> {
    let pid = rustix::process::Pid::from_raw(pid.as_raw()).ok_or(rustix::io::Errno::SRCH)?;
    rustix::process::pidfd_open(pid, rustix::process::PidfdFlags::empty())
}

/// Takes every capability from the calling thread, for good.
pub fn drop_capabilities() -> rustix::io::Result<()> {
    let none = CapabilitySet::empty();
    rustix::thread::set_no_new_privs(true)?;
    rustix::thread::set_capabilities(
        None,
        CapabilitySets {
            effective: none,
            permitted: none,
            inheritable: none,
        },
    )
}

/// Waits for events. A signal counts as a wake-up with none.
pub(crate) fn poll(descriptors: &mut [PollFd<'_>], timeout: PollTimeout) -> nix::Result<()> {
    match nix::poll::poll(descriptors, timeout) {
        Ok(_) | Err(Errno::EINTR) => Ok(()),
        Err(error) => Err(error),
    }
}

/// Whether the last [`poll`] reported anything on `descriptor`.
pub(crate) fn is_ready(descriptor: &PollFd<'_>) -> bool {
    descriptor.any().unwrap_or(true)
}
