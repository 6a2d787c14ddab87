//! `sandbox mcp`

use clap::Args;
use sandbox_core::{Result, Sandbox};

use crate::backend::{Calls, Opened};
use crate::options::Options;
use crate::values::Backend;

/// Serve a sandbox to an agent, by the Model Context Protocol on standard input and output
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
        let options = self.options.with_policy_file()?;
        let backend = options.backend.unwrap_or(Backend::Virtual);
        sandbox_mcp::serve(Opened::new(
            backend,
            &options,
            options.policy(backend, false)?,
            Calls::Many,
        )?)
        .map(|()| 0)
    }
}

impl sandbox_mcp::Host for Opened {
    fn sandbox(&mut self) -> &mut dyn Sandbox {
        self.sandbox()
    }

    fn save(&self) -> Result<()> {
        self.save()
    }
}
