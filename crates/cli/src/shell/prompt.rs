//! The virtual shell on a terminal: reading commands, and running each as a call.

use rustyline::error::ReadlineError;
use rustyline::history::MemHistory;
use rustyline::{CompletionType, Editor};
use sandbox::{Error, Exit, Handle, Request, Result, Sandbox, analysis};

use super::completion::Helper;
use crate::interrupt::{Interrupts, ending_status};
use crate::{report, run};

type LineEditor = Editor<Helper, MemHistory>;

/// Runs commands until `exit`, the end of input, SIGTERM or SIGHUP, and gives the
/// status to exit with.
pub fn read_and_run(sandbox: &mut Handle, interrupts: &Interrupts) -> Result<u8> {
    let settings = rustyline::Config::builder()
        .completion_type(CompletionType::List)
        .build();
    let mut editor = LineEditor::with_history(settings, MemHistory::new()).map_err(failure)?;
    let _terminal = interrupts.end_input_too()?;
    let cancel = &interrupts.cancel;

    let mut status = 0;
    while ending_status().is_none()
        && let Some(script) = read_command(&mut editor, sandbox)?
    {
        if script.trim().is_empty() {
            continue;
        }
        cancel.reset();
        // After the reset, which forgets every signal.
        if ending_status().is_some() {
            break;
        }
        let request = Request::script(script.as_str())
            .interactive()
            .leave_jobs()
            .cancelled_by(cancel);
        let exit = run::stream(sandbox, request)?;
        status = exit.status();
        if sandbox.has_exited() {
            break;
        }
        // The terminal has echoed `^C`, and the prompt needs a line of its own.
        if exit == Exit::Cancelled {
            report::print(b"\n")?;
        }
        editor.add_history_entry(script).map_err(failure)?;
    }
    Ok(ending_status().unwrap_or(status))
}

/// The lines of one whole command, or `None` at the end of input. One that the
/// user gave up is empty.
fn read_command(editor: &mut LineEditor, sandbox: &Handle) -> Result<Option<String>> {
    let helper = Helper::new(sandbox.fork()?);
    let first_prompt = helper.prompt();
    editor.set_helper(Some(helper));

    let mut script = String::new();
    loop {
        let prompt = if script.is_empty() {
            &first_prompt
        } else {
            "> "
        };
        match editor.readline(prompt) {
            _ if ending_status().is_some() => return Ok(None),
            Ok(line) => script += &line,
            Err(ReadlineError::Interrupted) => return Ok(Some(String::new())),
            Err(ReadlineError::Eof) if script.is_empty() => return Ok(None),
            Err(ReadlineError::Eof) => {
                report::say("the command is not finished, so it did not run");
                return Ok(Some(String::new()));
            }
            Err(error) => return Err(failure(error)),
        }
        if !analysis::is_unfinished(script.as_bytes()) {
            // The fork would keep alive whatever the command frees.
            editor.set_helper(None);
            return Ok(Some(script));
        }
        script.push('\n');
    }
}

fn failure(error: ReadlineError) -> Error {
    Error::io("cannot read the terminal", std::io::Error::other(error))
}
