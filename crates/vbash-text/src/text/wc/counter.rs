//! Counts the lines, words and characters of one input.

use std::io::SeekFrom;

use unicode_width::UnicodeWidthChar;
use vbash_toolkit::framework::prelude::*;

use super::{BYTES, CHARS, LINES, WIDEST, WORDS};

/// Its pairs of neighbouring bytes fill whole vectors, and the words that start in it can be counted in a byte.
const BLOCK: usize = 481;

#[derive(Default)]
pub(super) struct Counter {
    pub(super) counts: [u64; 5],
    utf8: bool,
    in_word: bool,
    column: u64,
}

impl Counter {
    pub(super) fn new(utf8: bool) -> Self {
        Self {
            utf8,
            ..Self::default()
        }
    }

    pub(super) fn count(&mut self, input: &mut Input, shown: [bool; 5]) -> Result<()> {
        if shown == [false, false, false, true, false] && input.file().metadata()?.is_file() {
            let start = input.seek(SeekFrom::Current(0))?;
            self.counts[BYTES] = input.seek(SeekFrom::End(0))?.saturating_sub(start);
        }
        let needs_characters = shown[WORDS] || shown[CHARS] || shown[WIDEST];
        let mut held_back = 0;
        loop {
            let available = input.peek(held_back + 1)?;
            let is_last = available.len() == held_back;
            held_back = if self.utf8 && !is_last {
                unfinished_character(available)
            } else {
                0
            };
            let piece = &available[..available.len() - held_back];
            self.counts[BYTES] += piece.len() as u64;
            self.counts[LINES] += bytecount::count(piece, b'\n') as u64;
            if needs_characters {
                self.add_text(piece, shown[WIDEST]);
            }
            let len = piece.len();
            input.consume(len);
            if is_last {
                return Ok(());
            }
        }
    }

    /// In short blocks, so that a rare accent slows only its own.
    fn add_text(&mut self, mut text: &[u8], measures: bool) {
        while !text.is_empty() {
            let block = text
                .get(..BLOCK)
                .map_or(text, |block| &block[..BLOCK - unfinished_character(block)]);
            self.add_block(block, measures);
            text = &text[block.len()..];
        }
    }

    fn add_block(&mut self, text: &[u8], measures: bool) {
        // Without branches, so that the compiler can vectorise it.
        let is_other = |byte: u8| !((byte.wrapping_sub(b' ') < 95) | is_space(byte));
        let (starts, others) =
            text.iter()
                .zip(&text[1..])
                .fold((0u8, 0u8), |(starts, others), (&before, &byte)| {
                    (
                        starts.wrapping_add(u8::from(is_space(before) & !is_space(byte))),
                        others | u8::from(is_other(byte)),
                    )
                });
        let is_plain = others == 0 && !is_other(text[0]);
        let moves = |moves, &byte: &u8| moves | (byte < b' ') & (byte != b'\n');
        let characters = match (is_plain, measures) {
            (true, true) if text.iter().fold(false, moves) => None,
            (true, _) => Some(text.len()),
            (false, false) if self.utf8 => count_ordinary_characters(text),
            (false, _) => None,
        };
        if let Some(characters) = characters {
            if measures {
                self.measure_plain(text);
            }
            self.counts[WORDS] +=
                u64::from(starts) + u64::from(!self.in_word && !is_space(text[0]));
            self.counts[CHARS] += characters as u64;
            self.in_word = !is_space(text[text.len() - 1]);
        } else if self.utf8 {
            text.utf8_chunks()
                .flat_map(|chunk| chunk.valid().chars())
                .for_each(|c| self.add_character(c));
        } else {
            text.iter().for_each(|&byte| {
                self.add_character(if byte.is_ascii() { byte.into() } else { '\0' })
            });
        }
    }

    /// For lines in which each byte takes one column.
    fn measure_plain(&mut self, text: &[u8]) {
        for piece in text.lines_with_terminator() {
            let ends_line = piece.ends_with(b"\n");
            let width = self.column + piece.len() as u64 - u64::from(ends_line);
            self.counts[WIDEST] = self.counts[WIDEST].max(width);
            self.column = if ends_line { 0 } else { width };
        }
    }

    /// A character that is neither printable nor a space does not start or end a word.
    fn add_character(&mut self, c: char) {
        self.counts[CHARS] += 1;
        if matches!(c, '\t'..='\r') || !c.is_control() {
            let is_letter = !c.is_whitespace() && c != '\u{2060}';
            self.counts[WORDS] += u64::from(is_letter && !self.in_word);
            self.in_word = is_letter;
        }
        self.column = match c {
            '\n' | '\r' | '\x0c' => 0,
            '\t' => (self.column + 1).next_multiple_of(8),
            _ => self.column + c.width().unwrap_or(0) as u64,
        };
        self.counts[WIDEST] = self.counts[WIDEST].max(self.column);
    }
}

fn is_space(byte: u8) -> bool {
    (byte == b' ') | (byte.wrapping_sub(b'\t') < 5)
}

/// The characters of a block, if it is valid UTF-8 with no controls, and no spaces beyond ASCII's.
/// Its words can then be found by their bytes. It has no branches, so that it can be vectorised.
fn count_ordinary_characters(text: &[u8]) -> Option<usize> {
    /// The bytes of a character that can come before its last.
    const BEFORE: usize = 3;
    /// A block, and at least one space that shows an unfinished character.
    const CHECKED: usize = (BLOCK + 1).next_multiple_of(16);
    let mut padded = [b' '; BEFORE + CHECKED];
    padded[BEFORE..][..text.len()].copy_from_slice(text);
    let mut faults = 0;
    for index in 0..CHECKED {
        let (third, second) = (padded[index], padded[index + 1]);
        let (last, byte) = (padded[index + 2], padded[index + BEFORE]);
        let continues = byte & 0xc0 == 0x80;
        let must_continue = (last >= 0xc0) | (second >= 0xe0) | (third >= 0xf0);
        let is_overlong =
            (byte & 0xfe == 0xc0) | (last == 0xe0) & (byte < 0xa0) | (last == 0xf0) & (byte < 0x90);
        let is_surrogate = (last == 0xed) & (byte >= 0xa0);
        let is_too_high = (byte > 0xf4) | (last == 0xf4) & (byte >= 0x90);
        let is_invalid = (continues != must_continue) | is_overlong | is_surrogate | is_too_high;
        let is_control =
            (byte < b' ') & !is_space(byte) | (byte == 0x7f) | (last == 0xc2) & (byte < 0xa0);
        // The spaces are U+00A0, U+1680, U+3000, and some from U+2000 to U+2060. Between those are
        // the usual dashes and quotation marks, from U+2010 to U+2027.
        let is_punctuation = (last == 0x80) & (byte.wrapping_sub(0x90) < 0x18);
        let may_be_space = (last == 0xc2) & (byte == 0xa0)
            | (second == 0xe1) & (last == 0x9a)
            | (second == 0xe2) & (last <= 0x81) & !is_punctuation
            | (second == 0xe3) & (last == 0x80) & (byte == 0x80);
        faults |= u8::from(is_invalid | is_control | may_be_space);
    }
    (faults == 0).then(|| bytecount::num_chars(text))
}

/// How many bytes at the end could be the start of a character.
fn unfinished_character(bytes: &[u8]) -> usize {
    let lead = bytes.iter().rev().take(3).position(|&byte| byte >= 0xc0);
    lead.map(|back| back + 1)
        .filter(|&len| len < bytes[bytes.len() - len].leading_ones() as usize)
        .unwrap_or(0)
}
