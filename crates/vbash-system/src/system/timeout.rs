//! `timeout`

use std::time::{Duration, Instant};

use vbash_kernel::{Child, Disposition, Signal};
use vbash_toolkit::clock::parse_duration;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::launch::{self, OWN_FAILURE};

pub(super) static TIMEOUT: Tool<Settings> = Tool::new(
    "timeout",
    "[OPTION]... DURATION COMMAND [ARG]...",
    "Run a command with a time limit",
    OPTIONS,
    run,
)
.options_first()
.failure_status(OWN_FAILURE);

const TIMED_OUT: u8 = 124;

#[derive(Default)]
pub(super) struct Settings {
    signal: Option<Signal>,
    /// The signal is 0, which is none.
    sends_nothing: bool,
    kill_after: Option<Duration>,
    preserve_status: bool,
    foreground: bool,
    verbose: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-s --signal",
        "SIGNAL",
        "send this instead of TERM",
        |s, name| {
            s.sends_nothing = name == b"0";
            if s.sends_nothing {
                return Ok(());
            }
            set(
                &mut s.signal,
                Signal::parse(name).ok_or_else(|| {
                    Error::usage(format_args!("{}: invalid signal", quote_value(name)))
                })?,
            )
        },
    ),
    Opt::value(
        "-k --kill-after",
        "DURATION",
        "send KILL this long after that",
        |s, time| set(&mut s.kill_after, parse_duration(time)?),
    ),
    Opt::flag(
        "--preserve-status",
        "give the command's status even after a timeout",
        |s| s.preserve_status = true,
    ),
    Opt::flag(
        "--foreground",
        "signal the command alone, and not its children",
        |s| s.foreground = true,
    ),
    Opt::flag("-v --verbose", "tell when a signal is sent", |s| {
        s.verbose = true
    }),
];

fn run(cx: &Context, settings: Settings, mut operands: Operands) -> Result<()> {
    if operands.len() < 2 {
        return Err(Error::usage("missing operand"));
    }
    let after = |time: Duration| Instant::now().checked_add(time).filter(|_| !time.is_zero());
    let mut deadline = after(parse_duration(&operands.remove(0))?);
    let name = quote_value(&operands[0]);
    let child = cx.spawn(|child| launch::exec(child, operands, launch::failed_to_run))?;
    if !settings.foreground {
        cx.set_group(child.pid(), child.pid());
    }
    for forwarded in [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM] {
        cx.set_disposition(forwarded, Disposition::Catch);
    }

    let mut sent = None;
    let status = loop {
        if let Some(outcome) = child.outcome() {
            break outcome?.code();
        } else if let Some(received) = cx.take_signal() {
            send(cx, &child, received)?;
        } else if deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            let signal = if sent.is_some() {
                Signal::KILL
            } else {
                settings.signal.unwrap_or(Signal::TERM)
            };
            if settings.verbose {
                cx.warn(format_args!(
                    "sending signal {} to command {name}",
                    signal.name()
                ))?;
            }
            if sent.is_some() || !settings.sends_nothing {
                send(cx, &child, signal)?;
            }
            deadline = settings
                .kill_after
                .and_then(after)
                .filter(|_| sent.is_none());
            sent = Some(signal);
        } else {
            cx.pause(deadline)?;
        }
    };
    cx.set_status(
        if sent.is_none() || settings.preserve_status || status == Signal::KILL.exit_code() {
            status
        } else {
            TIMED_OUT
        },
    );
    Ok(())
}

/// A command that was stopped is also woken, so that it can act on the signal.
fn send(cx: &Context, child: &Child, signal: Signal) -> Result<()> {
    for signal in [Some(signal), Some(Signal::CONT)] {
        cx.kill_group(child.pid(), signal)
            .or_else(|_| cx.kill(child.pid(), signal))
            .optional()?;
    }
    Ok(())
}
