//! The guest's descriptors.
//!
//! They are the process's own, so children inherit them as any others. Only what the kernel has no
//! use for is kept here.

use std::cell::Cell;
use std::collections::hash_map::Entry;
use std::rc::Rc;

use foldhash::HashMap;
use vbash_kernel::{Errno, Fd, File, Lease, Result};

use super::{Arguments, Memory, System, SystemCall};

pub(super) const CALLS: &[SystemCall] = &[
    SystemCall::new("close", close),
    SystemCall::new("fcntl", control),
    SystemCall::new("ioctl", control_device),
    SystemCall::new("isatty", is_terminal).failing_with_null(),
];

/// WASI's flags of `open`.
pub(super) mod flags {
    pub(crate) const APPEND: u32 = 1;
    pub(crate) const NONBLOCK: u32 = 4;
    pub(crate) const CREATE: u32 = 1 << 12;
    pub(crate) const DIRECTORY: u32 = 1 << 13;
    pub(crate) const EXCLUSIVE: u32 = 1 << 14;
    pub(crate) const TRUNCATE: u32 = 1 << 15;
    pub(crate) const NOFOLLOW: u32 = 1 << 24;
    pub(crate) const READ: u32 = 1 << 26;
    pub(crate) const WRITE: u32 = 1 << 28;
}

const GET_DESCRIPTOR_FLAGS: i32 = 1;
const SET_DESCRIPTOR_FLAGS: i32 = 2;
const GET_FILE_FLAGS: i32 = 3;
const SET_FILE_FLAGS: i32 = 4;
const CLOSE_ON_EXEC: u32 = 1;
const SET_NONBLOCKING: i32 = 2;

/// What is known of one opening of a file. Duplicates of a descriptor share it.
pub(super) struct Opening {
    /// The absolute path by which it was opened, if the guest did that.
    pub(super) path: Option<Vec<u8>>,
    pub(super) flags: Cell<u32>,
    _charge: Lease,
}

#[derive(Clone)]
pub(super) struct Descriptor {
    pub(super) opening: Rc<Opening>,
    pub(super) is_inheritable: bool,
}

impl Descriptor {
    /// One that children do not inherit, as all that Python opens.
    pub(super) fn new(path: Option<Vec<u8>>, flags: u32) -> Result<Self> {
        let opening = Opening {
            _charge: Lease::new(path.as_ref().map_or(0, Vec::len))?,
            path,
            flags: Cell::new(flags),
        };
        Ok(Self {
            opening: Rc::new(opening),
            is_inheritable: false,
        })
    }

    pub(super) fn may_wait(&self) -> bool {
        self.opening.flags.get() & flags::NONBLOCK == 0
    }

    pub(super) fn set_may_wait(&self, may_wait: bool) {
        let others = self.opening.flags.get() & !flags::NONBLOCK;
        let added = if may_wait { 0 } else { flags::NONBLOCK };
        self.opening.flags.set(others | added);
    }
}

/// One that the process has inherited is added when it is first asked for.
pub(super) type Descriptors = HashMap<Fd, Descriptor>;

impl System<'_> {
    /// An open file, and what is known of its descriptor.
    pub(super) fn descriptor(&mut self, fd: Fd) -> Result<(File, &mut Descriptor)> {
        let file = self.process.fd(fd)?;
        let known = match self.descriptors.entry(fd) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(inherited) => inherited.insert(Descriptor {
                is_inheritable: true,
                ..Descriptor::new(None, flags::READ | flags::WRITE)?
            }),
        };
        Ok((file, known))
    }

    /// Gives a file the lowest free descriptor.
    pub(super) fn add_descriptor(&mut self, file: File, descriptor: Descriptor) -> Result<Fd> {
        let fd = self.process.free_fd(0)?;
        self.set_descriptor(fd, file, descriptor)?;
        Ok(fd)
    }

    /// Points a descriptor at a file, and closes what it held.
    pub(super) fn set_descriptor(&mut self, fd: Fd, file: File, known: Descriptor) -> Result<()> {
        self.process.set_fd(fd, file)?;
        self.descriptors.insert(fd, known);
        Ok(())
    }

    pub(super) fn close(&mut self, fd: Fd) -> Result<()> {
        self.descriptors.remove(&fd);
        self.process.set_fd(fd, None)?.ok_or(Errno::BadDescriptor)?;
        self.process.send_closed_files()
    }

    /// A path to an open file, for the calls that the kernel has only for paths. It fails if the
    /// name has come to mean another file.
    pub(super) fn path_of(&mut self, fd: Fd) -> Result<Vec<u8>> {
        let (file, descriptor) = self.descriptor(fd)?;
        let Some(path) = descriptor.opening.path.clone() else {
            return Ok(format!("/dev/fd/{fd}").into_bytes());
        };
        if self.stat(&path, true)?.is_same_file(&file.metadata()?) {
            Ok(path)
        } else {
            Err(Errno::NotFound.into())
        }
    }
}

fn close(system: &mut System, _: &mut Memory, arguments: Arguments) -> Result<i64> {
    system.close(arguments.fd(0))?;
    Ok(0)
}

/// As of every variadic function, the last argument points to the optional ones.
fn control(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let (_, descriptor) = system.descriptor(arguments.fd(0))?;
    let value = || memory.u32(arguments.unsigned(2));
    match arguments.int(1) {
        GET_DESCRIPTOR_FLAGS if descriptor.is_inheritable => {}
        GET_DESCRIPTOR_FLAGS => return Ok(CLOSE_ON_EXEC.into()),
        SET_DESCRIPTOR_FLAGS => descriptor.is_inheritable = value()? & CLOSE_ON_EXEC == 0,
        GET_FILE_FLAGS => return Ok(descriptor.opening.flags.get().into()),
        SET_FILE_FLAGS => descriptor.set_may_wait(value()? & flags::NONBLOCK == 0),
        _ => return Err(Errno::Invalid.into()),
    }
    Ok(0)
}

fn control_device(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let (_, descriptor) = system.descriptor(arguments.fd(0))?;
    if arguments.int(1) != SET_NONBLOCKING {
        return Err(Errno::NotTerminal.into());
    }
    let value_address = memory.u32(arguments.unsigned(2))?;
    descriptor.set_may_wait(memory.u32(value_address)? == 0);
    Ok(0)
}

fn is_terminal(system: &mut System, _: &mut Memory, arguments: Arguments) -> Result<i64> {
    if system.process.fd(arguments.fd(0))?.is_terminal() {
        Ok(1)
    } else {
        Err(Errno::NotTerminal.into())
    }
}
