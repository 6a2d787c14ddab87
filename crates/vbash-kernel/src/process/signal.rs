//! Signals, with Linux's numbers.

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

/// A signal. Its number is always one that [`Signal::all`] lists.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Signal(u8);

#[allow(missing_docs, reason = "the names are POSIX's")]
impl Signal {
    pub const HUP: Self = Self(1);
    pub const INT: Self = Self(2);
    pub const QUIT: Self = Self(3);
    pub const KILL: Self = Self(9);
    pub const PIPE: Self = Self(13);
    pub const ALRM: Self = Self(14);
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
        if let Ok(number) = text.parse() {
            return Self::from_number(number);
        }
        let name = text.strip_prefix("SIG").unwrap_or(&text);
        Self::all().find(|signal| signal.name() == name)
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
            // As in `kill -l`, a real-time signal is named from the nearer end of the range.
            number @ 35..=49 => format!("RTMIN+{}", number - REAL_TIME_MIN),
            number @ 50.. => format!("RTMAX-{}", REAL_TIME_MAX - number),
            number => STANDARD[usize::from(number) - 1].0.into(),
        }
    }

    /// What a shell prints when it kills a job, such as `Terminated`.
    pub fn description(self) -> String {
        match STANDARD.get(usize::from(self.0) - 1) {
            Some(&(_, text)) => text.into(),
            None => format!("Real-time signal {}", self.0 - REAL_TIME_MIN),
        }
    }

    /// The `$?` of a process that it killed.
    pub fn exit_code(self) -> u8 {
        128 + self.0
    }

    /// Its bit in a set of signals.
    pub(super) fn bit(self) -> u64 {
        1 << (self.0 - 1)
    }

    /// The lowest signal in a set that was made of [`bit`](Self::bit)s.
    pub(super) fn lowest_in(set: u64) -> Option<Self> {
        if set == 0 {
            return None;
        }
        Some(Self(set.trailing_zeros() as u8 + 1))
    }

    /// Whether it kills a process that neither catches nor ignores it.
    pub fn kills_by_default(self) -> bool {
        !self.is_ignored_by_default() && !self.suspends_by_default()
    }

    pub(super) fn is_ignored_by_default(self) -> bool {
        matches!(self, Self::CHLD | Self::CONT | Self::URG | Self::WINCH)
    }

    /// Whether it is `STOP`, `TSTP`, `TTIN` or `TTOU`.
    pub(super) fn suspends_by_default(self) -> bool {
        (Self::STOP..=Self::TTOU).contains(&self)
    }
}
