//! Running a real program in a virtual process.

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use bstr::ByteSlice;
use vbash_kernel::{Denials, Disposition, Error, Open, Process, Result, ResultExt, Signal};
use vbash_toolkit::framework::Context;

use super::substitutions::substitute;
use super::{HostCommands, Launch, Program};
use crate::custom;

/// How long a program that was killed gets to release its ports and files.
const LONGEST_ENDING: Duration = Duration::from_secs(5);

/// Runs `program` in the place of `process`.
pub(crate) fn run(
    host: &Arc<dyn HostCommands>,
    process: &Process,
    program: Program,
    mut argv: Vec<Vec<u8>>,
) -> Result<u8> {
    process.reset_for_exec(&argv);
    let first = argv.drain(..argv.len().min(1)).next();
    let label = program.name().to_vec();
    let folder = process.cwd();
    let Some(shared) = process.shared_path(b".").optional()? else {
        let gone = Error::new(format_args!(
            "cannot enter the working folder {}",
            folder.as_bstr()
        ));
        return fail(process, &label, gone);
    };
    if shared.is_none() {
        let rule = "a host command runs only in the workspace, a mount or /tmp";
        let refusal = Error::new(format_args!("{} is virtual; {rule}", folder.as_bstr()));
        return fail(process, &label, refusal);
    }

    // Its first message would otherwise break the pipe, and its second end it.
    if process.fd(2).is_err() {
        process.set_fd(2, process.open(b"/dev/null", Open::WRITE)?)?;
    }
    let _substitutions = match substitute(process, &mut argv) {
        Ok(substitutions) => substitutions,
        Err(Error::Stopped) => return Err(Error::Stopped),
        Err(error) => return fail(process, &label, error.context("cannot make a pipe in /tmp")),
    };
    let (input, loan) = process.lend_input()?;
    let (signal_sender, signals) = mpsc::channel();
    let (denials, denied) = mpsc::channel();
    let launch = Launch {
        program,
        // A program may look for its own files by this, and a virtual path would mislead it.
        name: first.filter(|name| !name.contains(&b'/')),
        umask: process.umask(),
        input,
        has_one_output: has_one_output(process),
        ignored_signals: ignored_signals(process),
        signals,
        denials,
        observer: process.observer(),
    };
    let sent = forward_signals(process, signal_sender);
    let host = host.clone();
    let ended = custom::serve(process, &label, argv, move |call| host.run(launch, call));
    process.forward_signals(None);
    // After a stop this holds up the other processes, which must not find the program still there.
    while let Ok(denial) = denied.recv_timeout(LONGEST_ENDING) {
        process.shared::<Denials>().note(denial);
    }

    let status = ended?;
    // It must seem killed, as the program was, and not to have chosen that status.
    let fatal = sent
        .take()
        .into_iter()
        .find(|sent| sent.exit_code() == status);
    if fatal.is_some() {
        process.kill(process.pid(), fatal)?;
    }
    match loan.and_then(|loan| loan.failure()) {
        Some(failure) => fail(process, &label, failure.context("standard input")),
        None => Ok(status),
    }
}

/// Gives the list of those that have been sent.
fn forward_signals(process: &Process, sender: mpsc::Sender<u8>) -> Rc<RefCell<Vec<Signal>>> {
    let sent = Rc::new(RefCell::new(Vec::new()));
    let noted = sent.clone();
    process.forward_signals(Some(Box::new(move |signal| {
        // This fails once the program has ended.
        sender.send(signal.number()).ok();
        let mut noted = noted.borrow_mut();
        if !noted.contains(&signal) {
            noted.push(signal);
        }
    })));
    sent
}

fn has_one_output(process: &Process) -> bool {
    match (process.fd(1), process.fd(2)) {
        (Ok(stdout), Ok(stderr)) => stdout.is_same(&stderr),
        _ => false,
    }
}

fn ignored_signals(process: &Process) -> Vec<u8> {
    let ignored =
        Signal::all().filter(|&signal| process.disposition(signal) == Disposition::Ignore);
    ignored.map(Signal::number).collect()
}

fn fail(process: &Process, name: &[u8], error: Error) -> Result<u8> {
    let name = name.to_str_lossy();
    Context::new(process, &name, 1).finish(Err(error), 1, 1)
}
