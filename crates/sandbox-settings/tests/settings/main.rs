//! The crate's tests, in one binary to keep the build short.

mod allowed_settings;
mod hostile;
mod without_tokens;
