//! Putting JSON's tokens together: into values, or into the events of `--stream`.

use std::collections::VecDeque;
use std::ops::Range;

use vbash_kernel::{Buffer, or_unwind};

use super::Demand;
use super::items::Items;
use super::reader::MAX_NESTING;
use crate::{MAX_DEPTH, Object, Text, Value};

pub(super) type Step = Result<(), &'static str>;

/// Deeper arrays are always built, since those that hold text are dropped by recursion.
const MAX_TEXT_DEPTH: usize = 16;
const NO_SEPARATOR: &str = "Expected separator between values";
const NOT_PAIRS: &str = "Objects must consist of key:value pairs";

#[derive(Default)]
pub(super) struct Structure {
    pub(super) is_streaming: bool,
    /// What is complete, and waits to be taken.
    pub(super) ready: VecDeque<Value>,
    /// The values of `--slurp`, while they are being gathered.
    pub(super) slurped: Option<Items>,
    /// What is wanted of each value at the top.
    pub(super) demand: Demand,
    /// How many bytes came before the present piece of text.
    pub(super) position: u64,
    open: Buffer<Frame>,
    /// The latest value, until a separator tells where it belongs.
    pending: Option<Value>,
    /// Whether the pending value is a container whose events have been sent.
    is_pending_sent: bool,
}

/// An unfinished container. When streaming, it counts its children and does not keep them.
struct Frame {
    container: Container,
    key: Option<Text>,
    count: usize,
    /// What is wanted of it, and of its next child.
    demand: Demand,
    of_child: Demand,
}

enum Container {
    Array(Items),
    Object(Object),
}

impl Structure {
    pub(super) fn is_at_top(&self) -> bool {
        self.open.is_empty()
    }

    /// Whether a value may come next, which need not be read token by token.
    #[inline]
    pub(super) fn takes_whole_value(&self) -> bool {
        !self.is_streaming && self.pending.is_none() && self.open.len() + MAX_NESTING <= MAX_DEPTH
    }

    /// Whether the next values are items of an array that prefers their text.
    #[inline]
    pub(super) fn prefers_text(&self) -> bool {
        match self.open.last().map(|frame| &frame.container) {
            None => (self.slurped.as_ref()).is_some_and(|items| items.prefers_text(self.position)),
            Some(Container::Array(items)) => {
                self.open.len() <= MAX_TEXT_DEPTH && items.prefers_text(self.position)
            }
            Some(Container::Object(_)) => false,
        }
    }

    /// Gives that array the values at `spans` in `piece`.
    pub(super) fn push_text(&mut self, piece: &[u8], spans: &[Range<usize>]) {
        match (self.open.last_mut(), &mut self.slurped) {
            (Some(frame), _) => {
                frame.count += spans.len();
                if let Container::Array(items) = &mut frame.container {
                    items.push_text(piece, spans, &frame.of_child);
                }
            }
            (None, Some(items)) => items.push_text(piece, spans, &self.demand),
            (None, None) => {}
        }
    }

    /// What is wanted of the next value.
    #[inline]
    pub(super) fn next_demand(&self) -> &Demand {
        let innermost = self.open.last();
        innermost.map_or(&self.demand, |frame| &frame.of_child)
    }

    pub(super) fn is_in_array(&self) -> bool {
        let innermost = self.open.last();
        innermost.is_some_and(|frame| matches!(frame.container, Container::Array(_)))
    }

    /// Adds a value that a comma follows to the innermost container, which is an array.
    #[inline]
    pub(super) fn push_item(&mut self, item: Value) {
        if let Some(frame) = self.open.last_mut()
            && let Container::Array(items) = &mut frame.container
        {
            frame.count += 1;
            items.push(item);
        }
    }

    pub(super) fn reset(&mut self) {
        self.open.clear();
        (self.pending, self.is_pending_sent) = (None, false);
    }

    /// The path of the value being read.
    pub(super) fn path(&self) -> Value {
        let key = |frame: &Frame| match frame.container {
            Container::Array(_) => frame.count.into(),
            Container::Object(_) => frame.key.clone().map_or(Value::Null, Value::from),
        };
        self.open.iter().map(key).collect()
    }

