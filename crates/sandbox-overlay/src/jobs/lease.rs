//! Having a file to ourselves, among processes that know nothing of us.

use std::fs::File;

/// Nobody else has the file open, and whoever opens it waits until this is dropped.
#[cfg_attr(not(target_os = "linux"), expect(dead_code))]
pub(super) struct Lease<'a>(&'a File);

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod linux {
    use std::ffi::c_int;
    use std::os::fd::AsRawFd;

    use super::{File, Lease};

    /// The crate libc lacks it for most targets.
    const F_SETSIG: c_int = 10;

    impl<'a> Lease<'a> {
        pub fn take(file: &'a File) -> Option<Self> {
            // An opener has the kernel signal us. The usual SIGIO would end this process.
            let is_taken =
                set(file, F_SETSIG, libc::SIGURG) && set(file, libc::F_SETLEASE, libc::F_WRLCK);
            is_taken.then(|| Self(file))
        }
    }

    /// Closing alone would leave it while a forked child shares the descriptor.
    impl Drop for Lease<'_> {
        fn drop(&mut self) {
            set(self.0, libc::F_SETLEASE, libc::F_UNLCK);
        }
    }

    fn set(file: &File, command: c_int, value: c_int) -> bool {
        // SAFETY: the descriptor is open, and both commands take a plain number.
        unsafe { libc::fcntl(file.as_raw_fd(), command, value) == 0 }
    }
}

#[cfg(not(target_os = "linux"))]
impl<'a> Lease<'a> {
    pub fn take(_file: &'a File) -> Option<Self> {
        None
    }
}
