//! Reading a part of a value.

use std::ops::Range;

use super::{Object, Text, Value};
use crate::{Error, Outcome, tick};

impl Value {
    /// `.[key]`. A slice's key is an object with a start and an end.
    #[inline]
    pub(crate) fn get(&self, key: &Self) -> Outcome {
        Ok(match (self, key) {
            (Self::Object(object), Self::String(key)) => {
                object.get(key).cloned().unwrap_or_default()
            }
            (Self::Array(items), Self::Number(index)) => position(index.value(), items.len())
                .and_then(|at| items.item(at))
                .unwrap_or_default(),
            (Self::Null, Self::String(_) | Self::Number(_) | Self::Object(_)) => Self::Null,
            (Self::Array(items), Self::Object(bounds)) => items.pick(span(bounds, items.len())?),
            (Self::String(text), Self::Object(bounds)) => {
                let span = span(bounds, text.char_count())?;
                text.slice(span.start, span.end).into()
            }
            (Self::Array(items), Self::Array(wanted)) => occurrences(items, wanted)?,
            _ => return Err(self.cannot_index(key)),
        })
    }

    /// `.name`, unless that is an error.
    #[inline]
    pub(crate) fn field(&self, name: &Text) -> Option<&Self> {
        match self {
            Self::Object(object) => Some(object.get(name).unwrap_or(&Self::Null)),
            Self::Null => Some(self),
            _ => None,
        }
    }

    pub(super) fn cannot_index(&self, key: &Self) -> Error {
        error!("Cannot index {} with {}", self.kind(), key.describe())
    }

    pub(crate) fn has(&self, key: &Self) -> Outcome<bool> {
        match (self, key) {
            (Self::Null, _) => Ok(false),
            (Self::Object(object), Self::String(key)) => Ok(object.get(key).is_some()),
            (Self::Array(items), Self::Number(index)) => {
                Ok((0.0..items.len() as f64).contains(&index.value().trunc()))
            }
            _ => Err(error!(
                "Cannot check whether {} has a {} key",
                self.kind(),
                key.kind()
            )),
        }
    }
}

/// Where an index points in an array of `len` items, unless it is NaN or before the start.
pub(super) fn position(index: f64, len: usize) -> Option<usize> {
    let whole = Some(index).filter(|index| !index.is_nan())? as i32 as isize;
    if whole < 0 {
        len.checked_add_signed(whole)
    } else {
        Some(whole as usize)
    }
}

/// The part of `len` items that a slice's bounds select.
pub(super) fn span(bounds: &Object, len: usize) -> Outcome<Range<usize>> {
    let bound = |name: &str, default: f64| match bounds.get(&name.into()) {
        Some(Value::Null) => Ok(default),
        Some(Value::Number(number)) => Ok(match number.value() {
            index if index.is_nan() => default,
            index if index < 0.0 => index + len as f64,
            index => index,
        }),
        _ => Err(error!("Array/string slice indices must be integers")),
    };
    let start = (bound("start", 0.0)? as usize).min(len);
    Ok(start..(bound("end", len as f64)?.ceil() as usize).clamp(start, len))
}

fn occurrences(items: &[Value], wanted: &[Value]) -> Outcome {
    let mut found = super::Array::default();
    'windows: for (at, window) in items
        .windows(wanted.len().max(1))
        .enumerate()
        .filter(|_| !wanted.is_empty())
    {
        tick();
        for (item, wanted) in window.iter().zip(wanted) {
            if !item.equals(wanted)? {
                continue 'windows;
            }
        }
        found.push(at.into());
    }
    Ok(found.into())
}
