//! `sandbox mcp`

use clap::Args;
use sandbox::{Backend, Result};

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
        sandbox_mcp::serve(open::builder(config)?.open()?)?;
        Ok(crate::SUCCESS)
    }
}
