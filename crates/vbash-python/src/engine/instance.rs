//! One instance of the module, and the loop that answers its calls.
//!
//! The guest runs on a stack of wasmtime's, from which the kernel must not switch to another
//! process. So the one import only leaves a request and suspends the guest. The loop, which is on
//! the process's own stack, does the work and may wait.

#![allow(unsafe_code)]

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll, Waker};

use vbash_kernel::{Error, Lease, Resource, stop};
use wasmtime::{Caller, InstancePre, Linker, Module, Store, WasmParams, WasmResults, format_err};

use super::region::{Image, Region};
use crate::link::{self, PAGE};
use crate::system::{Arguments, Launch, Memory, System};

/// What the 32-bit addresses reach.
const MAX_MEMORY: usize = (u32::MAX - (PAGE - 1)) as usize;
/// An instance's tables, and as much native stack as is used between two ticks by all but the
/// deepest recursion.
const OVERHEAD: usize = 1 << 20;

/// Why a call of the guest did not return.
pub(crate) enum Halt {
    /// It called `exit`.
    Exited(u8),
    /// It called `exec`.
    Replaced(Box<Launch>),
    /// It trapped, or could not be started.
    Crashed(wasmtime::Error),
    /// The kernel ended it.
    Kernel(Error),
}

impl From<Error> for Halt {
    fn from(error: Error) -> Self {
        Self::Kernel(error)
    }
}

impl From<wasmtime::Error> for Halt {
    fn from(error: wasmtime::Error) -> Self {
        Self::Crashed(error)
    }
}

struct Request {
    number: u32,
    arguments: Arguments,
    /// How far down the guest's native stack the call was made.
    stack_position: usize,
}

/// Passes a call from the import to the loop, and the answer back.
#[derive(Clone, Default)]
struct Mailbox(Arc<Mutex<Letters>>);

#[derive(Default)]
struct Letters {
    request: Option<Request>,
    answer: Option<i64>,
}

impl Mailbox {
    fn open(&self) -> MutexGuard<'_, Letters> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

type Parameters = (u32, i64, i64, i64, i64, i64, i64);

fn import(
    caller: Caller<'_, Mailbox>,
    parameters: Parameters,
) -> Box<dyn Future<Output = i64> + Send + '_> {
    let (number, a, b, c, d, e, f) = parameters;
    caller.data().open().request = Some(Request {
        number,
        arguments: Arguments([a, b, c, d, e, f]),
        stack_position: (&raw const parameters).addr(),
    });
    Box::new(poll_fn(move |_| match caller.data().open().answer.take() {
        Some(answer) => Poll::Ready(answer),
        None => Poll::Pending,
    }))
}

/// The compiled module, joined to its import.
pub(crate) struct Program(InstancePre<Mailbox>);

impl Program {
    pub(crate) fn new(module: &Module) -> wasmtime::Result<Self> {
        let mut linker = Linker::new(module.engine());
        linker.func_wrap_async("host", "call", import)?;
        Ok(Self(linker.instantiate_pre(module)?))
    }
}

pub(super) struct Instance<'a> {
    store: Store<Mailbox>,
    exports: wasmtime::Instance,
    host: Host<'a>,
}

/// All that answers a call, apart from the store, which the guest holds meanwhile.
struct Host<'a> {
    system: System<'a>,
    mailbox: Mailbox,
    region: Arc<Region>,
    /// The charge for the native stack. It only grows, as the pages that were touched stay.
    stack: Lease,
    /// The highest position on that stack from which a call was made.
    stack_base: usize,
}

impl<'a> Instance<'a> {
    pub(super) fn new(
        program: &Program,
        image: &Image,
        mut system: System<'a>,
    ) -> Result<Self, Halt> {
        let stack = Lease::new(OVERHEAD)?;
        system.memory_charge.resize(image.memory_size())?;
        let limit = system.process.memory_limit().unwrap_or(MAX_MEMORY);
        let region = Region::new(image, limit.min(MAX_MEMORY));
        let region = region.map_err(|_| stop(Resource::Memory))?;
        let mut host = Host {
            system,
            mailbox: Mailbox::default(),
            region,
            stack,
            stack_base: 0,
        };

        let mut store = Store::new(program.0.module().engine(), host.mailbox.clone());
        host.region.offer();
        let exports = host.drive(program.0.instantiate_async(&mut store))?;
        let memory = exports.get_memory(&mut store, link::MEMORY);
        let memory = memory.ok_or_else(|| format_err!("the module has no memory"))?;
        let pages = image.memory_size() as u64 / u64::from(PAGE);
        let missing = pages.saturating_sub(memory.size(&store));
        host.drive(memory.grow_async(&mut store, missing))?;
        Ok(Self {
            store,
            exports,
            host,
        })
    }

    /// Runs an exported function to its end.
    pub(super) fn call<P, R>(&mut self, name: &str, parameters: P) -> Result<R, Halt>
    where
        P: WasmParams + Sync,
        R: WasmResults + Sync,
    {
        let function = self.exports.get_typed_func(&mut self.store, name)?;
        let call = function.call_async(&mut self.store, parameters);
        self.host.drive(call)
    }

    pub(super) fn with_memory<T>(&mut self, action: impl FnOnce(&mut Memory) -> T) -> T {
        let region = &self.host.region;
        // SAFETY: the guest runs only inside `call`, which needs `self` too.
        unsafe { region.with_bytes(|bytes| action(&mut Memory(bytes))) }
    }

    pub(super) fn system(&self) -> &System<'a> {
        &self.host.system
    }
}

impl Host<'_> {
    /// Dropping `call` early is fine: wasmtime then unwinds the guest, and runs no more of it.
    fn drive<T>(&mut self, call: impl Future<Output = wasmtime::Result<T>>) -> Result<T, Halt> {
        let mut call = pin!(call);
        let mut context = Context::from_waker(Waker::noop());
        loop {
            if let Poll::Ready(result) = call.as_mut().poll(&mut context) {
                return Ok(result?);
            }
            let request = self.mailbox.open().request.take();
            let request = request.ok_or_else(|| format_err!("the guest waits for nothing"))?;
            let answer = self.answer(&request)?;
            self.mailbox.open().answer = Some(answer);
        }
    }

    fn answer(&mut self, request: &Request) -> Result<i64, Halt> {
        self.stack_base = self.stack_base.max(request.stack_position);
        let stack_bytes = OVERHEAD + self.stack_base - request.stack_position;
        if stack_bytes > self.stack.bytes() {
            self.stack.resize(stack_bytes)?;
        }

        let system = &mut self.system;
        let answer =
            |bytes: &mut [u8]| system.answer(request.number, request.arguments, &mut Memory(bytes));
        // SAFETY: the guest is suspended until the loop polls it again.
        let answer = unsafe { self.region.with_bytes(answer) }?;
        self.region.allow(self.system.memory_charge.bytes());
        if let Some(launch) = self.system.successor.take() {
            return Err(Halt::Replaced(launch));
        }
        match self.system.exit_status {
            Some(status) => Err(Halt::Exited(status)),
            None => Ok(answer),
        }
    }
}
