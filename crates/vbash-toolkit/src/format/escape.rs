//! Backslash escapes, in each of the dialects that bash and coreutils have.

use vbash_kernel::{Result, tick};

use super::Sink;

/// Whose rules apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// bash's `$'...'` and `${name@E}`. The caller cuts the result at a NUL.
    DollarQuote,
    /// bash's `echo -e`.
    Echo,
    /// The format of bash's `printf`.
    PrintfFormat,
    /// An argument of `%b` in bash's `printf`.
    PrintfArgument,
    /// coreutils' `echo -e`.
    EchoProgram,
    /// The format of coreutils' `printf`.
    ProgramFormat,
    /// An argument of `%b` in coreutils' `printf`.
    ProgramArgument,
}

/// What one escape stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Escape {
    /// One byte. For an unknown escape it is the backslash, and what follows is ordinary text.
    Byte(u8),
    /// `\u` or `\U`.
    CodePoint(u32),
    /// `\c`: nothing more is printed.
    Stop,
    /// `\x`, `\u` or `\U`, whichever letter this is, without its digits.
    MissingDigits(u8),
}

/// Whether output goes on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    /// The text ran to its end.
    Continue,
    /// A `\c` ended it.
    Stop,
}

impl Escape {
    /// Reads the escape in `text`, which follows a backslash, and gives the text after it.
    pub fn parse(text: &[u8], dialect: Dialect) -> (Self, &[u8]) {
        use Dialect::*;
        let unknown = (Self::Byte(b'\\'), text);
        let [letter, rest @ ..] = text else {
            return unknown;
        };
        let byte = match (*letter, dialect) {
            (b'a', _) => 0x07,
            (b'b', _) => 0x08,
            (b'f', _) => 0x0c,
            (b'n', _) => b'\n',
            (b'r', _) => b'\r',
            (b't', _) => b'\t',
            (b'v', _) => 0x0b,
            (b'e', _) | (b'E', DollarQuote | Echo | PrintfFormat | PrintfArgument) => 0x1b,
            (b'\\', _) | (b'"', ProgramFormat | ProgramArgument) => *letter,
            (b'"' | b'\'' | b'?', DollarQuote | PrintfFormat) => *letter,
            (b'c', DollarQuote) => return control(rest).unwrap_or(unknown),
            (b'c', PrintfFormat) | (b'1'..=b'7', Echo) | (b'u' | b'U', EchoProgram) => {
                return unknown;
            }
            (b'c', _) => return (Self::Stop, rest),
            (b'0', Echo | PrintfArgument | EchoProgram | ProgramArgument) => {
                return byte_from(rest, 8, 3);
            }
            (b'0'..=b'7', _) => return byte_from(text, 8, 3),
            (b'x', DollarQuote) if rest.starts_with(b"{") => {
                let (escape, rest) = byte_from(&rest[1..], 16, usize::MAX);
                return (escape, rest.strip_prefix(b"}").unwrap_or(rest));
            }
            (b'x' | b'u' | b'U', _) => {
                return hexadecimal(*letter, rest, dialect)
                    .unwrap_or((Self::MissingDigits(*letter), rest));
            }
            _ => return unknown,
        };
        (Self::Byte(byte), rest)
    }

    /// Writes what it stands for.
    pub fn write(self, is_utf8: bool, out: &mut impl Sink) -> Result<Flow> {
        match self {
            Self::Byte(byte) => out.put(&[byte])?,
            Self::CodePoint(code) => push_code_point(code, is_utf8, out)?,
            Self::MissingDigits(letter) => out.put(&[b'\\', letter])?,
            Self::Stop => return Ok(Flow::Stop),
        }
        Ok(Flow::Continue)
    }
}

fn control(text: &[u8]) -> Option<(Escape, &[u8])> {
    Some(match text {
        [] => return None,
        [b'?', rest @ ..] => (Escape::Byte(0x7f), rest),
        [key @ b'\\', b'\\', rest @ ..] | [key, rest @ ..] => (Escape::Byte(key & 0x1f), rest),
    })
}

fn hexadecimal(letter: u8, text: &[u8], dialect: Dialect) -> Option<(Escape, &[u8])> {
    let most = match letter {
        b'x' => {
            return text
                .first()
                .is_some_and(u8::is_ascii_hexdigit)
                .then(|| byte_from(text, 16, 2));
        }
        b'u' => 4,
        _ => 8,
    };
    let least = if matches!(dialect, Dialect::ProgramFormat | Dialect::ProgramArgument) {
        most
    } else {
        1
    };
    let (code, rest) = number_from(text, 16, most);
    (text.len() - rest.len() >= least).then_some((Escape::CodePoint(code), rest))
}

fn byte_from(text: &[u8], radix: u32, max_digits: usize) -> (Escape, &[u8]) {
    let (value, rest) = number_from(text, radix, max_digits);
    (Escape::Byte(value as u8), rest)
}

fn number_from(text: &[u8], radix: u32, max_digits: usize) -> (u32, &[u8]) {
    let digits = text
        .iter()
        .take(max_digits)
        .map_while(|&byte| char::from(byte).to_digit(radix));
    let (value, len) = digits.fold((0u32, 0), |(value, len), digit| {
        (value.wrapping_mul(radix) | digit, len + 1)
    });
    (value, &text[len..])
}

/// Writes a character as bash does: in UTF-8's original 31-bit form, or as an escape where characters are bytes.
pub fn push_code_point(code: u32, is_utf8: bool, out: &mut impl Sink) -> Result<()> {
    match code {
        ..0x80 => out.put(&[code as u8]),
        0x8000_0000.. => Ok(()),
        ..=0xffff if !is_utf8 => out.put(format!("\\u{code:04X}").as_bytes()),
        _ if !is_utf8 => out.put(format!("\\U{code:08X}").as_bytes()),
        _ => {
            let trailing = (code.ilog2() - 1) / 5;
            out.put(&[!(0x7f >> trailing) | (code >> (6 * trailing)) as u8])?;
            (0..trailing)
                .rev()
                .try_for_each(|place| out.put(&[0x80 | ((code >> (6 * place)) as u8 & 0x3f)]))
        }
    }
}

/// Writes `text` with its escapes replaced. The result is at most twice as long.
pub fn unescape(
    mut text: &[u8],
    dialect: Dialect,
    is_utf8: bool,
    out: &mut impl Sink,
) -> Result<Flow> {
    while let Some(at) = memchr::memchr(b'\\', text) {
        tick()?;
        out.put(&text[..at])?;
        let escape;
        (escape, text) = Escape::parse(&text[at + 1..], dialect);
        if escape.write(is_utf8, out)? == Flow::Stop {
            return Ok(Flow::Stop);
        }
    }
    out.put(text).map(|()| Flow::Continue)
}
