//! The four compression formats, streaming, with their memory charged.

mod decode;
mod encode;

pub(super) use self::decode::{Fault, decompress};
pub(super) use self::encode::compress;
