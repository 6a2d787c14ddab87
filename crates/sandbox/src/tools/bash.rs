//! The tool `bash`.

use std::time::{Duration, Instant};

use sandbox_core::{
    BashTool, CancelHandle, Io, Limit, Output, Request, Result, Sandbox, Sink, Stdin, Wording,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::arguments::Seconds;
use super::job_status::{self, JobStatus};
use super::long_output::{Capture, OutputFile};
use super::not_found::{self, NotFound};
use super::text::Text;
use super::{Progress, Reply};
use crate::Handle;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    command: String,
    timeout: Option<Seconds>,
}

/// All that the model is told. The text is made from it, so the two cannot differ.
#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    output: Output,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    output_files: Vec<OutputFile>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    commands_not_found: Vec<NotFound>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    jobs: Vec<JobStatus>,
    /// In seconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    timeout_cut_to: Option<f64>,
}

const TWO_SETS_OF_IDS: &str = "ps shows a real program under its $!, and not what it starts. \
kill also takes the id in its pid file. The tool jobs stops all of it.";

pub(super) fn description(sandbox: &dyn Sandbox) -> String {
    let description = BashTool::description(sandbox);
    if sandbox.host_commands().is_empty() {
        return description;
    }
    format!("{description} {TWO_SETS_OF_IDS}")
}

pub(super) fn call(
    sandbox: &mut Handle,
    arguments: Arguments,
    cancel: &CancelHandle,
    progress: &Progress,
) -> Result<Reply> {
    let mut request = Request::script(arguments.command)
        .leave_jobs()
        .cancelled_by(cancel);
    let mut timeout_cut_to = None;
    if let Some(Seconds(timeout)) = arguments.timeout {
        request = request.timeout(timeout);
        timeout_cut_to = lower_limit(sandbox, timeout).map(|limit| limit.as_secs_f64());
    }
    let mut stdout = Capture::new("stdout", sandbox, progress);
    let mut stderr = Capture::new("stderr", sandbox, progress);
    let io = Io::new(
        Stdin::Empty,
        Sink::Writer(&mut stdout),
        Sink::Writer(&mut stderr),
    );

    let last_job = sandbox.jobs().last().map_or(0, |job| job.id());
    let started = Instant::now();
    let exit = sandbox.run(request, io)?;
    let mut output = Output::new(exit, started.elapsed(), sandbox.denials());
    let missing = not_found::of_last_call(sandbox);

    let mut output_files = Vec::new();
    output.stdout_truncated = stdout.is_cut();
    output.stdout = stdout.finish(sandbox, &mut output_files).into_bytes();
    output.stderr_truncated = stderr.is_cut();
    output.stderr = stderr.finish(sandbox, &mut output_files).into_bytes();

    // Nobody reads the reply to a cancelled call, so the news waits for the next one.
    let jobs = if cancel.is_cancelled() {
        Vec::new()
    } else {
        job_status::news(sandbox, last_job)
    };
    let report = Report {
        commands_not_found: not_found::advise(sandbox, missing, &output),
        output,
        output_files,
        jobs,
        timeout_cut_to,
    };
    Ok(Reply {
        text: report.as_text(sandbox.wording()),
        data: Some(json!(report)),
        output: Some(report.output),
        image: None,
    })
}

/// The sandbox's time limit, if it is below `timeout`.
fn lower_limit(sandbox: &dyn Sandbox, timeout: Duration) -> Option<Duration> {
    match sandbox.policy().limits.time {
        Limit::Max(limit) if limit < timeout => Some(limit),
        _ => None,
    }
}

impl Report {
    /// Standard output, then a section for whatever else there is to know.
    fn as_text(&self, wording: Wording) -> String {
        let output = &self.output;
        let mut text = Text::default();
        text.streams(&output.stdout_text(), &output.stderr_text());
        for file in &self.output_files {
            text.note(file);
        }
        text.denials(&output.denials, wording);
        for command in &self.commands_not_found {
            text.note(command);
        }
        for job in &self.jobs {
            job.announce(&mut text, wording);
        }
        if let Some(seconds) = self.timeout_cut_to {
            text.note(format!(
                "the timeout was cut to {seconds} s, a limit that only the user can raise; end a longer command with &"
            ));
        }
        if !output.exit.success() {
            text.note(output.exit);
        }
        text.0
    }
}
