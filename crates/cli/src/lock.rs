//! `sandbox lock`

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use sandbox::{Error, Remedy, Result, lock};

use crate::report;

const BAR_WIDTH: usize = 40;

#[derive(clap::Args)]
pub struct Lock {
    /// Only compare them with the record
    #[arg(long)]
    check: bool,

    /// Forget the record, so that runs no longer check them
    #[arg(long, conflicts_with = "check")]
    remove: bool,

    /// Any folder of the project
    #[arg(long, value_name = "DIR", default_value = ".")]
    workspace: PathBuf,
}

impl Lock {
    pub fn execute(self) -> Result<u8> {
        if self.check {
            self.check()
        } else if self.remove {
            self.remove()
        } else {
            self.create()
        }
    }

    fn create(&self) -> Result<u8> {
        if let Some(root) = sandbox::project::find(&self.workspace)? {
            crate::projects::note(&root)?;
        }
        let summary = with_progress_bar(|progress| lock::create(&self.workspace, progress))?;
        match summary.changes.as_deref() {
            None | Some([]) => {}
            Some(changes) => report::say(format_args!(
                "changed since the last lock:\n  {}",
                lock::describe(changes).join("\n  ")
            )),
        }
        report::answer(format_args!(
            "locked {} entries, sha256 {}",
            summary.entries, summary.digest
        ))
    }

    fn check(&self) -> Result<u8> {
        match with_progress_bar(|progress| lock::check(&self.workspace, progress))? {
            None => Err(Error::refused("this project has no lock", Remedy::Lock)),
            Some(changes) if changes.is_empty() => {
                report::answer("the dependencies match the lock")
            }
            Some(changes) => Err(lock::refusal(&self.workspace, &changes)),
        }
    }

    fn remove(&self) -> Result<u8> {
        if lock::remove(&self.workspace)? {
            report::answer("removed the lock")
        } else {
            report::answer("this project has no lock")
        }
    }
}

fn with_progress_bar<T>(work: impl FnOnce(lock::Progress<'_>) -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work(&|_, _| {});
    }
    let outcome = work(&draw_bar);
    // Erases the bar. Failing to draw one is no reason to fail the work.
    let _ = write!(std::io::stderr(), "\r\x1b[K");
    outcome
}

fn draw_bar(done: usize, total: usize) {
    let filled = done * BAR_WIDTH / total;
    let filled_before = (done - 1) * BAR_WIDTH / total;
    // Drawing it for each of 50,000 files would take longer than hashing them.
    if filled > filled_before {
        let bar = "#".repeat(filled);
        let _ = write!(
            std::io::stderr(),
            "\rhashing [{bar:BAR_WIDTH$}] {done}/{total}"
        );
    }
}
