//! Archivers and compressors.

pub(crate) mod codec;
mod compare;
mod compressor;
mod confine;
pub mod tar;
pub mod zip;

use vbash_toolkit::framework::Command;

use self::compressor::{
    BUNZIP2, BZCAT, BZIP2, GUNZIP, GZIP, UNXZ, UNZSTD, XZ, XZCAT, ZCAT, ZSTD, ZSTDCAT,
};

/// The family's rows of the command table.
pub const COMMANDS: &[&dyn Command] = &[
    &GZIP,
    &GUNZIP,
    &ZCAT,
    &BZIP2,
    &BUNZIP2,
    &BZCAT,
    &XZ,
    &UNXZ,
    &XZCAT,
    &ZSTD,
    &UNZSTD,
    &ZSTDCAT,
    &compare::ZDIFF,
    &compare::ZCMP,
    &compare::BZDIFF,
    &compare::BZCMP,
    &compare::XZDIFF,
    &compare::XZCMP,
    &tar::TAR,
    &zip::ZIP,
    &zip::UNZIP,
];
