//! `kill`.

use vbash_kernel::{Error, Pid, Process, Result, ResultExt, Signal};

use crate::shell::{Flag, Flow, Outcome, Shell, exec::Job};
use crate::text::{Text, parse_integer, show};

fn invalid_signal(text: &[u8]) -> Flow {
    Flow::error(format_args!("{}: invalid signal specification", show(text)))
}

/// Signal 0 sends nothing, and only checks that the process is there.
fn parse_signal(text: &[u8]) -> Outcome<Option<Signal>> {
    if text == b"0" || text.eq_ignore_ascii_case(b"EXIT") {
        Ok(None)
    } else {
        Signal::parse(show(text))
            .map(Some)
            .ok_or_else(|| invalid_signal(text))
    }
}

pub(super) fn list_signals(shell: &Shell) -> Outcome {
    let cell = |(index, signal): (usize, Signal)| {
        format!(
            "{:2}) SIG{}{}",
            signal.number(),
            signal.name(),
            if index % 5 == 4 { '\n' } else { '\t' }
        )
    };
    shell.write_line(&[Signal::all()
        .enumerate()
        .map(cell)
        .collect::<String>()
        .as_bytes()])?;
    Ok(0)
}

/// Turns a signal's name into its number, and its number or an exit status into its name.
fn translate(shell: &mut Shell, text: &Text) -> Outcome {
    let answer = match parse_integer(text) {
        Some(0) => "EXIT".into(),
        Some(number) => {
            Signal::from_number(if number > 128 { number - 128 } else { number } as u64)
                .ok_or_else(|| invalid_signal(text))?
                .name()
        }
        None => parse_signal(text)?.map_or(0, Signal::number).to_string(),
    };
    shell.write_line(&[answer.as_bytes()])?;
    Ok(0)
}

pub(super) fn kill(shell: &mut Shell, mut arguments: &[Text]) -> Outcome {
    let (mut signal, mut lists) = (None, false);
    let is_posix = shell.is_on(Flag::Posix);
    let parse_signal = |name: &[u8]| match name {
        [b'S', b'I', b'G', ..] if is_posix => Err(invalid_signal(name)),
        _ => parse_signal(name),
    };
    while let [argument, rest @ ..] = arguments {
        match (&**argument, rest) {
            (b"-l" | b"-L", _) => (lists, arguments) = (true, rest),
            (b"-s" | b"-n", []) => {
                return Err(Flow::error(format_args!(
                    "{argument}: option requires an argument"
                )));
            }
            (b"-s" | b"-n", [name, rest @ ..]) => {
                (signal, arguments) = (Some(parse_signal(name)?), rest)
            }
            (b"--", _) => {
                arguments = rest;
                break;
            }
            ([b'-', b's', name @ ..], _) if signal.is_none() && Signal::parse(name).is_some() => {
                (signal, arguments) = (Some(parse_signal(name)?), rest)
            }
            ([b'-', b'n', number @ ..], _) if signal.is_none() => {
                (signal, arguments) = (Some(parse_signal(number)?), rest)
            }
            ([b'-', name @ ..], _) if signal.is_none() => {
                (signal, arguments) = (Some(parse_signal(name)?), rest)
            }
            _ => break,
        }
    }
    match (lists, arguments) {
        (true, []) if shell.is_on(Flag::Posix) => {
            let names: Vec<String> = Signal::all().map(Signal::name).collect();
            shell.write_line(&[names.join(" ").as_bytes()])?;
            Ok(0)
        }
        (true, []) => list_signals(shell),
        (true, _) => shell.for_each_operand("kill", arguments, translate),
        (false, []) => Err(Error::usage("").into()),
        (false, _) => {
            let mut any_sent = false;
            shell.for_each_operand("kill", arguments, |shell, target| {
                send(shell, target, signal.unwrap_or(Some(Signal::TERM)))
                    .inspect(|_| any_sent = true)
            })?;
            Ok(u8::from(!any_sent))
        }
    }
}

fn send(shell: &Shell, target: &Text, signal: Option<Signal>) -> Outcome {
    let (process, context) = (shell.process, || format!("({target}) - No such process"));
    if target.starts_with(b"%") {
        shell.signal_job(&shell.find_job(target)?, signal)?;
        return Ok(0);
    }
    if target.is_empty() {
        return Err(Flow::error("`': not a pid or valid job spec"));
    }
    let number = parse_integer(target).and_then(|number| i32::try_from(number).ok());
    let sent = match number.ok_or_else(|| {
        Flow::error(format_args!(
            "{target}: arguments must be process or job IDs"
        ))
    })? {
        0 | -1 => process.kill_group(process.group(), signal),
        group @ ..0 => process.kill_group(group.unsigned_abs(), signal),
        pid => signal_process(process, pid.unsigned_abs(), signal),
    };
    sent.optional()?
        .map(|()| 0)
        .ok_or_else(|| Flow::error(context()))
}

/// An id that no virtual process has may come from a real program's pid file.
fn signal_process(process: &Process, pid: Pid, signal: Option<Signal>) -> Result<()> {
    match process.kill(pid, signal) {
        Err(Error::Os(_)) if process.programs().signal_on_host(process, pid, signal)? => Ok(()),
        sent => sent,
    }
}

impl Shell<'_> {
    /// Signals a job's processes, their children, and the rest of its group.
    pub(super) fn signal_job(&self, job: &Job, signal: Option<Signal>) -> Result<()> {
        let members = self.process.processes().into_iter().filter(|process| {
            let related = [process.pid, process.parent, process.group];
            job.pids().any(|pid| related.contains(&pid))
        });
        members
            .rev()
            .try_for_each(|member| self.process.kill(member.pid, signal).optional().map(drop))
    }
}
