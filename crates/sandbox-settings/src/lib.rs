//! Developer tools' files of settings: how they are read, and what in them is secret.
//!
//! `syntax` reads each [`Format`] into one kind of tree, and `secret` judges its keys and values.
//! [`without_tokens`] cuts the secrets out of a project's file, and leaves the rest as it is.
//! [`allowed_settings`] is stricter, for the files in a user's home: it writes a new file from an allowlist of keys.
//!
//! It works on bytes, and opens no file. Its interface is not stable.

mod copy;
mod edit;
mod flat;
mod format;
pub mod git_config;
pub mod gradle;
pub mod maven;
pub mod members;
pub mod netrc;
mod redact;
mod secret;
mod syntax;

pub use copy::{allowed_settings, certificate_files, package_locations};
pub use flat::Settings;
pub use format::Format;
pub use redact::without_tokens;
pub use secret::variable::{is_secret_variable, without_url_credentials};
pub use syntax::Unreadable;
