//! `wait`.

use vbash_kernel::{Signal, Status};

use super::{flags::Flags, invalid_identifier};
use crate::shell::{Flag, Flow, Outcome, Shell, exec::Job, variables::Reach};
use crate::text::{Text, parse_integer};

const UNKNOWN: u8 = 127;

/// How a wait ended.
enum Waited {
    Finished(Job),
    Stopped,
    /// A trapped signal came first; this is the status for it.
    Interrupted(u8),
}

/// With `ends_at_stop`, it does not wait for a job that has been stopped.
fn wait_for_any(shell: &mut Shell, jobs: &[Job], ends_at_stop: bool) -> Outcome<Waited> {
    loop {
        if let Some(job) = jobs.iter().find(|job| job.status().is_some()) {
            if let (Some(Status::Killed(signal)), Some(_)) = (job.status(), job.number) {
                shell.report_death(job.child.pid(), signal, &job.command()?)?;
            }
            shell.jobs.unlist(job.child.pid());
            if shell.is_on(Flag::Posix) {
                shell
                    .jobs
                    .retain(|other| other.child.pid() != job.child.pid());
            }
            return Ok(Waited::Finished(job.clone()));
        }
        if ends_at_stop && jobs.iter().all(|job| shell.is_stopped(job)) {
            return Ok(Waited::Stopped);
        }
        shell.collect_signals()?;
        if let Some(signal) = shell
            .deferred_signals
            .iter()
            .find(|&&signal| signal != Signal::CHLD)
        {
            return Ok(Waited::Interrupted(signal.exit_code()));
        }
        shell.process.pause(None)?;
    }
}

fn find(shell: &Shell, id: &Text) -> Outcome<Job> {
    let job = match parse_integer(id) {
        Some(pid) if pid >= 0 => shell
            .jobs
            .all()
            .iter()
            .rfind(|job| job.has_process(pid))
            .cloned(),
        _ if id.starts_with(b"%") => Some(
            shell
                .find_job(id)
                .map_err(|_| Flow::failure(UNKNOWN, format_args!("{id}: no such job")))?,
        ),
        _ => {
            return Err(Flow::error(format_args!(
                "`{id}': not a pid or valid job spec"
            )));
        }
    };
    job.filter(|_| !shell.jobs.are_inherited).ok_or_else(|| {
        Flow::failure(
            UNKNOWN,
            format_args!("pid {id} is not a child of this shell"),
        )
    })
}

pub(super) fn wait(shell: &mut Shell, arguments: &[Text]) -> Outcome {
    let (flags, ids) = Flags::parse(arguments, "fnp:")?;
    if let Some(variable) = flags.value(b'p') {
        shell
            .split_operand(variable)
            .ok_or_else(|| invalid_identifier(variable))?;
        shell
            .state
            .variables
            .remove(&variable.clone().into(), Reach::Visible)?;
    }
    let (mut jobs, mut failure) = (Vec::new(), None);
    for id in ids {
        failure = find(shell, id)
            .map(|job| jobs.push(job))
            .err()
            .map(|flow| shell.report("wait", flow))
            .transpose()?;
    }
    if ids.is_empty() && !shell.jobs.are_inherited {
        let is_wanted = |job: &&Job| {
            job.number.is_some()
                || (!flags.has(b'n') && Some(job.child.pid()) == shell.context.last_job)
        };
        jobs = shell.jobs.all().iter().filter(is_wanted).cloned().collect();
        // A script that has started jobs means those, and not a server that would never end.
        if shell.jobs.has_started_any && !shell.context.is_interactive_call {
            jobs.retain(|job| !job.is_earlier());
        }
    }
    let ends_at_stop = shell.is_on(Flag::Monitor) && !flags.has(b'f');
    let mut last = None;
    for group in jobs.chunks(if flags.has(b'n') { usize::MAX } else { 1 }) {
        match wait_for_any(shell, group, ends_at_stop)? {
            Waited::Stopped if ids.is_empty() => {}
            Waited::Stopped => return Ok(Signal::STOP.exit_code()),
            Waited::Finished(job) => last = Some(job),
            Waited::Interrupted(status) => return Ok(status),
        }
    }
    if ids.is_empty() && !flags.has(b'n') {
        shell.jobs.retain(|job| job.status().is_none());
        return Ok(0);
    }
    if let (Some(variable), Some(job)) = (flags.value(b'p'), &last) {
        shell.assign_operand(variable, i64::from(job.child.pid()).into())?;
    }
    Ok(failure
        .filter(|_| !flags.has(b'n'))
        .or(last
            .and_then(|job| job.status())
            .map(|status| status.code()))
        .unwrap_or(UNKNOWN))
}
