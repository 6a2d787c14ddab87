//! The guest's system calls, made with the kernel's.
//!
//! Each is a C function of the guest whose body the linker has replaced. All that they take from
//! the guest is hostile input: `memory` checks every address, and nothing here panics on a number.
//!
//! - `descriptors` keeps what the kernel does not know of a descriptor, and `streams` reads and
//!   writes one. `paths` opens and changes files by name, `metadata` describes them, and `folders`
//!   lists them. All of these also find the standard library.
//! - `time` has the clocks, and `process` the memory, the signals and the end. `sockets` refuses.
//! - `poll` waits for descriptors and for locks.
//! - `sqlite` locks, reads and writes databases.
//! - `errors` has the numbers of errors, as C and as Python code know them.
//! - `requests` has the calls that WASI's C library lacks, which Python code makes directly.

mod descriptors;
mod errors;
mod folders;
mod memory;
mod metadata;
mod paths;
mod poll;
mod process;
mod requests;
mod sockets;
mod sqlite;
mod streams;
mod time;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

use vbash_kernel::{Errno, Error, Fd, Lease, Process, Result, tick_bytes};
use vbash_toolkit::clock::{self, TimeZone};

use self::descriptors::Descriptors;
pub(crate) use self::memory::Memory;
pub(crate) use self::process::die_of;
pub(crate) use self::requests::Launch;
use crate::link::{self, Hook, Symbols};
use crate::runtime::StandardLibrary;

const FAMILIES: &[&[SystemCall]] = &[
    descriptors::CALLS,
    errors::CALLS,
    folders::CALLS,
    metadata::CALLS,
    paths::CALLS,
    poll::CALLS,
    process::CALLS,
    sqlite::CALLS,
    sockets::CALLS,
    streams::CALLS,
    time::CALLS,
];

/// By number.
static CALLS: LazyLock<Vec<&SystemCall>> =
    LazyLock::new(|| FAMILIES.iter().copied().flatten().collect());

/// What the linker needs to know of the calls.
pub(crate) fn hooks() -> Vec<Hook> {
    CALLS.iter().map(|call| call.hook).collect()
}

/// The arguments of a C function. Those of 32 bits have their sign extended.
#[derive(Clone, Copy)]
pub(crate) struct Arguments(pub(crate) [i64; link::ARGUMENTS]);

impl Arguments {
    /// A pointer, a size or a set of flags.
    fn unsigned(self, index: usize) -> u32 {
        self.0[index] as u32
    }

    fn int(self, index: usize) -> i32 {
        self.0[index] as i32
    }

    fn long(self, index: usize) -> i64 {
        self.0[index]
    }

    /// A negative descriptor becomes one that is never open.
    fn fd(self, index: usize) -> Fd {
        self.unsigned(index)
    }
}

type Answer = fn(&mut System, &mut Memory, Arguments) -> Result<i64>;

/// How a C function tells of a failure.
#[derive(Clone, Copy)]
enum Failure {
    /// It sets `errno`, and returns this.
    SetsErrno(i64),
    /// It returns the error's number.
    ReturnsErrno,
}

struct SystemCall {
    hook: Hook,
    answer: Answer,
    failure: Failure,
}

impl SystemCall {
    /// Takes the place of a function that fails with -1 and `errno`.
    const fn new(function: &'static str, answer: Answer) -> Self {
        Self {
            hook: Hook {
                function,
                keeps_body: false,
            },
            answer,
            failure: Failure::SetsErrno(-1),
        }
    }

    /// Runs before a function, which keeps its body.
    const fn before(function: &'static str, answer: Answer) -> Self {
        let mut call = Self::new(function, answer);
        call.hook.keeps_body = true;
        call
    }

    const fn failing_with_null(mut self) -> Self {
        self.failure = Failure::SetsErrno(0);
        self
    }

    const fn returning_errno(mut self) -> Self {
        self.failure = Failure::ReturnsErrno;
        self
    }
}

/// What the host keeps of one interpreter.
pub(crate) struct System<'a> {
    pub(crate) process: &'a Process,
    pub(crate) symbols: Symbols,
    /// The charge for the linear memory, which cannot grow beyond it.
    pub(crate) memory_charge: Lease,
    /// Set when the guest has called `exit`.
    pub(crate) exit_status: Option<u8>,
    /// Set when it has called `exec`.
    pub(crate) successor: Option<Box<Launch>>,
    /// See [`errors`].
    pub(crate) shows_linux_errors: bool,
    library: &'a StandardLibrary,
    descriptors: Descriptors,
    folders: folders::OpenFolders,
    replies: requests::Replies,
    children: requests::Children,
    codecs: requests::Codecs,
    /// The C function that was last given for each signal, by its number.
    handlers: foldhash::HashMap<u8, u32>,
    zone: TimeZone,
    /// How long the guest has run until `resumed`.
    busy: Duration,
    resumed: Instant,
}

impl<'a> System<'a> {
    pub(crate) fn new(
        process: &'a Process,
        symbols: Symbols,
        library: &'a StandardLibrary,
    ) -> Self {
        Self {
            process,
            symbols,
            memory_charge: Lease::default(),
            exit_status: None,
            successor: None,
            shows_linux_errors: false,
            library,
            descriptors: Descriptors::default(),
            folders: folders::OpenFolders::default(),
            replies: requests::Replies::default(),
            children: requests::Children::default(),
            codecs: requests::Codecs::default(),
            handlers: foldhash::HashMap::default(),
            zone: clock::zone(&process.environment()),
            busy: Duration::ZERO,
            resumed: Instant::now(),
        }
    }

    /// Makes a call, and gives what the C function returns. The only error is a stop.
    pub(crate) fn answer(
        &mut self,
        number: u32,
        arguments: Arguments,
        memory: &mut Memory,
    ) -> Result<i64> {
        self.busy += self.resumed.elapsed();
        let result = if number == link::TICK {
            // A tank of the guest's fuel is worth one of the kernel's.
            tick_bytes(usize::MAX)?;
            0
        } else {
            self.make_call(CALLS[number as usize], arguments, memory)?
        };
        if let Some(signal) = self.process.take_signal() {
            memory.set_u32(link::SIGNAL, signal.number().into())?;
        }
        self.resumed = Instant::now();
        Ok(result)
    }

    fn make_call(
        &mut self,
        call: &SystemCall,
        arguments: Arguments,
        memory: &mut Memory,
    ) -> Result<i64> {
        let errno = match (call.answer)(self, memory, arguments) {
            Ok(result) => return Ok(result),
            Err(Error::Stopped) => return Err(Error::Stopped),
            Err(Error::Os(errno)) => errno,
            Err(Error::Failure(_)) => Errno::Io,
        };
        let number = errors::wasi_number(errno);
        match call.failure {
            Failure::ReturnsErrno => Ok(number.into()),
            Failure::SetsErrno(result) => {
                memory.set_u32(self.symbols.errno, number)?;
                Ok(result)
            }
        }
    }
}
