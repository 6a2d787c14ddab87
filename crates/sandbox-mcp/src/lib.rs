//! A sandbox as a Model Context Protocol server, on standard input and output.
//!
//! No tool takes a policy or applies changes, so the model has only what the user granted.
//! This crate is a part of the `sandbox` command, and its interface is not stable.

mod clip;
mod server;
mod tools;

use rmcp::ServiceExt;
use sandbox_core::{Error, Result, Sandbox};

/// The sandbox to serve.
pub trait Host: Send + 'static {
    /// The sandbox.
    fn sandbox(&mut self) -> &mut dyn Sandbox;

    /// Called after each tool that may have changed it.
    fn save(&self) -> Result<()>;
}

/// Serves until the client closes its end. The call that is running then is cancelled.
pub fn serve(host: impl Host) -> Result<()> {
    let failed =
        |error: &dyn std::fmt::Display| Error::io("MCP", std::io::Error::other(error.to_string()));
    let server = server::Server::new(Box::new(host));
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .map_err(|error| failed(&error))?;
    runtime.block_on(async {
        let running = server
            .serve(rmcp::transport::stdio())
            .await
            .map_err(|error| failed(&error))?;
        running
            .waiting()
            .await
            .map(drop)
            .map_err(|error| failed(&error))
    })
}
