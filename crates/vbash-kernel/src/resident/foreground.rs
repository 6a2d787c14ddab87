//! The call that the owner waits for.

use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use sandbox_core::{CancelHandle, Request, Result, Stdin, Subscription};

use super::{Body, Leave};
use crate::Report;
use crate::io::{HostOutputs, RelaySender};
use crate::kernel::FirstProcess;

pub(super) struct CallOrder {
    pub(super) time_limit: Option<Duration>,
    pub(super) cancel: CancelHandle,
    pub(super) stdin: Stdin,
    /// For standard output and error. One that is not inherited goes through the relay.
    pub(super) is_inherited: [bool; 2],
    pub(super) relay: RelaySender,
    pub(super) leave: Option<Leave>,
    pub(super) body: Body,
    pub(super) reply: mpsc::Sender<Reply>,
}

pub(super) struct Reply {
    pub(super) report: Result<Report<u8>>,
    pub(super) cwd: Arc<[u8]>,
}

pub(super) struct Foreground {
    pub(super) first: FirstProcess<u8>,
    pub(super) outputs: HostOutputs<'static>,
    pub(super) relay: Rc<RelaySender>,
    pub(super) leave: Option<Leave>,
    /// When what still runs becomes a job. It is set once the first process has ended.
    pub(super) leave_at: Option<Instant>,
    pub(super) lifted_deadline: Option<Instant>,
    pub(super) reply: mpsc::Sender<Reply>,
    pub(super) _subscription: Subscription,
}

impl Foreground {
    /// Hands over its output, and tells whether it is over.
    pub(super) fn tend(&mut self, may_wait: bool) -> bool {
        let call = &self.first.call;
        if self.leave.is_some() && self.leave_at.is_none() && self.first.has_returned() {
            self.leave_at = Some(Instant::now() + Request::GRACE);
            // The script has ended in time.
            self.lifted_deadline = call.deadline.take();
        }
        let is_leaving = self.leave_at.is_some_and(|at| Instant::now() >= at);
        let is_due = is_leaving || call.has_ended();
        if is_due || call.is_stopped() {
            self.relay.stop_holding_up();
        }
        let is_flushed = self.outputs.flush(may_wait);
        // A call that was stopped does not wait for a host that is slow to take its output.
        if call.is_stopped() {
            return call.has_ended();
        }
        // Any other does, but only within its time.
        if is_due && !is_flushed && self.lifted_deadline.is_some() {
            call.deadline.set(self.lifted_deadline.take());
        }
        is_due && is_flushed
    }
}
