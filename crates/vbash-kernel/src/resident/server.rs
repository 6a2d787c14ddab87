//! The run loop of a [`Resident`](super::Resident)'s thread.

use std::panic::{self, AssertUnwindSafe};
use std::rc::Rc;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use sandbox_core::{CancelHandle, Exit, Resource, Sink, Stdin};

use super::foreground::{CallOrder, Foreground, Reply};
use super::job::{EndedJob, Job};
use super::{Body, JobEntry, Mailbox, lock};
use crate::call::{CallState, StopReason};
use crate::io::{Destination, HostOutputs};
use crate::kernel::{Booted, FirstProcess, Role};
use crate::scheduler::{Fibers, Scheduler};
use crate::{KernelSetup, Machine, budget};

pub(super) struct Server {
    mailbox: Arc<Mutex<Mailbox>>,
    machine: Machine,
    scheduler: Rc<Scheduler>,
    fibers: Fibers<'static>,
    foreground: Option<Foreground>,
    jobs: Vec<Job>,
    ended: Vec<EndedJob>,
    booted: Booted,
}

impl Server {
    pub(super) fn serve(mut machine: Machine, setup: KernelSetup, mailbox: Arc<Mutex<Mailbox>>) {
        let kept_bytes = setup.kept_bytes;
        let booted = Booted::new(&mut machine, setup);
        // Once for all calls: from here on, the state charges and releases itself.
        budget::count_as_used(kept_bytes);
        let mut server = Self {
            mailbox: mailbox.clone(),
            machine,
            scheduler: booted.kernel.scheduler.clone(),
            fibers: Fibers::default(),
            foreground: None,
            jobs: Vec::new(),
            ended: Vec::new(),
            booted,
        };
        // Even after a bug in the loop, the files go back.
        let served = panic::catch_unwind(AssertUnwindSafe(|| server.run(&mailbox)));
        let mut closing = served.unwrap_or_else(|_| lock(&mailbox));
        server.booted.shut_down(&mut server.machine);
        closing.machine = Some(server.machine);
        closing.has_jobs = false;
        closing.orders.clear();
        drop(closing);
        for job in server.ended {
            job.announce();
        }
    }

