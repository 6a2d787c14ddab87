//! JSON strings, for the commands that can print JSON.

use vbash_kernel::{Buffer, Result, tick_bytes};

/// `text` in quotes. Bytes beyond ASCII stay as they are.
pub fn json_string(text: &[u8]) -> Result<Buffer> {
    tick_bytes(text.len())?;
    let mut quoted = Buffer::with_capacity(text.len() + 2)?;
    quoted.push(b'"')?;
    for &byte in text {
        match memchr::memchr(byte, b"\"\\\x08\x0c\n\r\t") {
            Some(index) => quoted.extend_from_slice(&[b'\\', b"\"\\bfnrt"[index]])?,
            None if byte < b' ' => quoted.extend_from_slice(format!("\\u{byte:04x}").as_bytes())?,
            None => quoted.push(byte)?,
        }
    }
    quoted.push(b'"').map(|()| quoted)
}
