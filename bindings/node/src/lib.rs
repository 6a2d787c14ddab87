//! The addon of the Node package: the crate `vbash-binding` for JavaScript.
//!
//! Every message and every result of another thread comes through one function, in order.

#![allow(missing_docs, reason = "the macros add public items")]

use std::sync::Arc;

use napi::bindgen_prelude::*;
use napi::threadsafe_function::{ThreadsafeCallContext, ThreadsafeFunctionCallMode};
use napi_derive::napi;
use vbash_binding::{CancelHandle, Failure, Language, Library, Message, Reply, Target, Work};

/// A message's content and its value.
type Delivery = FnArgs<(Unknown<'static>, Value)>;

/// One thread's connection to the library. It does not keep the event loop alive.
#[napi]
pub struct Bridge {
    library: Arc<Library>,
}

#[napi]
impl Bridge {
    /// `deliver` must not throw.
    #[napi(constructor)]
    pub fn new(env: &Env, deliver: Function<'_, Delivery, ()>) -> Result<Self> {
        let deliver = deliver
            .build_threadsafe_function::<Message>()
            .weak::<true>()
            .build_callback(|call: ThreadsafeCallContext<Message>| {
                let content = call.env.to_js_value(call.value.content())?;
                Ok(FnArgs::from((content, Value(call.value.value))))
            })?;
        let library = Library::new(Language::Node, move |message| {
            // It fails only once the thread has ended, and then nobody is left to tell.
            deliver.call(message, ThreadsafeFunctionCallMode::NonBlocking);
        });
        // A worker that is terminated runs no more JavaScript.
        env.add_env_cleanup_hook(library.clone(), |library| library.close_all())?;
        Ok(Self { library })
    }

    /// Closes every sandbox, and waits for that. It is for the end of the process.
    #[napi]
    pub fn close_all(&self) {
        self.library.close_all();
    }

    /// The target that opens sandboxes.
    #[napi]
    pub fn library(&self) -> External<Target> {
        External::new(Target::library(self.library.clone()))
    }

    /// Performs an operation on this thread, or gives `undefined` if it might wait for another.
    /// It is not for a script, which would hold up the event loop.
    #[napi]
    pub fn perform_if_direct(
        &self,
        env: &Env,
        target: &External<Target>,
        operation: Unknown<'_>,
    ) -> Result<Either<Value, Undefined>> {
        let work = prepare(env, target, operation)?;
        if !work.is_direct() {
            return Ok(Either::B(()));
        }
        match work.run(&CancelHandle::new()) {
            Ok(reply) => Ok(Either::A(Value(reply))),
            Err(failure) => Err(throw(env, &failure)),
        }
    }

    /// Starts an operation on another thread. A message with this `id` tells its end.
    #[napi]
    pub fn start(
        &self,
        env: &Env,
        target: &External<Target>,
        operation: Unknown<'_>,
        id: u32,
        cancel: Option<&External<CancelHandle>>,
    ) -> Result<()> {
        let work = prepare(env, target, operation)?;
        let cancel = cancel.map_or_else(CancelHandle::new, |cancel| (**cancel).clone());
        let started = self.library.start(work, id, cancel);
        started.map_err(|failure| throw(env, &failure))
    }

    /// Something to give to `start`, and later to `cancel`.
    #[napi]
    pub fn cancellation(&self) -> External<CancelHandle> {
        External::new(CancelHandle::new())
    }

    #[napi]
    pub fn cancel(&self, cancel: &External<CancelHandle>) {
        cancel.cancel();
    }
}

fn prepare(env: &Env, target: &Target, operation: Unknown<'_>) -> Result<Work> {
    let operation = Object::from_raw(env.raw(), operation.raw());
    let prepared = target.prepare(&mut napi::De::new(&operation));
    prepared.map_err(|failure| throw(env, &failure))
}

/// Throws the failure itself, as a plain object.
fn throw(env: &Env, failure: &Failure) -> Error {
    let thrown = env
        .to_js_value(failure)
        .and_then(|object| env.throw(object));
    match thrown {
        Ok(()) => Error::from_status(Status::PendingException),
        Err(error) => error,
    }
}

/// A reply on its way to JavaScript. A target is opaque there.
pub struct Value(Reply);

#[allow(unsafe_code, reason = "the trait's method is unsafe")]
impl ToNapiValue for Value {
    unsafe fn to_napi_value(raw_env: sys::napi_env, value: Self) -> Result<sys::napi_value> {
        let env = Env::from_raw(raw_env);
        let converted = match value.0 {
            Reply::Data(data) => env.to_js_value(&data)?,
            Reply::Target(target) => External::new(target).into_unknown(&env)?,
            Reply::Targets(targets) => {
                let targets: Vec<_> = targets.into_iter().map(External::new).collect();
                targets.into_unknown(&env)?
            }
        };
        Ok(converted.raw())
    }
}
