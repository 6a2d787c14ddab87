//! Developer tools' files of settings: how they are read, and what in them is secret.
//!
//! It works on bytes, and opens no file. Its interface is not stable.

pub mod git_config;
