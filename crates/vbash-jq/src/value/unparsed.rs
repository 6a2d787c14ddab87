//! The items of a large array, kept as JSON text that has been checked. It takes a fraction of their values' memory.

use std::cell::{Cell, RefCell};
use std::convert::Infallible;
use std::ops::Range;
use std::rc::Rc;

use vbash_kernel::{Buffer, Lease, memory_left, or_unwind};

use super::heap::{BOX_BYTES, shrink, use_up};
use super::{Array, Value, boxed_buffer};
use crate::json::{Demand, Reader};
use crate::tick;

/// Once its text has been parsed this many times over, an array is built for good.
const MAX_PASSES: usize = 4;
/// The most bytes of values that one byte of usual JSON becomes.
const MAX_EXPANSION: usize = 24;

/// The items of an array, each of which is parsed whenever it is asked for.
pub(crate) struct Unparsed {
    items: RefCell<Buffer<Item>>,
    reader: Rc<RefCell<Reader>>,
    /// What is wanted of each item.
    demand: Demand,
    text_bytes: usize,
    parsed_bytes: Cell<usize>,
}

/// Where an item lies: its bytes in a text, or its position among some values.
#[derive(Clone)]
struct Item {
    source: Rc<Source>,
    start: u32,
    len: u32,
}

enum Source {
    Text(Buffer),
    /// Items that had been parsed already.
    Values(Array),
}

impl Unparsed {
    pub(crate) fn new(demand: Demand) -> Self {
        Self::with_capacity(0, Rc::default(), demand)
    }

    fn with_capacity(capacity: usize, reader: Rc<RefCell<Reader>>, demand: Demand) -> Self {
        let mut items = boxed_buffer(capacity);
        items.hold(or_unwind(Lease::new(BOX_BYTES)));
        Self {
            items: RefCell::new(items),
            reader,
            demand,
            text_bytes: 0,
            parsed_bytes: Cell::new(0),
        }
    }

    fn push(&mut self, item: Item) {
        tick();
        self.text_bytes += item.len as usize;
        or_unwind(self.items.get_mut().push(item));
    }

    /// Appends the values at `spans`, which lie in order in one piece of input, and which a [`Reader`] has skipped.
    pub(crate) fn push_text(&mut self, piece: &[u8], spans: &[Range<usize>]) {
        let Some((first, last)) = spans.first().zip(spans.last()) else {
            return;
        };
        let text = &piece[first.start..last.end];
        let mut copy = boxed_buffer(text.len());
        or_unwind(copy.extend_from_slice(text));
        let source = Rc::new(Source::Text(copy));
        for span in spans {
            self.push(Item {
                source: Rc::clone(&source),
                start: (span.start - first.start) as u32,
                len: span.len() as u32,
            });
        }
    }

    /// Appends fewer than 2³² values.
    pub(crate) fn push_values(&mut self, values: Array) {
        let count = values.len() as u32;
        let source = Rc::new(Source::Values(values));
        for start in 0..count {
            self.push(Item {
                source: Rc::clone(&source),
                start,
                len: 0,
            });
        }
    }

    /// Gives back spare room, once it is complete.
    pub(crate) fn trimmed(mut self) -> Self {
        let items = self.items.get_mut();
        shrink(items);
        items.hold(or_unwind(Lease::new(BOX_BYTES)));
        self
    }

    pub(super) fn len(&self) -> usize {
        self.items.borrow().len()
    }

    /// Whether a filter keeps coming back to it, and there is room for its values.
    #[inline]
    pub(super) fn is_worth_building(&self) -> bool {
        self.parsed_bytes.get() / MAX_PASSES > self.text_bytes
            && self.text_bytes < memory_left() / MAX_EXPANSION
    }

    #[inline]
    fn parse(&self, item: &Item) -> Value {
        let start = item.start as usize;
        match &*item.source {
            Source::Values(values) => values[start].clone(),
            Source::Text(text) => {
                let parsed_bytes = self.parsed_bytes.get();
                self.parsed_bytes
                    .set(parsed_bytes.saturating_add(item.len as usize));
                self.reader
                    .borrow_mut()
                    .reread(&text[start..], &self.demand)
            }
        }
    }

    pub(super) fn item(&self, position: usize) -> Option<Value> {
        self.items.borrow().get(position).map(|it| self.parse(it))
    }

    pub(super) fn pick(&self, positions: impl ExactSizeIterator<Item = usize>) -> Self {
        let mut picked = Self::with_capacity(
            positions.len(),
            Rc::clone(&self.reader),
            self.demand.clone(),
        );
        let items = self.items.borrow();
        positions.for_each(|position| picked.push(items[position].clone()));
        picked
    }

    /// Hands over each item, and frees the text on the way. It is empty afterwards.
    pub(super) fn take_each<E>(
        &self,
        mut take: impl FnMut(Value) -> Result<(), E>,
    ) -> Result<(), E> {
        use_up(&mut self.items.take(), |item| take(self.parse(&item)))
    }

    pub(super) fn take_all(&self) -> Buffer<Value> {
        let mut values = boxed_buffer(self.len());
        values.hold(or_unwind(Lease::new(BOX_BYTES)));
        let Ok(()) = self.take_each(|value| {
            or_unwind(values.push(value));
            Ok::<_, Infallible>(())
        });
        values
    }
}
