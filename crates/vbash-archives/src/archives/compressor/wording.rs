//! Each compressor's own messages and statuses for the same troubles.

use vbash_toolkit::compression::Format;
use vbash_toolkit::framework::prelude::*;

use crate::archives::codec::Fault;

pub(super) enum Trouble {
    CannotOpen(Error),
    Directory,
    NotRegular,
    HasOtherLinks(u64),
    AlreadyCompressed(String),
    UnknownSuffix,
    /// With the output's name.
    OutputExists(String),
    OutputIsInput,
    Terminal,
    Unpacking(Fault),
}

impl From<Error> for Trouble {
    fn from(error: Error) -> Self {
        Self::Unpacking(Fault::Other(error))
    }
}

/// The message that follows the tool's name, and the status. Except for bzip2, status 2 is a warning.
pub(super) fn explain(format: Format, file: &str, trouble: Trouble) -> Result<(String, u8)> {
    use Format::{Bzip2, Gzip, Xz, Zstd};
    Ok(match (trouble, format) {
        (
            Trouble::CannotOpen(Error::Stopped) | Trouble::Unpacking(Fault::Other(Error::Stopped)),
            _,
        ) => {
            return Err(Error::Stopped);
        }
        (Trouble::CannotOpen(error), Bzip2) => {
            (format!("Can't open input file {file}: {error}."), 1)
        }
        (Trouble::CannotOpen(error), Zstd) => {
            (format!("can't stat {file} : {error} -- ignored "), 1)
        }
        (Trouble::CannotOpen(error) | Trouble::Unpacking(Fault::Other(error)), _) => {
            (format!("{file}: {error}"), 1)
        }
        (Trouble::Directory, Gzip) => (format!("{file} is a directory -- ignored"), 2),
        (Trouble::Directory, Bzip2) => (format!("Input file {file} is a directory."), 1),
        (Trouble::Directory, Xz) => (format!("{file}: Is a directory, skipping"), 2),
        (Trouble::Directory, Zstd) => (format!("{file} is a directory -- ignored "), 1),
        (Trouble::NotRegular, Gzip) => (
            format!("{file} is not a directory or a regular file - ignored"),
            2,
        ),
        (Trouble::NotRegular, Xz) => (format!("{file}: Not a regular file, skipping"), 2),
        (Trouble::NotRegular, _) => (format!("Input file {file} is not a normal file."), 1),
        (Trouble::HasOtherLinks(count), Gzip) => (
            format!(
                "{file} has {count} other link{} -- file ignored",
                plural(count)
            ),
            2,
        ),
        (Trouble::HasOtherLinks(_), Xz) => (
            format!("{file}: Input file has more than one hard link, skipping"),
            2,
        ),
        (Trouble::HasOtherLinks(count), _) => (
            format!("Input file {file} has {count} other link{}.", plural(count)),
            1,
        ),
        (Trouble::AlreadyCompressed(suffix), Gzip) => (
            format!("{file} already has {suffix} suffix -- unchanged"),
            0,
        ),
        (Trouble::AlreadyCompressed(suffix), Xz) => (
            format!("{file}: File already has `{suffix}' suffix, skipping"),
            2,
        ),
        (Trouble::AlreadyCompressed(suffix), _) => {
            (format!("Input file {file} already has {suffix} suffix."), 1)
        }
        (Trouble::UnknownSuffix, Gzip) => (format!("{file}: unknown suffix -- ignored"), 2),
        (Trouble::UnknownSuffix, Xz) => (
            format!("{file}: Filename has an unknown suffix, skipping"),
            2,
        ),
        (Trouble::UnknownSuffix, _) => (
            format!("{file}: unknown suffix; name the output with -o, or use -c"),
            1,
        ),
        (Trouble::OutputExists(output), Gzip) => {
            (format!("{output} already exists;\tnot overwritten"), 2)
        }
        (Trouble::OutputExists(output), Bzip2) => {
            (format!("Output file {output} already exists."), 1)
        }
        (Trouble::OutputExists(output), Xz) => (format!("{output}: File exists"), 1),
        (Trouble::OutputExists(output), Zstd) => {
            (format!("{output} already exists; not overwritten"), 1)
        }
        (Trouble::OutputIsInput, Zstd) => (
            "Refusing to open an output file which will overwrite the input file ".into(),
            1,
        ),
        (Trouble::OutputIsInput, _) => (format!("{file}: the output would overwrite the input"), 1),
        (Trouble::Terminal, _) => (
            "compressed data is not written to a terminal; use -f to force it".into(),
            1,
        ),
        (Trouble::Unpacking(Fault::WrongFormat), Gzip) => {
            (format!("{file}: not in gzip format"), 1)
        }
        (Trouble::Unpacking(Fault::WrongFormat), Bzip2) => {
            (format!("{file} is not a bzip2 file."), 2)
        }
        (Trouble::Unpacking(Fault::WrongFormat), Xz) => {
            (format!("{file}: File format not recognized"), 1)
        }
        (Trouble::Unpacking(Fault::WrongFormat | Fault::TrailingGarbage), Zstd) => {
            (format!("{file}: unsupported format "), 1)
        }
        (Trouble::Unpacking(Fault::Truncated), Bzip2) => {
            (format!("{file}: Compressed file ends unexpectedly"), 2)
        }
        (Trouble::Unpacking(Fault::Truncated), Xz) => {
            (format!("{file}: Unexpected end of input"), 1)
        }
        (Trouble::Unpacking(Fault::Truncated), _) => (format!("{file}: unexpected end of file"), 1),
        (Trouble::Unpacking(Fault::TrailingGarbage), Gzip) => (
            format!("{file}: decompression OK, trailing garbage ignored"),
            2,
        ),
        (Trouble::Unpacking(Fault::TrailingGarbage), Bzip2) => {
            (format!("{file}: trailing garbage after EOF ignored"), 0)
        }
        (Trouble::Unpacking(Fault::BadChecksum), Gzip) => {
            (format!("{file}: invalid compressed data--crc error"), 1)
        }
        (Trouble::Unpacking(_), Gzip) => (
            format!("{file}: invalid compressed data--format violated"),
            1,
        ),
        (Trouble::Unpacking(_), Bzip2) => (
            format!("{file}: Data integrity error when decompressing."),
            2,
        ),
        (Trouble::Unpacking(_), _) => (format!("{file}: Compressed data is corrupt"), 1),
    })
}

fn plural(count: u64) -> &'static str {
    if count == 1 { "" } else { "s" }
}
