//! Waiting for descriptors, and for locks.

use std::time::Duration;

use vbash_kernel::{Errno, Error, Fd, Interest, Readiness, Result};

use super::{Arguments, Memory, System, SystemCall};

pub(super) const CALLS: &[SystemCall] = &[
    SystemCall::new("poll", poll),
    SystemCall::new("select", select),
    // The one with a timeout keeps its body, which sleeps.
    SystemCall::new("pthread_cond_wait", wait_for_lock).returning_errno(),
];

/// The size of an `fd_set`, and the most that one `poll` takes.
const MAX_WATCHED: u32 = 1024;
/// The size of a `pollfd`: a descriptor, then the events wanted and found.
const ENTRY_BYTES: u32 = 8;

/// Linux's numbers, not WASI's. The guest's `select` module has these too.
mod events {
    /// `POLLIN` and `POLLRDNORM`.
    pub(super) const READ: u16 = 0x1 | 0x40;
    /// `POLLOUT` and `POLLWRNORM`.
    pub(super) const WRITE: u16 = 0x4 | 0x100;
    pub(super) const ERROR: u16 = 0x8;
    pub(super) const HANG_UP: u16 = 0x10;
    pub(super) const NOT_OPEN: u16 = 0x20;
}

fn found_events(readiness: Readiness, wanted: u16) -> u16 {
    let flags = [
        (readiness.readable, wanted & events::READ),
        (readiness.writable, wanted & events::WRITE),
        (readiness.broken, events::ERROR),
        (readiness.hung_up, events::HANG_UP),
    ];
    let found = flags.into_iter().filter(|&(is_set, _)| is_set);
    found.fold(0, |all, (_, bits)| all | bits)
}

fn poll(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let count = arguments.unsigned(1);
    if count > MAX_WATCHED {
        return Err(Errno::Invalid.into());
    }
    let mut timeout = u64::try_from(arguments.int(2)).ok();
    let bytes = memory.bytes_mut(arguments.unsigned(0), count * ENTRY_BYTES)?;
    let (entries, _) = bytes.as_chunks_mut::<{ ENTRY_BYTES as usize }>();

    let mut watched = Vec::new();
    let mut places = Vec::new();
    for (index, entry) in entries.iter_mut().enumerate() {
        let [a, b, c, d, low, high, ..] = *entry;
        let wanted = u16::from_le_bytes([low, high]);
        entry[6..].fill(0);
        // A negative descriptor is skipped.
        let Ok(fd) = Fd::try_from(i32::from_le_bytes([a, b, c, d])) else {
            continue;
        };
        let Ok(file) = system.process.fd(fd) else {
            entry[6..].copy_from_slice(&events::NOT_OPEN.to_le_bytes());
            timeout = Some(0);
            continue;
        };
        let interest = Interest {
            read: wanted & events::READ != 0,
            write: wanted & events::WRITE != 0,
        };
        watched.push((file, interest));
        places.push((index, wanted));
    }

    let timeout = timeout.map(Duration::from_millis);
    let found = system.process.poll(&watched, timeout)?;
    for ((index, wanted), readiness) in places.into_iter().zip(found) {
        entries[index][6..].copy_from_slice(&found_events(readiness, wanted).to_le_bytes());
    }
    let ready = entries.iter().filter(|entry| entry[6..] != [0, 0]);
    Ok(ready.count() as i64)
}

/// WASI's `fd_set` is a count and a list of descriptors. A null one is empty.
fn read_set(memory: &Memory, address: u32) -> Result<Vec<Fd>> {
    if address == 0 {
        return Ok(Vec::new());
    }
    let count = memory.u32(address)?.min(MAX_WATCHED);
    let members = (1..=count).map(|index| memory.u32(address.wrapping_add(4 * index)));
    members.collect()
}

fn write_set(memory: &mut Memory, address: u32, members: &[Fd]) -> Result<()> {
    if address == 0 {
        return Ok(());
    }
    let words = [members.len() as u32].into_iter().chain(members.to_vec());
    let bytes: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
    memory.write(address, &bytes)
}

fn read_timeout(memory: &Memory, address: u32) -> Result<Option<Duration>> {
    if address == 0 {
        return Ok(None);
    }
    let (seconds, microseconds) = memory.time(address)?;
    let seconds = u64::try_from(seconds).map_err(|_| Errno::Invalid)?;
    let microseconds = u64::try_from(microseconds).map_err(|_| Errno::Invalid)?;
    let timeout = Duration::from_secs(seconds) + Duration::from_micros(microseconds);
    Ok(Some(timeout))
}

fn select(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let [readers_at, writers_at, urgent_at] = [1, 2, 3].map(|index| arguments.unsigned(index));
    let readers = read_set(memory, readers_at)?;
    let writers = read_set(memory, writers_at)?;
    // No file has urgent data, but one that is not open is still an error.
    for fd in read_set(memory, urgent_at)? {
        system.process.fd(fd)?;
    }
    let mut watched = Vec::new();
    for (members, read) in [(&readers, true), (&writers, false)] {
        for &fd in members {
            watched.push((system.process.fd(fd)?, Interest { read, write: !read }));
        }
    }

    let timeout = read_timeout(memory, arguments.unsigned(4))?;
    let mut found = system.process.poll(&watched, timeout)?.into_iter();
    let mut count = 0;
    for (mut members, address) in [(readers, readers_at), (writers, writers_at)] {
        members.retain(|_| found.next().is_some_and(Readiness::is_any));
        write_set(memory, address, &members)?;
        count += members.len();
    }
    write_set(memory, urgent_at, &[])?;
    Ok(count as i64)
}

/// With one thread, only a signal's handler can release a lock. CPython runs those after a wake-up
/// that brings nothing.
fn wait_for_lock(system: &mut System, _: &mut Memory, _: Arguments) -> Result<i64> {
    wait_for_signal(system)?;
    Ok(0)
}

/// Waits until a caught signal is pending.
pub(super) fn wait_for_signal(system: &System) -> Result<()> {
    match system.process.sleep_interruptibly(Duration::MAX) {
        Err(Error::Os(Errno::Interrupted)) => Ok(()),
        other => other,
    }
}
