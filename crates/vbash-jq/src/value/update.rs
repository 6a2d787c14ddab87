//! Changing and deleting what paths point at. A value that nothing else shares is changed in place.

use std::mem::take;
use std::rc::Rc;

use vbash_kernel::{Buffer, or_unwind};

use super::access::{position, span};
use super::{Array, Object, Value, sort_values};
use crate::{Error, MAX_DEPTH, Outcome, tick};

const MAX_INDEX: usize = i32::MAX as usize >> 2;

/// The keys of a path.
pub(crate) fn path_keys(path: &Value) -> Outcome<&[Value]> {
    let keys = path
        .as_array()
        .ok_or_else(|| error!("Path must be specified as an array"))?;
    check_path_len(keys.len()).map(|()| keys)
}

pub(crate) fn check_path_len(len: usize) -> Outcome<()> {
    if len > MAX_DEPTH {
        return Err(error!("Path too deep"));
    }
    Ok(())
}

impl Value {
    pub(crate) fn get_path(&self, keys: &[Self]) -> Outcome {
        keys.iter()
            .try_fold(self.clone(), |value, key| value.get(key))
    }

    /// The place of a field or an item, if it has one.
    #[inline]
    pub(crate) fn existing_slot(&mut self, key: &Self) -> Option<&mut Self> {
        match (self, key) {
            (Self::Object(object), Self::String(key)) => {
                let position = object.position(key)?;
                Some(&mut Rc::make_mut(object).values[position])
            }
            (Self::Array(items), Self::Number(index)) => {
                let position = position(index.value(), items.len())?;
                (position < items.len()).then(|| &mut Rc::make_mut(items)[position])
            }
            _ => None,
        }
    }

    /// Takes out what lies at a path, so that it can be changed in place. What is missing is not created.
    pub(crate) fn take_path(&mut self, keys: &[Self]) -> Outcome {
        let mut current = self;
        for (depth, key) in keys.iter().enumerate() {
            if !matches!(current.has(key), Ok(true)) {
                return current.get_path(&keys[depth..]);
            }
            current = current.slot(key)?;
        }
        Ok(take(current))
    }

    /// Replaces what lies at a path by what `change` makes of it, and tells whether it made anything. If not, the
    /// caller deletes the path.
    #[inline]
    pub(crate) fn change_path<E: From<Error>>(
        &mut self,
        keys: &[Self],
        change: impl FnOnce(Self) -> Result<Option<Self>, E>,
    ) -> Result<bool, E> {
        let slot = keys.iter().try_fold(&mut *self, Self::existing_slot);
        if let Some(slot) = slot {
            let new = change(take(slot))?;
            return Ok(new.map(|new| *slot = new).is_some());
        }
        let Some(new) = change(self.take_path(keys)?)? else {
            return Ok(false);
        };
        self.set_path(keys, new)?;
        Ok(true)
    }

    /// Sets a path, creating what is missing on the way.
    pub(crate) fn set_path(&mut self, keys: &[Self], value: Self) -> Outcome<()> {
        let mut current = self;
        for (depth, key) in keys.iter().enumerate() {
            tick();
            if let Self::Object(bounds) = key {
                let mut slice = current.get(key)?;
                slice.set_path(&keys[depth + 1..], value)?;
                return current.set_slice(bounds, &slice);
            }
            current = current.slot(key)?;
        }
        *current = value;
        Ok(())
    }

