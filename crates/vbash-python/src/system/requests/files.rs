//! Modes, owners, named pipes, disk space and locks.

use std::time::Instant;

use vbash_kernel::{Errno, Fd, Result};
use vbash_toolkit::locks::{self, Owner};

use super::{Reply, Request, Words, numbers};
use crate::system::System;

pub(super) const REQUESTS: &[Request] = &[
    ("chmod", change_mode),
    ("chown", change_owner),
    ("chdir", change_folder),
    ("path", name_descriptor),
    ("umask", replace_umask),
    ("mkfifo", make_fifo),
    ("statvfs", describe_filesystem),
    ("status_flags", status_flags),
    ("lock", lock),
];

/// The file that two words name: a descriptor and a path from it. Either may be empty.
fn target(system: &mut System, words: &mut Words) -> Result<Vec<u8>> {
    let fd: Option<Fd> = match words.word()? {
        b"" => None,
        digits => {
            let fd = str::from_utf8(digits).ok().and_then(|fd| fd.parse().ok());
            Some(fd.ok_or(Errno::BadDescriptor)?)
        }
    };
    match (fd, words.word()?) {
        (Some(fd), b"") => {
            system.process.fd(fd)?;
            // A file in memory can be reached even after it has lost its name.
            let by_descriptor = |_| format!("/dev/fd/{fd}").into_bytes();
            Ok(system.path_of(fd).unwrap_or_else(by_descriptor))
        }
        (Some(fd), path) if !path.starts_with(b"/") => system.path_in(fd, path),
        (_, path) => Ok(path.to_vec()),
    }
}

fn change_mode(system: &mut System, words: &mut Words) -> Result<Reply> {
    let path = target(system, words)?;
    let mode = words.number()?;
    system.process.chmod(system.changeable(&path)?, mode)?;
    Ok(Reply::new())
}

fn change_owner(system: &mut System, words: &mut Words) -> Result<Reply> {
    let path = target(system, words)?;
    let mut id = || -> Result<Option<u32>> {
        match words.number::<i64>()? {
            -1 => Ok(None),
            id => Ok(Some(id.try_into().map_err(|_| Errno::Invalid)?)),
        }
    };
    let (user, group) = (id()?, id()?);
    let follow = words.word()? == b"1";
    let path = system.changeable(&path)?;
    system.process.chown(path, user, group, follow)?;
    Ok(Reply::new())
}

fn change_folder(system: &mut System, words: &mut Words) -> Result<Reply> {
    let path = target(system, words)?;
    system.process.chdir(&path)?;
    Ok(Reply::new())
}

fn name_descriptor(system: &mut System, words: &mut Words) -> Result<Reply> {
    Ok(vec![system.path_of(words.number()?)?])
}

fn replace_umask(system: &mut System, words: &mut Words) -> Result<Reply> {
    let previous = system.process.umask();
    system.process.set_umask(words.number()?);
    Ok(numbers([previous]))
}

fn make_fifo(system: &mut System, words: &mut Words) -> Result<Reply> {
    let path = target(system, words)?;
    let mode = words.number()?;
    system
        .process
        .create_fifo(system.changeable(&path)?, mode)?;
    Ok(Reply::new())
}

/// The bytes that are used and available, and the number of files.
fn describe_filesystem(system: &mut System, words: &mut Words) -> Result<Reply> {
    let path = target(system, words)?;
    let room = system.process.statfs(&path)?;
    Ok(numbers([room.used, room.available, room.inodes]))
}

fn status_flags(system: &mut System, words: &mut Words) -> Result<Reply> {
    let (_, descriptor) = system.descriptor(words.number()?)?;
    Ok(numbers([descriptor.opening.flags.get()]))
}

/// Takes a descriptor, the lock's owner and kind, and whether to wait for it.
fn lock(system: &mut System, words: &mut Words) -> Result<Reply> {
    let process = system.process;
    let file = process.fd(words.number()?)?;
    let owner = match words.word()? {
        b"process" => Owner::Process(process.pid()),
        _ => Owner::Opening,
    };
    let request = match words.word()? {
        b"exclusive" => locks::Request::Exclusive,
        b"shared" => locks::Request::Shared,
        _ => locks::Request::Unlock,
    };
    let may_wait = words.word()? == b"1";
    while !locks::try_lock(process, &file, owner, request)? {
        if !may_wait {
            return Err(Errno::WouldBlock.into());
        }
        if process.has_pending_signal() {
            return Err(Errno::Interrupted.into());
        }
        process.pause(Some(Instant::now() + locks::POLL))?;
    }
    Ok(Reply::new())
}
