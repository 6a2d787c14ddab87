//! Developer tools' files of settings: how they are read, and what in them is secret.
//!
//! `syntax` reads each [`Format`] into one kind of tree, and `secret` judges its keys and values.
//! [`without_tokens`] cuts the secrets out of a project's file, and leaves the rest as it is.
//!
//! It works on bytes, and opens no file. Its interface is not stable.

mod edit;
mod format;
pub mod git_config;
mod redact;
mod secret;
mod syntax;

pub use format::Format;
pub use redact::without_tokens;
pub use secret::variable::{is_secret_name, is_secret_variable, without_url_credentials};
pub use syntax::Unreadable;
