//! What this machine lets the backend enforce, found by trying.
#![allow(unsafe_code)]

use std::sync::OnceLock;
use std::{fmt, fs, io, ptr};

use nix::mount::{MsFlags, mount};
use nix::sched::CloneFlags;
use sandbox_process::process::in_helper;

use crate::confine;

const LANDLOCK_CREATE_RULESET_VERSION: u32 = 1;

/// The kernel features that this process may use. As text, it is a report with the fix for whatever is missing.
#[derive(Debug)]
pub struct Support {
    landlock_abi: u8,
    namespaces: io::Result<()>,
}

impl Support {
    /// Tries the features, once in the life of the process.
    pub fn detect() -> &'static Self {
        static DETECTED: OnceLock<Support> = OnceLock::new();
        DETECTED.get_or_init(|| Self {
            landlock_abi: landlock_abi(),
            namespaces: try_namespaces(),
        })
    }

    /// The kernel's Landlock ABI, or 0 if it has none.
    pub fn landlock_abi(&self) -> u8 {
        self.landlock_abi
    }

    /// Whether the full tier can run.
    pub fn has_namespaces(&self) -> bool {
        self.namespaces.is_ok()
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
        f.write_str(match (self.has_namespaces(), has_landlock) {
            (true, true) => "landlock backend: full tier",
            (true, false) => "landlock backend: full tier, once the gap `landlock` is accepted",
            (false, true) => {
                "landlock backend: fallback tier; each run names the gaps that must be accepted"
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
fn try_namespaces() -> io::Result<()> {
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
    // SAFETY: `attempt` makes system calls and nothing else.
    unsafe {
        in_helper(
            CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWNS | CloneFlags::CLONE_NEWPID,
            attempt,
        )
    }
}

fn namespace_fixes() -> String {
    let setting = |name: &str| {
        fs::read_to_string(format!("/proc/sys/{name}"))
            .unwrap_or_default()
            .trim()
            .to_owned()
    };
    let program = std::env::current_exe().unwrap_or_else(|_| "/usr/local/bin/sandbox".into());
    let mut fixes = Vec::new();
    if setting("user/max_user_namespaces") == "0" {
        fixes.push("  Run: sudo sysctl user.max_user_namespaces=15000".to_owned());
    }
    if setting("kernel/unprivileged_userns_clone") == "0" {
        fixes.push("  Run: sudo sysctl kernel.unprivileged_userns_clone=1".to_owned());
    }
    fixes.push(
        "  In Docker, add: --security-opt seccomp=unconfined --security-opt systempaths=unconfined"
            .to_owned(),
    );
    fixes.push(format!(
        "  On Ubuntu 24.04 and later, save this as /etc/apparmor.d/sandbox and run `sudo systemctl reload apparmor`:
    abi <abi/4.0>,
    include <tunables/global>
    profile sandbox {program:?} flags=(unconfined) {{
      userns,
    }}"
    ));
    fixes.join("\n")
}
