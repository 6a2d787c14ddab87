//! Reading a whole value of plain, well-formed JSON in one go.
//!
//! It gives up on anything else, and at the end of the piece of text. The [`Parser`](super::Parser) then reads token
//! by token, and is alone in telling what is wrong.

use std::ops::Range;

use vbash_kernel::{Buffer, Lease, or_unwind};

use super::demand::{Demand, Parts};
use super::shapes::Shapes;
use super::string::{find_special, find_string_end, unescape};
use crate::value::{PlainDecimal, boxed};
use crate::{Array, Number, Object, Text, Value, tick_bytes};

/// It recurses without ticking, so it goes no deeper than this.
pub(super) const MAX_NESTING: usize = 48;

/// What is kept from one value to the next.
#[derive(Default)]
pub(crate) struct Reader {
    /// The children of the open containers, and where their keys lie.
    values: Vec<Value>,
    keys: Vec<Range<usize>>,
    lease: Lease,
    shapes: Shapes,
    /// What stands for an array, and for an object, that nothing is wanted of.
    hollow: [Option<Value>; 2],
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
    pub(super) fn read(
        &mut self,
        text: &[u8],
        start: usize,
        demand: &Demand,
    ) -> Option<(Value, usize)> {
        if self.is_unfinished(start) {
            return None;
        }
        let end = Pass::<true> { reader: self, text }.value(start, MAX_NESTING, demand.parts());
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
        Pass::<false> { reader: self, text }.value(start, MAX_NESTING, None)
    }

    /// The value that `text` starts with, which has been skipped before.
    pub(crate) fn reread(&mut self, text: &[u8], demand: &Demand) -> Value {
        let (value, end) = self
            .read(text, 0, demand)
            .expect("the text has been checked");
        tick_bytes(end);
        value
    }

    fn hollow(&mut self, is_array: bool) -> Value {
        let empty = || match is_array {
            true => Array::default().into(),
            false => Object::default().into(),
        };
        self.hollow[usize::from(is_array)]
            .get_or_insert_with(empty)
            .clone()
    }

    /// The children from `start` on, in a buffer of their size.
    #[inline]
    fn take_values(&mut self, start: usize) -> Buffer<Value> {
        boxed(self.values.split_off(start))
    }
}

/// Makes room for one more item. It also pays for the copy that the items become, which is made before it is charged.
#[inline(always)]
fn make_room<T>(list: &mut Vec<T>, lease: &mut Lease) {
    #[cold]
    fn grow<T>(list: &mut Vec<T>, lease: &mut Lease) {
        let more = list.capacity().max(16);
        or_unwind(lease.grow(2 * more * size_of::<T>()));
        list.reserve_exact(more);
    }
    if list.len() == list.capacity() {
        grow(list, lease);
    }
}

/// The first position from `at` on that holds no white space, and its byte.
#[inline(always)]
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
            make_room(&mut self.reader.values, &mut self.reader.lease);
            // This builds the value in its place, where `push` would copy it there.
            self.reader.values.extend(std::iter::once_with(build));
        }
    }

    /// Reads the value at `at` onto the list of values, and tells where it ends. Without `parts`, all is built.
    #[inline(always)]
    fn value(&mut self, at: usize, levels_left: usize, parts: Option<&Parts>) -> Option<usize> {
        match *self.text.get(at)? {
            b'"' => self.string(at + 1),
            b'-' | b'0'..=b'9' => self.number(at),
            b'[' | b'{' => self.container(at, levels_left, parts),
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
                self.push(
                    #[inline(always)]
                    || plain.to_number().into(),
                );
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
        self.push(
            #[inline(always)]
            || Text::valid_prefix(rest, len).into(),
        );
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

    #[inline(always)]
    fn checking(&mut self) -> Pass<'_, '_, false> {
        Pass {
            reader: self.reader,
            text: self.text,
        }
    }

    #[inline(never)]
    fn container(
        &mut self,
        start: usize,
        levels_left: usize,
        parts: Option<&Parts>,
    ) -> Option<usize> {
        let is_array = self.text[start] == b'[';
        if BUILDS
            && let Some(parts) = parts
            && (parts.is_surface() || is_array && parts.items.is_none())
        {
            let end = self.checking().container(start, levels_left, None)?;
            let hollow = self.reader.hollow(is_array);
            self.push(|| hollow);
            return Some(end);
        }
        let end = match levels_left.checked_sub(1) {
            None => None,
            Some(levels_left) if is_array => {
                let of_items = parts.and_then(|parts| parts.items.as_ref()?.parts());
                self.array(start + 1, levels_left, of_items)
            }
            Some(levels_left) => self.object(start + 1, levels_left, parts),
        };
        if end.is_none() {
            self.reader.unfinished.push(start);
        }
        end
    }

    #[inline(always)]
    fn array(&mut self, at: usize, levels_left: usize, of_items: Option<&Parts>) -> Option<usize> {
        let first = self.reader.values.len();
        let (mut at, mut byte) = next_token(self.text, at)?;
        while byte != b']' {
            at = self.value(at, levels_left, of_items)?;
            (at, byte) = next_token(self.text, at)?;
            match byte {
                b',' => at = next_token(self.text, at + 1)?.0,
                b']' => {}
                _ => return None,
            }
        }
        if BUILDS {
            let items = Value::from(Array::from(self.reader.take_values(first)));
            self.push(|| items);
        }
        Some(at + 1)
    }

    #[inline(always)]
    fn object(&mut self, at: usize, levels_left: usize, parts: Option<&Parts>) -> Option<usize> {
        let text = self.text;
        let first_key = self.reader.keys.len();
        let first_value = self.reader.values.len();
        let mut has_escapes = false;
        let (mut at, mut byte) = next_token(text, at)?;
        while byte != b'}' {
            if *text.get(at)? != b'"' {
                return None;
            }
            let key_start = at + 1;
            let rest = &text[key_start..];
            let mut len = find_special(rest)?;
            let mut wanted = Some(None);
            if rest[len] != b'"' {
                // Such a key may stand for other bytes than its own, so it is always kept.
                len = find_string_end(rest, len)?;
                has_escapes |= rest[..len].contains(&b'\\');
            } else if BUILDS && let Some(parts) = parts {
                wanted = parts.member(rest, len).map(Demand::parts);
            }
            let (colon, b':') = next_token(text, key_start + len + 1)? else {
                return None;
            };
            at = next_token(text, colon + 1)?.0;
            at = match wanted {
                Some(parts) if BUILDS => {
                    make_room(&mut self.reader.keys, &mut self.reader.lease);
                    self.reader.keys.push(key_start..key_start + len);
                    self.value(at, levels_left, parts)?
                }
                _ => self.checking().value(at, levels_left, None)?,
            };
            (at, byte) = next_token(text, at)?;
            match byte {
                b',' => at = next_token(text, at + 1)?.0,
                b'}' => {}
                _ => return None,
            }
        }
        if BUILDS {
            let values = self.reader.take_values(first_value);
            let Reader { keys, shapes, .. } = self.reader;
            let object = Value::from(shapes.object(text, &keys[first_key..], has_escapes, values));
            keys.truncate(first_key);
            self.push(|| object);
        }
        Some(at + 1)
    }
}
