//! `+`, `-`, `*`, `/` and `%`.

use std::ops::{Add, Div, Mul, Neg, Rem, Sub};
use std::rc::Rc;

use bstr::ByteSlice;

use super::{Array, Object, Text, Value};
use crate::{MAX_DEPTH, Outcome, tick};

impl Add for Value {
    type Output = Outcome;

    fn add(mut self, other: Self) -> Outcome {
        match (&mut self, &other) {
            (Self::Number(left), Self::Number(right)) => {
                *left = (left.value() + right.value()).into()
            }
            (Self::Null, _) => return Ok(other),
            (_, Self::Null) => {}
            (Self::String(left), Self::String(right)) => left.push(right),
            (Self::Array(left), Self::Array(right)) => {
                Rc::make_mut(left).extend(right.iter().cloned())
            }
            (Self::Object(left), Self::Object(right)) => {
                let left = Rc::make_mut(left);
                right
                    .entries()
                    .for_each(|(key, value)| left.insert(key.clone(), value.clone()));
            }
            _ => return Err(self.error_with(&other, "cannot be added")),
        }
        Ok(self)
    }
}

impl Sub for Value {
    type Output = Outcome;

    fn sub(self, other: Self) -> Outcome {
        match (&self, &other) {
            (Self::Number(left), Self::Number(right)) => Ok((left.value() - right.value()).into()),
            (Self::Array(left), Self::Array(right)) => {
                let mut kept = Array::default();
                for item in left.iter() {
                    tick();
                    let mut verdicts = right.iter().map(|unwanted| item.equals(unwanted));
                    if verdicts
                        .find(|verdict| !matches!(verdict, Ok(false)))
                        .transpose()?
                        .is_none()
                    {
                        kept.push(item.clone());
                    }
                }
                Ok(kept.into())
            }
            _ => Err(self.error_with(&other, "cannot be subtracted")),
        }
    }
}

impl Mul for Value {
    type Output = Outcome;

    fn mul(mut self, other: Self) -> Outcome {
        match (&mut self, &other) {
            (Self::Number(left), Self::Number(right)) => Ok((left.value() * right.value()).into()),
            (Self::String(text), Self::Number(count)) => repeat(text, count.value()),
            (Self::Number(count), Self::String(text)) => repeat(text, count.value()),
            (Self::Object(left), Self::Object(right)) => {
                merge(Rc::make_mut(left), right, 0).map(|()| self)
            }
            _ => Err(self.error_with(&other, "cannot be multiplied")),
        }
    }
}

fn repeat(text: &Text, count: f64) -> Outcome {
    if count < 0.0 || count.is_nan() {
        return Ok(Value::Null);
    }
    let count = count as i32 as usize;
    if text.len().saturating_mul(count) >= i32::MAX as usize {
        return Err(error!("Repeat string result too long"));
    }
    Ok(text.repeated(count).into())
}

fn merge(target: &mut Object, source: &Object, depth: usize) -> Outcome<()> {
    if depth > MAX_DEPTH {
        return Err(error!("Object merge too deep"));
    }
    for (key, value) in source.entries() {
        tick();
        match (target.slot(key), value) {
            (Value::Object(target), Value::Object(source)) => {
                merge(Rc::make_mut(target), source, depth + 1)?
            }
            (slot, _) => *slot = value.clone(),
        }
    }
    Ok(())
}

impl Div for Value {
    type Output = Outcome;

    fn div(self, other: Self) -> Outcome {
        match (&self, &other) {
            (Self::Number(_), Self::Number(right)) if right.value() == 0.0 => {
                Err(self.error_with(&other, "cannot be divided because the divisor is zero"))
            }
            (Self::Number(left), Self::Number(right)) => Ok((left.value() / right.value()).into()),
            (Self::String(text), Self::String(separator)) => Ok(split(text, separator)),
            _ => Err(self.error_with(&other, "cannot be divided")),
        }
    }
}

fn split(text: &[u8], separator: &[u8]) -> Value {
    let piece = |bytes: &[u8]| Value::from(Text::valid(bytes));
    if text.is_empty() || separator.is_empty() {
        text.char_indices()
            .map(|(start, end, _)| piece(&text[start..end]))
            .collect()
    } else {
        text.split_str(separator).map(piece).collect()
    }
}

impl Rem for Value {
    type Output = Outcome;

    fn rem(self, other: Self) -> Outcome {
        match self.as_f64().zip(other.as_f64()) {
            Some((left, right)) if left.is_nan() || right.is_nan() => Ok(f64::NAN.into()),
            Some((_, right)) if right as i64 == 0 => Err(self.error_with(
                &other,
                "cannot be divided (remainder) because the divisor is zero",
            )),
            Some((left, right)) => Ok(((left as i64).wrapping_rem(right as i64) as f64).into()),
            None => Err(self.error_with(&other, "cannot be divided (remainder)")),
        }
    }
}

impl Neg for Value {
    type Output = Outcome;

    fn neg(self) -> Outcome {
        if let Self::Number(number) = self {
            Ok(number.negated().into())
        } else {
            Err(self.error("cannot be negated"))
        }
    }
}
