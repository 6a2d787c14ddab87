//! Checksums, encodings and dumps.

mod basenc;
mod checksum;
mod dump;
mod od;

use crate::framework::Command;

pub(crate) const COMMANDS: &[&dyn Command] = &[
    &checksum::B2SUM,
    &basenc::BASE32,
    &basenc::BASE64,
    &basenc::BASENC,
    &checksum::CKSUM,
    &checksum::MD5SUM,
    &od::OD,
    &checksum::SHA1SUM,
    &checksum::SHA224SUM,
    &checksum::SHA256SUM,
    &checksum::SHA384SUM,
    &checksum::SHA512SUM,
    &checksum::SHASUM,
    &checksum::SUM,
];

/// Refuses more than `most` operands.
fn limit_operands(operands: &[Vec<u8>], most: usize) -> vbash_kernel::Result<()> {
    operands.get(most).map_or(Ok(()), |extra| {
        Err(vbash_kernel::Error::usage(format_args!("extra operand {}", crate::framework::quote_value(extra))))
    })
}
