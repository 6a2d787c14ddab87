//! Sets of characters: a bitmap for single bytes, and rules for the rest, so that no Unicode table is copied.

use std::ptr::fn_addr_eq;
use std::rc::Rc;

use bstr::ByteSlice;
use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};
use vbash_kernel::{Buffer, Lease, Result};

use super::Options;

/// A set of bytes.
#[derive(Clone, Copy, Default)]
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    pub(super) const ALL: Self = Self([u64::MAX; 4]);
    const ASCII: Self = Self([u64::MAX, u64::MAX, 0, 0]);
    /// The bytes that start a UTF-8 sequence.
    const LEADING: Self = Self([0, 0, 0, u64::MAX]);

    #[inline]
    pub(super) fn contains(&self, byte: u8) -> bool {
        self.0[usize::from(byte >> 6)] >> (byte & 63) & 1 != 0
    }

    pub(super) fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte >> 6)] |= 1 << (byte & 63);
    }

    pub(super) fn add(&mut self, other: Self) {
        self.0 = std::array::from_fn(|index| self.0[index] | other.0[index]);
    }

    pub(super) fn meets(&self, other: &Self) -> bool {
        self.0
            .iter()
            .zip(other.0)
            .any(|(ours, theirs)| ours & theirs != 0)
    }
}

/// A class with a name, such as `[:alpha:]` or `\w`.
#[derive(Clone, Copy)]
pub(super) struct Class {
    ascii: fn(&u8) -> bool,
    wide: Option<fn(char) -> bool>,
}

impl Class {
    pub(super) const DIGIT: Self = Self {
        ascii: u8::is_ascii_digit,
        wide: None,
    };
    pub(super) const UNICODE_DIGIT: Self = Self {
        wide: Some(|c| c.is_numeric() && is_word(c)),
        ..Self::DIGIT
    };
    pub(super) const WORD: Self = Self::new(
        |&byte| byte == b'_' || byte.is_ascii_alphanumeric(),
        is_word,
    );
    pub(super) const SPACE: Self = Self::new(|byte| matches!(byte, b' ' | b'\t'..=b'\r'), is_space);
    pub(super) const BLANK: Self = Self::new(
        |byte| matches!(byte, b' ' | b'\t'),
        |c| is_space(c) && !is_break(c),
    );
    pub(super) const LINE_BREAK: Self = Self::new(|byte| matches!(byte, b'\n'..=b'\r'), is_break);

    const fn new(ascii: fn(&u8) -> bool, wide: fn(char) -> bool) -> Self {
        Self {
            ascii,
            wide: Some(wide),
        }
    }

    /// One of POSIX's classes.
    pub(super) fn named(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"alpha" => Self::new(u8::is_ascii_alphabetic, char::is_alphabetic),
            b"alnum" => Self::new(u8::is_ascii_alphanumeric, char::is_alphabetic),
            b"upper" => Self::new(u8::is_ascii_uppercase, char::is_uppercase),
            b"lower" => Self::new(u8::is_ascii_lowercase, char::is_lowercase),
            b"punct" => Self::new(u8::is_ascii_punctuation, |c| {
                is_graphic(c) && !c.is_alphabetic()
            }),
            b"graph" => Self::new(u8::is_ascii_graphic, is_graphic),
            b"print" => Self::new(
                |byte| matches!(byte, b' '..=b'~'),
                |c| !c.is_control() && !is_break(c),
            ),
            b"cntrl" => Self::new(u8::is_ascii_control, |c| c.is_control() || is_break(c)),
            b"xdigit" => Self {
                ascii: u8::is_ascii_hexdigit,
                wide: None,
            },
            b"digit" => Self::DIGIT,
            b"space" => Self::SPACE,
            b"blank" => Self::BLANK,
            _ => return None,
        })
    }
}

fn is_word(c: char) -> bool {
    regex_syntax::is_word_character(c)
}

fn is_space(c: char) -> bool {
    c.is_whitespace() && !matches!(c, '\u{85}' | '\u{a0}' | '\u{2007}' | '\u{202f}')
}

fn is_break(c: char) -> bool {
    matches!(c, '\u{2028}' | '\u{2029}')
}

fn is_graphic(c: char) -> bool {
    !c.is_control() && !is_space(c)
}

/// A character, and its forms in upper and lower case.
pub(super) fn cases(c: char) -> [char; 3] {
    fn single(mut mapped: impl ExactSizeIterator<Item = char>) -> Option<char> {
        if mapped.len() == 1 {
            mapped.next()
        } else {
            None
        }
    }
    [
        c,
        single(c.to_uppercase()).unwrap_or(c),
        single(c.to_lowercase()).unwrap_or(c),
    ]
}

/// The length of the character that `text` starts with. An invalid byte, or the end, counts as 1.
#[inline]
pub(super) fn char_len(text: &[u8], utf8: bool) -> usize {
    match text.first() {
        Some(0xc0..) if utf8 => decode(text).map_or(1, char::len_utf8),
        _ => 1,
    }
}

pub(super) fn decode(text: &[u8]) -> Option<char> {
    bstr::decode_utf8(text).0
}

/// What a bracket expression, a class or a dot matches.
pub(super) struct CharSet {
    /// The members that are one byte long.
    pub(super) bytes: ByteSet,
    pub(super) wide: Wide,
}

/// The members of a set that take several bytes.
pub(super) enum Wide {
    None,
    All,
    Some(Box<Rules>),
}

