//! The Linux backends, and the subcommands that only they have.

mod explain;
mod host_commands;
mod lock;
mod opened;
mod shim;

use bwrap::Availability;
use landlock_run::Support;
use sandbox_core::Result;

pub use self::host_commands::{suggest_host_commands, with_host_commands};
pub use self::opened::Opened;

#[derive(clap::Subcommand)]
pub enum Action {
    Lock(lock::Lock),
    /// Run npm, pip, cargo and the like in the sandbox whenever they are typed
    #[command(subcommand)]
    Shim(shim::Shim),
    Explain(Box<explain::Explain>),
    /// Show what this machine can enforce, and how to fix the rest
    Doctor,
}

impl Action {
    pub fn execute(self) -> Result<u8> {
        match self {
            Self::Lock(lock) => lock.execute(),
            Self::Shim(shim) => shim.execute(),
            Self::Explain(explain) => explain.execute(),
            Self::Doctor => doctor(),
        }
    }
}

fn doctor() -> Result<u8> {
    let bubblewrap = match Availability::detect() {
        Availability::Unavailable { reason } => format!("unavailable: {reason}; {}", reason.fix()),
        _ => "available".into(),
    };
    print_line(format_args!(
        "{}\nbwrap backend: {bubblewrap}\nvirtual backend: available",
        Support::detect()
    ))
}

/// Prints a subcommand's answer, and gives the status of success.
fn print_line(text: impl std::fmt::Display) -> Result<u8> {
    crate::print(format!("{text}\n").as_bytes()).map(|()| 0)
}
