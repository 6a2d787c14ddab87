//! A kernel on a thread of its own, which lives for as long as a job does.
//!
//! Coroutines cannot change threads, so a call that may leave a job starts there, and so does all
//! that happens beside the job. The owner reserves a [`Visit`], and sends one order with it. The
//! `server` carries that out between two turns, and looks after the `foreground` call and each
//! `job`. With nothing left to do, it puts the machine in the mailbox, and the thread ends.

mod foreground;
mod job;
mod server;

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, mpsc};
use std::thread::{self, JoinHandle, Thread};
use std::time::Duration;

use sandbox_core::{CancelHandle, Error, Result, Sink};

use self::foreground::CallOrder;
pub use self::job::JobEntry;
use self::server::Server;
use crate::io::RelayReceiver;
use crate::{Call, KernelSetup, Machine, Outcome, Process, Report};

/// Lists what a call has left running. It is called only if there is anything.
pub type Leave = Box<dyn FnOnce() -> Result<JobEntry> + Send>;

type Order = Box<dyn FnOnce(&mut Server) + Send>;
type Body = Box<dyn FnOnce(&Process) -> crate::Result<u8> + Send>;

#[derive(Default)]
struct Mailbox {
    orders: VecDeque<Order>,
    /// The thread stays while there is one.
    visits: usize,
    has_jobs: bool,
    /// The thread's last act is to put it here.
    machine: Option<Machine>,
}

fn lock(mailbox: &Mutex<Mailbox>) -> MutexGuard<'_, Mailbox> {
    mailbox.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The owner's handle on the thread. Dropping it cancels every job, and waits for the thread's end.
pub struct Resident {
    mailbox: Arc<Mutex<Mailbox>>,
    thread: Option<JoinHandle<()>>,
}

impl Resident {
    /// Moves the machine's files to a new thread. Only its names and working folder stay valid,
    /// until [`end`](Self::end) puts the rest back.
    pub fn start(machine: &mut Machine, setup: KernelSetup) -> Result<(Self, Visit)> {
        let mailbox = Arc::new(Mutex::new(Mailbox {
            visits: 1,
            ..Mailbox::default()
        }));
        let served = mailbox.clone();
        let lent = machine.clone();
        // The thread must not change a file while the tree is shared, which would copy it.
        let opening = lock(&mailbox);
        let thread = thread::Builder::new()
            .name("vbash-jobs".into())
            .spawn(move || Server::serve(lent, setup, served))
            .map_err(|error| Error::io("cannot start a thread for jobs", error))?;
        machine.tree = Default::default();
        drop(opening);
        let visit = Visit {
            mailbox: mailbox.clone(),
            thread: thread.thread().clone(),
        };
        let thread = Some(thread);
        Ok((Self { mailbox, thread }, visit))
    }

    /// Keeps the thread for one order, unless it has ended.
    pub fn visit(&self) -> Option<Visit> {
        let thread = self.thread.as_ref()?.thread().clone();
        let mut mailbox = lock(&self.mailbox);
        if mailbox.machine.is_some() {
            return None;
        }
        mailbox.visits += 1;
        let mailbox = self.mailbox.clone();
        Some(Visit { mailbox, thread })
    }

    /// Whether any job is left.
    pub fn has_jobs(&self) -> bool {
        lock(&self.mailbox).has_jobs
    }

    /// A copy of the machine as it is now.
    pub fn copy(&self) -> Machine {
        loop {
            if let Some(machine) = &lock(&self.mailbox).machine {
                return machine.clone();
            }
            // This fails only if the thread has just ended.
            if let Some(Ok(machine)) = self.visit().map(|visit| visit.ask(Server::copy)) {
                return machine;
            }
        }
    }

    /// Ends the thread, and gives the machine its data back.
    pub fn end(mut self, machine: &mut Machine) {
        self.join();
        if let Some(returned) = lock(&self.mailbox).machine.take() {
            *machine = returned;
        }
    }

