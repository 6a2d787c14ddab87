//! A sandbox for async code.

use std::sync::Arc;

use tokio::sync::Mutex;

use crate::{CancelHandle, Error, Output, Request, Result, Sandbox, Stdin};

/// Runs a [`Sandbox`] on tokio's blocking threads. Dropping a call's future cancels the call.
///
/// Clones share one sandbox, and their calls take turns.
#[derive(Clone)]
pub struct AsyncSandbox(Arc<Mutex<Box<dyn Sandbox>>>);

impl AsyncSandbox {
    /// Wraps `sandbox`.
    pub fn new(sandbox: Box<dyn Sandbox>) -> Self {
        Self(Arc::new(Mutex::new(sandbox)))
    }

    /// As [`Sandbox::exec`].
    pub async fn exec(&self, script: &str) -> Result<Output> {
        self.capture(Request::script(script), Stdin::Empty).await
    }

    /// As [`Sandbox::capture`].
    pub async fn capture(&self, mut request: Request, stdin: Stdin) -> Result<Output> {
        // A handle of its own, so that dropping this future leaves the caller's handle as it was.
        let own = CancelOnDrop(CancelHandle::new());
        let forwarded = own.0.clone();
        let _forwarding = request.cancel.subscribe(move || forwarded.cancel());
        request.cancel = own.0.clone();
        self.with(move |sandbox| sandbox.capture(request, stdin))
            .await
    }

    /// Gives `action` the sandbox on a blocking thread, for example to use its files. It is not cancelled on drop.
    pub async fn with<T: Send + 'static>(
        &self,
        action: impl FnOnce(&mut dyn Sandbox) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let mut sandbox = self.0.clone().lock_owned().await;
        let task = tokio::task::spawn_blocking(move || action(sandbox.as_mut()));
        match task.await {
            Ok(result) => result,
            Err(panic) => Err(Error::Internal(panic.to_string())),
        }
    }
}

struct CancelOnDrop(CancelHandle);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
