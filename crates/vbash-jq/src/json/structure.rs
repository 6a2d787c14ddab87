//! Putting JSON's tokens together: into values, or into the events of `--stream`.

use std::collections::VecDeque;

use crate::{Array, MAX_DEPTH, Object, Text, Value};

pub(super) type Step = Result<(), &'static str>;

const NO_SEPARATOR: &str = "Expected separator between values";
const NOT_PAIRS: &str = "Objects must consist of key:value pairs";

#[derive(Default)]
pub(super) struct Structure {
    pub(super) is_streaming: bool,
    /// What is complete, and waits to be taken.
    pub(super) ready: VecDeque<Value>,
    open: Vec<Frame>,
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
}

enum Container {
    Array(Array),
    Object(Object),
}

impl Structure {
    pub(super) fn is_at_top(&self) -> bool {
        self.open.is_empty()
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
        self.pending = Some(value);
        if self.open.is_empty() {
            if self.is_streaming {
                self.send_pending();
            }
            self.ready
                .extend(self.pending.take().filter(|_| !self.is_streaming));
        }
        Ok(())
    }

    #[inline]
    pub(super) fn punctuation(&mut self, symbol: u8) -> Step {
        match symbol {
            b'[' => self.open(Container::Array(Array::default())),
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
        self.open.push(Frame {
            container,
            key: None,
            count: 0,
        });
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
                    ..
                }),
            ) => {
                let Value::String(text) = value else {
                    return Err("Object keys must be strings");
                };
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
            Container::Array(items) => self.value(items.into()),
            Container::Object(object) => self.value(object.into()),
        }
    }
}
