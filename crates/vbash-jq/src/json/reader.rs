//! Reading a whole value of plain, well-formed JSON in one go.
//!
//! It gives up on anything else, and at the end of the piece of text. The [`Parser`](super::Parser) then reads token
//! by token, and is alone in telling what is wrong.

use std::ops::Range;
use std::rc::Rc;

use vbash_kernel::{Buffer, or_unwind};

use super::string::{find_special, find_string_end, unescape};
use crate::value::{Keys, PlainDecimal, boxed_buffer};
use crate::{Array, Number, Object, Text, Value, tick_bytes};

/// It recurses without ticking, so it goes no deeper than this.
pub(super) const MAX_NESTING: usize = 48;
/// How many lists of keys are remembered, as a power of two.
const SHAPE_BITS: u32 = 7;
/// Keys that are longer together are those of a table, not of a record that will come again.
const MAX_SHAPE_BYTES: usize = 2 << 10;

/// What is kept from one value to the next.
#[derive(Default)]
pub(crate) struct Reader {
    /// The children of the open containers, and where their keys lie.
    values: Buffer<Value>,
    keys: Buffer<Range<usize>>,
    /// The keys of recent objects, by hash.
    shapes: Buffer<Option<Rc<Keys>>>,
    /// The starts of the containers that it was in when it gave up, the outermost last. Trying each of them again
    /// would read their text once for every level.
    unfinished: Vec<usize>,
}

/// A pass over some text. Unless it `BUILDS`, it only checks the text.
struct Pass<'r, 't, const BUILDS: bool> {
    reader: &'r mut Reader,
    text: &'t [u8],
}

impl Reader {
    /// Forgets the positions in the last piece of text.
    pub(super) fn start_piece(&mut self) {
        self.unfinished.clear();
    }

    #[inline]
    fn is_unfinished(&mut self, start: usize) -> bool {
        while self.unfinished.pop_if(|known| *known < start).is_some() {}
        self.unfinished.last() == Some(&start)
    }

    /// The value at `start`, and where it ends.
    #[inline]
    pub(super) fn read(&mut self, text: &[u8], start: usize) -> Option<(Value, usize)> {
        if self.is_unfinished(start) {
            return None;
        }
        let end = Pass::<true> { reader: self, text }.value(start, MAX_NESTING);
        if end.is_none() {
            self.values.clear();
            self.keys.clear();
        }
        self.values.pop().zip(end)
    }

    /// Where the value at `start` ends, if [`read`](Self::read) would take it.
    #[inline]
    pub(super) fn skip(&mut self, text: &[u8], start: usize) -> Option<usize> {
        if self.is_unfinished(start) {
            return None;
        }
        Pass::<false> { reader: self, text }.value(start, MAX_NESTING)
    }

    /// The value that `text` starts with, which has been skipped before.
    pub(crate) fn reread(&mut self, text: &[u8]) -> Value {
        let (value, end) = self.read(text, 0).expect("the text has been checked");
        tick_bytes(end);
        value
    }

    /// The children from `start` on, in a buffer of their size.
    #[inline]
    fn take_values(&mut self, start: usize) -> Buffer<Value> {
        let mut taken = boxed_buffer(self.values.len() - start);
        for value in self.values.drain(start..) {
            or_unwind(taken.push(value));
        }
        taken
    }
}

/// The first position from `at` on that holds no white space, and its byte.
#[inline]
pub(super) fn next_token(text: &[u8], mut at: usize) -> Option<(usize, u8)> {
    loop {
        let byte = *text.get(at)?;
        if byte > b' ' || !matches!(byte, b' ' | b'\n' | b'\t' | b'\r') {
            return Some((at, byte));
        }
        at += 1;
    }
}

impl<const BUILDS: bool> Pass<'_, '_, BUILDS> {
    #[inline(always)]
    fn push(&mut self, build: impl FnOnce() -> Value) {
        if BUILDS {
            or_unwind(self.reader.values.push(build()));
        }
    }

    /// Reads the value at `at` onto the list of values, and tells where it ends.
    #[inline(always)]
    fn value(&mut self, at: usize, levels_left: usize) -> Option<usize> {
        match *self.text.get(at)? {
            b'"' => self.string(at + 1),
            b'-' | b'0'..=b'9' => self.number(at),
            b'[' | b'{' => self.container(at, levels_left),
            b't' => self.word(at, b"true", Value::Bool(true)),
            b'f' => self.word(at, b"false", Value::Bool(false)),
            b'n' => self.word(at, b"null", Value::Null),
            _ => None,
        }
    }

    #[inline(always)]
    fn word(&mut self, at: usize, word: &[u8], value: Value) -> Option<usize> {
        if !self.text[at..].starts_with(word) {
            return None;
        }
        self.push(|| value);
        Some(at + word.len())
    }

    #[inline(always)]
    fn number(&mut self, at: usize) -> Option<usize> {
        let rest = &self.text[at..];
        match PlainDecimal::scan(rest) {
            Some(plain) if !matches!(rest.get(plain.len()), Some(b'e' | b'E')) => {
                self.push(|| plain.to_number().into());
                Some(at + plain.len())
            }
            _ => self.unusual_number(at),
        }
    }

    #[inline(never)]
    fn unusual_number(&mut self, at: usize) -> Option<usize> {
        let rest = &self.text[at..];
        let is_part = |byte: &&u8| matches!(byte, b'0'..=b'9' | b'-' | b'+' | b'.' | b'e' | b'E');
        let len = rest.iter().take_while(is_part).count();
        let number = Number::parse(&rest[..len])?;
        self.push(|| number.into());
        Some(at + len)
    }

