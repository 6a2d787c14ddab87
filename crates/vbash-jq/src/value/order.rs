//! Equality, order and containment.

use std::cmp::Ordering;
use std::rc::Rc;

use bstr::ByteSlice;
use vbash_kernel::{Lease, catch_stop, or_unwind};

use super::{Object, Value};
use crate::{MAX_DEPTH, Outcome, tick, tick_bytes};

const TOO_DEEP: &str = "Comparison too deep";

impl Value {
    pub(crate) fn equals(&self, other: &Self) -> Outcome<bool> {
        equals(self, other, 0).ok_or_else(|| error!("Equality check too deep"))
    }

    /// jq's order, in which NaN is below every number, itself included.
    pub(crate) fn compare(&self, other: &Self) -> Outcome<Ordering> {
        compare(self, other, false, 0).ok_or_else(|| error!("{TOO_DEEP}"))
    }

    pub(crate) fn contains(&self, other: &Self) -> Outcome<bool> {
        if self.rank() != other.rank() {
            return Err(self.error_with(other, "cannot have their containment checked"));
        }
        contains(self, other, 0).ok_or_else(|| error!("Containment check too deep"))
    }

    pub(super) fn rank(&self) -> u8 {
        match self {
            Self::Null => 0,
            Self::Bool(false) => 1,
            Self::Bool(true) => 2,
            Self::Number(_) => 3,
            Self::String(_) => 4,
            Self::Array(_) => 5,
            Self::Object(_) => 6,
        }
    }
}

/// A stable sort.
pub(crate) fn sort_values(values: &mut [Value]) -> Outcome<()> {
    sort_with(values, sorting_order)
}

/// The order of two values in a sorted list, for [`sort_with`].
#[inline]
pub(super) fn sorting_order(left: &Value, right: &Value) -> Ordering {
    let order = compare(left, right, true, 0);
    or_unwind(order.ok_or_else(|| vbash_kernel::Error::new(TOO_DEEP)))
}

pub(super) fn sort_with<T>(items: &mut [T], order: impl Fn(&T, &T) -> Ordering) -> Outcome<()> {
    // The standard library takes room for all of a short list, and for half of a long one.
    const MAX_FULL_SCRATCH: usize = 8 << 20;
    let bytes = size_of_val(items);
    let scratch = bytes.min(MAX_FULL_SCRATCH).max(bytes / 2 + size_of::<T>());
    let _scratch = or_unwind(Lease::new(scratch));
    catch_stop(|| items.sort_by(order)).map_err(crate::engine::catchable)
}

/// Ticks, and gives the next depth unless that is too deep.
#[inline]
fn descend(depth: usize) -> Option<usize> {
    tick();
    (depth <= MAX_DEPTH).then_some(depth + 1)
}

fn equals(left: &Value, right: &Value, depth: usize) -> Option<bool> {
    let depth = descend(depth)?;
    Some(match (left, right) {
        (Value::Number(left), Value::Number(right)) => {
            left.value() == right.value() && left.compare(right, false).is_eq()
        }
        (Value::String(left), Value::String(right)) => {
            tick_bytes(left.len());
            left == right
        }
        (Value::Array(left), Value::Array(right)) => {
            Rc::ptr_eq(left, right)
                || left.len() == right.len()
                    && all(left.iter().zip(right.iter()), |(a, b)| equals(a, b, depth))?
        }
        (Value::Object(left), Value::Object(right)) => {
            Rc::ptr_eq(left, right)
                || left.len() == right.len() && all_keys(left, right, |a, b| equals(a, b, depth))?
        }
        _ => left.rank() == right.rank(),
    })
}

fn contains(whole: &Value, part: &Value, depth: usize) -> Option<bool> {
    let depth = descend(depth)?;
    match (whole, part) {
        (Value::String(whole), Value::String(part)) => {
            tick_bytes(whole.len());
            Some(whole.contains_str(&part[..]))
        }
        (Value::Array(whole), Value::Array(part)) => all(part.iter(), |wanted| {
            Some(!all(whole.iter(), |item| {
                Some(!contains(item, wanted, depth)?)
            })?)
        }),
        (Value::Object(whole), Value::Object(part)) => {
            all_keys(whole, part, |a, b| contains(a, b, depth))
        }
        _ => equals(whole, part, 0),
    }
}

fn all<T>(items: impl Iterator<Item = T>, test: impl Fn(T) -> Option<bool>) -> Option<bool> {
    for item in items {
        if !test(item)? {
            return Some(false);
        }
    }
    Some(true)
}

/// Whether `whole` has each key of `part`, with values that pass `test`.
fn all_keys(
    whole: &Object,
    part: &Object,
    test: impl Fn(&Value, &Value) -> Option<bool>,
) -> Option<bool> {
    all(part.entries(), |(key, wanted)| {
        whole
            .get(key)
            .map_or(Some(false), |found| test(found, wanted))
    })
}

fn compare(left: &Value, right: &Value, is_total: bool, depth: usize) -> Option<Ordering> {
    let depth = descend(depth)?;
    let in_turn = |pairs: &mut dyn Iterator<Item = (&Value, &Value)>| {
        let mut orders = pairs.map(|(left, right)| compare(left, right, is_total, depth));
        orders
            .find(|order| *order != Some(Ordering::Equal))
            .unwrap_or(Some(Ordering::Equal))
    };
    Some(match (left, right) {
        (Value::Number(left), Value::Number(right)) => {
            match (left.value().is_nan(), right.value().is_nan()) {
                (true, true) if is_total => Ordering::Equal,
                (true, _) => Ordering::Less,
                (false, true) => Ordering::Greater,
                (false, false) => left.compare(right, is_total),
            }
        }
        (Value::String(left), Value::String(right)) => {
            tick_bytes(left.len());
            left[..].cmp(right)
        }
        (Value::Array(left), Value::Array(right)) => {
            in_turn(&mut left.iter().zip(right.iter()))?.then(left.len().cmp(&right.len()))
        }
        (Value::Object(left), Value::Object(right)) => {
            let (left, right) = (left.sorted_entries(), right.sorted_entries());
            match left
                .iter()
                .map(|(key, _)| &key[..])
                .cmp(right.iter().map(|(key, _)| &key[..]))
            {
                Ordering::Equal => {
                    in_turn(&mut left.iter().zip(right.iter()).map(|(a, b)| (a.1, b.1)))?
                }
                unequal => unequal,
            }
        }
        _ => left.rank().cmp(&right.rank()),
    })
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        equals(self, other, 0) == Some(true)
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        compare(self, other, false, 0)
    }
}
