//! Taking the terminal away from a command, for as long as a question lasts.
//!
//! The command shares the terminal. It could read the keys first, draw over the question, or
//! have the terminal itself send text. So it is paused, the terminal's modes are reset, and
//! only a plain line that is typed after the question counts.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use nix::errno::Errno;
use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::{SigSet, Signal, kill, killpg};
use nix::sys::termios::{self, FlowArg, FlushArg, InputFlags, LocalFlags, OutputFlags};
use nix::sys::termios::{SetArg, SpecialCharacterIndices, Termios};
use nix::unistd::{Pid, getpgrp, getpid, tcgetpgrp, tcsetpgrp, ttyname};
use sandbox::terminal::{Disturbance, Pause, is_commands_group};

/// Input must rest for this long before a question shows, so that what was typed for the
/// command, or sent in reply to it, has passed.
const QUIET: Duration = Duration::from_millis(300);
/// How long to wait for a key, between two looks at the command.
const TICK_MS: u8 = 50;

const CONTROL_C: u8 = 0x03;
const CONTROL_D: u8 = 0x04;
const ERASE: [u8; 2] = [0x08, 0x7f];

/// Ends an open escape sequence and a held-back update. It selects the usual letters, wrapping, and
/// plain keys in kitty's protocol.
const RESET: &str = "\x18\x1b\\\x1b[?2026l\x1b[0m\x0f\x1b(B\x1b[?7h\x1b[>0u";
const RESTORE_KEYS: &str = "\x1b[<u";
/// Black on yellow, by value, since a command can redefine the palette.
const HIGHLIGHT: &str = "\x1b[J\x1b[38;2;0;0;0m\x1b[48;2;255;215;0m";
const PLAIN: &str = "\x1b[0m";

/// Why there is no answer.
pub enum Interruption {
    /// Another job has the terminal.
    InBackground,
    /// The command ran in spite of its pause, and may have meddled.
    CommandRan,
    /// The time is up.
    Unanswered,
    /// The run is ending, the user has pressed Ctrl-C, or the terminal is gone.
    Withdrawn,
}

impl From<io::Error> for Interruption {
    fn from(_: io::Error) -> Self {
        Self::Withdrawn
    }
}

impl From<Errno> for Interruption {
    fn from(_: Errno) -> Self {
        Self::Withdrawn
    }
}

/// Whether a person is likely to see a question. In a pipeline another program may read the
/// keys, or pass the command's output on to the screen.
pub fn is_attended() -> bool {
    let is_ci = std::env::var_os("CI").is_some_and(|it| !it.is_empty() && it != "false");
    !is_ci && io::stdin().is_terminal() && io::stdout().is_terminal() && io::stderr().is_terminal()
}

/// The terminal, while the command is paused. Dropping it gives everything back.
pub struct Terminal {
    device: File,
    modes: Termios,
    foreground: Pid,
    has_escapes: bool,
    was_interrupted: bool,
    is_over: &'static AtomicBool,
    deadline: Instant,
    pause: Pause,
    /// Last, so that the next question starts after all else is undone.
    _turn: Option<File>,
}

impl Terminal {
    /// Each wait ends at the `deadline`, or once `is_over` is set.
    pub fn take(is_over: &'static AtomicBool, deadline: Instant) -> Result<Self, Interruption> {
        let device = File::options().read(true).write(true).open("/dev/tty")?;
        // The command may be a shell, which has given the terminal to one of its jobs.
        SigSet::from_iter([Signal::SIGTTOU, Signal::SIGTTIN]).thread_block()?;
        require_foreground(&device)?;
        let turn = await_turn(is_over, deadline)?;
        let pause = Pause::start().ok_or(Interruption::CommandRan)?;

        let mut terminal = Self {
            foreground: require_foreground(&device)?,
            modes: termios::tcgetattr(&device)?,
            has_escapes: std::env::var_os("TERM").is_none_or(|name| name != "dumb"),
            was_interrupted: false,
            device,
            is_over,
            deadline,
            pause,
            _turn: turn,
        };
        tcsetpgrp(&terminal.device, getpgrp())?;
        termios::tcsetattr(&terminal.device, SetArg::TCSANOW, &raw(&terminal.modes))?;
        // The kernel restarts only what was stopped in the same way.
        termios::tcflow(&terminal.device, FlowArg::TCOOFF)?;
        termios::tcflow(&terminal.device, FlowArg::TCOON)?;
        terminal.command(RESET)?;
        terminal.write("\n")?;
        Ok(terminal)
    }

    /// Gives the line that is typed after the question. Anything but plain keys repeats it.
    pub fn ask(&mut self, question: &str) -> Result<String, Interruption> {
        loop {
            self.await_quiet()?;
            self.command(HIGHLIGHT)?;
            self.write(&format!("sandbox: {question}"))?;
            self.command(PLAIN)?;
            self.write(" ")?;
            let line = self.read_line();
            self.write("\n")?;
            if let Some(line) = line? {
                self.check()?;
                return Ok(line);
            }
        }
    }

