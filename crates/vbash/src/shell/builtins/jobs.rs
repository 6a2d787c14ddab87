//! `jobs`, `disown`, `fg` and `bg`.

use bstr::ByteSlice;
use vbash_kernel::{Result, Signal, Status};

use super::{flags::Flags, wait};
use crate::shell::{
    Flag, Flow, Outcome, Shell, Words,
    exec::{Job, Search},
};
use crate::text::{Text, parse_integer, show};

const CURRENT: Text = Text::short(b"%+");

impl Shell<'_> {
    pub(super) fn is_stopped(&self, job: &Job) -> bool {
        let mut processes = self.process.processes().into_iter();
        processes.any(|process| process.is_suspended && job.has_process(process.pid.into()))
    }

    /// The job that `%1`, `%%`, `%-`, `%prefix` or `%?text` names.
    pub(super) fn find_job(&self, spec: &Text) -> Outcome<Job> {
        let text = spec.strip_prefix(b"%").unwrap_or(spec);
        let mut newest_first = self.jobs.listed().rev();
        let has_text = |job: &&Job| {
            job.command().is_ok_and(|command| {
                text.strip_prefix(b"?")
                    .map_or(command.starts_with(text), |part| command.contains_str(part))
            })
        };
        let job = match (text, parse_integer(text)) {
            (b"" | b"%" | b"+", _) => newest_first.next(),
            (b"-", _) => newest_first.take(2).last(),
            (_, Some(number)) => {
                newest_first.find(|job| job.number.is_some_and(|known| known as i64 == number))
            }
            _ => {
                let found = newest_first.find(has_text);
                if newest_first.any(|job| has_text(&job)) {
                    let text = show(text);
                    return Err(Flow::error(format_args!("{text}: ambiguous job spec")));
                }
                found
            }
        };
        job.cloned().ok_or_else(|| {
            Flow::error(format_args!(
                "{}: no such job",
                if *spec == CURRENT {
                    "current".into()
                } else {
                    spec.to_string()
                }
            ))
        })
    }
}

fn print_job(shell: &Shell, job: &Job, flags: &Flags, marks: &[Option<usize>]) -> Result<()> {
    let pid = job.leader();
    let is_stopped = shell.is_stopped(job);
    let is_running = job.status().is_none() && !is_stopped;
    if (flags.has(b'r') && !is_running)
        || (flags.has(b's') && !is_stopped)
        || (flags.has(b'n') && is_running)
    {
        return Ok(());
    } else if flags.has(b'p') {
        return shell.write_line(&[&Text::from(i64::from(pid))]);
    }
    let state = match job.status() {
        None => if is_stopped { "Stopped" } else { "Running" }.into(),
        Some(Status::Exited(0)) => "Done".into(),
        Some(Status::Exited(code)) if shell.is_on(Flag::Posix) => format!("Done({code})"),
        Some(Status::Exited(code)) => format!("Exit {code}"),
        Some(Status::Killed(signal)) => signal.description(),
    };
    let mark = marks
        .iter()
        .position(|number| *number == job.number)
        .map_or(' ', |rank| if rank == 0 { '+' } else { '-' });
    let pid = if flags.has(b'l') {
        format!("{pid:5}")
    } else {
        String::new()
    };
    let head = format!("[{}]{mark} {pid} {state:24}", job.number.unwrap_or(0));
    shell.write_line(&[
        head.as_bytes(),
        &job.command()?,
        if is_running { b" &" } else { b"" },
    ])
}

pub(super) fn jobs(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, specs) = Flags::parse(arguments, "lnprsx")?;
    if flags.has(b'x') {
        let mut words = Words::copy_of(specs)?;
        for word in words.iter_mut().filter(|word| word.starts_with(b"%")) {
            *word = i64::from(shell.find_job(word)?.leader()).into();
        }
        return shell.run_without_functions(&words, Search::Path);
    }
    let marks: Vec<_> = shell
        .jobs
        .listed()
        .rev()
        .take(2)
        .map(|job| job.number)
        .collect();
    let list = |shell: &mut Shell, job: &Job| {
        print_job(shell, job, &flags, &marks)?;
        if job.status().is_some() && !flags.has_any("prs") {
            shell.jobs.unlist(job.child.pid());
        }
        Ok(0)
    };
    if !specs.is_empty() {
        return shell.for_each_operand("jobs", specs, |shell, spec| {
            let job = shell.find_job(spec)?;
            list(shell, &job)
        });
    }
    // A substitution cannot take jobs off its parent's list, so a loop that counts them would never end.
    let hides_ended = shell.jobs.are_inherited && shell.context.subshell_level > 0;
    let is_shown = |job: &&Job| !hides_ended || job.status().is_none();
    let shown: Vec<Job> = shell.jobs.listed().filter(is_shown).cloned().collect();
    for job in shown {
        list(shell, &job)?;
    }
    Ok(0)
}

pub(super) fn disown(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, specs) = Flags::parse(arguments, "ahr")?;
    if specs.is_empty() && flags.has_any("ar") {
        shell
            .jobs
            .retain(|job| flags.has(b'h') || (flags.has(b'r') && job.status().is_some()));
        return Ok(0);
    }
    shell.for_each_operand(
        "disown",
        if specs.is_empty() {
            const { &[CURRENT] }
        } else {
            specs
        },
        |shell, spec| {
            let by_pid = shell
                .jobs
                .listed()
                .find(|job| parse_integer(spec).is_some_and(|pid| job.has_process(pid)))
                .cloned();
            let pid = by_pid.map_or_else(|| shell.find_job(spec), Ok)?.child.pid();
            shell
                .jobs
                .retain(|job| flags.has(b'h') || job.child.pid() != pid);
            Ok(0)
        },
    )
}

/// Lets a job go on, and tells whether it had been stopped.
fn resume(shell: &Shell, arguments: &[Text]) -> Outcome<(Job, bool)> {
    if !shell.is_on(Flag::Monitor) {
        return Err(Flow::error("no job control"));
    }
    let job = shell.find_job(Flags::parse(arguments, "")?.1.first().unwrap_or(&CURRENT))?;
    let was_stopped = shell.is_stopped(&job);
    shell.signal_job(&job, Some(Signal::CONT))?;
    Ok((job, was_stopped))
}

pub(super) fn fg(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (job, _) = resume(shell, arguments)?;
    shell.write_line(&[&job.command()?])?;
    wait::wait(shell, &[i64::from(job.child.pid()).into()])
}

pub(super) fn bg(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (job, was_stopped) = resume(shell, arguments)?;
    if !was_stopped {
        let number = job.number.unwrap_or(0);
        return Err(Flow::failure(
            0,
            format_args!("job {number} already in background"),
        ));
    }
    let current = shell.find_job(&CURRENT)?;
    let is_marked = current.number == job.number && !shell.is_on(Flag::Posix);
    let head = format!(
        "[{}]{} ",
        job.number.unwrap_or(0),
        if is_marked { "+" } else { "" }
    );
    shell.write_line(&[head.as_bytes(), &job.command()?, b" &"])?;
    Ok(0)
}

pub(super) fn suspend(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, _) = Flags::parse(arguments, "f")?;
    if !flags.has(b'f') && !shell.is_on(Flag::Monitor) {
        return Err(Flow::error("cannot suspend: no job control"));
    }
    if !flags.has(b'f') && shell.is_on(Flag::LoginShell) {
        return Err(Flow::error("cannot suspend a login shell"));
    }
    shell
        .process
        .kill_group(shell.process.group(), Some(Signal::STOP))?;
    Ok(0)
}