    /// `start` is just after the opening quote.
    #[inline(always)]
    fn string(&mut self, start: usize) -> Option<usize> {
        let rest = &self.text[start..];
        let len = find_special(rest)?;
        if rest[len] != b'"' {
            return self.unusual_string(start, len);
        }
        self.push(|| Text::valid_prefix(rest, len).into());
        Some(start + len + 1)
    }

    /// A string with an escape or a character beyond ASCII, after `plain_len` bytes.
    #[inline(never)]
    fn unusual_string(&mut self, start: usize, plain_len: usize) -> Option<usize> {
        let rest = &self.text[start..];
        let len = find_string_end(rest, plain_len)?;
        if BUILDS {
            let text = unescape(&rest[..len]).ok()?;
            self.push(|| text.into());
        }
        Some(start + len + 1)
    }

    fn container(&mut self, start: usize, levels_left: usize) -> Option<usize> {
        let end = match (levels_left.checked_sub(1), self.text[start]) {
            (None, _) => None,
            (Some(levels_left), b'[') => self.array(start + 1, levels_left),
            (Some(levels_left), _) => self.object(start + 1, levels_left),
        };
        if end.is_none() {
            self.reader.unfinished.push(start);
        }
        end
    }

    #[inline(always)]
    fn array(&mut self, at: usize, levels_left: usize) -> Option<usize> {
        let first = self.reader.values.len();
        let (mut at, mut byte) = next_token(self.text, at)?;
        while byte != b']' {
            at = self.value(at, levels_left)?;
            (at, byte) = next_token(self.text, at)?;
            match byte {
                b',' => at = next_token(self.text, at + 1)?.0,
                b']' => {}
                _ => return None,
            }
        }
        if BUILDS {
            let items = Array::from(self.reader.take_values(first));
            self.push(|| items.into());
        }
        Some(at + 1)
    }

    #[inline(always)]
    fn object(&mut self, at: usize, levels_left: usize) -> Option<usize> {
        let (first_key, first_value) = (self.reader.keys.len(), self.reader.values.len());
        let mut has_escapes = false;
        let (mut at, mut byte) = next_token(self.text, at)?;
        while byte != b'}' {
            let rest = self.text[at..].strip_prefix(b"\"")?;
            let mut len = find_special(rest)?;
            if rest[len] != b'"' {
                len = find_string_end(rest, len)?;
                has_escapes |= rest[..len].contains(&b'\\');
            }
            if BUILDS {
                or_unwind(self.reader.keys.push(at + 1..at + 1 + len));
            }
            let (colon, b':') = next_token(self.text, at + len + 2)? else {
                return None;
            };
            at = next_token(self.text, colon + 1)?.0;
            at = self.value(at, levels_left)?;
            (at, byte) = next_token(self.text, at)?;
            match byte {
                b',' => at = next_token(self.text, at + 1)?.0,
                b'}' => {}
                _ => return None,
            }
        }
        if BUILDS {
            let object = self.close_object(first_key, first_value, has_escapes)?;
            self.reader.keys.truncate(first_key);
            self.push(|| object.into());
        }
        Some(at + 1)
    }

    /// The object of the latest keys and values. It shares its keys with a recent one, if it can.
    #[inline(always)]
    fn close_object(
        &mut self,
        first_key: usize,
        first_value: usize,
        has_escapes: bool,
    ) -> Option<Object> {
        let values = self.reader.take_values(first_value);
        let spans = &self.reader.keys[first_key..];
        let slot = shape_slot(self.text, spans);
        // With an escape, the bytes of a key are not its text.
        if let Some(Some(known)) = self.reader.shapes.get(slot)
            && !has_escapes
            && known.len() == spans.len()
            && std::iter::zip(known.iter(), spans)
                .all(|(key, span)| key.is_prefix_of(&self.text[span.start..], span.len()))
        {
            return Some(Object::with_keys(known, values));
        }
        self.new_shape(first_key, slot, values)
    }

    #[inline(never)]
    fn new_shape(
        &mut self,
        first_key: usize,
        slot: usize,
        mut values: Buffer<Value>,
    ) -> Option<Object> {
        let spans = &self.reader.keys[first_key..];
        // The escapes have been checked.
        let name = |span: &Range<usize>| unescape(&self.text[span.clone()]).unwrap_or_default();
        let Some(keys) = Keys::distinct(spans.iter().map(name)) else {
            let mut object = Object::with_capacity(spans.len());
            for (span, value) in spans.iter().zip(values.drain(..)) {
                object.insert(name(span), value);
            }
            return Some(object);
        };
        let keys = Rc::new(keys);
        let object = Object::with_keys(&keys, values);
        if spans.iter().map(|span| span.len() + 1).sum::<usize>() <= MAX_SHAPE_BYTES {
            or_unwind(self.reader.shapes.resize(1 << SHAPE_BITS, None));
            self.reader.shapes[slot] = Some(keys);
        }
        Some(object)
    }
}

/// A hash of the keys' lengths and first bytes.
#[inline]
fn shape_slot(text: &[u8], keys: &[Range<usize>]) -> usize {
    const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
    let hash = keys.iter().fold(0u64, |hash, key| {
        let summary = (key.len() as u64) << 8 | u64::from(text[key.start]);
        (hash.rotate_left(5) ^ summary).wrapping_mul(MIXER)
    });
    (hash >> (u64::BITS - SHAPE_BITS)) as usize
}
