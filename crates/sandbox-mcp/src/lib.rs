//! A sandbox as a Model Context Protocol server, on standard input and output.
//!
//! It is transport alone: the tools are those of [`sandbox::tools`]. This crate
//! is a part of the `sandbox` command, and its interface is not stable.

mod messages;
mod server;

use std::fmt::Display;
use std::io;

use rmcp::ServiceExt;
use sandbox::{CancelHandle, Error, Handle, Result};

use crate::server::Server;

/// Serves until the client closes its end, or `stop` is cancelled. The call that
/// is running then is cancelled, and the sandbox is dropped before this returns.
pub fn serve(sandbox: Handle, stop: &CancelHandle) -> Result<()> {
    let server = Server::new(sandbox)?;
    let sandbox = server.sandbox.clone();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .map_err(failure)?;
    let serving = runtime.spawn(async {
        let running = server
            .serve(rmcp::transport::stdio())
            .await
            .map_err(failure)?;
        running.waiting().await.map_err(failure)?;
        Ok(())
    });
    let task = serving.abort_handle();
    let _subscription = stop.subscribe(move || task.abort());
    let served = runtime.block_on(serving);

    if stop.is_cancelled() {
        // A thread is still reading standard input, and may never return.
        runtime.shutdown_background();
    } else {
        drop(runtime);
    }
    // This waits for the cancelled call to save its session.
    drop(sandbox.blocking_lock().take());
    match served {
        Ok(outcome) => outcome,
        Err(error) if error.is_cancelled() => Ok(()),
        Err(panic) => Err(failure(panic)),
    }
}

fn failure(error: impl Display) -> Error {
    Error::io("MCP", io::Error::other(error.to_string()))
}
