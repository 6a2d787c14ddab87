//! The process itself: its memory, its identity, its signals and its end.

use vbash_kernel::{Disposition, Errno, Process, Result, Signal};

use super::memory::Slot;
use super::{Arguments, Memory, System, SystemCall};

pub(super) const CALLS: &[SystemCall] = &[
    SystemCall::before("sbrk", charge_growth),
    SystemCall::new("_Exit", exit),
    SystemCall::new("abort", abort),
    SystemCall::new("getpid", |system, _, _| Ok(system.process.pid().into())),
    SystemCall::new("uname", describe_machine),
    SystemCall::new("__wasilibc_random", fill_random).returning_errno(),
    // The host sets `environ` itself.
    SystemCall::new("__wasilibc_initialize_environ", |_, _, _| Ok(0)),
    SystemCall::new("signal", set_handler),
    SystemCall::new("raise", raise),
    SystemCall::new("dlopen", |_, _, _| Ok(0)),
    SystemCall::new("dlerror", explain_no_extensions),
];

/// The length of each field of `struct utsname`.
const NAME_FIELD: usize = 65;

fn explain_no_extensions(_: &mut System, memory: &mut Memory, _: Arguments) -> Result<i64> {
    let reason = b"C extensions cannot be loaded in this sandbox";
    memory.keep(Slot::Message, reason)
}

fn charge_growth(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let wanted = memory.0.len() as u64 + u64::from(arguments.unsigned(0));
    // Beyond the addresses of 32 bits it fails anyway, which Python reports as a `MemoryError`.
    if let Ok(wanted) = u32::try_from(wanted) {
        system.memory_charge.resize(wanted as usize)?;
    }
    Ok(0)
}

fn exit(system: &mut System, _: &mut Memory, arguments: Arguments) -> Result<i64> {
    system.exit_status = Some(arguments.unsigned(0) as u8);
    Ok(0)
}

fn abort(system: &mut System, _: &mut Memory, _: Arguments) -> Result<i64> {
    die_of(system.process, "ABRT")?;
    Ok(0)
}

/// Ends the process as the signal with this name does by default.
pub(crate) fn die_of(process: &Process, name: &str) -> Result<()> {
    let signal = Signal::parse(name.as_bytes()).ok_or(Errno::Invalid)?;
    process.set_disposition(signal, Disposition::Default);
    process.kill(process.pid(), Some(signal))
}

fn describe_machine(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let hostname = &system.process.identity().hostname;
    let mut bytes = Vec::new();
    for field in ["Linux", hostname, "6.1.0-vbash", "#1 SMP vbash", "wasm32"] {
        let end = bytes.len() + NAME_FIELD;
        bytes.extend(field.bytes().take(NAME_FIELD - 1));
        bytes.resize(end, 0);
    }
    memory.write(arguments.unsigned(0), &bytes)?;
    Ok(0)
}

fn fill_random(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    // `getentropy` refuses a long one.
    let bytes = memory.bytes_mut(arguments.unsigned(0), arguments.unsigned(1).min(256))?;
    system.process.fill_random(bytes)?;
    Ok(0)
}

fn signal(arguments: Arguments) -> Option<Signal> {
    Signal::from_number(arguments.unsigned(0).into())
}

/// Whatever function is given, a caught signal goes to CPython's own table of handlers.
fn set_handler(system: &mut System, memory: &mut Memory, arguments: Arguments) -> Result<i64> {
    let symbols = system.symbols;
    let is_fixed = |signal: &Signal| matches!(*signal, Signal::KILL | Signal::STOP);
    let Some(signal) = signal(arguments).filter(|signal| !is_fixed(signal)) else {
        memory.set_u32(symbols.errno, super::errors::wasi_number(Errno::Invalid))?;
        return Ok(symbols.signal_error.into());
    };
    let handler = arguments.unsigned(1);
    let last_handler = system.handlers.insert(signal.number(), handler);
    let previous = match system.process.disposition(signal) {
        Disposition::Default => 0,
        Disposition::Ignore => symbols.ignore_signal,
        Disposition::Catch => last_handler.unwrap_or(0),
    };
    let disposition = match handler {
        0 => Disposition::Default,
        _ if handler == symbols.ignore_signal => Disposition::Ignore,
        _ => Disposition::Catch,
    };
    system.process.set_disposition(signal, disposition);
    Ok(previous.into())
}

fn raise(system: &mut System, _: &mut Memory, arguments: Arguments) -> Result<i64> {
    let signal = signal(arguments).ok_or(Errno::Invalid)?;
    system.process.kill(system.process.pid(), Some(signal))?;
    Ok(0)
}
