//! Signals, with Linux's numbers.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use super::{Pid, Process};
use crate::scheduler::{Scheduler, TaskId};
use crate::{Errno, Result, budget, tick};

/// Names and descriptions, from signal 1 up.
const STANDARD: [(&str, &str); 31] = [
    ("HUP", "Hangup"),
    ("INT", "Interrupt"),
    ("QUIT", "Quit"),
    ("ILL", "Illegal instruction"),
    ("TRAP", "Trace/breakpoint trap"),
    ("ABRT", "Aborted"),
    ("BUS", "Bus error"),
    ("FPE", "Floating point exception"),
    ("KILL", "Killed"),
    ("USR1", "User defined signal 1"),
    ("SEGV", "Segmentation fault"),
    ("USR2", "User defined signal 2"),
    ("PIPE", "Broken pipe"),
    ("ALRM", "Alarm clock"),
    ("TERM", "Terminated"),
    ("STKFLT", "Stack fault"),
    ("CHLD", "Child exited"),
    ("CONT", "Continued"),
    ("STOP", "Stopped (signal)"),
    ("TSTP", "Stopped"),
    ("TTIN", "Stopped (tty input)"),
    ("TTOU", "Stopped (tty output)"),
    ("URG", "Urgent I/O condition"),
    ("XCPU", "CPU time limit exceeded"),
    ("XFSZ", "File size limit exceeded"),
    ("VTALRM", "Virtual timer expired"),
    ("PROF", "Profiling timer expired"),
    ("WINCH", "Window changed"),
    ("IO", "I/O possible"),
    ("PWR", "Power failure"),
    ("SYS", "Bad system call"),
];
const REAL_TIME_MIN: u8 = 34;
const REAL_TIME_MAX: u8 = 64;

/// A signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signal(u8);

#[allow(missing_docs, reason = "the names are POSIX's")]
impl Signal {
    pub const HUP: Self = Self(1);
    pub const INT: Self = Self(2);
    pub const QUIT: Self = Self(3);
    pub const KILL: Self = Self(9);
    pub const PIPE: Self = Self(13);
    pub const TERM: Self = Self(15);
    pub const CHLD: Self = Self(17);
    pub const CONT: Self = Self(18);
    pub const STOP: Self = Self(19);
    const TTOU: Self = Self(22);
    const URG: Self = Self(23);
    const WINCH: Self = Self(28);
}

impl Signal {
    /// Every signal, in order.
    pub fn all() -> impl Iterator<Item = Self> {
        (1..=STANDARD.len() as u8)
            .chain(REAL_TIME_MIN..=REAL_TIME_MAX)
            .map(Self)
    }

    /// The signal with this number.
    pub fn from_number(number: u64) -> Option<Self> {
        Self::all().find(|signal| u64::from(signal.0) == number)
    }

    /// Reads a number, or a name in any case, with or without `SIG`.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = str::from_utf8(text).ok()?.to_ascii_uppercase();
        let name = text.strip_prefix("SIG").unwrap_or(&text);
        text.parse().map_or_else(
            |_| Self::all().find(|signal| signal.name() == name),
            Self::from_number,
        )
    }

    /// Its number.
    pub fn number(self) -> u8 {
        self.0
    }

    /// Its name, without `SIG`.
    pub fn name(self) -> String {
        match self.0 {
            REAL_TIME_MIN => "RTMIN".into(),
            REAL_TIME_MAX => "RTMAX".into(),
            number @ 35..=49 => format!("RTMIN+{}", number - REAL_TIME_MIN),
            number @ 50.. => format!("RTMAX-{}", REAL_TIME_MAX - number),
            number => STANDARD[usize::from(number) - 1].0.into(),
        }
    }

    /// What a shell prints when it kills a job, such as `Terminated`.
    pub fn description(self) -> String {
        let standard = STANDARD.get(usize::from(self.0) - 1);
        standard.map_or_else(
            || format!("Real-time signal {}", self.0 - REAL_TIME_MIN),
            |(_, text)| (*text).into(),
        )
    }

    /// The `$?` of a process that it killed.
    pub fn exit_code(self) -> u8 {
        128 + self.0
    }

    fn bit(self) -> u64 {
        1 << (self.0 - 1)
    }
}

/// What a process does with a signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    /// Most signals kill it.
    Default,
    /// Nothing. Children inherit this.
    Ignore,
    /// It is kept for [`Process::take_signal`].
    Catch,
}

