//! How a job is doing, as the model is told.

use std::fmt;
use std::time::Duration;

use sandbox_core::{Child, Denial, Error, Exit, Sandbox, Wording};
use serde::ser::{Serialize, SerializeMap, Serializer};

use super::text::{self, Text};
use crate::Handle;

pub(super) struct JobStatus {
    id: u32,
    command: String,
    pids: Vec<u32>,
    state: State,
    pub(super) unread_bytes: usize,
    pub(super) denials: Vec<Denial>,
}

enum State {
    Running,
    Ended(Exit),
    /// The sandbox had to stop it, for this reason.
    Stopped(String),
}

impl JobStatus {
    /// The caller must tell the model, since a job's end is announced only once.
    pub(super) fn to_tell(sandbox: &mut Handle, job: &Child) -> Self {
        let state = match job.wait_timeout(Duration::ZERO) {
            Ok(None) => State::Running,
            Ok(Some(exit)) => State::Ended(exit),
            // The context only repeats the job's number.
            Err(Error::Io { source, .. }) => State::Stopped(source.to_string()),
            Err(error) => State::Stopped(error.worded(sandbox.wording())),
        };
        if !matches!(state, State::Running) {
            sandbox.tools.jobs_known_to_have_ended.insert(job.id());
        }
        Self {
            id: job.id(),
            command: job.command().into(),
            pids: job.pids(),
            state,
            unread_bytes: job.unread_bytes(),
            denials: job.denials(),
        }
    }

    /// Tells of it in the reply to a call of `bash`.
    pub(super) fn announce(&self, text: &mut Text, wording: Wording) {
        if matches!(self.state, State::Running) {
            let status = self.summary();
            text.note(format!(
                "{status}; the tool jobs reads its output or stops it"
            ));
            // Its denials so far are the call's own.
            return;
        }
        text.note(self);
        text.denials(&self.denials, wording);
    }

    fn summary(&self) -> String {
        let id = self.id;
        match &self.state {
            State::Running if self.pids.is_empty() => format!("job {id} is running"),
            State::Running => format!("job {id} is running (pid {})", text::list(&self.pids)),
            State::Ended(Exit::Cancelled) => format!("job {id} was stopped"),
            State::Ended(exit @ Exit::Code(_)) => format!("job {id} has ended ({exit})"),
            State::Ended(exit) => format!("job {id} was stopped by the sandbox ({exit})"),
            State::Stopped(reason) => format!("job {id} was stopped by the sandbox ({reason})"),
        }
    }
}

/// The jobs after `last_before_call`, and those whose end the model has not heard of.
pub(super) fn news(sandbox: &mut Handle, last_before_call: u32) -> Vec<JobStatus> {
    let jobs = sandbox.jobs();
    let known = &mut sandbox.tools.jobs_known_to_have_ended;
    known.retain(|&id| jobs.iter().any(|job| job.id() == id));

    let mut news = Vec::new();
    for job in &jobs {
        let is_new = job.id() > last_before_call;
        let is_known = sandbox.tools.jobs_known_to_have_ended.contains(&job.id());
        let has_just_ended = !job.is_running() && !is_known;
        if is_new || has_just_ended {
            news.push(JobStatus::to_tell(sandbox, job));
        }
    }
    news
}

impl fmt::Display for JobStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())?;
        if self.unread_bytes > 0 {
            let bytes = text::count(self.unread_bytes as u64, "byte");
            write!(f, ", with {bytes} of new output for the tool jobs")?;
        }
        write!(f, ": {}", self.command.replace('\n', "\\n"))
    }
}

impl Serialize for JobStatus {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("id", &self.id)?;
        object.serialize_entry("command", &self.command)?;
        object.serialize_entry("pids", &self.pids)?;
        object.serialize_entry("running", &matches!(self.state, State::Running))?;
        match &self.state {
            State::Running => {}
            State::Ended(exit) => {
                object.serialize_entry("exit_code", &exit.status())?;
                object.serialize_entry("termination", exit.termination())?;
                if let Some(limit) = exit.limit() {
                    object.serialize_entry("limit", &limit)?;
                }
            }
            State::Stopped(reason) => object.serialize_entry("reason", reason)?,
        }
        object.serialize_entry("unread_bytes", &self.unread_bytes)?;
        object.serialize_entry("denials", &self.denials)?;
        object.end()
    }
}