    #[inline]
    pub(super) fn value(&mut self, value: Value) -> Step {
        if self.pending.is_some() {
            return Err(NO_SEPARATOR);
        }
        if self.open.is_empty() && !self.is_streaming {
            self.ready.push_back(value);
            return Ok(());
        }
        self.pending = Some(value);
        if self.open.is_empty() {
            self.send_pending();
            self.pending = None;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn punctuation(&mut self, symbol: u8) -> Step {
        match symbol {
            b'[' => self.open(Container::Array(Items::new(self.position))),
            b'{' => self.open(Container::Object(Object::default())),
            b':' => self.colon(),
            b',' if self.pending.is_none() => Err("Expected value before ','"),
            b',' => self.attach(false),
            _ => self.close(symbol),
        }
    }

    fn open(&mut self, container: Container) -> Step {
        if self.open.len() >= MAX_DEPTH {
            return Err("Exceeds depth limit for parsing");
        }
        if self.pending.is_some() {
            return Err(NO_SEPARATOR);
        }
        let demand = self.next_demand().clone();
        let of_child = match container {
            Container::Array(_) => demand.item(),
            Container::Object(_) => Demand::ALL,
        };
        or_unwind(self.open.push(Frame {
            container,
            demand,
            of_child,
            key: None,
            count: 0,
        }));
        Ok(())
    }

    #[inline]
    fn colon(&mut self) -> Step {
        match (self.pending.take(), self.open.last_mut()) {
            (None, _) => Err("Expected string key before ':'"),
            (
                Some(value),
                Some(Frame {
                    container: Container::Object(_),
                    key: key @ None,
                    demand,
                    of_child,
                    ..
                }),
            ) => {
                let Value::String(text) = value else {
                    return Err("Object keys must be strings");
                };
                *of_child = demand.member(&text);
                *key = Some(text);
                Ok(())
            }
            _ => Err("':' not as part of an object"),
        }
    }

    /// Adds the pending value to the innermost container.
    #[inline]
    fn attach(&mut self, is_last: bool) -> Step {
        if self.is_streaming {
            if matches!(
                self.open.last(),
                Some(Frame {
                    container: Container::Object(_),
                    key: None,
                    ..
                })
            ) {
                return Err(NOT_PAIRS);
            }
            self.send_pending();
            self.ready
                .extend(is_last.then(|| Value::from_iter([self.path()])));
        }
        let (Some(frame), Some(value)) = (self.open.last_mut(), self.pending.take()) else {
            return Ok(());
        };
        frame.count += 1;
        match (&mut frame.container, frame.key.take()) {
            _ if self.is_streaming => {}
            (Container::Array(items), _) => items.push(value),
            (Container::Object(object), key) => object.insert(key.ok_or(NOT_PAIRS)?, value),
        }
        Ok(())
    }

    fn send_pending(&mut self) {
        if !std::mem::take(&mut self.is_pending_sent) {
            self.ready.push_back(Value::from_iter([
                self.path(),
                self.pending.clone().unwrap_or_default(),
            ]));
        }
    }

    fn close(&mut self, symbol: u8) -> Step {
        let has_pending = self.pending.is_some();
        let unmatched = if symbol == b']' {
            "Unmatched ']'"
        } else {
            "Unmatched '}'"
        };
        let frame = self.open.last().ok_or(unmatched)?;
        let is_array = matches!(frame.container, Container::Array(_));
        match symbol {
            b'}' if is_array && has_pending => return Err(NOT_PAIRS),
            _ if is_array != (symbol == b']') => return Err(unmatched),
            _ if has_pending => self.attach(true)?,
            _ if frame.key.is_some() => return Err(unmatched),
            b']' if frame.count > 0 => return Err("Expected another array element"),
            _ if frame.count > 0 => return Err("Expected another key-value pair"),
            _ => {}
        }
        self.is_pending_sent = self.is_streaming && has_pending;
        match self.open.pop().ok_or(unmatched)?.container {
            Container::Array(items) => self.value(items.finish().into()),
            Container::Object(object) => self.value(object.into()),
        }
    }
}
