//! `sandbox lock`

use std::io::{IsTerminal, Write};
use std::path::PathBuf;

use landlock_run::lock;
use sandbox_core::{Error, Result};

use super::print_line;

const BAR_WIDTH: usize = 40;

/// Record node_modules, .venv and vendor, so that a run refuses them once they have changed
#[derive(clap::Args)]
pub struct Lock {
    /// Only compare them with the record
    #[arg(long)]
    check: bool,

    /// The project
    #[arg(long, value_name = "DIR", default_value = ".")]
    workspace: PathBuf,
}

impl Lock {
    pub fn execute(self) -> Result<u8> {
        if !self.check {
            let summary = with_progress_bar(|progress| lock::create(&self.workspace, progress))?;
            return print_line(format_args!(
                "locked {} entries, sha256 {}",
                summary.entries, summary.digest
            ));
        }
        match with_progress_bar(|progress| lock::check(&self.workspace, progress))? {
            None => Err(Error::InvalidRequest(
                "this project has no lock; run `sandbox lock`".into(),
            )),
            Some(changes) if changes.is_empty() => print_line("the dependencies match the lock"),
            Some(changes) => Err(Error::InvalidRequest(lock::describe(&changes))),
        }
    }
}

fn with_progress_bar<T>(work: impl FnOnce(lock::Progress<'_>) -> T) -> T {
    if !std::io::stderr().is_terminal() {
        return work(&|_, _| {});
    }
    let outcome = work(&|done, total| {
        let filled = |done: usize| done * BAR_WIDTH / total;
        if filled(done) > filled(done - 1) {
            write!(
                std::io::stderr(),
                "\rhashing [{:BAR_WIDTH$}] {done}/{total}",
                "#".repeat(filled(done))
            )
            .ok();
        }
    });
    write!(std::io::stderr(), "\r\x1b[K").ok();
    outcome
}
