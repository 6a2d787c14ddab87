//! awk's regular expressions.

use std::rc::Rc;

use vbash_toolkit::format::{Dialect, Escape, shown};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{self, Options, Regex, Syntax};

use super::mode::Mode;

/// The error reads `cause: /pattern/`.
pub(super) fn compile(
    process: &Process,
    pattern: &[u8],
    mode: Mode,
    ignore_case: bool,
) -> Result<Rc<Regex>> {
    let options = Options {
        ignore_case,
        posix_only: !mode.is_gawk(),
        ..Options::new(Syntax::Awk, mode.is_utf8)
    };
    let compiled = if pattern.contains(&b'\\') {
        regex::compile(process, &decode_numbers(pattern, mode)?, options)
    } else {
        regex::compile(process, pattern, options)
    };
    match compiled {
        Err(Error::Failure(failure)) => Err(Error::new(format_args!(
            "{}: /{}/",
            failure.message,
            shown(pattern)
        ))),
        compiled => compiled,
    }
}

/// Replaces octal and hexadecimal escapes with their bytes. So `\052` is an operator, and `\303\251` one character.
fn decode_numbers(mut pattern: &[u8], mode: Mode) -> Result<Buffer> {
    let mut decoded = Buffer::new();
    while let Some((plain, escaped)) = pattern.split_once_str("\\") {
        tick()?;
        decoded.extend_from_slice(plain)?;
        pattern = match escaped {
            [b'x', ..] if mode.is_posix() => escaped,
            [b'0'..=b'7', ..] | [b'x', b'0'..=b'9' | b'a'..=b'f' | b'A'..=b'F', ..] => {
                let (escape, rest) = Escape::parse(escaped, Dialect::PrintfFormat);
                escape.write(false, &mut decoded)?;
                rest
            }
            _ => {
                let (letter, rest) = escaped.split_at(escaped.len().min(1));
                decoded.push(b'\\')?;
                decoded.extend_from_slice(letter)?;
                rest
            }
        };
    }
    decoded.extend_from_slice(pattern)?;
    Ok(decoded)
}