    fn join(&mut self) {
        if self.has_jobs()
            && let Some(visit) = self.visit()
        {
            visit.send(Box::new(Server::cancel_jobs));
        }
        if let Some(thread) = self.thread.take() {
            // Whoever was waiting for it has been told of a panic.
            thread.join().ok();
        }
    }
}

impl Drop for Resident {
    fn drop(&mut self) {
        self.join();
    }
}

/// The right to give the thread one order.
pub struct Visit {
    mailbox: Arc<Mutex<Mailbox>>,
    thread: Thread,
}

impl Visit {
    /// As [`Machine::run`]. With `leave`, the call ends with its first process, and the rest
    /// becomes a job.
    pub fn run<T: Send + 'static>(
        self,
        machine: &mut Machine,
        call: Call<'_>,
        leave: Option<Leave>,
        body: impl FnOnce(&Process) -> crate::Result<T> + Send + 'static,
    ) -> Result<Report<T>> {
        let sinks = [call.io.stdout, call.io.stderr];
        let relay = RelayReceiver::default();
        let (reply, replies) = mpsc::channel();
        let (value_sender, values) = mpsc::channel();
        let order = CallOrder {
            time_limit: call.time_limit,
            cancel: call.cancel.clone(),
            stdin: call.io.stdin,
            is_inherited: sinks.each_ref().map(|sink| matches!(sink, Sink::Inherit)),
            relay: relay.sender(),
            leave,
            body: Box::new(move |process| {
                value_sender.send(body(process)?).ok();
                Ok(0)
            }),
            reply,
        };
        self.send(Box::new(|server| server.start_call(order)));
        let delivered = relay.deliver(sinks, &call.cancel, &self.thread);
        let reply = replies.recv().map_err(|_| lost())?;
        machine.cwd = reply.cwd;
        delivered?;
        let report = reply.report?;
        let outcome = match report.outcome {
            Outcome::Returned(Ok(_)) => Outcome::Returned(Ok(values.recv().map_err(|_| lost())?)),
            Outcome::Returned(Err(error)) => Outcome::Returned(Err(error)),
            Outcome::Ended(exit) => Outcome::Ended(exit),
        };
        let denials = report.denials;
        Ok(Report { outcome, denials })
    }

    /// Starts `body` as the first process of a job. `cancel` ends it, as its own handle does.
    pub fn spawn(
        self,
        entry: JobEntry,
        time_limit: Option<Duration>,
        cancel: CancelHandle,
        body: impl FnOnce(&Process) -> crate::Result<u8> + Send + 'static,
    ) -> Result<()> {
        self.ask(move |server| server.spawn(entry, time_limit, &cancel, Box::new(body)))
    }

    /// Lets `action` see and change the machine's files.
    pub fn edit<T: Send + 'static>(
        self,
        action: impl FnOnce(&mut Machine) -> T + Send + 'static,
    ) -> Result<T> {
        self.ask(|server| server.edit(action))
    }

    fn ask<T: Send + 'static>(
        &self,
        action: impl FnOnce(&mut Server) -> T + Send + 'static,
    ) -> Result<T> {
        let (reply, replies) = mpsc::channel();
        self.send(Box::new(move |server| {
            reply.send(action(server)).ok();
        }));
        replies.recv().map_err(|_| lost())
    }

    fn send(&self, order: Order) {
        let mut mailbox = lock(&self.mailbox);
        // After a panic the thread ends in spite of a visit.
        if mailbox.machine.is_none() {
            mailbox.orders.push_back(order);
        }
        self.thread.unpark();
    }
}

impl Drop for Visit {
    fn drop(&mut self) {
        lock(&self.mailbox).visits -= 1;
        self.thread.unpark();
    }
}

fn lost() -> Error {
    Error::Internal("the thread that runs the jobs has failed".into())
}
