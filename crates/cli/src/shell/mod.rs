//! `sandbox shell`

mod completion;
mod prompt;

use std::io::IsTerminal;

use clap::Args;
use sandbox::{Backend, Request, Result};

use crate::interrupt::Interrupts;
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
        let interrupts = Interrupts::catch(is_virtual)?;

        // The virtual bash edits no lines, so each one is a call from here.
        if is_virtual && std::io::stdin().is_terminal() {
            return prompt::read_and_run(interrupts.open(builder)?, &interrupts);
        }

        // A script and not a program, so that it starts from a session's state.
        let mut sandbox = interrupts.open(builder.single_call())?;
        let script = if is_virtual {
            "bash"
        } else {
            // An interactive bash ignores SIGTERM. The `exit` keeps a parent that does not.
            r"PS1='sandbox:\w\$ ' bash --norc; exit"
        };
        let request = Request::script(script).cancelled_by(&interrupts.cancel);
        let exit = run::stream(&mut sandbox, request)?;
        Ok(interrupts.status_after(exit))
    }
}
