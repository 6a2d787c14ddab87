//! Finding and signalling real processes.
//!
//! The virtual kernel knows a host command as one process. So only the host knows the id in a
//! server's pid file, or finds the `vite` that `npm run dev` has started.

use std::sync::Arc;

use vbash_kernel::{Open, Pid, Process, Result, Signal};

use super::{HostCommands, Program, TMP, run};

/// Whether a virtual program that has matched no process should be tried on the host.
pub(crate) fn has_real_search(host: &dyn HostCommands, name: &[u8], argv: &[Vec<u8>]) -> bool {
    matches!(name, b"pgrep" | b"pkill")
        && argv.iter().skip(1).all(|arg| selects_by_name(arg))
        && host.has_own_processes()
        && host.supplies(name)
}

/// The other options take virtual ids, or have printed their answer.
fn selects_by_name(arg: &[u8]) -> bool {
    let Some(option) = arg.strip_prefix(b"-") else {
        return true;
    };
    let is_flags = option.iter().all(|letter| b"aefilnox".contains(letter));
    is_flags || option == b"0" || Signal::parse(option).is_some()
}

/// Runs the host's program of this name, wherever `process` is.
pub(crate) fn run_anywhere(
    host: &Arc<dyn HostCommands>,
    process: &Process,
    name: &[u8],
    argv: Vec<Vec<u8>>,
) -> Result<u8> {
    process.chdir(TMP)?;
    run(host, process, Program::Named(name.into()), argv)
}

/// Tells whether a real process has the id `pid`, and got the signal.
pub(crate) fn signal(
    host: &Arc<dyn HostCommands>,
    process: &Process,
    pid: Pid,
    signal: Option<Signal>,
) -> Result<bool> {
    // The id of a virtual process that has ended must not meet a real one.
    if pid <= process.last_pid() || !host.has_own_processes() {
        return Ok(false);
    }
    let number = signal.map_or(0, Signal::number);
    let script = format!("kill -n {number} {pid}");
    let argv = ["bash", "-pc", &script].map(|word| word.as_bytes().to_vec());
    let status = process.run_child(|child| {
        child.set_fd(0, child.open(b"/dev/null", Open::READ)?)?;
        child.set_fd(2, child.open(b"/dev/null", Open::WRITE)?)?;
        run_anywhere(host, child, b"bash", argv.into())
    })?;
    Ok(status.code() == 0)
}
