//! YAML 1.2, with its core schema and merge keys.

mod outline;
mod read;
mod revise;
mod scalar;
mod write;

pub(super) use self::read::read;
pub use self::revise::revise;
pub(super) use self::write::write;
