//! The orders of `PROCINFO["sorted_in"]`, `asort` and `asorti`.

use std::cmp::Ordering;
use std::rc::Rc;

use vbash_kernel::{Buffer, Error, Result, tick, tick_bytes};
use vbash_toolkit::format::shown;

use super::Machine;
use crate::awk::data::{Array, Big, Key, Text, Value};

#[derive(Clone, Copy)]
enum Basis {
    IndexText,
    IndexNumber,
    ValueType,
    ValueText,
    ValueNumber,
}

/// What an element is sorted by, worked out once. The fields are compared in this order.
#[derive(Default)]
struct Rank {
    class: Class,
    number: f64,
    /// With `--bignum`, the integer that `number` is a rounding of.
    large: Option<Rc<Big>>,
    text: Text,
    index: Text,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Class {
    #[default]
    Scalar,
    /// Only `@val_type` tells strings from numbers.
    String,
    Subarray,
}

impl Rank {
    fn compare(&self, other: &Self) -> Ordering {
        self.class
            .cmp(&other.class)
            .then(self.number.total_cmp(&other.number))
            .then_with(|| {
                self.large
                    .as_deref()
                    .map(Big::integer)
                    .cmp(&other.large.as_deref().map(Big::integer))
            })
            .then_with(|| (&self.text[..], &self.index[..]).cmp(&(&other.text, &other.index)))
    }
}

fn built_in_order(name: &[u8]) -> Option<(Basis, bool)> {
    let (basis, is_descending) = name
        .strip_suffix(b"_asc")
        .map(|basis| (basis, false))
        .or_else(|| Some((name.strip_suffix(b"_desc")?, true)))?;
    let basis = match basis {
        b"@ind_str" => Basis::IndexText,
        b"@ind_num" => Basis::IndexNumber,
        b"@val_type" => Basis::ValueType,
        b"@val_str" => Basis::ValueText,
        b"@val_num" => Basis::ValueNumber,
        _ => return None,
    };
    Some((basis, is_descending))
}

/// What kind of value an array's keys become in a loop, or in `asorti`.
#[derive(Clone, Copy)]
pub(super) enum KeyKind {
    Index,
    Input,
    String,
}

impl KeyKind {
    /// `keys` are those of `array`, sorted in `order`.
    pub(super) fn of(array: &Array, keys: &[Key], order: &[u8]) -> Self {
        let are_integers = keys.iter().all(|key| matches!(key, Key::Integer(_)));
        let sorts_as_text = order.starts_with(b"@ind_str") || !matches!(order, [] | [b'@', ..]);
        match are_integers {
            true if !sorts_as_text => Self::Index,
            false if array.borrow().has_input_keys => Self::Input,
            _ => Self::String,
        }
    }

    #[inline]
    pub(super) fn value(self, key: &Key) -> Result<Value> {
        match (self, key) {
            (Self::Index, Key::Integer(integer)) => Ok(Value::index(*integer)),
            (Self::Input, _) => key.text().map(Value::Input),
            _ => key.text().map(Value::String),
        }
    }
}

impl Machine<'_> {
    /// The array's keys, in the order that `order` names: a built-in one or a function.
    pub(super) fn sorted_keys(&mut self, array: &Array, order: &[u8]) -> Result<Buffer<Key>> {
        let keys = array.borrow().keys()?;
        if keys.is_empty() || matches!(order, b"" | b"@unsorted") {
            return Ok(keys);
        }
        let element = |key| array.borrow().get(key).cloned().unwrap_or_default();
        let positions = if let Some((basis, is_descending)) = built_in_order(order) {
            let ranks = collect(keys.iter().map(|key| self.rank(basis, key, &element(key))))?;
            merge_sort(keys.len(), |left, right| {
                tick_bytes(ranks[left].text.len())?;
                Ok(ranks[left].compare(&ranks[right]).is_gt() != is_descending)
            })?
        } else {
            let function = self.comparison_function(order)?;
            let pairs = collect(
                keys.iter()
                    .map(|key| Ok([Value::String(key.text()?), element(key)])),
            )?;
            merge_sort(keys.len(), |left, right| {
                Ok(self.call_back(
                    function,
                    [pairs[left].clone(), pairs[right].clone()].as_flattened(),
                )? > 0.0)
            })?
        };
        collect(positions.iter().map(|&position| Ok(keys[position].clone())))
    }

    fn comparison_function(&self, name: &[u8]) -> Result<usize> {
        self.program.function_named(name).ok_or_else(|| {
            Error::new(format_args!(
                "sort comparison function `{}' is not defined",
                shown(name)
            ))
        })
    }

    fn rank(&self, basis: Basis, key: &Key, value: &Value) -> Result<Rank> {
        let rank = Rank {
            index: key.text()?,
            ..Rank::default()
        };
        let text = || self.folded(self.conversion.text(value)?);
        let numerals = self.conversion.numerals;
        let large = |value: &Value| {
            if self.mode.is_bignum {
                value.large(numerals)
            } else {
                Ok(None)
            }
        };
        value.tick()?;
        // Adding zero turns -0 into 0, which `total_cmp` would tell apart.
        Ok(match (basis, value.numeric(numerals)) {
            (Basis::IndexText, _) => Rank {
                text: self.folded(rank.index.clone())?,
                ..rank
            },
            (Basis::IndexNumber, _) => Rank {
                number: Value::String(rank.index.clone()).number(numerals) + 0.0,
                large: large(&Value::String(rank.index.clone()))?,
                ..rank
            },
            _ if value.is_array() => Rank {
                class: Class::Subarray,
                ..rank
            },
            (Basis::ValueType, Some(number)) => Rank {
                number: number + 0.0,
                large: large(value)?,
                ..rank
            },
            (Basis::ValueType, None) => Rank {
                class: Class::String,
                text: text()?,
                ..rank
            },
            (Basis::ValueText, _) => Rank {
                text: text()?,
                ..rank
            },
            (Basis::ValueNumber, _) => Rank {
                number: value.number(numerals) + 0.0,
                large: large(value)?,
                text: text()?,
                ..rank
            },
        })
    }
}

fn collect<T>(items: impl ExactSizeIterator<Item = Result<T>>) -> Result<Buffer<T>> {
    let mut collected = Buffer::with_capacity(items.len())?;
    for item in items {
        tick()?;
        collected.push(item?)?;
    }
    Ok(collected)
}

/// Sorts the positions below `len`. std's sorts may panic if a program's function contradicts itself.
fn merge_sort(
    len: usize,
    mut is_after: impl FnMut(usize, usize) -> Result<bool>,
) -> Result<Buffer<usize>> {
    let (mut sorted, mut merged) = (collect((0..len).map(Ok))?, Buffer::with_capacity(len)?);
    let mut run_len = 1;
    while run_len < len {
        for pair in sorted.chunks(2 * run_len) {
            let (mut left, mut right) = pair.split_at(run_len.min(pair.len()));
            while let ([first, ..], [second, ..]) = (left, right) {
                let side = if is_after(*first, *second)? {
                    &mut right
                } else {
                    &mut left
                };
                merged.push(side[0])?;
                *side = &side[1..];
            }
            merged.extend_from_slice(left)?;
            merged.extend_from_slice(right)?;
        }
        std::mem::swap(&mut sorted, &mut merged);
        merged.clear();
        run_len *= 2;
    }
    Ok(sorted)
}
