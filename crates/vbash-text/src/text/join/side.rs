//! One of the two files, read a line ahead and split into fields.

use std::cmp::Ordering;
use std::ops::Range;

use vbash_toolkit::framework::prelude::*;

use super::Settings;
use crate::text::marks::Marks;
use crate::text::{is_blank, open, terminator, without_terminator};

/// How many used lines a side keeps for their buffers.
const SPARE_LINES: usize = 8;

#[derive(Default)]
pub(super) struct Line {
    text: Buffer,
    fields: Buffer<Range<usize>>,
    pub(super) key_field: usize,
}

impl Line {
    /// Makes this the line that `text` starts with, which has `len` bytes.
    fn fill(&mut self, text: &[u8], len: usize, separator: Option<u8>) -> Result<()> {
        self.text.clear();
        self.fields.clear();
        self.text.extend_from_slice(&text[..len])?;
        let mut start = 0;
        let mut end_field = |end: usize| {
            // Blanks that follow one another are one separator.
            if separator.is_some() || end > start {
                self.fields.push(start..end)?;
            }
            start = end + 1;
            tick()
        };
        match separator {
            Some(separator) => Marks::in_first(len, separator, text).try_for_each(end_field)?,
            None => (0..len)
                .filter(|&at| is_blank(&text[at]))
                .try_for_each(&mut end_field)?,
        }
        // Blanks at the end of a line start one last, empty field.
        if start < len || !self.fields.is_empty() {
            self.fields.push(start..len)?;
        }
        Ok(())
    }

    pub(super) fn field_count(&self) -> usize {
        self.fields.len()
    }

    /// Empty if there is no such field.
    pub(super) fn field(&self, index: usize) -> &[u8] {
        self.fields
            .get(index)
            .map_or(&[], |range| &self.text[range.clone()])
    }

    /// The text of the fields before the key, and of those after it, where there are any.
    pub(super) fn around_key(&self) -> [Option<&[u8]>; 2] {
        let Some(key) = self.fields.get(self.key_field) else {
            return [(!self.fields.is_empty()).then_some(&self.text[..]), None];
        };
        let before = key.start.checked_sub(1).map(|end| &self.text[..end]);
        [before, self.text.get(key.end + 1..)]
    }

    pub(super) fn key(&self) -> &[u8] {
        self.field(self.key_field)
    }

    pub(super) fn compare(&self, other: &Self, ignore_case: bool) -> Ordering {
        if ignore_case {
            self.key()
                .iter()
                .map(u8::to_ascii_uppercase)
                .cmp(other.key().iter().map(u8::to_ascii_uppercase))
        } else {
            self.key().cmp(other.key())
        }
    }
}

pub(super) struct Side<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    name: &'a [u8],
    input: Input,
    key_field: usize,
    line_number: u64,
    was_blamed: bool,
    spare: Vec<Line>,
    pub(super) next: Option<Line>,
}

impl<'a> Side<'a> {
    pub(super) fn open(
        cx: &'a Context<'a>,
        settings: &'a Settings,
        name: &'a [u8],
        index: usize,
    ) -> Result<Self> {
        let (input, key_field) = (open(cx, name)?, settings.key_fields[index].unwrap_or(0));
        let mut side = Self {
            cx,
            settings,
            name,
            input,
            key_field,
            line_number: 0,
            was_blamed: false,
            spare: Vec::new(),
            next: None,
        };
        side.take(false).map(|_| side)
    }

    fn read(&mut self) -> Result<Option<Line>> {
        let end = terminator(self.settings.zero_terminated);
        let Some(record) = self.input.record(end).context(|| "read error")? else {
            return Ok(None);
        };
        let record_len = record.len();
        let len = without_terminator(record, end).len();
        let mut line = self.spare.pop().unwrap_or_default();
        line.key_field = self.key_field;
        // The search for separators is quickest with the text that follows the line.
        self.input.unread(record_len);
        line.fill(self.input.buffered(), len, self.settings.separator)?;
        self.input.consume(record_len);
        Ok(Some(line))
    }

    /// Keeps the buffers of a line that is no longer needed, unless they are large.
    fn recycle(&mut self, line: Line) {
        if self.spare.len() < SPARE_LINES && line.text.len() < 4096 {
            self.spare.push(line);
        }
    }

    /// Passes over the next line.
    pub(super) fn skip(&mut self, checks_order: bool) -> Result<()> {
        if let Some(line) = self.take(checks_order)? {
            self.recycle(line);
        }
        Ok(())
    }

    /// The next line. With `checks_order`, the one after it must not sort before it.
    pub(super) fn take(&mut self, checks_order: bool) -> Result<Option<Line>> {
        let read = self.read()?;
        self.line_number += 1;
        if let Some((above, line)) = self.next.as_ref().zip(read.as_ref())
            && checks_order
            && above.compare(line, self.settings.ignore_case).is_gt()
            && !std::mem::replace(&mut self.was_blamed, true)
        {
            let (name, text) = (
                self.name.as_bstr(),
                vbash_toolkit::format::shown(&line.text),
            );
            let error = Error::new(format_args!(
                "{name}:{}: is not sorted: {text}",
                self.line_number
            ));
            if self.settings.check_order.is_some() {
                Err(error)
            } else {
                self.cx.report(error)
            }?;
        }
        Ok(std::mem::replace(&mut self.next, read))
    }

    /// The next line, and those after it that have the same key.
    pub(super) fn take_group(
        &mut self,
        group: &mut Buffer<Line>,
        checks_order: bool,
    ) -> Result<()> {
        while let Some(line) = group.pop() {
            self.recycle(line);
        }
        while let Some(next) = &self.next
            && group
                .first()
                .is_none_or(|first| first.compare(next, self.settings.ignore_case).is_eq())
            && let Some(line) = self.take(checks_order)?
        {
            group.push(line)?;
        }
        Ok(())
    }
}
