//! `$0` and its fields. Fields are split only as far as they are read, and joined only when `$0` is.

use std::ops::Range;

use vbash_kernel::{Buffer, Error, Result, tick, tick_bytes};
use vbash_toolkit::format::Sink;

use super::splitter::{Spans, Splitter};
use crate::awk::data::{Builder, Conversion, Text, Value};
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
    /// The most fields that were wanted of the record before, and so far of this one. Splitting as far in one go is
    /// cheaper than stopping at each.
    usual_reach: usize,
    reach: usize,
    /// Once a field has been assigned, each field's value if it is not the text of its span. It may end early.
    edited: Buffer<Option<Value>>,
    is_edited: bool,
    /// Whether `text` is older than `edited`.
    is_stale: bool,
    /// Where the fields are joined.
    joined: Builder,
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
            usual_reach: 0,
            reach: 0,
            joined: Builder::default(),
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

    /// Makes a copy of `line` the record.
    #[inline(always)]
    pub(super) fn accept(&mut self, line: &[u8]) -> Result<()> {
        if self.text.is_shared() {
            std::mem::swap(&mut self.text, &mut self.spare);
        }
        self.restart(true);
        self.text.assign(line)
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
        self.usual_reach = std::mem::take(&mut self.reach);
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

    #[inline(always)]
    fn split(&mut self, wanted: usize) -> Result<()> {
        self.reach = self.reach.max(wanted);
        match self.unsplit {
            Some(from) if self.spans.len() < wanted => self.split_further(from, wanted),
            _ => Ok(()),
        }
    }

    #[inline(never)]
    fn split_further(&mut self, from: usize, wanted: usize) -> Result<()> {
        let wanted = wanted.max(self.usual_reach);
        self.unsplit = self
            .splitter
            .split(&self.text, from, wanted, &mut self.spans)?;
        Ok(())
    }

    #[inline]
    pub(super) fn text(&mut self, conversion: &Conversion) -> Result<&Text> {
        if self.is_stale {
            self.join(conversion)?;
        }
        Ok(&self.text)
    }

    /// Builds `$0` anew, and moves the spans to where the fields then lie.
    #[inline(never)]
    fn join(&mut self, conversion: &Conversion) -> Result<()> {
        let (text, joiner) = (&self.text[..], &self.joiner[..]);
        for (index, span) in self.spans.iter_mut().enumerate() {
            tick()?;
            if index > 0 {
                self.joined.put(joiner)?;
            }
            let start = self.joined.len();
            match self.edited.get(index) {
                Some(Some(value)) => conversion.write(value, &mut self.joined)?,
                _ => self.joined.put(&text[span.clone()])?,
            }
            *span = start..self.joined.len();
        }
        tick_bytes(self.joined.len())?;
        self.joined.finish(&mut self.text)?;
        self.is_stale = false;
        self.kind = Kind::String;
        Ok(())
    }

    /// The span of field `number`, if that is all there is to its value.
    #[inline(always)]
    fn plain_span(&mut self, number: usize) -> Result<Option<Range<usize>>> {
        self.split(number)?;
        let index = number.wrapping_sub(1);
        let is_edited = self.is_edited && matches!(self.edited.get(index), Some(Some(_)));
        if is_edited || matches!(self.splitter, Splitter::Csv) {
            return Ok(None);
        }
        Ok(self.spans.get(index).cloned())
    }

    /// Assigns field `number` to `target`.
    #[inline(always)]
    pub(super) fn load(
        &mut self,
        number: usize,
        conversion: &Conversion,
        target: &mut Value,
    ) -> Result<()> {
        match self.plain_span(number)? {
            Some(span) => target.make_input().assign_part(self.text.padded(), span),
            None => self.load_other(number, conversion, target),
        }
    }

    /// The text has been split as far as field `number`.
    #[inline(never)]
    fn load_other(
        &mut self,
        number: usize,
        conversion: &Conversion,
        target: &mut Value,
    ) -> Result<()> {
        let Some(index) = number.checked_sub(1) else {
            self.text(conversion)?;
            match self.kind {
                Kind::Input => target.make_input().clone_from(&self.text),
                Kind::String => target.make_string().clone_from(&self.text),
                Kind::Missing => *target = Value::MissingField,
            }
            return Ok(());
        };
        match (self.spans.get(index), self.edited.get(index)) {
            (_, Some(Some(value))) if self.is_edited => target.assign(value),
            (Some(span), _) => self.splitter.load(&self.text, span.clone(), target)?,
            (None, _) => *target = Value::MissingField,
        }
        Ok(())
    }

    /// What field `number` counts as in arithmetic.
    #[inline(always)]
    pub(super) fn number(&mut self, number: usize, conversion: &Conversion) -> Result<f64> {
        if let Some(span) = self.plain_span(number)? {
            tick_bytes(span.end - span.start)?;
            return Ok(conversion.numerals.number(self.text.padded(), span));
        }
        let mut value = Value::Unassigned;
        self.load_other(number, conversion, &mut value)?;
        value.tick()?;
        Ok(value.number(conversion.numerals))
    }

    #[inline(always)]
    pub(super) fn field_count(&mut self) -> Result<usize> {
        self.split(usize::MAX)?;
        Ok(self.spans.len())
    }

    /// `number` is at least 1.
    pub(super) fn set_field(&mut self, number: usize, value: Value) -> Result<()> {
        self.edit(number)?;
        if self.edited.len() < number {
            self.edited.resize(number, None)?;
        }
        self.edited[number - 1] = Some(value);
        Ok(())
    }

    pub(super) fn set_field_count(&mut self, count: f64) -> Result<()> {
        let count =
            usize::try_from(count as i64).map_err(|_| Error::new("NF set to negative value"))?;
        self.edit(count)?;
        self.edited.truncate(count);
        self.spans.truncate(count);
        Ok(())
    }

    /// Gets ready for a change to the fields, of which there are then at least `count`.
    fn edit(&mut self, count: usize) -> Result<()> {
        if !self.is_edited {
            self.split(usize::MAX)?;
            self.edited.clear();
            // A field loses its quotes when the record is joined, so its span is not enough.
            if let Splitter::Csv = self.splitter {
                self.load_all()?;
            }
        }
        (self.is_edited, self.is_stale) = (true, true);
        if count <= self.spans.len() {
            return Ok(());
        }
        self.edited.reserve(count - self.edited.len())?;
        self.edited.resize(self.spans.len(), None)?;
        while self.spans.len() < count {
            tick()?;
            self.edited.push(Some(Value::MissingField))?;
            self.spans.push(0..0)?;
        }
        Ok(())
    }

    fn load_all(&mut self) -> Result<()> {
        for span in self.spans.iter() {
            tick()?;
            let mut value = Value::Unassigned;
            self.splitter.load(&self.text, span.clone(), &mut value)?;
            self.edited.push(Some(value))?;
        }
        Ok(())
    }
}
