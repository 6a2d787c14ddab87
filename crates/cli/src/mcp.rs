//! `sandbox mcp`

use clap::Args;
use sandbox::{Backend, Exit, Result};

use crate::interrupt::Interrupts;
use crate::open;
use crate::options::Options;

#[derive(Args)]
#[command(
    after_help = "Example:\n  sandbox mcp --workspace ~/project:overlay --session ~/project.session"
)]
pub struct Mcp {
    #[command(flatten)]
    options: Options,
}

impl Mcp {
    pub fn execute(self) -> Result<u8> {
        let config = self.options.config(Backend::Virtual)?;
        let interrupts = Interrupts::catch(config.backend == Some(Backend::Virtual))?;
        let sandbox = interrupts.open(open::builder(config)?)?;
        interrupts.watch_on_a_thread()?;
        sandbox_mcp::serve(sandbox, &interrupts.cancel)?;
        if interrupts.cancel.is_cancelled() {
            return Ok(interrupts.status_after(Exit::Cancelled));
        }
        Ok(crate::SUCCESS)
    }
}
