//! `sandbox runtime`: installing what the virtual backend's `python3` and `sqlite3` run on.

mod display;

use std::path::PathBuf;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use clap::{Subcommand, ValueEnum};
use sandbox::python::{ARCHIVE, Installer, Progress, PythonRuntime, Stage};
use sandbox::{Error, Exit, Result};

use self::display::Display;
use crate::interrupt::Interrupts;
use crate::report;

/// How often the display moves, and a signal is looked for.
const TICK: Duration = Duration::from_millis(80);

#[derive(Subcommand)]
pub enum Action {
    /// Fetch a runtime, check it, and prepare it in the state folder
    Install {
        runtime: Runtime,
        /// Take the archive from this file, and use no network
        #[arg(long, value_name = "FILE")]
        from: Option<PathBuf>,
    },
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Runtime {
    /// CPython and SQLite, for python3 and sqlite3
    Python,
}

enum News {
    Step(Progress),
    Done(Result<PythonRuntime>),
}

impl Action {
    pub fn execute(self) -> Result<u8> {
        let Self::Install {
            runtime: Runtime::Python,
            from,
        } = self;
        match from {
            Some(file) => install(Installer::new().archive_file(file)),
            None => install(Installer::new()),
        }
    }
}

fn install(installer: Installer) -> Result<u8> {
    let interrupts = Interrupts::catch(false)?;
    let news = start(installer)?;
    let mut display = Display::new();
    let mut last_step = None;
    let outcome = loop {
        match news.recv_timeout(TICK) {
            Ok(News::Step(step)) => display.show(*last_step.insert(step)),
            Ok(News::Done(outcome)) => break outcome,
            Err(RecvTimeoutError::Timeout) => display.tick(),
            Err(RecvTimeoutError::Disconnected) => {
                break Err(Error::Internal("the installation crashed".into()));
            }
        }
        // Only the last stage writes, so that one is left to finish.
        let is_writing = last_step == Some(Progress::Preparing(Stage::Starting));
        if interrupts.cancel.is_cancelled() && !is_writing {
            drop(display);
            report::say("interrupted; nothing was installed");
            return Ok(interrupts.status_after(Exit::Cancelled));
        }
    };
    drop(display);

    let runtime = match (outcome, last_step) {
        (Err(error), Some(Progress::Downloading { .. })) => return Err(with_offline_way(error)),
        (outcome, _) => outcome?,
    };
    let folder = runtime.folder().display();
    match last_step {
        Some(_) => report::answer(format_args!("installed the Python runtime in {folder}")),
        None => report::answer(format_args!(
            "the Python runtime is already installed in {folder}"
        )),
    }
}

/// Compiling cannot be interrupted, so it gets a thread that the process may leave behind.
fn start(installer: Installer) -> Result<mpsc::Receiver<News>> {
    let (sender, receiver) = mpsc::channel();
    let work = move || {
        let tell = |news| drop(sender.send(news));
        let outcome = installer.install_with_progress(|step| tell(News::Step(step)));
        tell(News::Done(outcome));
    };
    std::thread::Builder::new()
        .stack_size(8 << 20)
        .spawn(work)
        .map_err(|error| Error::io("cannot start a thread", error))?;
    Ok(receiver)
}

fn with_offline_way(error: Error) -> Error {
    let (name, version) = (ARCHIVE.name, ARCHIVE.version);
    Error::InvalidRequest(format!(
        "{error}; try again, or fetch it another way and pass --from {name}-{version}.crate"
    ))
}
