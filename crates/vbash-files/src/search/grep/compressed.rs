//! `zgrep` and its siblings, which search what compressed files hold.

use vbash_toolkit::framework::prelude::*;

use super::GREP;
use super::options::Settings;

const GZIP: &str = "The same as grep, in files that gzip may have compressed";
const BZIP2: &str = "The same as grep, in files that bzip2 may have compressed";
const XZ: &str = "The same as grep, in files that xz, gzip, bzip2 or zstd may have compressed";
const ZSTD: &str = "The same as grep, in files that zstd, gzip or xz may have compressed";

pub(in crate::search) static ZGREP: Tool<Settings> = GREP.alias("zgrep", GZIP);
pub(in crate::search) static ZEGREP: Tool<Settings> = GREP.alias("zegrep", "The same as zgrep -E");
pub(in crate::search) static ZFGREP: Tool<Settings> = GREP.alias("zfgrep", "The same as zgrep -F");
pub(in crate::search) static BZGREP: Tool<Settings> = GREP.alias("bzgrep", BZIP2);
pub(in crate::search) static BZEGREP: Tool<Settings> =
    GREP.alias("bzegrep", "The same as bzgrep -E");
pub(in crate::search) static BZFGREP: Tool<Settings> =
    GREP.alias("bzfgrep", "The same as bzgrep -F");
pub(in crate::search) static XZGREP: Tool<Settings> = GREP.alias("xzgrep", XZ);
pub(in crate::search) static XZEGREP: Tool<Settings> =
    GREP.alias("xzegrep", "The same as xzgrep -E");
pub(in crate::search) static XZFGREP: Tool<Settings> =
    GREP.alias("xzfgrep", "The same as xzgrep -F");
pub(in crate::search) static ZSTDGREP: Tool<Settings> = GREP.alias("zstdgrep", ZSTD);

/// The program through which `command` reads `file`, if there is one.
pub(super) fn decompressor(command: &str, file: &[u8]) -> Option<&'static [u8]> {
    let extension = file.rsplit_str(".").next().unwrap_or_default();
    let by_extension: Option<&[u8]> = match extension {
        b"gz" | b"tgz" | b"z" => Some(b"gzip"),
        b"bz2" | b"tbz" | b"tbz2" => Some(b"bzip2"),
        b"xz" | b"txz" | b"lzma" => Some(b"xz"),
        b"zst" | b"tzst" => Some(b"zstd"),
        _ => None,
    };
    match command {
        "zgrep" | "zegrep" | "zfgrep" => Some(b"gzip"),
        "bzgrep" | "bzegrep" | "bzfgrep" => Some(b"bzip2"),
        "xzgrep" | "xzegrep" | "xzfgrep" => by_extension.or(Some(b"xz")),
        "zstdgrep" => by_extension.or(Some(b"zstd")),
        _ => None,
    }
}
