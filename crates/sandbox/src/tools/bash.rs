//! The tool `bash`.

use std::time::Instant;

use sandbox_core::{CancelHandle, Io, Output, Request, Result, Sandbox, Sink, Stdin, Wording};
use serde::Deserialize;

use super::{Clip, Reply};
use crate::Handle;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    command: String,
}

pub(super) fn call(
    sandbox: &mut Handle,
    arguments: Arguments,
    cancel: &CancelHandle,
) -> Result<Reply> {
    let request = Request::script(arguments.command)
        .leave_jobs()
        .cancelled_by(cancel);
    let mut stdout = Clip::new(sandbox);
    let mut stderr = Clip::new(sandbox);
    let io = Io::new(
        Stdin::Empty,
        Sink::Writer(&mut stdout),
        Sink::Writer(&mut stderr),
    );

    let started = Instant::now();
    let exit = sandbox.run(request, io)?;

    let mut output = Output::new(exit, started.elapsed(), sandbox.denials());
    output.stdout_truncated = stdout.is_cut();
    output.stdout = stdout.into_text().into_bytes();
    output.stderr_truncated = stderr.is_cut();
    output.stderr = stderr.into_text().into_bytes();
    Ok(Reply {
        text: as_text(&output, sandbox.wording),
        output: Some(output),
    })
}

/// Standard output, then a section for whatever else there is to know.
fn as_text(output: &Output, wording: Wording) -> String {
    let mut sections = Vec::new();
    if !output.stderr.is_empty() {
        sections.push(format!("[stderr]\n{}", output.stderr_text()));
    }
    for denial in &output.denials {
        sections.push(match denial.remedy() {
            Some(remedy) => format!(
                "[the policy {denial}; only the user can {}]\n",
                wording(&remedy)
            ),
            None => format!("[the policy {denial}]\n"),
        });
    }
    if !output.exit.success() {
        sections.push(format!("[{}]", output.exit));
    }

    let mut text = output.stdout_text().into_owned();
    for section in sections {
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        text += &section;
    }
    text
}
