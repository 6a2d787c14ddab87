//! The runtime that `python3` and `sqlite3` need. It is prepared once, in a folder of the host.
//!
//! ```no_run
//! use vbash::python::Installer;
//! use vbash::{Sandbox, Vbash};
//!
//! let runtime = Installer::new().install()?;
//! let mut bash = Vbash::builder().python(runtime).build()?;
//! assert_eq!(bash.exec("python3 -c 'print(6 * 7)'")?.stdout_text(), "42\n");
//! # Ok::<(), vbash::Error>(())
//! ```

mod install;

use std::path::PathBuf;

pub use install::{Installer, Progress};
use sandbox_core::{Policy, Remedy, Wording};
use sandbox_guard::names::PYTHON_RUNTIME;
use vbash_python::Provision;
pub use vbash_python::{ARCHIVE, Archive, PythonRuntime, RuntimeError, Stage};

/// Where the user's own runtime is kept: `sandbox/python` in `XDG_DATA_HOME`, or else in
/// `~/.local/share`. `None` if the home is unknown.
pub fn default_folder() -> Option<PathBuf> {
    sandbox_guard::home::python_folder()
}

/// Keeps the commands under `policy` away from the folder of `runtime`.
#[doc(hidden)]
pub fn guard(runtime: &PythonRuntime, policy: &mut Policy) {
    let folder = runtime.folder().to_owned();
    let runtimes = &mut policy.paths.runtimes;
    // The state folder is always guarded.
    if Some(&folder) != default_folder().as_ref() && !runtimes.contains(&folder) {
        runtimes.push(folder);
    }
}

/// The same runtime by an absolute path, so that the folder that is guarded stays the one that is read.
#[doc(hidden)]
pub fn anchored(runtime: PythonRuntime) -> PythonRuntime {
    if runtime.folder().is_absolute() {
        return runtime;
    }
    std::path::absolute(runtime.folder()).map_or(runtime, PythonRuntime::at)
}

/// Whether there is a runtime's file. It is not read, so it may yet be refused.
#[allow(clippy::disallowed_methods, reason = "the runtime is the host's")]
pub(crate) fn is_installed(provision: &Provision) -> bool {
    let runtime = provision.runtime.as_ref();
    runtime.is_some_and(|runtime| runtime.folder().join(PYTHON_RUNTIME).is_file())
}

/// The line of `explain`.
pub(crate) fn explanation(provision: &Provision) -> String {
    match &provision.runtime {
        Some(runtime) if is_installed(provision) => {
            format!(
                "python3: built in, with the runtime in {}",
                runtime.folder().display()
            )
        }
        _ => format!("python3: {}; {}", RuntimeError::Missing, provision.fix),
    }
}

pub(crate) fn provision(runtime: Option<PythonRuntime>, wording: Wording) -> Provision {
    let mut fix = wording(&Remedy::InstallPython);
    if runtime.is_none() {
        fix.push_str(", and pass it to `Builder::python`");
    }
    Provision { runtime, fix }
}
