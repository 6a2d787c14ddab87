//! Arrays.

use std::cell::OnceCell;
use std::ops::{Deref, DerefMut};
use std::rc::Rc;

use vbash_kernel::{Buffer, or_unwind};

use super::heap::{drop_children, shrink, use_up};
use super::{Unparsed, Value, boxed_buffer};
use crate::{Outcome, tick};

/// Up to this many items, spare room is not worth giving back.
const MAX_UNTRIMMED: usize = 16;

/// The items of an array. It derefs to a slice.
///
/// The items of a large array in the input are [`Unparsed`] until they are needed as a slice. The methods here that
/// read the array leave them so.
pub struct Array {
    pub(super) built: OnceCell<Buffer<Value>>,
    unparsed: Option<Box<Unparsed>>,
}

impl Array {
    #[inline]
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        boxed_buffer(capacity).into()
    }

    /// Its items, if they are still text.
    #[inline]
    fn unparsed(&self) -> Option<&Unparsed> {
        match self.built.get() {
            Some(_) => None,
            None => self.unparsed.as_deref(),
        }
    }

    #[inline]
    fn items_mut(&mut self) -> &mut Buffer<Value> {
        if self.built.get().is_none() {
            self.build();
        }
        self.built.get_mut().expect("the items have been built")
    }

    #[cold]
    fn build(&self) -> &[Value] {
        let build = || self.unparsed.as_deref().map(Unparsed::take_all);
        self.built.get_or_init(|| build().unwrap_or_default())
    }

    /// How many items it has.
    #[inline]
    pub fn len(&self) -> usize {
        match self.unparsed() {
            Some(unparsed) => unparsed.len(),
            None => self[..].len(),
        }
    }

    /// Whether it has no items.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The item at a position.
    #[inline]
    pub(crate) fn item(&self, position: usize) -> Option<Value> {
        match self.unparsed() {
            Some(unparsed) if !unparsed.is_worth_building() => unparsed.item(position),
            _ => self.get(position).cloned(),
        }
    }

    /// The items at these positions, which it must have.
    pub(crate) fn pick(&self, positions: impl ExactSizeIterator<Item = usize>) -> Value {
        match self.unparsed() {
            Some(unparsed) => Self::from(unparsed.pick(positions)).into(),
            None => positions.map(|position| self[position].clone()).collect(),
        }
    }

    /// Shows `visit` each item.
    #[inline]
    pub(crate) fn visit<E>(&self, mut visit: impl FnMut(&Value) -> Result<(), E>) -> Result<(), E> {
        if self.unparsed().is_none() {
            for item in self.iter() {
                tick();
                visit(item)?;
            }
            return Ok(());
        }
        for item in (0..self.len()).filter_map(|position| self.item(position)) {
            tick();
            visit(&item)?;
        }
        Ok(())
    }

    /// Gives `take` each item. If nothing shares the array they are moved out, and so can be changed in place.
    pub(crate) fn give_each(
        mut self: Rc<Self>,
        mut take: impl FnMut(Value) -> Outcome<()>,
    ) -> Outcome<()> {
        let Some(array) = Rc::get_mut(&mut self) else {
            return self.visit(|item| take(item.clone()));
        };
        match array.unparsed() {
            Some(unparsed) => unparsed.take_each(take),
            None => use_up(array.items_mut(), take),
        }
    }

    /// Appends an item.
    #[inline]
    pub fn push(&mut self, item: Value) {
        or_unwind(self.items_mut().push(item));
    }

    /// Gives back spare room, once it is complete.
    #[inline]
    pub(crate) fn trimmed(mut self) -> Self {
        if self.len() > MAX_UNTRIMMED {
            shrink(self.items_mut());
        }
        self
    }

    pub(crate) fn retain(&mut self, keep: impl FnMut(&Value) -> bool) {
        self.items_mut().retain(keep);
    }

    /// Lengthens it with nulls.
    pub(crate) fn pad_to(&mut self, len: usize) {
        let missing = len.saturating_sub(self.len());
        self.extend(std::iter::repeat_n(Value::Null, missing));
    }
}

/// From a [`boxed_buffer`].
impl From<Buffer<Value>> for Array {
    #[inline]
    fn from(items: Buffer<Value>) -> Self {
        Self {
            built: items.into(),
            unparsed: None,
        }
    }
}

impl From<Unparsed> for Array {
    fn from(items: Unparsed) -> Self {
        Self {
            built: OnceCell::new(),
            unparsed: Some(Box::new(items)),
        }
    }
}

impl Extend<Value> for Array {
    fn extend<I: IntoIterator<Item = Value>>(&mut self, more: I) {
        let more = more.into_iter();
        let items = self.items_mut();
        or_unwind(items.reserve(more.size_hint().0));
        for item in more {
            tick();
            or_unwind(items.push(item));
        }
    }
}

impl Default for Array {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl Clone for Array {
    fn clone(&self) -> Self {
        let mut copy = Self::with_capacity(self.len());
        copy.extend(self.iter().cloned());
        copy
    }
}

impl Deref for Array {
    type Target = [Value];

    #[inline]
    fn deref(&self) -> &[Value] {
        match self.built.get() {
            Some(items) => items,
            None => self.build(),
        }
    }
}

impl DerefMut for Array {
    fn deref_mut(&mut self) -> &mut [Value] {
        self.items_mut()
    }
}

impl Drop for Array {
    #[inline]
    fn drop(&mut self) {
        if let Some(items) = self.built.get_mut() {
            drop_children(items);
        }
    }
}