/// A question about a character, and the answer that makes it a member.
type Test = (fn(char) -> bool, bool);

pub(super) struct Rules {
    ranges: ClassUnicode,
    tests: Buffer<Test>,
    is_negated: bool,
    ignores_case: bool,
    _lease: Lease,
}

impl Rules {
    fn contains(&self, c: char) -> bool {
        let is_listed = |c: char| {
            let ranges = self.ranges.ranges();
            ranges
                .get(ranges.partition_point(|range| range.end() < c))
                .is_some_and(|range| range.start() <= c)
                || self
                    .tests
                    .iter()
                    .any(|(test, expected)| test(c) == *expected)
        };
        self.is_negated
            != if self.ignores_case {
                cases(c).into_iter().any(is_listed)
            } else {
                is_listed(c)
            }
    }
}

impl CharSet {
    pub(super) fn of_byte(byte: u8) -> Self {
        let mut bytes = ByteSet::default();
        bytes.insert(byte);
        Self {
            bytes,
            wide: Wide::None,
        }
    }

    /// The length of the member that `text` starts with.
    #[inline]
    pub(super) fn match_start(&self, text: &[u8]) -> Option<usize> {
        match *text.first()? {
            byte if self.bytes.contains(byte) => Some(1),
            0xc0.. => self.match_wide(text),
            _ => None,
        }
    }

    fn match_wide(&self, text: &[u8]) -> Option<usize> {
        match &self.wide {
            Wide::None => None,
            Wide::All => decode(text).map(char::len_utf8),
            Wide::Some(rules) => decode(text)
                .filter(|&c| rules.contains(c))
                .map(char::len_utf8),
        }
    }

    /// How many of the bytes at the start of `text` are members by themselves.
    #[inline]
    pub(super) fn count_single_bytes(&self, text: &[u8]) -> usize {
        if self.bytes.0 == ByteSet::ASCII.0 {
            return text.find_non_ascii_byte().unwrap_or(text.len());
        }
        text.iter()
            .position(|&byte| !self.bytes.contains(byte))
            .unwrap_or(text.len())
    }

    pub(super) fn is_narrow(&self) -> bool {
        matches!(self.wide, Wide::None)
    }

    /// The bytes that a member can start with.
    pub(super) fn first_bytes(&self) -> ByteSet {
        let mut first = if self.is_narrow() {
            ByteSet::default()
        } else {
            ByteSet::LEADING
        };
        first.add(self.bytes);
        first
    }
}

/// Collects the members of a [`CharSet`]. Outside UTF-8, a `char` stands for the byte with its number.
pub(super) struct SetBuilder {
    options: Options,
    bytes: ByteSet,
    ranges: Buffer<ClassUnicodeRange>,
    tests: Buffer<Test>,
}

impl SetBuilder {
    pub(super) fn new(options: &Options) -> Self {
        Self {
            options: *options,
            bytes: ByteSet::default(),
            ranges: Buffer::new(),
            tests: Buffer::new(),
        }
    }

    fn last_byte(&self) -> u8 {
        if self.options.utf8 { 0x7f } else { 0xff }
    }

    pub(super) fn add_range(&mut self, first: char, last: char) -> Result<()> {
        let last_byte = char::from(self.last_byte());
        (first..=last.min(last_byte)).for_each(|c| self.bytes.insert(c as u8));
        if self.options.utf8 && last > last_byte {
            self.ranges
                .push(ClassUnicodeRange::new(first.max('\u{80}'), last))?;
        }
        Ok(())
    }

    pub(super) fn add_class(&mut self, class: Class, is_negated: bool) -> Result<()> {
        (0..=self.last_byte())
            .filter(|byte| (class.ascii)(byte) != is_negated)
            .for_each(|byte| self.bytes.insert(byte));
        match class.wide.filter(|_| self.options.has_unicode_classes()) {
            // Repeats are dropped, so that one character never takes long to test.
            Some(test)
                if self
                    .tests
                    .iter()
                    .any(|known| fn_addr_eq(known.0, test) && known.1 != is_negated) =>
            {
                Ok(())
            }
            Some(test) => self.tests.push((test, !is_negated)),
            None if is_negated => self.add_range('\u{80}', char::MAX),
            None => Ok(()),
        }
    }

    pub(super) fn finish(mut self, is_negated: bool) -> Rc<CharSet> {
        if self.options.ignore_case {
            // The upper and lower case letters lie 32 bits apart in one word.
            const UPPER_CASE: u64 = ((1 << 26) - 1) << 1;
            let letters = (self.bytes.0[1] | self.bytes.0[1] >> 32) & UPPER_CASE;
            self.bytes.0[1] |= letters | letters << 32;
        }
        if is_negated {
            let all = if self.options.utf8 {
                ByteSet::ASCII
            } else {
                ByteSet::ALL
            };
            self.bytes.0 = std::array::from_fn(|index| all.0[index] & !self.bytes.0[index]);
        }
        let wide = if !self.ranges.is_empty() || !self.tests.is_empty() {
            let (ranges, _lease) = self.ranges.into_parts();
            let (ranges, ignores_case) = (ClassUnicode::new(ranges), self.options.ignore_case);
            Wide::Some(Box::new(Rules {
                ranges,
                tests: self.tests,
                is_negated,
                ignores_case,
                _lease,
            }))
        } else if is_negated && self.options.utf8 {
            Wide::All
        } else {
            Wide::None
        };
        Rc::new(CharSet {
            bytes: self.bytes,
            wide,
        })
    }
}