    pub fn say(&mut self, message: &str) -> io::Result<()> {
        self.write(&format!("sandbox: {message}\n"))
    }

    fn await_quiet(&mut self) -> Result<(), Interruption> {
        let mut last_input = Instant::now();
        while last_input.elapsed() < QUIET {
            if self.next_key()?.is_some() {
                last_input = Instant::now();
            }
        }
        Ok(termios::tcflush(&self.device, FlushArg::TCIFLUSH)?)
    }

    /// Nothing, after an escape sequence: a terminal starts each of its replies with one.
    fn read_line(&mut self) -> Result<Option<String>, Interruption> {
        let mut line = String::new();
        loop {
            match self.next_key()? {
                None => {}
                Some(b'\r' | b'\n') => return Ok(Some(line)),
                Some(CONTROL_D) => return Ok(Some(String::new())),
                Some(key) if ERASE.contains(&key) => {
                    let erased = usize::from(line.pop().is_some());
                    self.write(&"\x08 \x08".repeat(erased))?;
                }
                Some(key @ b' '..=b'~') => {
                    line.push(key.into());
                    self.device.write_all(&[key])?;
                }
                Some(_) => return Ok(None),
            }
        }
    }

    /// Waits a moment for one byte.
    fn next_key(&mut self) -> Result<Option<u8>, Interruption> {
        self.check()?;
        let mut events = [PollFd::new(self.device.as_fd(), PollFlags::POLLIN)];
        if matches!(poll(&mut events, TICK_MS), Ok(0) | Err(Errno::EINTR)) {
            return Ok(None);
        }
        let has_hung_up = events[0].revents() != Some(PollFlags::POLLIN);
        let mut key = [0];
        match self.device.read(&mut key)? {
            0 if has_hung_up => Err(Interruption::Withdrawn),
            0 => Ok(None),
            _ if key[0] == CONTROL_C => {
                self.was_interrupted = true;
                Err(Interruption::Withdrawn)
            }
            _ => Ok(Some(key[0])),
        }
    }

    fn check(&self) -> Result<(), Interruption> {
        if self.is_over.load(Ordering::SeqCst) {
            return Err(Interruption::Withdrawn);
        }
        if Instant::now() >= self.deadline {
            return Err(Interruption::Unanswered);
        }
        match self.pause.disturbance() {
            None => Ok(()),
            Some(Disturbance::Ran) => Err(Interruption::CommandRan),
            Some(Disturbance::Ending) => Err(Interruption::Withdrawn),
        }
    }

    fn write(&mut self, text: &str) -> io::Result<()> {
        self.device.write_all(text.as_bytes())
    }

    fn command(&mut self, escapes: &str) -> io::Result<()> {
        if self.has_escapes {
            self.write(escapes)?;
        }
        Ok(())
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // After a hang-up there is nothing to restore.
        let _ = self.command(RESTORE_KEYS);
        let _ = termios::tcsetattr(&self.device, SetArg::TCSANOW, &self.modes);
        let _ = tcsetpgrp(&self.device, self.foreground);

        // Ctrl-C does what it would have done without the question.
        if self.was_interrupted && self.modes.local_flags.contains(LocalFlags::ISIG) {
            let _ = if self.foreground == getpgrp() {
                // The backend passes it on.
                kill(getpid(), Signal::SIGINT)
            } else {
                killpg(self.foreground, Signal::SIGINT)
            };
        }
    }
}

/// The process group that has the terminal, if that is this one or the command's.
fn require_foreground(device: &File) -> Result<Pid, Interruption> {
    let group = tcgetpgrp(device)?;
    if group == getpgrp() || is_commands_group(group.as_raw()) {
        return Ok(group);
    }
    Err(Interruption::InBackground)
}

/// Several sandboxes may share the terminal, as under `make -j`. They lock it to ask in turn.
fn await_turn(is_over: &AtomicBool, deadline: Instant) -> Result<Option<File>, Interruption> {
    let mut options = File::options();
    options.read(true).custom_flags(libc::O_NOCTTY);
    // After `su`, the terminal is another user's.
    let Ok(device) = options.open(ttyname(io::stdin()).unwrap_or_default()) else {
        return Ok(None);
    };
    while !is_over.load(Ordering::SeqCst) && Instant::now() < deadline {
        if device.try_lock().is_ok() {
            return Ok(Some(device));
        }
        std::thread::sleep(Duration::from_millis(TICK_MS.into()));
    }
    Err(Interruption::Withdrawn)
}

/// Each key comes at once and as it is, and a read never waits.
fn raw(modes: &Termios) -> Termios {
    let mut raw = modes.clone();
    raw.input_flags = InputFlags::empty();
    raw.output_flags = OutputFlags::OPOST | OutputFlags::ONLCR;
    raw.local_flags = LocalFlags::empty();
    raw.control_chars[SpecialCharacterIndices::VMIN as usize] = 0;
    raw.control_chars[SpecialCharacterIndices::VTIME as usize] = 0;
    raw
}
