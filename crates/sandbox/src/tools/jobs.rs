//! The tool `jobs`.

use std::time::{Duration, Instant};

use sandbox_core::{CancelHandle, Child, Error, Result, Sandbox, Wording};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::arguments::{self, Ordinal};
use super::job_status::JobStatus;
use super::long_output::{Capture, OutputFile};
use super::text::{self, Text};
use super::{Progress, Reply};
use crate::Handle;

pub(super) const DESCRIPTION: &str = "Lists the jobs that bash calls left running, reads what one has printed since \
it was last read, or stops one. A job is all that one call left. With no arguments, it lists them.";

pub(super) const SCHEMA: &str = r#"{
  "type": "object",
  "properties": {
    "action": {"type": "string", "enum": ["list", "read", "stop"], "description": "By default read with an id, and list without."},
    "id": {"type": "integer", "minimum": 1, "description": "The job's number, not a pid. Without it, read takes every job."},
    "wait": {"type": "number", "minimum": 0, "description": "Seconds to wait first for the job to end, within the time limit."}
  },
  "required": [],
  "additionalProperties": false
}"#;

pub(super) const OUTPUT_SCHEMA: &str = r#"{
  "type": "object",
  "properties": {
    "jobs": {
      "type": "array",
      "items": {
        "type": "object",
        "properties": {
          "id": {"type": "integer"},
          "command": {"type": "string"},
          "pids": {"type": "array", "items": {"type": "integer"}},
          "running": {"type": "boolean"},
          "exit_code": {"type": "integer"},
          "termination": {"type": "string", "enum": ["exited", "timeout", "cancelled", "limit"]},
          "limit": {"type": "string"},
          "reason": {"type": "string", "description": "Why the sandbox had to stop it."},
          "unread_bytes": {"type": "integer"},
          "denials": {"type": "array", "items": {"type": "object"}},
          "stdout": {"type": "string"},
          "stderr": {"type": "string"},
          "stdout_dropped": {"type": "integer", "description": "Bytes that were lost before stdout, since nobody read them in time."},
          "stderr_dropped": {"type": "integer"},
          "output_files": {"type": "array", "items": {"type": "object"}, "description": "As for bash."}
        },
        "required": ["id", "command", "pids", "running", "unread_bytes", "denials"]
      }
    }
  },
  "required": ["jobs"]
}"#;

