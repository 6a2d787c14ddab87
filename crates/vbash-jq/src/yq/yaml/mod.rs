//! YAML with its comments, laid out as yq 4 does it.

mod comments;
mod read;
mod scalar;
mod write;

pub(super) use self::read::{check, read, split_leading};
pub(super) use self::scalar::{implied_tag, is_old_boolean, parse_float, parse_integer};
pub(super) use self::write::write;
