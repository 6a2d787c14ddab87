//! `sandbox shell`

mod completion;
mod prompt;

use std::io::IsTerminal;

use clap::Args;
use sandbox::{Backend, Request, Result};

use crate::interrupt::cancel_on_interrupt;
use crate::options::Options;
use crate::{open, run};

#[derive(Args)]
pub struct Shell {
    #[command(flatten)]
    options: Options,
}

impl Shell {
    pub fn execute(self) -> Result<u8> {
        let config = self.options.config(Backend::Virtual)?;
        let is_virtual = config.backend == Some(Backend::Virtual);
        let builder = open::builder(config)?;

        // The virtual bash edits no lines, so each one is a call from here.
        if is_virtual && std::io::stdin().is_terminal() {
            return prompt::read_and_run(builder.open()?);
        }

        // A script and not a program, so that it starts from a session's state.
        let mut sandbox = builder.single_call().open()?;
        let request = if is_virtual {
            let request = Request::script("bash");
            cancel_on_interrupt(request.cancel.clone())?;
            request
        } else {
            Request::script(r"PS1='sandbox:\w\$ ' bash --norc")
        };
        Ok(run::stream(&mut sandbox, request)?.status())
    }
}
