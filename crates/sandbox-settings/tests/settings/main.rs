//! The crate's tests, in one binary to keep the build short.

mod allowed_settings;
mod hostile;
mod java;
mod without_tokens;
