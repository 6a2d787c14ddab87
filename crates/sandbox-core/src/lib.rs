//! The [`Sandbox`] trait and the [`Policy`] that every backend enforces.
//!
//! A backend is built from a [`Policy`], and tells in an [`Enforcement`] what
//! really holds on this machine. A call is a [`Request`] and its [`Io`], and
//! ends in an [`Exit`]; [`Output`] is a call's whole result. What the policy
//! blocked is a [`Denial`]. A denial, an exit and an [`Error`] each know their
//! [`Remedy`], which a front end puts into its own users' words.
//!
//! To use a sandbox, start from the crate `sandbox`. This one is all that a new
//! backend needs. Code written against `dyn Sandbox` runs on any of them:
//!
//! ```
//! use sandbox_core::{Result, Sandbox};
//!
//! fn count_words(sandbox: &mut dyn Sandbox, text: &str) -> Result<String> {
//!     sandbox.files().write(b"/tmp/input.txt", text.as_bytes())?;
//!     let output = sandbox.exec("wc -w < /tmp/input.txt")?;
//!     Ok(output.stdout_text().trim().to_owned())
//! }
//! ```

mod approval;
#[cfg(feature = "tokio")]
mod asynchronous;
mod cancel;
mod child;
mod denial;
mod enforcement;
mod env;
mod error;
mod event;
mod exit;
pub mod explain;
mod files;
mod guard;
mod intent;
mod limits;
mod mount;
mod network;
mod output;
mod policy;
mod provider;
mod remedy;
mod request;
mod sandbox;
mod secret_header;
mod tool;

pub use approval::{Approver, Question};
#[cfg(feature = "tokio")]
pub use asynchronous::AsyncSandbox;
pub use cancel::{CancelHandle, Subscription};
pub use child::{Child, ChildInput, ChildOutput, JobTable, NewOutput, Outlet, Supervisor};
pub use denial::Denial;
pub use enforcement::{Enforcement, Gap};
pub use env::{Env, HostEnv};
pub use error::{Error, Result};
pub use event::{Action, Event, FileChange, Observer};
pub use exit::{Exit, Resource};
pub use files::{FileInfo, FileKind, Files, PieceReceiver};
pub use guard::{Guard, Paths};
pub use intent::Intent;
pub use limits::{ByteSize, Limit, Limits, Quantity};
pub use mount::{Access, Mount, Workspace, expand_home, resolve_host_path};
pub use network::{Grant, HostPattern, Network};
pub use output::Output;
pub use policy::Policy;
pub use provider::{LazyContent, ProvidedFile, ProvidedMount, Provider};
pub use remedy::{Key, Remedy, Wording};
pub use request::{Io, Job, Request, Sink, Stdin};
pub use sandbox::{BuiltInPython, Sandbox};
pub use secret_header::{ChosenSecrets, Outgoing, SecretHeader, SecretTemplate};
pub use tool::BashTool;
