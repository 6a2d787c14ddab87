//! Sending signals, waiting for one, and the timer.

use std::time::Duration;

use vbash_kernel::{Disposition, Errno, Error, Pid, Result, Signal, Timer};

use super::{Reply, Request, Words, numbers};
use crate::system::{System, poll};

pub(super) const REQUESTS: &[Request] = &[
    ("kill", kill),
    ("pause", pause),
    ("ignored_signals", ignored_signals),
    ("timer", timer),
    ("set_timer", set_timer),
];

fn kill(system: &mut System, words: &mut Words) -> Result<Reply> {
    let process = system.process;
    let target: i32 = words.number()?;
    let signal = match words.number()? {
        0 => None,
        number => Some(Signal::from_number(number).ok_or(Errno::Invalid)?),
    };
    let id: Pid = target.unsigned_abs();
    let sent = match target {
        // As in the shell's `kill`, "every process" stays within the caller's group.
        0 | -1 => process.kill_group(process.group(), signal),
        ..0 => process.kill_group(id, signal),
        _ => process.kill(id, signal),
    };
    match sent {
        // A child that has ended keeps its id until it is waited for.
        Err(Error::Os(_)) if system.children.has(id) => {}
        // The id may come from a real program's pid file.
        Err(Error::Os(_))
            if target > 0 && process.programs().signal_on_host(process, id, signal)? => {}
        other => other?,
    }
    Ok(Reply::new())
}

fn pause(system: &mut System, _: &mut Words) -> Result<Reply> {
    poll::wait_for_signal(system)?;
    Ok(Reply::new())
}

fn ignored_signals(system: &mut System, _: &mut Words) -> Result<Reply> {
    let is_ignored = |signal: &Signal| system.process.disposition(*signal) == Disposition::Ignore;
    let ignored = Signal::all().filter(is_ignored);
    Ok(numbers(ignored.map(Signal::number)))
}

/// The delay and the interval, in microseconds.
fn timer(system: &mut System, _: &mut Words) -> Result<Reply> {
    let Timer { delay, interval } = system.process.timer();
    Ok(numbers([delay.as_micros(), interval.as_micros()]))
}

fn set_timer(system: &mut System, words: &mut Words) -> Result<Reply> {
    system.process.set_timer(Timer {
        delay: Duration::from_micros(words.number()?),
        interval: Duration::from_micros(words.number()?),
    });
    Ok(Reply::new())
}
