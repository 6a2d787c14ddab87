//! YAML 1.2, with its core schema and merge keys.

mod outline;
mod read;
mod revise;
mod scalar;
mod source;
mod write;

pub(crate) use self::read::parse;
pub(super) use self::read::read;
pub use self::revise::revise;
pub(crate) use self::source::Source;
pub(super) use self::write::write;
