//! What the Python and Node packages share: the crate `sandbox`, as operations and messages.
//!
//! A package holds [`Target`]s: the [`Library`], sandboxes, jobs and callbacks. It gives one of them
//! an operation as plain data, such as `{"exec": {"script": ...}}`, or `"close"`. That becomes
//! [`Work`], which ends in a [`Reply`] or a [`Failure`]. Each target's module has an enum
//! `Operation`, which is the reference.
//!
//! Nothing here ever calls into an interpreter. When a sandbox needs the user's code, it sends a
//! [`Message`], and waits for the answer only as long as its limits allow. So a callback that
//! throws or never returns is harmless, and so is an interpreter that is shutting down.
//!
//! - `library` opens a sandbox from `options` and `permissions`. `pool` has its threads, and
//!   `registry` its sandboxes.
//! - `instance` is a sandbox, whose operations take `turns`. `exec`, `files`, `changes` and `tools`
//!   do them, and `job` those of a job.
//! - `channel` sends a `message`, and a `callback` takes its answer. `commands`, `providers` and
//!   `events` are built on them.
//! - `language` words remedies and keys as each package spells them.

mod callback;
mod changes;
mod channel;
mod commands;
mod events;
mod exec;
mod failure;
mod files;
mod instance;
mod job;
mod language;
mod library;
mod message;
mod options;
mod permissions;
mod pool;
mod providers;
mod registry;
mod reply;
mod target;
mod tools;
mod turns;

pub use failure::{Failure, Result};
pub use language::Language;
pub use library::Library;
pub use message::Message;
pub use reply::{Data, Reply};
pub use sandbox::CancelHandle;
pub use target::{Target, Work};
