//! `split`, `patsplit`, `asort` and `asorti`.

use std::rc::Rc;

use vbash_kernel::{Buffer, Error, Result, tick};

use crate::awk::builtin::Builtin;
use crate::awk::bytecode::Slot;
use crate::awk::data::{Array, Table, Text, Value};
use crate::awk::runtime::Machine;
use crate::awk::runtime::splitter::{Spans, Splitter};
use crate::awk::special::{FPAT, FS};

impl Machine<'_> {
    fn array_argument(&mut self, builtin: Builtin, slot: Slot, ordinal: &str) -> Result<Array> {
        match self.value(slot) {
            Value::Array(_) | Value::Untyped => self.array(slot),
            _ => Err(Error::new(format_args!(
                "{}: {ordinal} argument is not an array",
                builtin.name()
            ))),
        }
    }

    pub(super) fn split(
        &mut self,
        builtin: Builtin,
        text: Slot,
        fields: Slot,
        pattern: Option<Slot>,
        separators: Option<Slot>,
    ) -> Result<usize> {
        let splitter = match builtin {
            Builtin::Patsplit => Splitter::Content(self.regex(pattern.unwrap_or(FPAT))?),
            _ => self.separator(pattern.unwrap_or(FS))?,
        };
        let (text, fields, mut spans) = (
            self.text(text)?,
            self.array_argument(builtin, fields, "second")?,
            Spans::new(),
        );
        splitter.split(&text, 0, usize::MAX, &mut spans)?;
        if let Some(separators) = separators {
            let separators = self.array_argument(builtin, separators, "fourth")?;
            if Rc::ptr_eq(&separators, &fields) {
                let complaint = "cannot use the same array for second and fourth args";
                return Err(Error::new(complaint).context(builtin.name()));
            }
            store_separators(
                &mut separators.borrow_mut(),
                &text,
                &spans,
                builtin == Builtin::Patsplit,
            )?;
        }
        let mut fields = fields.borrow_mut();
        fields.clear();
        for (number, span) in (1usize..).zip(spans.iter()) {
            tick()?;
            fields.set(number, Value::input(&text[span.clone()])?)?;
        }
        Ok(spans.len())
    }

    pub(super) fn sort(
        &mut self,
        builtin: Builtin,
        source: Slot,
        target: Option<Slot>,
        order: Option<Slot>,
    ) -> Result<usize> {
        let (target, source) = (
            target.unwrap_or(source),
            self.array_argument(builtin, source, "first")?,
        );
        let target = self.array_argument(builtin, target, "second")?;
        let order = order.map_or(Ok(Text::EMPTY), |order| self.text(order))?;
        let order: &[u8] = match (&order[..], builtin) {
            ([], Builtin::Asort) => b"@val_type_asc",
            ([], _) => b"@ind_str_asc",
            (order, _) => order,
        };
        let (mut sorted, depth) = (Buffer::new(), target.borrow().depth() + 1);
        for key in self.sorted_keys(&source, order)?.iter() {
            tick()?;
            sorted.push(match source.borrow().get(key) {
                _ if builtin == Builtin::Asorti => Value::String(key.text()?),
                Some(Value::Array(inner)) => Value::Array(inner.borrow().copy(depth)?),
                value => value.cloned().unwrap_or_default(),
            })?;
        }
        let mut target = target.borrow_mut();
        target.clear();
        (1usize..)
            .zip(sorted.drain(..))
            .try_for_each(|(number, value)| target.set(number, value))?;
        Ok(target.len())
    }
}

/// Element N is what follows field N. Empty ones at the ends are left out, but `patsplit` always has the first.
fn store_separators(
    separators: &mut Table,
    text: &[u8],
    spans: &Spans,
    keeps_empty: bool,
) -> Result<()> {
    separators.clear();
    let starts = std::iter::once(0).chain(spans.iter().map(|span| span.end));
    let ends = spans.iter().map(|span| span.start).chain([text.len()]);
    for (number, (start, end)) in starts.zip(ends).enumerate() {
        tick()?;
        if start < end || keeps_empty || (1..spans.len()).contains(&number) {
            separators.set(number, Value::input(&text[start..end])?)?;
        }
    }
    Ok(())
}
