//! Pipes, and copies of descriptors.

use vbash_kernel::{Errno, Fd, Result};

use super::{Reply, Request, Words, numbers};
use crate::system::System;
use crate::system::descriptors::{Descriptor, flags};

pub(super) const REQUESTS: &[Request] = &[
    ("pipe", pipe),
    ("dup", duplicate),
    ("dup2", duplicate_to),
    ("inheritable", inheritable),
];

fn pipe(system: &mut System, _: &mut Words) -> Result<Reply> {
    // Both must fit, or the first would be left open.
    let first_free = system.process.free_fd(0)?;
    system.process.free_fd(first_free + 1)?;
    let (reader, writer) = vbash_kernel::pipe();
    let reader = system.add_descriptor(reader, Descriptor::new(None, flags::READ)?)?;
    let writer = system.add_descriptor(writer, Descriptor::new(None, flags::WRITE)?)?;
    Ok(numbers([reader, writer]))
}

fn copy(system: &mut System, source: Fd, target: Fd, is_inheritable: bool) -> Result<()> {
    let (file, descriptor) = system.descriptor(source)?;
    let copy = Descriptor {
        opening: descriptor.opening.clone(),
        is_inheritable,
    };
    system.set_descriptor(target, file, copy)
}

/// Takes a descriptor, and the lowest number that its copy may have.
fn duplicate(system: &mut System, words: &mut Words) -> Result<Reply> {
    let source = words.number()?;
    let target = system.process.free_fd(words.number()?)?;
    copy(system, source, target, false)?;
    Ok(numbers([target]))
}

fn duplicate_to(system: &mut System, words: &mut Words) -> Result<Reply> {
    let source = words.number()?;
    let target = words.number().map_err(|_| Errno::BadDescriptor)?;
    if source == target {
        system.process.fd(source)?;
    } else {
        copy(system, source, target, true)?;
    }
    Ok(Reply::new())
}

/// The descriptors that a new program gets.
fn inheritable(system: &mut System, _: &mut Words) -> Result<Reply> {
    let mut found = Vec::new();
    for fd in system.process.open_fds() {
        let (_, descriptor) = system.descriptor(fd)?;
        if descriptor.is_inheritable {
            found.push(fd);
        }
    }
    Ok(numbers(found))
}
