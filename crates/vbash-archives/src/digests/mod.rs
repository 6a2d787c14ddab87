//! Checksums, encodings and dumps.

mod basenc;
mod checksum;
mod dump;
mod hexdump;
mod od;
mod openssl;
mod xxd;

use vbash_toolkit::framework::{Command, limit_operands};

/// The family's rows of the command table.
pub const COMMANDS: &[&dyn Command] = &[
    &checksum::B2SUM,
    &basenc::BASE32,
    &basenc::BASE64,
    &basenc::BASENC,
    &checksum::CKSUM,
    &hexdump::HD,
    &hexdump::HEXDUMP,
    &checksum::MD5SUM,
    &od::OD,
    &openssl::OPENSSL,
    &checksum::SHA1SUM,
    &checksum::SHA224SUM,
    &checksum::SHA256SUM,
    &checksum::SHA384SUM,
    &checksum::SHA512SUM,
    &checksum::SHASUM,
    &checksum::SUM,
    &xxd::XXD,
];
