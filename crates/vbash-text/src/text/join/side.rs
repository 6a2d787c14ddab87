//! One of the two files, read a line ahead and split into fields.

use std::cmp::Ordering;
use std::ops::Range;

use vbash_toolkit::framework::prelude::*;

use super::Settings;
use crate::text::{is_blank, open, terminator, without_terminator};

#[derive(Default)]
pub(super) struct Line {
    text: Buffer,
    fields: Buffer<Range<usize>>,
    pub(super) key_field: usize,
}

impl Line {
    fn split(text: &[u8], separator: Option<u8>, key_field: usize) -> Result<Self> {
        let mut line = Self {
            key_field,
            ..Self::default()
        };
        line.text.extend_from_slice(text)?;
        let mut start = 0;
        for field in
            text.split(|byte| separator.map_or(is_blank(byte), |separator| *byte == separator))
        {
            tick()?;
            let end = start + field.len();
            // Blanks at the end of a line start one last, empty field.
            let is_field = if end == text.len() {
                !line.fields.is_empty()
            } else {
                separator.is_some()
            };
            if is_field || !field.is_empty() {
                line.fields.push(start..end)?;
            }
            start = end + 1;
        }
        Ok(line)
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
            next: None,
        };
        side.take(false).map(|_| side)
    }

    /// The next line. With `checks_order`, the one after it must not sort before it.
    pub(super) fn take(&mut self, checks_order: bool) -> Result<Option<Line>> {
        let end = terminator(self.settings.zero_terminated);
        let text = self
            .input
            .record(end)
            .context(|| "read error")?
            .map(|text| without_terminator(text, end));
        let read = text
            .map(|text| Line::split(text, self.settings.separator, self.key_field))
            .transpose()?;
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
        group.clear();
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
