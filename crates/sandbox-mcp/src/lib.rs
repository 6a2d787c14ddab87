//! A sandbox as a Model Context Protocol server, on standard input and output.
//!
//! It is transport alone: the tools are those of [`sandbox::tools`]. This crate
//! is a part of the `sandbox` command, and its interface is not stable.

mod messages;
mod server;

use std::fmt::Display;
use std::io;

use rmcp::ServiceExt;
use sandbox::{Error, Handle, Result};

use crate::server::Server;

/// Serves until the client closes its end. The call that is running then is
/// cancelled.
pub fn serve(sandbox: Handle) -> Result<()> {
    let server = Server::new(sandbox)?;
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .map_err(failure)?;
    runtime.block_on(async {
        let running = server
            .serve(rmcp::transport::stdio())
            .await
            .map_err(failure)?;
        running.waiting().await.map_err(failure)?;
        Ok(())
    })
}

fn failure(error: impl Display) -> Error {
    Error::io("MCP", io::Error::other(error.to_string()))
}
