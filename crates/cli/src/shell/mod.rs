//! `sandbox shell`

mod completion;

use std::io::IsTerminal;

use clap::Args;
use rustyline::{CompletionType, Config, Editor, error::ReadlineError, history::MemHistory};
use sandbox_core::{CancelHandle, Error, Exit, Request, Result};

use self::completion::Helper;
use crate::backend::{Calls, Opened};
use crate::interrupt::cancel_on_interrupt;
use crate::options::Options;
use crate::values::Backend;
use crate::{report, run};

/// Start an interactive shell in a sandbox
#[derive(Args)]
pub struct Shell {
    #[command(flatten)]
    options: Options,
}

impl Shell {
    pub fn execute(self) -> Result<u8> {
        let options = self.options.with_policy_file()?;
        let backend = options.backend.unwrap_or(Backend::Virtual);
        let mut opened = Opened::new(
            backend,
            &options,
            options.policy(backend, false)?,
            Calls::One,
        )?;
        if backend == Backend::Virtual && std::io::stdin().is_terminal() {
            return converse(opened);
        }
        // As a script, so that the shell starts from a session's state.
        let request = Request::script(if backend == Backend::Virtual {
            "bash"
        } else {
            "PS1='sandbox:\\w\\$ ' bash --norc"
        });
        if backend == Backend::Virtual {
            cancel_on_interrupt(request.cancel.clone())?;
        }
        run::stream(&mut opened, request).map(Exit::status)
    }
}

fn converse(opened: Opened) -> Result<u8> {
    let failed =
        |error: ReadlineError| Error::io("cannot read the terminal", std::io::Error::other(error));
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .build();
    let mut editor = Editor::with_history(config, MemHistory::new()).map_err(failed)?;
    editor.set_helper(Some(Helper::new(opened)));
    let cancel = CancelHandle::new();
    cancel_on_interrupt(cancel.clone())?;

    let (mut script, mut status) = (String::new(), 0);
    loop {
        let prompt = editor
            .helper()
            .filter(|_| script.is_empty())
            .map_or("> ".into(), Helper::prompt);
        match editor.readline(&prompt) {
            Ok(line) => script += &line,
            Err(ReadlineError::Interrupted) => script.clear(),
            Err(ReadlineError::Eof) if script.is_empty() => return Ok(status),
            Err(ReadlineError::Eof) => {
                report::say("the command is not finished, so it did not run");
                script.clear();
            }
            Err(error) => return Err(failed(error)),
        }
        if vbash::analysis::is_unfinished(script.as_bytes()) {
            script.push('\n');
        } else if let Some(helper) = editor.helper().filter(|_| !script.trim().is_empty()) {
            cancel.reset();
            let mut opened = helper.opened.borrow_mut();
            let exit = run::stream(
                &mut opened,
                Request::script(script.as_str()).cancelled_by(&cancel),
            )?;
            status = exit.status();
            if opened.as_virtual().is_some_and(vbash::Vbash::has_exited) {
                return Ok(status);
            } else if exit == Exit::Cancelled {
                crate::print(b"\n")?;
            }
            drop(opened);
            editor
                .add_history_entry(std::mem::take(&mut script))
                .map_err(failed)?;
        }
    }
}
