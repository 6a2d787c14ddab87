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
use sandbox_core::{Remedy, Wording};
use vbash_python::Provision;
pub use vbash_python::{ARCHIVE, Archive, PythonRuntime, RuntimeError, Stage};

/// Where the user's own runtime is kept: `sandbox/python` in `XDG_DATA_HOME`, or else in
/// `~/.local/share`. `None` if the home is unknown.
pub fn default_folder() -> Option<PathBuf> {
    sandbox_guard::home::python_folder()
}

pub(crate) fn provision(runtime: Option<PythonRuntime>, wording: Wording) -> Provision {
    let mut fix = wording(&Remedy::InstallPython);
    if runtime.is_none() {
        fix.push_str(", and pass it to `Builder::python`");
    }
    Provision { runtime, fix }
}
