//! The commands that work on binary data: tar, zip, the compressors, checksums and dumps.
//!
//! [`archives`] packs and compresses, on one set of streaming codecs. [`digests`] hashes, encodes and dumps. Each is a
//! family with a `COMMANDS` table, and a file or a folder for each command.
//!
//! This crate is a part of `vbash`, and its interface is not stable.

pub mod archives;
pub mod digests;
