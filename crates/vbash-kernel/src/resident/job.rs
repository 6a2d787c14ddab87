//! A call that nobody waits for.

use std::rc::Rc;

use sandbox_core::{Exit, Subscription, Supervisor};

use crate::Outcome;
use crate::call::{CallState, StopReason};
use crate::io::HostOutputs;
use crate::kernel::FirstProcess;

/// A job's place in the sandbox's list.
pub struct JobEntry {
    /// Its streams, and where its end is told.
    pub supervisor: Supervisor,
    /// What must last as long as the job. It is dropped before the end is told.
    pub held: Option<Box<dyn Send>>,
}

pub(super) struct Job {
    pub(super) call: Rc<CallState>,
    /// A job that a call left has none any more.
    pub(super) first: Option<FirstProcess<u8>>,
    pub(super) outputs: HostOutputs<'static>,
    pub(super) entry: JobEntry,
    pub(super) _subscriptions: Vec<Subscription>,
}

/// A job whose end is still to be told.
pub(super) struct EndedJob {
    entry: JobEntry,
    outcome: Result<Exit, String>,
}

impl Job {
    /// Hands over its output, and tells whether it is over.
    pub(super) fn tend(&mut self, may_wait: bool) -> bool {
        let is_flushed = self.outputs.flush(may_wait);
        self.call.has_ended() && (is_flushed || self.call.is_stopped())
    }

    pub(super) fn pass_on_denials(&self) {
        let denials = self.call.take_denials();
        if !denials.is_empty() {
            self.entry.supervisor.add_denials(denials);
        }
    }

    pub(super) fn end(mut self) -> EndedJob {
        self.pass_on_denials();
        let outcome = match self.outputs.finish() {
            Ok(()) => self.exit(),
            Err(error) => Err(error.to_string()),
        };
        let entry = self.entry;
        EndedJob { entry, outcome }
    }

    fn exit(&self) -> Result<Exit, String> {
        let Some(first) = &self.first else {
            return match self.call.stop_reason() {
                Some(StopReason::Exit(exit)) => Ok(*exit),
                Some(StopReason::Panic(message)) => Err(message.clone()),
                None => Ok(Exit::Code(self.call.last_status.get())),
            };
        };
        match first.outcome().map_err(|error| error.to_string())? {
            Outcome::Returned(Ok(code)) => Ok(Exit::Code(code)),
            Outcome::Returned(Err(error)) => Err(error.to_string()),
            Outcome::Ended(exit) => Ok(exit),
        }
    }
}

impl EndedJob {
    pub(super) fn announce(self) {
        drop(self.entry.held);
        self.entry.supervisor.finish(self.outcome);
    }
}
