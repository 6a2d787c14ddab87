//! Sets of characters: a bitmap for single bytes, and rules for the rest, so that no Unicode table is copied.

use std::cell::OnceCell;
use std::ptr::fn_addr_eq;
use std::rc::Rc;

use bstr::ByteSlice;
use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};
use vbash_kernel::{Buffer, Lease, Result};

use super::Options;
use super::class::Class;

/// A set of bytes.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct ByteSet([u64; 4]);

impl ByteSet {
    pub(super) const ALL: Self = Self([u64::MAX; 4]);
    const ASCII: Self = Self([u64::MAX, u64::MAX, 0, 0]);
    /// The bytes that start a UTF-8 sequence.
    const LEADING: Self = Self([0, 0, 0, u64::MAX]);

    #[inline]
    pub(super) fn contains(&self, byte: u8) -> bool {
        let word = self.0[usize::from(byte >> 6)];
        (word >> (byte & 63)) & 1 != 0
    }

    pub(super) fn insert(&mut self, byte: u8) {
        self.0[usize::from(byte >> 6)] |= 1 << (byte & 63);
    }

    pub(super) fn add(&mut self, other: Self) {
        self.0 = std::array::from_fn(|index| self.0[index] | other.0[index]);
    }

    pub(super) fn len(&self) -> u32 {
        self.0.iter().map(|word| word.count_ones()).sum()
    }

    /// Its members, in order.
    pub(super) fn iter(mut self) -> impl Iterator<Item = u8> {
        std::iter::from_fn(move || {
            let (index, word) = self
                .0
                .iter_mut()
                .enumerate()
                .find(|(_, word)| **word != 0)?;
            let bit = word.trailing_zeros();
            *word &= *word - 1;
            Some((64 * index as u32 + bit) as u8)
        })
    }

    pub(super) fn intersects(&self, other: &Self) -> bool {
        self.0
            .iter()
            .zip(other.0)
            .any(|(ours, theirs)| ours & theirs != 0)
    }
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
    // A form of several characters, such as SS for ß, is left out.
    let upper = single(c.to_uppercase()).unwrap_or(c);
    let lower = single(c.to_lowercase()).unwrap_or(c);
    [c, upper, lower]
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
struct Test {
    question: fn(char) -> bool,
    answer: bool,
}

/// A character is listed if it lies in a range or passes a test.
pub(super) struct Rules {
    ranges: ClassUnicode,
    tests: Buffer<Test>,
    is_negated: bool,
    ignores_case: bool,
    _lease: Lease,
}

impl Rules {
    fn contains(&self, c: char) -> bool {
        let is_listed = if self.ignores_case {
            cases(c).into_iter().any(|form| self.lists(form))
        } else {
            self.lists(c)
        };
        is_listed != self.is_negated
    }

    fn lists(&self, c: char) -> bool {
        let ranges = self.ranges.ranges();
        let index = ranges.partition_point(|range| range.end() < c);
        let is_in_range = ranges.get(index).is_some_and(|range| range.start() <= c);
        is_in_range
            || self
                .tests
                .iter()
                .any(|test| (test.question)(c) == test.answer)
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

    /// An ASCII letter in either case. The sets are shared, since a list of words may have millions of letters.
    pub(super) fn of_letter(letter: u8) -> Rc<Self> {
        thread_local! {
            static LETTERS: [OnceCell<Rc<CharSet>>; 26] = const { [const { OnceCell::new() }; 26] };
        }
        let lower = letter.to_ascii_lowercase();
        let make = || {
            let mut set = Self::of_byte(lower);
            set.bytes.insert(letter.to_ascii_uppercase());
            Rc::new(set)
        };
        LETTERS.with(|letters| letters[usize::from(lower - b'a')].get_or_init(make).clone())
    }

    /// The letter in lower case, if the set is nothing but both cases of an ASCII letter.
    #[inline]
    pub(super) fn caseless_letter(&self) -> Option<u8> {
        let [0, letters, 0, 0] = self.bytes.0 else {
            return None;
        };
        let upper = letters.trailing_zeros() as u8 + 64;
        let is_pair = upper.is_ascii_uppercase() && letters == (1 | 1 << 32) << (upper - 64);
        (is_pair && self.is_narrow()).then_some(upper.to_ascii_lowercase())
    }

    /// The members that take several bytes, if a few ranges list them.
    pub(super) fn few_wide_ranges(&self) -> Option<&[ClassUnicodeRange]> {
        const MAX_RANGES: usize = 4;
        let Wide::Some(rules) = &self.wide else {
            return None;
        };
        let is_listed = rules.tests.is_empty() && !rules.is_negated && !rules.ignores_case;
        let ranges = rules.ranges.ranges();
        (is_listed && ranges.len() <= MAX_RANGES).then_some(ranges)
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
            Wide::Some(rules) => {
                let c = decode(text)?;
                rules.contains(c).then_some(c.len_utf8())
            }
        }
    }

    /// How many of the bytes at the start of `text` are members by themselves.
    #[inline]
    pub(super) fn count_single_bytes(&self, text: &[u8]) -> usize {
        // This is `.*`, which deserves a vectorised search.
        if self.bytes.0 == ByteSet::ASCII.0 {
            return text.find_non_ascii_byte().unwrap_or(text.len());
        }
        text.iter()
            .position(|&byte| !self.bytes.contains(byte))
            .unwrap_or(text.len())
    }

    /// Whether every member is one byte long.
    pub(super) fn is_narrow(&self) -> bool {
        matches!(self.wide, Wide::None)
    }

    /// The bytes that a member can start with.
    pub(super) fn first_bytes(&self) -> ByteSet {
        let mut first = self.bytes;
        if !self.is_narrow() {
            first.add(ByteSet::LEADING);
        }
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
        for c in first..=last.min(last_byte) {
            self.bytes.insert(c as u8);
        }
        if self.options.utf8 && last > last_byte {
            let first_wide = first.max('\u{80}');
            self.ranges.push(ClassUnicodeRange::new(first_wide, last))?;
        }
        Ok(())
    }

    pub(super) fn add_class(&mut self, class: Class, is_negated: bool) -> Result<()> {
        for byte in 0..=self.last_byte() {
            if (class.ascii)(&byte) != is_negated {
                self.bytes.insert(byte);
            }
        }
        match class.wide {
            Some(question) if self.options.has_unicode_classes() => {
                self.add_test(question, !is_negated)
            }
            // The class has only ASCII members, so its negation has everything else.
            _ if is_negated => self.add_range('\u{80}', char::MAX),
            _ => Ok(()),
        }
    }

    fn add_test(&mut self, question: fn(char) -> bool, answer: bool) -> Result<()> {
        // Repeats are dropped, so that one character never takes long to test.
        let is_same = |test: &Test| fn_addr_eq(test.question, question) && test.answer == answer;
        if self.tests.iter().any(is_same) {
            return Ok(());
        }
        self.tests.push(Test { question, answer })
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
            Wide::Some(Box::new(Rules {
                ranges: ClassUnicode::new(ranges),
                tests: self.tests,
                is_negated,
                ignores_case: self.options.ignore_case,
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
