//! What this machine lets the backend enforce, found by trying.
#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::{fmt, io, ptr, thread};

use nix::mount::{MsFlags, mount};
use nix::sched::CloneFlags;
use sandbox_core::{Error, Result};
use sandbox_process::kernel;
use sandbox_process::process::{Helper, start_helper};

use crate::namespace_fixes::Block;
use crate::{confine, fallback};

const LANDLOCK_CREATE_RULESET_VERSION: u32 = 1;

static DETECTED: OnceLock<Support> = OnceLock::new();

/// The kernel features that this process may use. As text, it is a report with the fix for whatever is missing.
#[derive(Debug)]
pub struct Support {
    landlock_abi: u8,
    namespaces: io::Result<()>,
}

impl Support {
    /// Tries the features, once in the life of the process.
    pub fn detect() -> &'static Self {
        // Its mounts are slow to go, and other threads need not wait for that.
        let mut helper = None;
        DETECTED.get_or_init(|| Self {
            landlock_abi: landlock_abi(),
            namespaces: try_namespaces(&mut helper),
        })
    }

    /// Begins to try them on another thread, so that [`detect`](Self::detect) finds the answer.
    pub(crate) fn detect_in_background() {
        if DETECTED.get().is_none() {
            // Without that thread, the first to ask does the work.
            let _ = thread::Builder::new().spawn(Self::detect);
        }
    }

    /// The kernel's Landlock ABI, or 0 if it has none.
    pub fn landlock_abi(&self) -> u8 {
        self.landlock_abi
    }

    /// Whether user namespaces can be used, as the full tier does.
    pub fn has_namespaces(&self) -> bool {
        self.namespaces.is_ok()
    }

    /// Whether either tier can run.
    pub fn is_usable(&self) -> bool {
        let has_tier = self.has_namespaces() || self.landlock_abi >= confine::OLDEST_ABI as u8;
        has_tier && self.check_calls().is_ok()
    }

    /// Fails if the kernel lacks a system call that this machine's tier needs.
    fn check_calls(&self) -> Result<()> {
        if self.has_namespaces() {
            kernel::require(kernel::MOUNTS)?;
            return kernel::require(kernel::PROCESSES);
        }
        kernel::require(kernel::PROCESSES)?;
        fallback::check_supervision()
    }
}

impl fmt::Display for Support {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let has_landlock = self.landlock_abi >= confine::OLDEST_ABI as u8;
        match self.landlock_abi {
            abi if has_landlock => writeln!(f, "Landlock: ABI {abi}")?,
            _ => writeln!(f, "Landlock: missing or too old; {}", confine::LANDLOCK_FIX)?,
        }
        match &self.namespaces {
            Ok(()) => writeln!(f, "user namespaces: available")?,
            Err(error) => writeln!(
                f,
                "user namespaces: blocked ({error})\n{}",
                namespace_fixes()
            )?,
        }
        if let Err(Error::Unavailable { reason, fix }) = self.check_calls() {
            return write!(f, "landlock backend: unavailable: {reason}; {fix}");
        }
        f.write_str(match (self.has_namespaces(), has_landlock) {
            (true, true) => "landlock backend: full tier",
            (true, false) => "landlock backend: full tier, once the gap `landlock` is accepted",
            (false, true) => {
                "landlock backend: fallback tier; the first run says how to accept its gaps"
            }
            (false, false) => "landlock backend: unavailable",
        })
    }
}

fn landlock_abi() -> u8 {
    // SAFETY: with this flag the call reads no attributes.
    let abi = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            ptr::null::<u8>(),
            0,
            LANDLOCK_CREATE_RULESET_VERSION,
        )
    };
    abi.try_into().unwrap_or(0)
}

/// Ubuntu lets the namespaces be created and then refuses their use, and containers refuse only a new `/proc`.
fn try_namespaces(helper: &mut Option<Helper>) -> io::Result<()> {
    let identity = sandbox_process::process::Identity::current();
    let attempt = || {
        identity.map()?;
        let flags = MsFlags::MS_NOSUID | MsFlags::MS_NODEV | MsFlags::MS_NOEXEC;
        Ok(mount(
            Some(c"proc"),
            c"/proc",
            Some(c"proc"),
            flags,
            None::<&std::ffi::CStr>,
        )?)
    };
    let namespaces = CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID;
    // SAFETY: `attempt` makes system calls and nothing else.
    let (outcome, ending) = unsafe { start_helper(namespaces, attempt) }?;
    *helper = Some(ending);
    outcome
}

/// This machine's fix comes first. The signs can mislead, so the others follow.
fn namespace_fixes() -> String {
    let here = Block::here();
    let mut lines = Vec::new();
    for block in &here {
        lines.push(format!("  On this machine, {}", block.fix()));
    }
    if !here.is_empty() {
        lines.push("  If that does not help:".into());
    }
    for block in Block::ALL.iter().filter(|block| !here.contains(block)) {
        lines.push(format!("  {}, {}", block.place(), block.fix()));
    }
    lines.join("\n")
}
