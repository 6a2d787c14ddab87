//! `$0` and its fields. Fields are split only as far as they are read, and joined only when `$0` is.

use vbash_kernel::{Buffer, Error, Result, tick};
use vbash_toolkit::format::Sink;

use super::splitter::{Spans, Splitter};
use crate::awk::data::{Conversion, Text, Value};
use crate::awk::mode::Mode;

/// What kind of value `$0` is.
#[derive(Clone, Copy)]
enum Kind {
    /// Nothing has been read yet.
    Missing,
    /// It may compare as a number.
    Input,
    String,
}

pub(super) struct Record {
    text: Text,
    /// Where the next record is read. A temporary may still hold the current one, but rarely the one before.
    pub(super) spare: Text,
    kind: Kind,
    spans: Spans,
    /// Where splitting goes on, unless it has finished.
    unsplit: Option<usize>,
    /// Every field, once one has been assigned.
    edited: Buffer<Value>,
    is_edited: bool,
    /// Whether `text` is older than `edited`.
    is_stale: bool,
    splitter: Splitter,
    /// `OFS`
    joiner: Text,
}

impl Record {
    pub(super) fn new(mode: Mode) -> Result<Self> {
        Ok(Self {
            text: Text::EMPTY,
            spare: Text::EMPTY,
            kind: Kind::Missing,
            spans: Spans::new(),
            unsplit: None,
            edited: Buffer::new(),
            is_edited: false,
            is_stale: false,
            splitter: if mode.is_csv {
                Splitter::Csv
            } else {
                Splitter::Blanks
            },
            joiner: Text::new(b" ")?,
        })
    }

    pub(super) fn assign(&mut self, text: Text, is_input: bool) {
        self.text = text;
        self.restart(is_input);
    }

    /// Makes what was read into [`spare`](Self::spare) the record.
    #[inline]
    pub(super) fn accept_spare(&mut self) {
        std::mem::swap(&mut self.text, &mut self.spare);
        self.restart(true);
    }

    #[inline]
    fn restart(&mut self, is_input: bool) {
        self.spans.clear();
        self.kind = if is_input { Kind::Input } else { Kind::String };
        self.unsplit = Some(0);
        (self.is_edited, self.is_stale) = (false, false);
    }

    /// It applies from the next record on.
    pub(super) fn set_splitter(&mut self, splitter: Splitter) -> Result<()> {
        self.split(usize::MAX).map(|()| self.splitter = splitter)
    }

    /// It applies from the next assignment on.
    pub(super) fn set_joiner(&mut self, joiner: Text, conversion: &Conversion) -> Result<()> {
        self.text(conversion)?;
        self.joiner = joiner;
        Ok(())
    }

    #[inline]
    fn split(&mut self, wanted: usize) -> Result<()> {
        if let Some(from) = self.unsplit
            && self.spans.len() < wanted
        {
            self.unsplit = self
                .splitter
                .split(&self.text, from, wanted, &mut self.spans)?;
        }
        Ok(())
    }

    #[inline]
    pub(super) fn text(&mut self, conversion: &Conversion) -> Result<&Text> {
        if self.is_stale {
            self.join(conversion)?;
        }
        Ok(&self.text)
    }

    fn join(&mut self, conversion: &Conversion) -> Result<()> {
        self.text.assign(b"")?;
        for (index, field) in self.edited.iter().enumerate() {
            tick()?;
            if index > 0 {
                self.text.put(&self.joiner)?;
            }
            conversion.write(field, &mut self.text)?;
        }
        self.is_stale = false;
        self.kind = Kind::String;
        Ok(())
    }

    #[inline]
    pub(super) fn field(&mut self, number: usize, conversion: &Conversion) -> Result<Value> {
        let Some(index) = number.checked_sub(1) else {
            let text = self.text(conversion)?.clone();
            return Ok(match self.kind {
                Kind::Input => Value::Input(text),
                Kind::String => Value::String(text),
                Kind::Missing => Value::MissingField,
            });
        };
        if self.is_edited {
            return Ok(self
                .edited
                .get(index)
                .cloned()
                .unwrap_or(Value::MissingField));
        }
        self.split(number)?;
        match self.spans.get(index) {
            Some(span) => self.splitter.value(&self.text[span.clone()]),
            None => Ok(Value::MissingField),
        }
    }

    pub(super) fn field_count(&mut self) -> Result<usize> {
        if self.is_edited {
            Ok(self.edited.len())
        } else {
            self.split(usize::MAX).map(|()| self.spans.len())
        }
    }

    /// `number` is at least 1.
    pub(super) fn set_field(&mut self, number: usize, value: Value) -> Result<()> {
        self.edit(number).map(|()| self.edited[number - 1] = value)
    }

    pub(super) fn set_field_count(&mut self, count: f64) -> Result<()> {
        let count =
            usize::try_from(count as i64).map_err(|_| Error::new("NF set to negative value"))?;
        self.edit(count).map(|()| self.edited.truncate(count))
    }

    /// Gets ready for a change to the fields, of which there are then at least `count`.
    fn edit(&mut self, count: usize) -> Result<()> {
        if !self.is_edited {
            self.split(usize::MAX)?;
            self.edited.clear();
            for span in self.spans.iter() {
                tick()?;
                self.edited
                    .push(self.splitter.value(&self.text[span.clone()])?)?;
            }
        }
        (self.is_edited, self.is_stale) = (true, true);
        self.edited
            .reserve(count.saturating_sub(self.edited.len()))?;
        (self.edited.len()..count)
            .try_for_each(|_| tick().and_then(|()| self.edited.push(Value::MissingField)))
    }
}
