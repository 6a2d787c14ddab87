//! TOML. Dates and times are read as strings.

mod read;
mod write;

pub(super) use self::read::read;
pub(super) use self::write::write;
