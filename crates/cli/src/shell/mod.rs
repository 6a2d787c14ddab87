//! `sandbox shell`

mod completion;
mod prompt;

use std::io::IsTerminal;

use clap::Args;
use sandbox::{Backend, Child, Handle, Request, Result, Sandbox};

use crate::interrupt::Interrupts;
use crate::options::Options;
use crate::{open, report, run};

#[derive(Args)]
pub struct Shell {
    #[command(flatten)]
    options: Options,
}

impl Shell {
    pub fn execute(self) -> Result<u8> {
        let config = self.options.config(Backend::Virtual)?;
        let is_virtual = config.backend == Some(Backend::Virtual);
        let builder = open::for_developer(config, open::Work::Anything)?;
        let interrupts = Interrupts::catch(is_virtual)?;

        // The virtual bash edits no lines, so each one is a call from here.
        if is_virtual && std::io::stdin().is_terminal() {
            let mut sandbox = interrupts.open(builder)?;
            let status = prompt::read_and_run(&mut sandbox, &interrupts)?;
            tell_of_jobs(&sandbox);
            return Ok(status);
        }

        // A script and not a program, so that it starts from a session's state.
        let mut sandbox = interrupts.open(builder.single_call())?;
        let script = if is_virtual {
            "bash"
        } else {
            // An interactive bash ignores SIGTERM. The `exit` keeps a parent that does not.
            r"PS1='sandbox:\w\$ ' bash --norc; exit"
        };
        // The shell's end must not wait for a server.
        let request = Request::script(script).leave_jobs();
        let exit = run::stream(&mut sandbox, request.cancelled_by(&interrupts.cancel))?;
        tell_of_jobs(&sandbox);
        Ok(interrupts.status_after(exit))
    }
}

/// Dropping the sandbox ends its jobs, whose work is then not finished.
fn tell_of_jobs(sandbox: &Handle) {
    if sandbox.jobs().iter().any(Child::is_running) {
        report::say(
            "the jobs that are still running end with the shell; to let them finish, use `wait`",
        );
    }
}
