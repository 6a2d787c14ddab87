//! Making objects that share their keys with recent ones.

use std::ops::Range;
use std::rc::Rc;

use vbash_kernel::{Buffer, or_unwind};

use super::string::unescape;
use crate::value::Keys;
use crate::{Object, Value};

/// How many lists of keys are remembered, as a power of two.
const SLOT_BITS: u32 = 7;
/// Keys that are longer together are those of a table, not of a record that will come again.
const MAX_SHAPE_BYTES: usize = 2 << 10;

/// The keys of recent objects, by hash.
#[derive(Default)]
pub(super) struct Shapes(Buffer<Option<Rc<Keys>>>);

impl Shapes {
    /// The object of `values`, whose keys lie at `spans` in `text` and have been checked.
    #[inline(always)]
    pub(super) fn object(
        &mut self,
        text: &[u8],
        spans: &[Range<usize>],
        has_escapes: bool,
        values: Buffer<Value>,
    ) -> Object {
        let slot = slot(text, spans);
        // With an escape, the bytes of a key are not its text.
        if let Some(Some(known)) = self.0.get(slot)
            && !has_escapes
            && are_same(known, text, spans)
        {
            return Object::with_keys(known, values);
        }
        self.with_new_keys(text, spans, slot, values)
    }

    #[inline(never)]
    fn with_new_keys(
        &mut self,
        text: &[u8],
        spans: &[Range<usize>],
        slot: usize,
        mut values: Buffer<Value>,
    ) -> Object {
        let name = |span: &Range<usize>| unescape(&text[span.clone()]).unwrap_or_default();
        let Some(keys) = Keys::distinct(spans.iter().map(name)) else {
            let mut object = Object::with_capacity(spans.len());
            for (span, value) in spans.iter().zip(values.drain(..)) {
                object.insert(name(span), value);
            }
            return object;
        };
        let keys = Rc::new(keys);
        let object = Object::with_keys(&keys, values);
        if spans.iter().map(|span| span.len() + 1).sum::<usize>() <= MAX_SHAPE_BYTES {
            or_unwind(self.0.resize(1 << SLOT_BITS, None));
            self.0[slot] = Some(keys);
        }
        object
    }
}

#[inline(always)]
fn are_same(known: &Keys, text: &[u8], spans: &[Range<usize>]) -> bool {
    if known.len() != spans.len() {
        return false;
    }
    for (key, span) in known.iter().zip(spans) {
        if !key.is_prefix_of(&text[span.start..], span.end - span.start) {
            return false;
        }
    }
    true
}

/// A hash of the keys' lengths and first bytes.
#[inline(always)]
fn slot(text: &[u8], spans: &[Range<usize>]) -> usize {
    const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;
    let mut hash = 0u64;
    for span in spans {
        let summary = ((span.end - span.start) as u64) << 8 | u64::from(text[span.start]);
        hash = hash.rotate_left(7) ^ summary;
    }
    (hash.wrapping_mul(MIXER) >> (u64::BITS - SLOT_BITS)) as usize
}
