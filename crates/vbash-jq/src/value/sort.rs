//! Sorting by a summary of each key, which spares most comparisons of the keys themselves.

use vbash_kernel::{Buffer, or_unwind};

use super::Value;
use super::order::{sort_with, sorting_order};
use crate::{Outcome, tick, tick_bytes};

/// The bits of a summary that tell the type.
const RANK_BITS: u32 = 3;
/// How many levels of arrays a summary looks into.
const SUMMARY_DEPTH: usize = 2;

/// A key's place in a sorted list.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Ranked {
    /// Of two keys with different summaries, that with the lower one is less.
    summary: u64,
    /// Where the key was.
    pub(crate) position: usize,
}

/// The positions of `keys`, in the order of a stable sort.
pub(crate) fn sorted_order(keys: &[Value]) -> Outcome<Buffer<Ranked>> {
    let skipped = common_prefix_len(keys);
    let mut order = or_unwind(Buffer::with_capacity(keys.len()));
    for (position, key) in keys.iter().enumerate() {
        tick();
        let summary = summary(key, skipped, SUMMARY_DEPTH);
        or_unwind(order.push(Ranked { summary, position }));
    }
    order.sort_unstable_by(|left, right| {
        tick();
        left.bits().cmp(&right.bits())
    });
    for ties in order.chunk_by_mut(|left, right| left.summary == right.summary) {
        tick();
        if ties.len() > 1 {
            sort_with(ties, |left, right| {
                sorting_order(&keys[left.position], &keys[right.position])
            })?;
        }
    }
    Ok(order)
}

impl Ranked {
    /// Both fields as one number, which compares without a branch.
    #[inline]
    fn bits(&self) -> u128 {
        u128::from(self.summary) << 64 | self.position as u128
    }
}

/// How many bytes all the keys start with, as times and addresses do, if all are strings.
fn common_prefix_len(keys: &[Value]) -> usize {
    let Some(Value::String(first)) = keys.first() else {
        return 0;
    };
    let mut common: &[u8] = first;
    for key in keys {
        let Value::String(text) = key else {
            return 0;
        };
        tick_bytes(common.len());
        let pairs = common.iter().zip(text.iter());
        common = &common[..pairs.take_while(|(left, right)| left == right).count()];
    }
    common.len()
}

fn summary(key: &Value, skipped: usize, depth: usize) -> u64 {
    let within_type = match key {
        Value::Number(number) => ordered_bits(number.value()),
        Value::String(text) => {
            let mut head = [0; 8];
            for (slot, byte) in head.iter_mut().zip(&text[skipped..]) {
                *slot = *byte;
            }
            u64::from_be_bytes(head)
        }
        Value::Array(items) if depth > 0 => match items.first() {
            Some(first) => summary(first, 0, depth - 1),
            None => 0,
        },
        _ => 0,
    };
    u64::from(key.rank()) << (u64::BITS - RANK_BITS) | within_type >> RANK_BITS
}

/// Bits that are ordered as numbers are, with NaN first and both zeros alike.
fn ordered_bits(number: f64) -> u64 {
    if number.is_nan() {
        0
    } else if number < 0.0 {
        !number.to_bits()
    } else {
        number.to_bits() | 1 << 63
    }
}
