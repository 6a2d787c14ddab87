//! Putting text into a shell's source, so that it stays text.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// `word` as one word of sh or bash.
pub fn quote(word: &OsStr) -> Vec<u8> {
    let parts: Vec<&[u8]> = word.as_bytes().split(|&byte| byte == b'\'').collect();
    [b"'", &parts.join(br"'\''".as_slice())[..], b"'"].concat()
}
