//! Process groups and sessions.

use vbash_kernel::{Errno, Pid, Process, ProcessInfo, Result};

use super::{Reply, Request, Words, numbers};
use crate::system::System;

pub(super) const REQUESTS: &[Request] = &[
    ("relatives", relatives),
    ("set_group", set_group),
    ("start_session", start_session),
];

/// Zero is the caller.
fn find(process: &Process, pid: Pid) -> Result<ProcessInfo> {
    let pid = if pid == 0 { process.pid() } else { pid };
    let found = process.processes().into_iter().find(|info| info.pid == pid);
    Ok(found.ok_or(Errno::NoProcess)?)
}

pub(super) fn session(process: &Process) -> Result<Pid> {
    Ok(find(process, 0)?.session)
}

/// The parent, the group and the session of a process.
fn relatives(system: &mut System, words: &mut Words) -> Result<Reply> {
    let pid = words.number().map_err(|_| Errno::NoProcess)?;
    if let Ok(info) = find(system.process, pid) {
        // A program may watch its parent's id to learn that the parent has gone.
        let parent = find(system.process, info.parent).map_or(1, |parent| parent.pid);
        return Ok(numbers([parent, info.group, info.session]));
    }
    let (group, session) = system.children.place_of(pid).ok_or(Errno::NoProcess)?;
    Ok(numbers([system.process.pid(), group, session]))
}

/// Moves a process to a group of its session. Zero is a group of its own.
pub(super) fn join(process: &Process, pid: Pid, group: Pid) -> Result<()> {
    let member = find(process, pid)?;
    let group = if group == 0 { member.pid } else { group };
    let is_in_group = |other: &ProcessInfo| other.group == group && other.session == member.session;
    let is_open = group == member.pid || process.processes().iter().any(is_in_group);
    if !is_open || member.session == member.pid {
        return Err(Errno::NotPermitted.into());
    }
    process.set_group(member.pid, group);
    Ok(())
}

fn set_group(system: &mut System, words: &mut Words) -> Result<Reply> {
    let process = system.process;
    let pid = words.number()?;
    if system.children.has(pid) {
        // Every child has become its program by now, and Linux then refuses.
        return Err(Errno::PermissionDenied.into());
    }
    if pid != 0 && pid != process.pid() {
        return Err(Errno::NoProcess.into());
    }
    join(process, pid, words.number()?)?;
    Ok(Reply::new())
}

fn start_session(system: &mut System, _: &mut Words) -> Result<Reply> {
    if system.process.group() == system.process.pid() {
        return Err(Errno::NotPermitted.into());
    }
    system.process.start_session();
    Ok(Reply::new())
}