    /// The place of a field or an item, which is created if it is missing.
    fn slot(&mut self, key: &Self) -> Outcome<&mut Self> {
        match (&*self, key) {
            (Self::Null, Self::String(_)) => *self = Object::default().into(),
            (Self::Null, Self::Number(_)) => *self = Array::default().into(),
            _ => {}
        }
        match (self, key) {
            (Self::Object(object), Self::String(key)) => Ok(Rc::make_mut(object).slot(key)),
            (Self::Array(items), Self::Number(index)) => match position(index.value(), items.len())
            {
                None if index.value().is_nan() => {
                    Err(error!("Cannot set array element at NaN index"))
                }
                None => Err(error!("Out of bounds negative array index")),
                Some(at) if at > MAX_INDEX => Err(error!("Array index too large")),
                Some(at) => {
                    let items = Rc::make_mut(items);
                    items.pad_to(at + 1);
                    Ok(&mut items[at])
                }
            },
            (Self::Array(_), Self::Array(_)) => {
                Err(error!("Cannot update field at array index of array"))
            }
            (other, _) => Err(other.cannot_index(key)),
        }
    }

    fn set_slice(&mut self, bounds: &Object, replacement: &Self) -> Outcome<()> {
        if matches!(self, Self::String(_)) {
            return Err(error!("Cannot update string slices"));
        }
        let items = self.as_array().unwrap_or_default();
        let span = span(bounds, items.len())?;
        let middle = replacement
            .as_array()
            .ok_or_else(|| error!("A slice of an array can only be assigned another array"))?;
        *self = items[..span.start]
            .iter()
            .chain(middle)
            .chain(&items[span.end..])
            .cloned()
            .collect();
        Ok(())
    }

    /// Deletes all the paths at once, so that removing one item does not move the others.
    pub(crate) fn delete_paths(&mut self, paths: &mut [Self]) -> Outcome<()> {
        sort_values(paths)?;
        let mut sorted = or_unwind(Buffer::with_capacity(paths.len()));
        for path in paths.iter() {
            if !matches!(path, Self::Array(_)) {
                return Err(error!(
                    "Path must be specified as array, not {}",
                    path.kind()
                ));
            }
            or_unwind(sorted.push(path_keys(path)?));
        }
        match sorted.first() {
            None => {}
            Some([]) => *self = Self::Null,
            Some(_) => self.delete_below(&sorted, 0)?,
        }
        Ok(())
    }

    /// `paths` are sorted, agree on their first `depth` keys, and have more.
    fn delete_below(&mut self, paths: &[&[Self]], depth: usize) -> Outcome<()> {
        let mut doomed = Buffer::new();
        for group in paths.chunk_by(|left, right| left[depth] == right[depth]) {
            tick();
            let key = &group[0][depth..=depth];
            if group[0].len() == depth + 1 {
                or_unwind(doomed.push(&key[0]));
                continue;
            }
            let mut child = self.take_path(key)?;
            if !matches!(child, Self::Null) {
                child.delete_below(group, depth + 1)?;
                self.set_path(key, child)?;
            }
        }
        if doomed.is_empty() || matches!(self, Self::Null) {
            Ok(())
        } else {
            self.delete_keys(&doomed)
        }
    }

    fn delete_keys(&mut self, keys: &[&Self]) -> Outcome<()> {
        let len = self
            .child_count()
            .map_err(|_| error!("Cannot delete fields from {}", self.kind()))?;
        let mut is_kept = Buffer::new();
        or_unwind(is_kept.resize(len, true));
        let single = |at: Option<usize>| at.filter(|&at| at < len).map_or(0..0, |at| at..at + 1);
        for key in keys {
            let span = match (&*self, key) {
                (Self::Object(object), Self::String(key)) => single(object.position(key)),
                (Self::Object(_), _) => {
                    return Err(error!("Cannot delete {} field of object", key.kind()));
                }
                (_, Self::Number(index)) => single(position(index.value(), len)),
                (_, Self::Object(bounds)) => span(bounds, len)?,
                _ => return Err(error!("Cannot delete {} element of array", key.kind())),
            };
            crate::tick_bytes(span.len());
            is_kept[span].fill(false);
        }
        let mut verdicts = is_kept.iter();
        match self {
            Self::Object(object) => Rc::make_mut(object).retain(&is_kept),
            Self::Array(items) => Rc::make_mut(items).retain(|_| verdicts.next() == Some(&true)),
            _ => {}
        }
        Ok(())
    }
}
