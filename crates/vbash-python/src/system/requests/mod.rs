//! The calls that WASI's C library lacks, which Python code makes through `_vbash.kernel`.
//!
//! A request is written to a descriptor that is never open: a name and its words, with a NUL
//! between them. So a failure becomes an `OSError`, and an interruption runs the signal handlers and
//! tries again, as for any other write. The result is the length of the reply, which is then read
//! from the same descriptor, as a list of `bytes` in the format of `marshal`.

mod children;
mod clock;
mod compression;
mod descriptors;
mod files;
mod groups;
mod identity;
mod launch;
mod signals;

use std::str::FromStr;

use bstr::ByteSlice;
use vbash_kernel::{Buffer, Errno, Fd, Lease, Result, tick_bytes};

pub(super) use self::children::Children;
pub(super) use self::compression::Codecs;
pub(crate) use self::launch::Launch;
use super::memory::MAX_PATH;
use super::{System, errors};

pub(super) const DESCRIPTOR: Fd = i32::MAX as Fd;
/// A signal's handler may make a request between another one and the reading of its reply.
const MAX_UNREAD: usize = 16;

pub(super) type Reply = Vec<Vec<u8>>;
type Request = (&'static str, fn(&mut System, &mut Words) -> Result<Reply>);

const FAMILIES: &[&[Request]] = &[
    children::REQUESTS,
    descriptors::REQUESTS,
    groups::REQUESTS,
    signals::REQUESTS,
    clock::REQUESTS,
    compression::REQUESTS,
    files::REQUESTS,
    identity::REQUESTS,
    &[
        ("environment", environment),
        ("program", program),
        ("show_linux_errors", errors::show_linux_errors),
    ],
];

/// The words after a request's name.
pub(super) struct Words<'a>(bstr::Split<'a, 'static>);

impl<'a> Words<'a> {
    /// A name, a path or a number. It is short, so whoever reads it need not tick.
    pub(super) fn word(&mut self) -> Result<&'a [u8]> {
        match self.data()? {
            word if word.len() < MAX_PATH => Ok(word),
            _ => Err(Errno::NameTooLong.into()),
        }
    }

    /// A word of any length.
    pub(super) fn data(&mut self) -> Result<&'a [u8]> {
        Ok(self.0.next().ok_or(Errno::Invalid)?)
    }

    pub(super) fn number<T: FromStr>(&mut self) -> Result<T> {
        let text = self.word()?.to_str().map_err(|_| Errno::Invalid)?;
        Ok(text.parse().map_err(|_| Errno::Invalid)?)
    }
}

/// A reply that consists of numbers.
fn numbers<T: ToString>(numbers: impl IntoIterator<Item = T>) -> Reply {
    let digits = numbers.into_iter().map(|number| number.to_string());
    digits.map(String::into_bytes).collect()
}

/// The replies that are not read yet, the latest last.
#[derive(Default)]
pub(super) struct Replies(Vec<Buffer>);

impl Replies {
    fn add(&mut self, reply: &Reply) -> Result<usize> {
        if reply.is_empty() {
            return Ok(0);
        }
        let mut bytes = Buffer::new();
        bytes.extend_from_slice(b"[")?;
        bytes.extend_from_slice(&(reply.len() as u32).to_le_bytes())?;
        for word in reply {
            bytes.extend_from_slice(b"s")?;
            bytes.extend_from_slice(&(word.len() as u32).to_le_bytes())?;
            bytes.extend_from_slice(word)?;
        }
        if self.0.len() == MAX_UNREAD {
            self.0.remove(0);
        }
        let len = bytes.len();
        self.0.push(bytes);
        Ok(len)
    }

    pub(super) fn take(&mut self, buffer: &mut [u8]) -> Result<usize> {
        let reply = self.0.pop().ok_or(Errno::BadDescriptor)?;
        let buffer = buffer.get_mut(..reply.len()).ok_or(Errno::Invalid)?;
        buffer.copy_from_slice(&reply);
        Ok(reply.len())
    }
}

/// Carries out a request, and gives the length of its reply.
pub(super) fn answer(system: &mut System, request: &[u8]) -> Result<usize> {
    tick_bytes(request.len())?;
    // For the copies that are made of its words.
    let _charge = Lease::new(request.len())?;
    let mut words = Words(request.split_str(b"\0"));
    let name = words.word()?;
    let mut known = FAMILIES.iter().copied().flatten();
    let found = known.find(|(known, _)| known.as_bytes() == name);
    let (_, carry_out) = found.ok_or(Errno::Unsupported)?;
    let reply = carry_out(system, &mut words)?;
    system.replies.add(&reply)
}

/// Each name and value that the process was started with.
fn environment(system: &mut System, _: &mut Words) -> Result<Reply> {
    let environment = system.process.environment();
    let words = environment.iter().flat_map(|(name, value)| [name, value]);
    Ok(words.map(<[u8]>::to_vec).collect())
}

/// The name by which the process was started.
fn program(system: &mut System, _: &mut Words) -> Result<Reply> {
    let mut processes = system.process.processes().into_iter();
    let own = processes.find(|other| other.pid == system.process.pid());
    let mut argv = own.ok_or(Errno::NoProcess)?.argv;
    argv.truncate(1);
    Ok(argv)
}
