//! The rows of the command table.

use std::cell::RefCell;

use vbash_kernel::{Process, Result, ResultExt};
use vbash_toolkit::framework::{Command, Spelling};

use crate::engine::Halt;
use crate::{PythonRuntime, RuntimeError, start, system};

/// `python`, `python3`, `python3.14` and `sqlite3`.
pub const COMMANDS: &[&dyn Command] = &[
    &Interpreted::python("python"),
    &Interpreted::python("python3"),
    &Interpreted::python("python3.14"),
    &Interpreted {
        name: "sqlite3",
        summary: "Run SQL on an SQLite database",
        first_arguments: &["-I", "-c", SQLITE_SHELL],
    },
];

const SQLITE_SHELL: &str = "import sys, _vbash.sqlite_shell as s; sys.exit(s.main(sys.argv[1:]))";
/// As a shell's, for a program that is missing and for one that cannot be run.
const NOT_FOUND: u8 = 127;
const NOT_RUNNABLE: u8 = 126;

/// What a sandbox has of Python.
#[derive(Clone)]
pub struct Provision {
    /// Without one, the commands say that it is not installed.
    pub runtime: Option<PythonRuntime>,
    /// How the user of this front end installs one, such as ``run `sandbox runtime install python` ``.
    /// It ends the message about a runtime that is missing, damaged or outdated.
    pub fix: String,
}

#[derive(Default)]
struct Slot(RefCell<Option<Provision>>);

impl Provision {
    /// Gives it to the call of `process`.
    pub fn admit(&self, process: &Process) {
        process.shared::<Slot>().0.replace(Some(self.clone()));
    }
}

/// A command that CPython runs. It reads its own options.
struct Interpreted {
    name: &'static str,
    summary: &'static str,
    first_arguments: &'static [&'static str],
}

impl Interpreted {
    const fn python(name: &'static str) -> Self {
        Self {
            name,
            summary: "Run a Python program",
            first_arguments: &[],
        }
    }

    fn complain(&self, process: &Process, message: &str) -> Result<()> {
        let line = format!("{}: {message}\n", self.name);
        let written = process
            .fd(2)
            .and_then(|file| file.write_all(line.as_bytes()));
        written.optional().map(drop)
    }

    /// Ends the process as a real interpreter's crash would, and says why.
    fn crash(&self, process: &Process, cause: &dyn std::fmt::Display) -> Result<u8> {
        self.complain(process, &format!("the interpreter crashed: {cause}"))?;
        system::die_of(process, "SEGV")?;
        Ok(1)
    }
}

impl Command for Interpreted {
    fn name(&self) -> &'static str {
        self.name
    }

    fn summary(&self) -> &'static str {
        self.summary
    }

    fn options(&self) -> Vec<Spelling> {
        Vec::new()
    }

    fn run(&self, process: &Process, args: Vec<Vec<u8>>) -> Result<u8> {
        let provision = process.shared::<Slot>().0.borrow().clone();
        let (runtime, fix) = provision.map_or_else(Default::default, |it| (it.runtime, it.fix));
        let runtime = runtime.ok_or(RuntimeError::Missing);
        let loaded = match runtime.and_then(|runtime| runtime.load()) {
            Ok(loaded) => loaded,
            Err(error) => {
                self.complain(process, &format!("{error}; {fix}"))?;
                let is_missing = matches!(error, RuntimeError::Missing);
                return Ok(if is_missing { NOT_FOUND } else { NOT_RUNNABLE });
            }
        };

        let first = std::iter::once(&self.name).chain(self.first_arguments);
        let argv = first.map(|&word| word.into()).chain(args).collect();
        match start::run(process, &loaded, argv) {
            Ok(()) => Ok(0),
            Err(Halt::Exited(status)) => Ok(status),
            Err(Halt::Replaced(launch)) => launch.replace(process),
            Err(Halt::Kernel(vbash_kernel::Error::Stopped)) => Err(vbash_kernel::Error::Stopped),
            Err(Halt::Kernel(error)) => self.crash(process, &error),
            Err(Halt::Crashed(error)) => self.crash(process, &error.root_cause()),
        }
    }
}
