//! What a test can ask of the machine. Inside `needs = [...]`, these names are in scope.
//!
//! No probe uses the code under test, so that a fault in that code cannot turn a failure into a skip.

use std::collections::HashMap;
use std::env;
use std::path::Path;
use std::process::{Command, Stdio};

/// Something that a machine may lack.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Need {
    /// See [`program`].
    Program(&'static str),
    /// See [`system`].
    System(&'static str),
    /// Whatever makes a script succeed.
    Probe {
        /// The words that follow "needs" in the reason for a skip.
        what: &'static str,
        /// It runs in `/bin/sh`, in the folder of the suite's package.
        script: &'static str,
    },
    /// A kernel with Landlock, of this ABI or a later one.
    LandlockAbi(i64),
    /// See [`PYTHON`].
    PythonArchive,
    /// Each of these.
    All(&'static [Need]),
}

/// A program on `PATH`, for a test that starts it on the host.
pub const fn program(name: &'static str) -> Need {
    Need::Program(name)
}

/// A program in `/usr/bin` or `/bin`, for a test that starts it in a Linux sandbox, where a user's own may not show.
pub const fn system(name: &'static str) -> Need {
    Need::System(name)
}

/// The virtual backend's Python, for a test that calls [`data_home`](crate::python::data_home).
pub const PYTHON: Need = Need::PythonArchive;

/// User namespaces in which a new `/proc` can be mounted.
pub const NAMESPACES: Need = Need::Probe {
    what: "user namespaces",
    script: "PATH=/usr/bin:/bin; unshare --map-root-user --net --pid --fork --mount-proc true",
};

/// The bubblewrap backend.
pub const BWRAP: Need = Need::All(&[
    program("bwrap"),
    Need::Probe {
        what: "a bubblewrap that can start",
        // `--unshare-all` alone would carry on without a user namespace.
        script: "bwrap --unshare-all --unshare-user --ro-bind / / --proc /proc /bin/sh -c :",
    },
]);

/// The Landlock backend, in its full tier.
pub const LANDLOCK: Need = Need::All(&[Need::LandlockAbi(2), NAMESPACES]);

/// An overlay workspace on a Linux backend. A container's `/tmp` often cannot hold the upper layer.
pub const OVERLAYS: Need = Need::Probe {
    what: "overlayfs in a user namespace, on the temporary folder",
    script: r#"PATH=/usr/bin:/bin
        folder=$(mktemp -d) && cd "$folder" || exit
        trap 'chmod -R u+rwx "$folder"; rm -r "$folder"' EXIT
        mkdir -p lower/a/b upper work merged
        unshare --map-root-user --mount sh -ec '
            mount -t overlay -o userxattr,lowerdir=lower,upperdir=upper,workdir=work overlay merged
            rm -r merged/a'"#,
};

/// The needs that have been looked into, each with the reason why it is not met.
#[derive(Default)]
pub(crate) struct Findings(HashMap<Need, Result<(), String>>);

impl Findings {
    /// Names the first of `needs` that is not met.
    pub(crate) fn check(&mut self, needs: &[Need]) -> Result<(), String> {
        for need in needs {
            if !self.0.contains_key(need) {
                let finding = self.look_into(*need);
                self.0.insert(*need, finding);
            }
            self.0[need].clone()?;
        }
        Ok(())
    }

    fn look_into(&mut self, need: Need) -> Result<(), String> {
        match need {
            Need::Program(name) if is_on_path(name) => Ok(()),
            Need::Program(name) => Err(format!("needs {name} on PATH")),
            // The Landlock backend keeps the caller's `PATH`.
            Need::System(name) if is_in("/usr/bin", name) || is_in("/bin", name) => {
                self.check(&[program(name)])
            }
            Need::System(name) => Err(format!("needs {name} in /usr/bin")),
            Need::Probe { what, script } => probe(what, script),
            Need::LandlockAbi(oldest) if landlock_abi() >= oldest => Ok(()),
            Need::LandlockAbi(oldest) => Err(format!("needs Landlock ABI {oldest}")),
            Need::PythonArchive => crate::python::archive().map(drop),
            Need::All(needs) => self.check(needs),
        }
    }
}

fn is_on_path(name: &str) -> bool {
    let path = env::var_os("PATH").unwrap_or_default();
    env::split_paths(&path).any(|folder| is_in(folder, name))
}

fn is_in(folder: impl AsRef<Path>, name: &str) -> bool {
    let file = format!("{name}{}", env::consts::EXE_SUFFIX);
    folder.as_ref().join(file).is_file()
}

fn probe(what: &str, script: &str) -> Result<(), String> {
    let output = Command::new("/bin/sh")
        .args(["-c", script])
        .stdin(Stdio::null())
        .output()
        .map_err(|error| format!("needs {what}: /bin/sh: {error}"))?;
    if output.status.success() {
        return Ok(());
    }
    match String::from_utf8_lossy(&output.stderr).lines().last() {
        Some(complaint) => Err(format!("needs {what}: {complaint}")),
        None => Err(format!("needs {what}")),
    }
}

/// Negative if the kernel has no Landlock.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
#[allow(clippy::useless_conversion, reason = "a C long may have 32 bits")]
fn landlock_abi() -> i64 {
    const ASK_FOR_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    let abi = unsafe {
        libc::syscall(
            libc::SYS_landlock_create_ruleset,
            std::ptr::null::<u8>(),
            0_usize,
            ASK_FOR_VERSION,
        )
    };
    abi.into()
}

#[cfg(not(target_os = "linux"))]
fn landlock_abi() -> i64 {
    -1
}