/// One process's signal state.
#[derive(Default)]
pub(crate) struct Signals {
    pub(crate) task: Cell<TaskId>,
    /// The child that runs on this process's stack, and so has to end before it can.
    pub(super) inline_child: RefCell<Option<Rc<Signals>>>,
    ignored: Cell<u64>,
    caught: Cell<u64>,
    pending: Cell<u64>,
    suspended: Cell<bool>,
    killed_by: Cell<Option<Signal>>,
}

impl Signals {
    pub(super) fn inherit(&self) -> Self {
        Self {
            ignored: self.ignored.clone(),
            ..Self::default()
        }
    }

    pub(crate) fn killed_by(&self) -> Option<Signal> {
        self.killed_by.get()
    }

    pub(crate) fn is_suspended(&self) -> bool {
        self.suspended.get()
    }

    pub(crate) fn has_pending(&self) -> bool {
        self.pending.get() != 0
    }

    fn disposition(&self, signal: Signal) -> Disposition {
        match (
            self.caught.get() & signal.bit() != 0,
            self.ignored.get() & signal.bit() != 0,
        ) {
            (true, _) => Disposition::Catch,
            (_, true) => Disposition::Ignore,
            _ => Disposition::Default,
        }
    }

    pub(crate) fn deliver(&self, signal: Signal, scheduler: &Scheduler) {
        if signal == Signal::CONT && self.suspended.replace(false) {
            scheduler.wake(self.task.get());
        }
        match (self.disposition(signal), signal) {
            (Disposition::Catch, _) => self.pending.set(self.pending.get() | signal.bit()),
            (Disposition::Ignore, _)
            | (_, Signal::CHLD | Signal::CONT | Signal::URG | Signal::WINCH) => return,
            _ if (Signal::STOP..=Signal::TTOU).contains(&signal) => self.suspended.set(true),
            _ => self.kill(signal),
        }
        budget::drain_fuel();
        scheduler.wake(self.task.get());
    }

    fn kill(&self, signal: Signal) {
        self.killed_by.set(self.killed_by.get().or(Some(signal)));
        if let Some(child) = &*self.inline_child.borrow() {
            child.kill(signal);
        }
    }
}

impl Process {
    /// What this process does with a signal.
    pub fn disposition(&self, signal: Signal) -> Disposition {
        self.signals().disposition(signal)
    }

    /// Sets what this process does with a signal. `KILL` and `STOP` keep their default.
    pub fn set_disposition(&self, signal: Signal, disposition: Disposition) {
        if !matches!(signal, Signal::KILL | Signal::STOP) {
            let set = |mask: &Cell<u64>, on: bool| {
                mask.set(mask.get() & !signal.bit() | if on { signal.bit() } else { 0 })
            };
            set(&self.signals().ignored, disposition == Disposition::Ignore);
            set(&self.signals().caught, disposition == Disposition::Catch);
        }
    }

    /// Starts a new program in this process: `ps` shows `argv`, and caught signals get their default back.
    pub fn become_program(&self, argv: &[impl AsRef<[u8]>]) {
        self.signals().caught.set(0);
        self.signals().pending.set(0);
        self.entry.set_command(argv);
    }

    /// Whether a caught signal is waiting.
    #[inline]
    pub fn has_pending_signal(&self) -> bool {
        self.signals().has_pending()
    }

    /// The lowest caught signal that is waiting.
    pub fn take_signal(&self) -> Option<Signal> {
        let pending = self.signals().pending.get();
        self.signals()
            .pending
            .set(pending & pending.wrapping_sub(1));
        (pending != 0).then(|| Signal(pending.trailing_zeros() as u8 + 1))
    }

    /// Sends a signal to a process. Without a signal, only checks that the process is there.
    pub fn kill(&self, pid: Pid, signal: Option<Signal>) -> Result<()> {
        self.signal_where(|entry| entry.pid == pid, signal)
    }

    /// Sends a signal to every process in a group.
    pub fn kill_group(&self, group: Pid, signal: Option<Signal>) -> Result<()> {
        self.signal_where(|entry| entry.group.get() == group, signal)
    }

    fn signal_where(
        &self,
        is_target: impl Fn(&super::Entry) -> bool,
        signal: Option<Signal>,
    ) -> Result<()> {
        let mut targets = self.kernel.processes.entries();
        targets.retain(|entry| is_target(entry));
        if let Some(signal) = signal {
            targets
                .iter()
                .for_each(|entry| entry.signals.deliver(signal, &self.kernel.scheduler));
        }
        tick()?;
        if targets.is_empty() {
            Err(Errno::NoProcess.into())
        } else {
            Ok(())
        }
    }
}
