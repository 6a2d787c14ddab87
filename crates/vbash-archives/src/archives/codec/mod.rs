//! The four compression formats, streaming, with their memory charged.

mod bzip2_blocks;
mod decode;
mod encode;

pub(super) use self::decode::{Fault, decompress};
pub(super) use self::encode::{compress, deflate};

/// Takes the next piece of a result.
type Emit<'a> = &'a mut dyn FnMut(&[u8]) -> vbash_kernel::Result<()>;
