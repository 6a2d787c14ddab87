//! The inside of a JSON string.

use crate::{Text, tick_bytes};

const ONES: u64 = u64::MAX / 0xff;
const HIGH_BITS: u64 = ONES * 0x80;

/// Marks the quotes, backslashes and control bytes of a word in their high bits. Only the first mark is sure.
#[inline(always)]
fn escape_marks(word: u64) -> u64 {
    let zero_at = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
    (zero_at(b'"') | zero_at(b'\\') | word.wrapping_sub(ONES * 0x20)) & !word
}

/// Where the first byte is that `marks` finds, looking at eight bytes at a time.
#[inline(always)]
fn find_marked(bytes: &[u8], marks: impl Fn(u64) -> u64) -> Option<usize> {
    let first_mark = |word: u64| {
        let marks = marks(word) & HIGH_BITS;
        (marks != 0).then_some(marks.trailing_zeros() as usize / 8)
    };
    let mut at = 0;
    while let Some(&word) = bytes[at..].first_chunk() {
        if let Some(offset) = first_mark(u64::from_le_bytes(word)) {
            return Some(at + offset);
        }
        at += 8;
    }
    // The last bytes are followed by spaces, which are never marked.
    let tail = bytes[at..].iter().rev();
    let word = tail.fold(ONES * 0x20, |word, &byte| word << 8 | u64::from(byte));
    first_mark(word).map(|offset| at + offset)
}

/// Where the first quote, backslash, control byte or byte beyond ASCII is.
#[inline(always)]
pub(super) fn find_special(bytes: &[u8]) -> Option<usize> {
    find_marked(bytes, |word| escape_marks(word) | word)
}

/// Where the first byte is that is printed as an escape. With `ascii`, any beyond ASCII is.
#[inline(always)]
pub(super) fn find_unprintable(bytes: &[u8], ascii: bool) -> Option<usize> {
    let beyond_ascii = if ascii { HIGH_BITS } else { 0 };
    find_marked(bytes, |word| {
        let deletes = (word ^ (ONES * 0x7f)).wrapping_sub(ONES) & !word;
        escape_marks(word) | deletes | word & beyond_ascii
    })
}

/// Where the closing quote is, looking from `at` on, if the string is complete and well-formed.
pub(super) fn find_string_end(bytes: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at += find_marked(&bytes[at..], escape_marks)?;
        let mut rest = match bytes[at] {
            b'"' => return Some(at),
            b'\\' => &bytes[at + 1..],
            _ => return None,
        };
        escaped_char(&mut rest).ok()?;
        at = bytes.len() - rest.len();
    }
}

/// The text that `raw` stands for.
pub(crate) fn unescape(mut raw: &[u8]) -> Result<Text, &'static str> {
    if memchr::memchr(b'\\', raw).is_none() {
        return Ok(Text::lossy(raw));
    }
    let mut text = Text::with_capacity(raw.len());
    while let Some(at) = memchr::memchr(b'\\', raw) {
        tick_bytes(at);
        text.push_lossy(&raw[..at]);
        raw = &raw[at + 1..];
        text.push_char(escaped_char(&mut raw)?);
    }
    text.push_lossy(raw);
    Ok(text.trimmed())
}

/// Reads what follows a backslash.
#[inline]
fn escaped_char(raw: &mut &[u8]) -> Result<char, &'static str> {
    let letter = raw
        .split_off_first()
        .ok_or("Expected escape character at end of string")?;
    Ok(match letter {
        b'"' | b'\\' | b'/' => char::from(*letter),
        b'b' => '\x08',
        b'f' => '\x0c',
        b'n' => '\n',
        b'r' => '\r',
        b't' => '\t',
        b'u' => code_point(raw)?,
        _ => return Err("Invalid escape"),
    })
}

fn code_point(raw: &mut &[u8]) -> Result<char, &'static str> {
    const BAD_PAIR: &str = "Invalid \\uXXXX\\uXXXX surrogate pair escape";
    let mut code = code_unit(raw)?;
    if (0xd800..0xdc00).contains(&code) {
        *raw = raw.strip_prefix(b"\\u").ok_or(BAD_PAIR)?;
        let low = code_unit(raw)
            .ok()
            .filter(|low| (0xdc00..0xe000).contains(low))
            .ok_or(BAD_PAIR)?;
        code = 0x10000 + ((code - 0xd800) << 10 | (low - 0xdc00));
    }
    Ok(char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER))
}

fn code_unit(raw: &mut &[u8]) -> Result<u32, &'static str> {
    let digits = raw.split_off(..4).ok_or("Invalid \\uXXXX escape")?;
    let code = digits.iter().try_fold(0, |code, &digit| {
        Some(code << 4 | char::from(digit).to_digit(16)?)
    });
    code.ok_or("Invalid characters in \\uXXXX escape")
}
