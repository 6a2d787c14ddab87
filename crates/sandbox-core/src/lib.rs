//! The [`Sandbox`] trait and the [`Policy`] that every backend enforces.
//!
//! Code written against `dyn Sandbox` runs unchanged on the `vbash`, `bwrap` and `landlock-run` backends:
//!
//! ```
//! use sandbox_core::{Result, Sandbox};
//!
//! fn count_words(sandbox: &mut dyn Sandbox, text: &str) -> Result<String> {
//!     sandbox.files().write(b"/tmp/input.txt", text.as_bytes())?;
//!     Ok(sandbox.exec("wc -w < /tmp/input.txt")?.stdout_text().trim().to_owned())
//! }
//! ```

#[cfg(feature = "tokio")]
mod asynchronous;
mod cancel;
mod enforcement;
mod error;
mod exit;
mod files;
mod limits;
mod network;
mod output;
mod policy;
mod request;
mod sandbox;
mod tool;

#[cfg(feature = "tokio")]
pub use asynchronous::AsyncSandbox;
pub use cancel::{CancelHandle, Subscription};
pub use enforcement::{Denial, Enforcement, Gap};
pub use error::{Error, Result};
pub use exit::{Exit, Resource};
pub use files::{FileInfo, FileKind, Files};
pub use limits::{ByteSize, Limit, Limits};
pub use network::{Grant, HostPattern, Network};
pub use output::Output;
pub use policy::{Access, Env, HostEnv, Mount, Policy, Workspace};
pub use request::{Io, Job, Request, Sink, Stdin};
pub use sandbox::Sandbox;
pub use tool::BashTool;
