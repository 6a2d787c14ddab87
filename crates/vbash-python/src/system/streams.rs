//! Reading, writing and seeking.

use std::io::SeekFrom;
use std::time::Instant;

use vbash_kernel::{Errno, Error, Fd, File, ReadOptions, Result, WriteOptions};

use super::{Arguments, Memory, System, SystemCall, requests};

pub(super) const CALLS: &[SystemCall] = &[
    SystemCall::new("read", read),
    SystemCall::new("write", write),
    SystemCall::new("readv", read_vector),
    SystemCall::new("writev", write_vector),
    SystemCall::new("pread", read_at),
    SystemCall::new("pwrite", write_at),
    SystemCall::new("lseek", seek),
    SystemCall::new("__wasilibc_tell", tell),
    SystemCall::new("ftruncate", set_length),
    SystemCall::new("fsync", synchronize),
    SystemCall::new("fdatasync", synchronize),
    SystemCall::new("posix_fadvise", take_advice).returning_errno(),
];

impl System<'_> {
    fn read(&mut self, fd: Fd, buffer: &mut [u8]) -> Result<usize> {
        let (file, descriptor) = self.descriptor(fd)?;
        if buffer.is_empty() {
            return Ok(0);
        }
        let options = ReadOptions {
            until: None,
            deadline: (!descriptor.may_wait()).then(Instant::now),
            interruptible: true,
        };
        let count = match file.read_with(buffer, &options) {
            Err(Error::Os(Errno::TimedOut)) => return Err(Errno::WouldBlock.into()),
            other => other?,
        };
        // The kernel moves a piece at a time, but programs expect all that a regular file has.
        if count > 0 && count < buffer.len() && file.metadata()?.is_file() {
            return Ok(count + fill(&file, &mut buffer[count..])?);
        }
        Ok(count)
    }

    fn write(&mut self, fd: Fd, data: &[u8]) -> Result<usize> {
        let (file, descriptor) = self.descriptor(fd)?;
        let options = WriteOptions {
            may_wait: descriptor.may_wait(),
            interruptible: true,
        };
        file.write_with(data, &options)
    }
}

/// Reads until the buffer is full or the file ends.
pub(super) fn fill(file: &File, buffer: &mut [u8]) -> Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match file.read(&mut buffer[filled..])? {
            0 => break,
            count => filled += count,
        }
    }
    Ok(filled)
}

fn read(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let buffer = memory.bytes_mut(arguments.unsigned(1), arguments.unsigned(2))?;
    let count = match arguments.fd(0) {
        requests::DESCRIPTOR => system.replies.take(buffer)?,
        fd => system.read(fd, buffer)?,
    };
    Ok(count as i64)
}

fn write(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let data = memory.bytes(arguments.unsigned(1), arguments.unsigned(2))?;
    let count = match arguments.fd(0) {
        requests::DESCRIPTOR => requests::answer(system, data)?,
        fd => system.write(fd, data)?,
    };
    Ok(count as i64)
}

/// The address and length of the first buffer of a vector that is not empty. Only C's `stdio` uses
/// vectors, of two buffers, and it carries on after a short transfer.
fn first_buffer(memory: &Memory, arguments: Arguments) -> Result<(u32, u32)> {
    for index in 0..arguments.unsigned(2).min(2) {
        let entry = arguments.unsigned(1).wrapping_add(8 * index);
        let len = memory.u32(entry.wrapping_add(4))?;
        if len > 0 {
            return Ok((memory.u32(entry)?, len));
        }
    }
    Ok((0, 0))
}

fn read_vector(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let (address, len) = first_buffer(memory, arguments)?;
    let count = system.read(arguments.fd(0), memory.bytes_mut(address, len)?)?;
    Ok(count as i64)
}

fn write_vector(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let (address, len) = first_buffer(memory, arguments)?;
    let count = system.write(arguments.fd(0), memory.bytes(address, len)?)?;
    Ok(count as i64)
}

pub(super) fn offset(value: i64) -> Result<u64> {
    Ok(u64::try_from(value).map_err(|_| Errno::Invalid)?)
}

/// Runs `transfer` at a position, and then restores the one that the file had.
fn at_position(
    file: &File,
    position: i64,
    transfer: impl FnOnce() -> Result<usize>,
) -> Result<i64> {
    let before = file.position()?;
    file.seek(SeekFrom::Start(offset(position)?))?;
    let transferred = transfer();
    file.seek(SeekFrom::Start(before))?;
    Ok(transferred? as i64)
}

fn read_at(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let file = system.process.fd(arguments.fd(0))?;
    let buffer = memory.bytes_mut(arguments.unsigned(1), arguments.unsigned(2))?;
    at_position(&file, arguments.long(3), || fill(&file, buffer))
}

fn write_at(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let file = system.process.fd(arguments.fd(0))?;
    let data = memory.bytes(arguments.unsigned(1), arguments.unsigned(2))?;
    let write = || file.write_all(data).map(|()| data.len());
    at_position(&file, arguments.long(3), write)
}

fn seek(system: &mut System, _: &mut Memory, arguments: Arguments) -> Result<i64> {
    let file = system.process.fd(arguments.fd(0))?;
    let distance = arguments.long(1);
    let position = match arguments.int(2) {
        0 => SeekFrom::Start(offset(distance)?),
        1 => SeekFrom::Current(distance),
        2 => SeekFrom::End(distance),
        _ => return Err(Errno::Invalid.into()),
    };
    Ok(file.seek(position)? as i64)
}

fn tell(system: &mut System, _: &mut Memory, arguments: Arguments) -> Result<i64> {
    Ok(system.process.fd(arguments.fd(0))?.position()? as i64)
}

fn set_length(system: &mut System, _: &mut Memory, arguments: Arguments) -> Result<i64> {
    let file = system.process.fd(arguments.fd(0))?;
    file.set_len(offset(arguments.long(1))?)?;
    Ok(0)
}

fn synchronize(system: &mut System, _: &mut Memory, arguments: Arguments) -> Result<i64> {
    system.process.fd(arguments.fd(0))?.synchronize()?;
    Ok(0)
}

fn take_advice(system: &mut System, _: &mut Memory, arguments: Arguments) -> Result<i64> {
    system.process.fd(arguments.fd(0))?;
    Ok(0)
}
