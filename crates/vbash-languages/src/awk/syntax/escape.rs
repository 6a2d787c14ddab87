//! The escapes of string constants and of assignments on the command line.

use bstr::ByteSlice;
use vbash_kernel::{Error, Result, tick};
use vbash_toolkit::format::{Dialect, Escape, Sink};

use crate::awk::data::Text;
use crate::awk::mode::Mode;

/// Replaces the escapes in `raw`, and gives `warn` a message about each unknown one.
pub(in crate::awk) fn unescape(
    mut raw: &[u8],
    mode: Mode,
    mut warn: impl FnMut(String) -> Result<()>,
) -> Result<Text> {
    if mode.is_posix() && raw.contains(&b'\n') {
        return Err(Error::new(
            "POSIX does not allow physical newlines in string values",
        ));
    }
    let mut text = Text::EMPTY;
    while let Some((plain, escaped)) = raw.split_once_str("\\") {
        tick()?;
        text.put(plain)?;
        raw = match escaped {
            [b'x', ..] if mode.is_posix() => escaped,
            [b'\n', rest @ ..] | [b'\r', b'\n', rest @ ..] => rest,
            []
            | [
                b'"' | b'\\' | b'a' | b'b' | b'f' | b'n' | b'r' | b't' | b'v' | b'0'..=b'7',
                ..,
            ]
            | [b'x', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..] => {
                let (escape, rest) = Escape::parse(escaped, Dialect::PrintfFormat);
                escape.write(false, &mut text)?;
                rest
            }
            [b'x', ..] => {
                warn("no hex digits in `\\x' escape sequence".into()).map(|()| escaped)?
            }
            [other, ..] => {
                warn(format!(
                    "escape sequence `\\{0}' treated as plain `{0}'",
                    [*other].as_bstr()
                ))?;
                escaped
            }
        };
    }
    text.put(raw).map(|()| text)
}
