//! The inside of a JSON string.

use crate::{Text, tick_bytes};

/// Where the first quote, backslash, control byte or byte beyond ASCII is, looking at eight bytes at a time.
#[inline]
pub(super) fn find_special(bytes: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 0xff;
    let (words, tail) = bytes.as_chunks::<8>();
    for (index, &word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(word);
        let zero_at = |byte: u8| (word ^ (ONES * u64::from(byte))).wrapping_sub(ONES);
        let marks = (zero_at(b'"') | zero_at(b'\\') | word.wrapping_sub(ONES * 0x20) | word)
            & (ONES * 0x80);
        if marks != 0 {
            return Some(index * 8 + marks.trailing_zeros() as usize / 8);
        }
    }
    tail.iter()
        .position(|byte| matches!(byte, b'"' | b'\\' | ..0x20 | 0x80..))
        .map(|at| words.len() * 8 + at)
}

/// The text that `raw` stands for.
pub(crate) fn unescape(mut raw: &[u8]) -> Result<Text, &'static str> {
    let mut text = Text::default();
    while let Some(at) = memchr::memchr(b'\\', raw) {
        tick_bytes(at);
        text.push_lossy(&raw[..at]);
        let (letter, rest) = raw[at + 1..]
            .split_first()
            .ok_or("Expected escape character at end of string")?;
        raw = rest;
        text.push_char(match letter {
            b'"' | b'\\' | b'/' => char::from(*letter),
            b'b' => '\x08',
            b'f' => '\x0c',
            b'n' => '\n',
            b'r' => '\r',
            b't' => '\t',
            b'u' => code_point(&mut raw)?,
            _ => return Err("Invalid escape"),
        });
    }
    text.push_lossy(raw);
    Ok(text)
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
