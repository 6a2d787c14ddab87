//! Where each part of a YAML text lies.

use std::ops::Range;

use saphyr_parser::{Event, ScalarStyle, Span};
use vbash_kernel::{Buffer, Error, Result, tick_bytes};

use super::read::each_event;
use super::source::Source;
use crate::Text;

/// An outline is walked and dropped by recursion.
const MAX_NESTING: usize = 200;

pub(super) enum Node {
    /// A scalar, an alias or a collection in brackets.
    Leaf(Range<usize>),
    /// A collection that has a line for each entry.
    Block(Buffer<Entry>),
}

pub(super) struct Entry {
    /// None in a sequence.
    pub(super) key: Option<Text>,
    /// From the key or the dash, up to and including the newline after the value.
    pub(super) span: Range<usize>,
    pub(super) value: Node,
}

/// The outline of each document in `text`.
pub(super) fn outline(text: &str) -> Result<Buffer<Node>> {
    let mut builder = Builder {
        text,
        source: Source::new(text),
        ..Builder::default()
    };
    each_event(text, |event, span| builder.event(event, span))?;
    Ok(builder.documents)
}

#[derive(Default)]
struct Builder<'a> {
    text: &'a str,
    documents: Buffer<Node>,
    open: Vec<Open>,
    /// How many brackets are open, and where the outermost is.
    brackets: (usize, usize),
    /// Where the latest token ends.
    end: usize,
    source: Source<'a>,
}

struct Open {
    is_sequence: bool,
    entries: Buffer<Entry>,
    /// The key of the entry being read, and where the entry starts.
    head: Option<(Option<Text>, usize)>,
}

impl Builder<'_> {
    fn event(&mut self, event: Event, span: Span) -> Result<()> {
        let span = self.source.range(span);
        let opens = matches!(event, Event::SequenceStart(..) | Event::MappingStart(..));
        if self.brackets.0 > 0 {
            self.brackets.0 += usize::from(opens);
            self.brackets.0 -= usize::from(matches!(event, Event::SequenceEnd | Event::MappingEnd));
            return if self.brackets.0 == 0 {
                self.leaf(self.brackets.1..span.start + 1, "")
            } else {
                Ok(())
            };
        }
        if opens || matches!(event, Event::Scalar(..) | Event::Alias(_)) {
            self.find_dash();
        }
        match event {
            _ if opens && !span.is_empty() && self.text[span.start..].starts_with(['[', '{']) => {
                self.brackets = (1, span.start)
            }
            _ if opens && self.open.len() >= MAX_NESTING => {
                return Err(Error::new("nested too deeply"));
            }
            Event::SequenceStart(..) => self.open.push(Open {
                is_sequence: true,
                entries: Buffer::new(),
                head: None,
            }),
            Event::MappingStart(..) => self.open.push(Open {
                is_sequence: false,
                entries: Buffer::new(),
                head: None,
            }),
            Event::SequenceEnd | Event::MappingEnd => {
                let entries = self.open.pop().map(|open| open.entries).unwrap_or_default();
                self.add(Node::Block(entries))?;
            }
            // The span of a value that is left out is that of another token.
            Event::Scalar(text, ScalarStyle::Plain, ..) if text.is_empty() => {
                self.leaf(self.end..self.end, "")?
            }
            Event::Scalar(text, ..) => self.leaf(self.source.trimmed(span), &text)?,
            Event::Alias(_) => self.leaf(span, "")?,
            _ => {}
        }
        Ok(())
    }

    /// No event tells where an item's dash is: it is the first lone one after the latest token.
    fn find_dash(&mut self) {
        let Some(Open {
            is_sequence: true,
            head: head @ None,
            ..
        }) = self.open.last_mut()
        else {
            return;
        };
        let lines = self.text[self.end..]
            .split_inclusive('\n')
            .inspect(|line| crate::tick_bytes(line.len()));
        let mut words = lines.flat_map(|line| {
            line.split_ascii_whitespace()
                .take_while(|word| !word.starts_with('#'))
        });
        let dash = words.find(|word| *word == "-").map_or(self.end, |word| {
            word.as_ptr().addr() - self.text.as_ptr().addr()
        });
        (*head, self.end) = (Some((None, dash)), self.text.ceil_char_boundary(dash + 1));
    }

    fn leaf(&mut self, span: Range<usize>, text: &str) -> Result<()> {
        self.end = self.text.ceil_char_boundary(span.end).max(self.end);
        let Some(Open {
            head: head @ None, ..
        }) = self.open.last_mut()
        else {
            return self.add(Node::Leaf(span));
        };
        *head = Some((Some(text.into()), span.start));
        Ok(())
    }

    fn add(&mut self, value: Node) -> Result<()> {
        let Some(open) = self.open.last_mut() else {
            return self.documents.push(value);
        };
        let (key, start) = open
            .head
            .take()
            .ok_or_else(|| Error::new("a key is not a scalar"))?;
        let end = self.text[self.end..]
            .find('\n')
            .map_or(self.text.len(), |at| self.end + at + 1);
        tick_bytes(end - self.end)?;
        open.entries.push(Entry {
            key,
            span: start..end,
            value,
        })
    }
}