/// Once a reply has this much, the output of further jobs stays unread.
const LONGEST_REPLY: usize = 60_000;
const TIME_TO_STOP: Duration = Duration::from_secs(30);
/// How often a wait looks for a cancellation.
const WAIT_STEP: Duration = Duration::from_millis(50);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Arguments {
    action: Option<Action>,
    #[serde(alias = "job", alias = "job_id")]
    id: Option<Value>,
    wait: Option<Value>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Action {
    #[serde(alias = "status")]
    List,
    #[serde(alias = "output", alias = "logs")]
    Read,
    #[serde(alias = "kill")]
    Stop,
}

#[derive(Serialize)]
struct Report {
    #[serde(flatten)]
    status: JobStatus,
    #[serde(flatten)]
    printed: Option<Printed>,
}

#[derive(Serialize)]
struct Printed {
    stdout: String,
    stderr: String,
    stdout_dropped: u64,
    stderr_dropped: u64,
    output_files: Vec<OutputFile>,
}

pub(super) fn call(
    sandbox: &mut Handle,
    arguments: Arguments,
    cancel: &CancelHandle,
) -> Result<Reply> {
    let action = match (arguments.action, &arguments.id) {
        (Some(action), _) => action,
        (None, Some(_)) => Action::Read,
        (None, None) => Action::List,
    };
    let jobs = match &arguments.id {
        Some(id) => vec![find(sandbox, id)?],
        None if action == Action::Stop => vec![only_running(sandbox)?],
        None => sandbox.jobs(),
    };
    if let Some(seconds) = &arguments.wait {
        wait_for(&jobs, time_to_wait(sandbox, seconds)?, cancel);
    }
    if action == Action::Stop && !cancel.is_cancelled() {
        jobs.iter().for_each(Child::kill);
        wait_for(&jobs, TIME_TO_STOP, cancel);
    }
    // Output that was taken for a reply that nobody reads would be lost.
    if cancel.is_cancelled() {
        return Err(Error::InvalidRequest("cancelled".into()));
    }

    let mut text = Text::default();
    let mut reports = Vec::new();
    for job in &jobs {
        let reads = action != Action::List && text.0.len() < LONGEST_REPLY;
        let report = Report::of(sandbox, job, reads);
        report.add_to(&mut text, sandbox.wording());
        reports.push(report);
    }
    if jobs.is_empty() {
        text.push("There are no jobs. To start one, end a bash command with &.");
    }
    let mut reply = Reply::text(text.0);
    reply.data = Some(json!({"jobs": reports}));
    Ok(reply)
}

fn find(sandbox: &dyn Sandbox, id: &Value) -> Result<Child> {
    let jobs = sandbox.jobs();
    let number = Ordinal::of(id).map(|Ordinal(number)| number);
    if let Some(job) = jobs.iter().find(|job| Some(job.id().into()) == number) {
        return Ok(job.clone());
    }
    let known = choices(&jobs);
    let message = format!("there is no job {:.40}; {known}", id.to_string());
    Err(Error::InvalidRequest(message))
}

fn only_running(sandbox: &dyn Sandbox) -> Result<Child> {
    let mut jobs = sandbox.jobs();
    jobs.retain(Child::is_running);
    let message = match &jobs[..] {
        [job] => return Ok(job.clone()),
        [] => "no job is running".into(),
        _ => format!("give the id of the job to stop; {}", choices(&jobs)),
    };
    Err(Error::InvalidRequest(message))
}

fn choices(jobs: &[Child]) -> String {
    if jobs.is_empty() {
        return "there are none".into();
    }
    format!("the ids are {}", text::list(jobs.iter().map(Child::id)))
}

fn time_to_wait(sandbox: &dyn Sandbox, seconds: &Value) -> Result<Duration> {
    let Some(seconds) = arguments::number(seconds).filter(|&seconds| seconds >= 0.0) else {
        let message = "invalid arguments: wait is not a number of seconds";
        return Err(Error::InvalidRequest(message.into()));
    };
    let time = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    match sandbox.policy().limits.time.or(None) {
        Some(limit) => Ok(time.min(limit)),
        None => Ok(time),
    }
}

fn wait_for(jobs: &[Child], time: Duration, cancel: &CancelHandle) {
    let started = Instant::now();
    for job in jobs {
        while job.is_running() && started.elapsed() < time && !cancel.is_cancelled() {
            // How it ended is told later.
            job.wait_timeout(WAIT_STEP).ok();
        }
    }
}

impl Report {
    fn of(sandbox: &mut Handle, job: &Child, reads: bool) -> Self {
        // The state comes first, so that a job that is shown as ended has no more to print.
        let mut status = JobStatus::to_tell(sandbox, job);
        let mut printed = None;
        if reads {
            printed = Some(Printed::by(sandbox, job));
            status.unread_bytes = 0;
        }
        Self { status, printed }
    }

    fn add_to(&self, text: &mut Text, wording: Wording) {
        text.note(&self.status);
        if let Some(printed) = &self.printed {
            printed.add_to(text);
        }
        text.denials(&self.status.denials, wording);
    }
}

impl Printed {
    fn by(sandbox: &mut Handle, job: &Child) -> Self {
        let output = job.new_output();
        let mut output_files = Vec::new();
        let mut show = |stream, bytes: &[u8]| {
            let mut capture = Capture::new(stream, sandbox, &Progress::new());
            capture.push(bytes);
            capture.finish(sandbox, &mut output_files)
        };
        Self {
            stdout: show("stdout", &output.stdout),
            stderr: show("stderr", &output.stderr),
            stdout_dropped: output.stdout_dropped,
            stderr_dropped: output.stderr_dropped,
            output_files,
        }
    }

    fn add_to(&self, text: &mut Text) {
        for (stream, bytes) in [
            ("stdout", self.stdout_dropped),
            ("stderr", self.stderr_dropped),
        ] {
            if bytes > 0 {
                text.note(format!(
                    "{bytes} earlier bytes of {stream} were dropped; to keep all of a job's output, send it to a file"
                ));
            }
        }
        if self.stdout.is_empty() && self.stderr.is_empty() {
            text.note("no new output");
        }
        text.streams(&self.stdout, &self.stderr);
        for file in &self.output_files {
            text.note(file);
        }
    }
}