    /// Runs until nothing is left to do. It keeps the mailbox locked, so that no visit begins.
    fn run<'m>(&mut self, mailbox: &'m Mutex<Mailbox>) -> MutexGuard<'m, Mailbox> {
        loop {
            let is_idle = self.scheduler.is_idle();
            self.tend_jobs(is_idle);
            let mut mail = lock(mailbox);
            mail.has_jobs = !self.jobs.is_empty();
            let order = mail.orders.pop_front();
            let is_wanted = mail.has_jobs || mail.visits > 0 || self.foreground.is_some();
            if order.is_none() && !is_wanted {
                return mail;
            }
            drop(mail);

            // These steps may block, and so use up a wake-up. Each is followed by a new round.
            let has_announced = !self.ended.is_empty();
            for job in self.ended.drain(..) {
                job.announce();
            }
            if let Some(order) = order {
                order(self);
            } else if !self.tend_foreground(is_idle) && !has_announced {
                self.give_turn_or_sleep();
            }
        }
    }

    fn give_turn_or_sleep(&mut self) {
        if let Some(call) = self.scheduler.give_turn(&mut self.fibers) {
            if let Some(job) = self.jobs.iter().find(|job| Rc::ptr_eq(&job.call, &call)) {
                job.pass_on_denials();
            }
            return;
        }
        let foreground = self.foreground.as_ref();
        let needs_polling = foreground.is_some_and(|call| call.outputs.needs_polling())
            || self.jobs.iter().any(|job| job.outputs.needs_polling());
        if !needs_polling {
            self.scheduler
                .sleep(foreground.and_then(|call| call.leave_at));
        }
    }

    pub(super) fn start_call(&mut self, order: CallOrder) {
        self.booted.kernel.vfs.forget_host();
        let limits = &self.booted.limits;
        let subscription = self.scheduler.wake_on(&order.cancel);
        let call = CallState::new(limits, order.time_limit, order.cancel);
        call.may_leave_jobs.set(order.leave.is_some());
        call.allowance
            .set(call.allowance.get().with_room_to_start());

        let relay = Rc::new(order.relay);
        let destinations = order.is_inherited.map(|is_inherited| {
            if is_inherited {
                Destination::Sink(Sink::Inherit)
            } else {
                Destination::Relay(relay.clone())
            }
        });
        let outputs = HostOutputs::new(destinations, limits);
        let first = self.start(&call, Role::Shell, &outputs, order.stdin, order.body);
        self.foreground = Some(Foreground {
            first,
            outputs,
            relay,
            leave: order.leave,
            leave_at: None,
            lifted_deadline: None,
            reply: order.reply,
            _subscription: subscription,
        });
    }

    fn start(
        &mut self,
        call: &Rc<CallState>,
        role: Role,
        outputs: &HostOutputs<'_>,
        stdin: Stdin,
        body: Body,
    ) -> FirstProcess<u8> {
        let streams = outputs.standard_streams(stdin);
        let fibers = &mut self.fibers;
        self.booted
            .start(&self.machine, call, role, streams, fibers, body)
    }

    /// Hands over the call's output, and answers the owner if it is over. Tells whether it was.
    fn tend_foreground(&mut self, may_wait: bool) -> bool {
        let is_over = |call: &mut Foreground| call.tend(may_wait);
        let Some(mut call) = self.foreground.take_if(is_over) else {
            return false;
        };
        let state = call.first.call.clone();
        call.first.bequeath(&mut self.machine);
        let mut report = call.outputs.finish().and_then(|()| call.first.report());
        match call.leave {
            Some(leave) if !state.has_ended() => match leave() {
                Ok(entry) => self.adopt(state, call.outputs, entry),
                Err(error) => {
                    report = Err(error);
                    self.end_now(&state);
                }
            },
            _ => self.scheduler.retire(&state),
        }
        let cwd = self.machine.cwd.clone();
        call.reply.send(Reply { report, cwd }).ok();
        true
    }

    /// Ends a call that cannot become a job.
    fn end_now(&mut self, call: &Rc<CallState>) {
        call.stop(StopReason::Exit(Exit::Cancelled));
        while !call.has_ended() {
            self.scheduler.give_turn(&mut self.fibers);
        }
        self.scheduler.retire(call);
    }

    /// Makes a job of what a call has left.
    fn adopt(&mut self, call: Rc<CallState>, mut outputs: HostOutputs<'static>, entry: JobEntry) {
        let supervisor = &entry.supervisor;
        let pids = self.booted.kernel.processes.orphans_of(&call);
        supervisor.set_pids(pids.clone());
        call.left.get_or_init(|| pids);
        call.deadline.set(None);
        call.cancel.replace(supervisor.cancel_handle().clone());
        call.allowance.set(call.allowance.get().without_overdraft());
        // Each call gets a new overdraft, so jobs that kept theirs would add up.
        if budget::is_overdrawn() {
            call.stop(StopReason::Exit(Exit::Limit(Resource::Memory)));
        }
        outputs.divert([supervisor.stdout(), supervisor.stderr()]);
        // One that waits for the call's input must learn that there is no more.
        self.scheduler.wake_tasks_of(&call);
        self.add_job(Job {
            call,
            first: None,
            outputs,
            _subscriptions: vec![self.scheduler.wake_on(supervisor.cancel_handle())],
            entry,
        });
        self.share_room_for_output();
    }

    /// Unread output is not charged, and a script can leave as many jobs as it may have processes.
    fn share_room_for_output(&self) {
        let Some(limit) = self.booted.kernel.memory_limit else {
            return;
        };
        let left_jobs = || self.jobs.iter().filter(|job| job.first.is_none());
        let streams = 2 * left_jobs().count();
        for job in left_jobs() {
            job.entry.supervisor.keep_at_most(limit / 4 / streams);
        }
    }

    pub(super) fn spawn(
        &mut self,
        entry: JobEntry,
        time_limit: Option<Duration>,
        cancel: &CancelHandle,
        body: Body,
    ) {
        self.booted.kernel.vfs.forget_host();
        let supervisor = &entry.supervisor;
        let child = supervisor.child();
        let subscriptions = vec![
            self.scheduler.wake_on(supervisor.cancel_handle()),
            cancel.subscribe(move || child.kill()),
        ];
        let limits = &self.booted.limits;
        let call = CallState::new(limits, time_limit, supervisor.cancel_handle().clone());
        let outlets = [supervisor.stdout(), supervisor.stderr()];
        for outlet in &outlets {
            let thread = thread::current();
            outlet.on_room(move || thread.unpark());
        }
        let outputs = HostOutputs::new(outlets.map(Destination::Job), limits);
        let first = self.start(&call, Role::Job, &outputs, supervisor.stdin(), body);
        supervisor.set_pids(vec![first.pid]);
        self.add_job(Job {
            call,
            first: Some(first),
            outputs,
            entry,
            _subscriptions: subscriptions,
        });
    }

    fn add_job(&mut self, job: Job) {
        self.jobs.push(job);
        // The owner asks as soon as it has its answer.
        lock(&self.mailbox).has_jobs = true;
    }

    fn tend_jobs(&mut self, may_wait: bool) {
        for job in self.jobs.extract_if(.., |job| job.tend(may_wait)) {
            let call = job.call.clone();
            self.ended.push(job.end());
            self.scheduler.retire(&call);
        }
    }

    pub(super) fn cancel_jobs(&mut self) {
        for job in &self.jobs {
            job.entry.supervisor.child().kill();
        }
    }

    pub(super) fn edit<T>(&mut self, action: impl FnOnce(&mut Machine) -> T) -> T {
        self.booted.lend_files(&mut self.machine, action)
    }

    pub(super) fn copy(&mut self) -> Machine {
        self.booted.copy(&self.machine)
    }
}
