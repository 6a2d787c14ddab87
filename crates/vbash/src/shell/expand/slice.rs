//! `${name:offset:length}`, of a string or of a list.

use super::characters;
use crate::shell::{Flow, Outcome, Shell, Words, variables::Value};
use crate::syntax::tree::Arithmetic;
use crate::text::{Name, Text};

impl Shell<'_> {
    /// The first index and the number of elements of a slice of a list whose indices are below `end`.
    pub(super) fn slice_bounds(
        &mut self,
        offset: &Arithmetic,
        length: Option<&Arithmetic>,
        end: i64,
        may_start_at_end: bool,
    ) -> Outcome<Option<(i64, usize)>> {
        let offset = self.evaluate(offset)?;
        let first = if offset < 0 {
            offset.saturating_add(end)
        } else {
            offset
        };
        if first < 0 || first > end || (first == end && !may_start_at_end) {
            return Ok(None);
        }
        let Some(length) = length else {
            return Ok(Some((first, usize::MAX)));
        };
        let count = usize::try_from(self.evaluate(length)?);
        let count = count.map_err(|_| self.negative_length(length))?;
        Ok(Some((first, count)))
    }

    pub(super) fn slice_array(
        &mut self,
        name: &Name,
        offset: &Arithmetic,
        length: Option<&Arithmetic>,
    ) -> Outcome<Words> {
        let array = self.whole_value(name)?;
        let end = array.next_index() + i64::from(array.is_associative());
        let Some((first, count)) =
            self.slice_bounds(offset, length, if end < 0 { i64::MAX } else { end }, false)?
        else {
            return Ok(Words::default());
        };
        Ok(match &array {
            Value::Indexed(array) => Words::collect(
                array
                    .iter_from(first)
                    .take(count)
                    .map(|(_, value)| value.clone()),
            )?,
            // Of an associative array, bash gives one element even if none is asked for.
            _ => Words::collect(
                array
                    .values()?
                    .drain(..)
                    .skip((first as usize).saturating_sub(1))
                    .take(count.max(1)),
            )?,
        })
    }

    /// `${name:offset:length}` of a string, unless the offset lies outside it.
    pub(super) fn substring(
        &mut self,
        text: &[u8],
        offset: &Arithmetic,
        length: Option<&Arithmetic>,
    ) -> Outcome<Option<Text>> {
        let offset = self.evaluate(offset)?;
        // What lies beyond the slice does not matter, which keeps a walk along a long string linear.
        let count = length.map(|length| self.evaluate(length)).transpose()?;
        let reach = count
            .filter(|&count| offset >= 0 && count >= 0)
            .and_then(|count| usize::try_from(offset.checked_add(count)?).ok());
        let head = reach.and_then(|reach| text.get(..reach)).unwrap_or(text);
        vbash_kernel::tick_bytes(head.len())?;
        let is_wide = !head.is_ascii() && self.is_utf8();
        let total = if is_wide {
            characters(text, true).count()
        } else {
            text.len()
        } as i64;
        let first = if offset < 0 {
            offset.saturating_add(total)
        } else {
            offset
        };
        if first < 0 || first > total {
            return Ok(None);
        }
        let end = count.map_or(total, |count| {
            if count < 0 {
                total.saturating_add(count)
            } else {
                first.saturating_add(count).min(total)
            }
        });
        if let Some(length) = length.filter(|_| end < first) {
            return Err(self.negative_length(length));
        }
        let position = |index: i64| {
            if is_wide {
                characters(text, true)
                    .take(index as usize)
                    .map(<[u8]>::len)
                    .sum()
            } else {
                index as usize
            }
        };
        Ok(Some(Text::new(&text[position(first)..position(end)])?))
    }

    /// Unlike most errors of an expansion, this one never ends the shell.
    fn negative_length(&self, length: &Arithmetic) -> Flow {
        let message = format_args!("{}: substring expression < 0", length.source);
        self.warn(message)
            .map_or_else(Flow::from, |()| Flow::Abandon(1))
    }
}
