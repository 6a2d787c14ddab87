//! A sandbox as a Model Context Protocol server, on standard input and output.
//!
//! It is transport alone: the tools are those of [`sandbox::tools`]. This crate
//! is a part of the `sandbox` command, and its interface is not stable.

mod incoming;
mod messages;
mod progress;
mod request_id;
mod server;
mod transport;

use std::fmt::Display;
use std::io;

use rmcp::ServiceExt;
use sandbox::{CancelHandle, Error, Handle, Result};

use crate::server::Server;
use crate::transport::Stdio;

/// Serves until the client closes its end, or `stop` is cancelled. The call that
/// is running then is cancelled, and the sandbox and its jobs are gone before this returns.
pub fn serve(sandbox: Handle, stop: &CancelHandle) -> Result<()> {
    let server = Server::new(sandbox)?;
    let sandbox = server.sandbox.clone();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .map_err(failure)?;
    let stdio = Stdio::open().map_err(failure)?;
    let serving = runtime.spawn(async {
        let running = server.serve(stdio).await.map_err(failure)?;
        running.waiting().await.map_err(failure)?;
        Ok(())
    });
    let task = serving.abort_handle();
    let _subscription = stop.subscribe(move || task.abort());
    let served = runtime.block_on(serving);

    if stop.is_cancelled() {
        // A thread may be writing to a client that no longer reads.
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
