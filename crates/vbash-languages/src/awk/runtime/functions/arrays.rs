//! `split`, `patsplit`, `asort` and `asorti`.

use std::rc::Rc;

use vbash_kernel::{Buffer, Error, Result, tick};

use crate::awk::builtin::Builtin;
use crate::awk::bytecode::Slot;
use crate::awk::data::{Array, Key, Table, Text, Value};
use crate::awk::runtime::Machine;
use crate::awk::runtime::ordering::KeyKind;
use crate::awk::runtime::splitter::{Spans, Splitter};
use crate::awk::special::{FPAT, FS};

const MAX_KEPT_SPANS: usize = 4 << 10;

impl Machine<'_> {
    /// An array that `function` fills.
    pub(super) fn array_argument(
        &mut self,
        function: &str,
        slot: Slot,
        ordinal: &str,
    ) -> Result<Array> {
        if let Value::Array(array) = self.value(slot) {
            return Ok(array.clone());
        }
        if let Value::Reflection(reflection) = self.value(slot) {
            let name = reflection.name();
            return Err(Error::new(format_args!(
                "{function}: cannot use {name} as {ordinal} argument"
            )));
        }
        let array = self.slots[slot.0 as usize].make_array(0)?;
        array.ok_or_else(|| {
            Error::new(format_args!(
                "{function}: {ordinal} argument is not an array"
            ))
        })
    }

    /// `typeof`, whose second argument learns how gawk would store an array.
    pub(super) fn type_of(&mut self, value: Slot, details: Option<Slot>) -> Result<&'static str> {
        self.value(value).tick()?;
        let name = self.value(value).type_name(self.conversion.numerals);
        let Some(details) = details else {
            return Ok(name);
        };
        let details = self.array_argument("typeof", details, "second")?;
        details.borrow_mut().clear();
        if self.value(value).is_array() {
            let keys = self.readable_array(value)?.borrow().keys()?;
            let storage = match keys.first() {
                None => "null",
                Some(Key::Text(_)) => "str",
                Some(Key::Integer(..0)) => "int",
                Some(Key::Integer(_)) => "cint",
            };
            details
                .borrow_mut()
                .set(Key::named("array_type")?, Value::string(storage)?)?;
        }
        Ok(name)
    }

    #[inline(never)]
    pub(super) fn split(
        &mut self,
        builtin: Builtin,
        text: Slot,
        fields: Slot,
        pattern: Option<Slot>,
        separators: Option<Slot>,
    ) -> Result<usize> {
        let (name, splitter) = match (builtin, pattern) {
            (Builtin::Patsplit, Some(pattern)) if self.text(pattern)?.is_empty() => {
                return Err(Error::new("patsplit: third argument must be non-null"));
            }
            (Builtin::Patsplit, _) => (
                "patsplit",
                Splitter::Content(self.regex(pattern.unwrap_or(FPAT))?),
            ),
            (_, None) if self.mode.is_csv => ("split", Splitter::Csv),
            _ => ("split", self.separator(pattern.unwrap_or(FS))?),
        };
        let text = self.text(text)?;
        let fields = self.array_argument(name, fields, "second")?;
        self.spans.clear();
        splitter.split(&text, 0, usize::MAX, &mut self.spans)?;
        if let Some(separators) = separators {
            let separators = self.array_argument(name, separators, "fourth")?;
            if Rc::ptr_eq(&separators, &fields) {
                let complaint = "cannot use the same array for second and fourth args";
                return Err(Error::new(complaint).context(builtin.name()));
            }
            check_apart(name, &fields, &separators)?;
            let keeps_empty = builtin == Builtin::Patsplit && !text.is_empty();
            store_separators(
                &mut separators.borrow_mut(),
                &text,
                &self.spans,
                keeps_empty,
            )?;
        }
        let count = self.spans.len();
        fields.borrow_mut().refill(count, |offset, element| {
            splitter.load(&text, self.spans[offset].clone(), element)
        })?;
        // Room for very many fields is not worth keeping.
        if count > MAX_KEPT_SPANS {
            self.spans = Spans::new();
        }
        Ok(count)
    }

    pub(super) fn sort(
        &mut self,
        builtin: Builtin,
        source: Slot,
        target: Option<Slot>,
        order: Option<Slot>,
    ) -> Result<usize> {
        let name = builtin.name();
        let target = match target {
            Some(target) => self.array_argument(name, target, "second")?,
            None => self.array_argument(name, source, "first")?,
        };
        let source = match self.value(source) {
            Value::Reflection(_) => self.readable_array(source)?,
            _ => self.array_argument(name, source, "first")?,
        };
        check_apart(name, &source, &target)?;
        let order = order.map_or(Ok(Text::EMPTY), |order| self.text(order))?;
        let order: &[u8] = match (&order[..], builtin) {
            ([], Builtin::Asort) => b"@val_type_asc",
            ([], _) => b"@ind_str_asc",
            (order, _) => order,
        };
        let (mut sorted, depth) = (Buffer::new(), target.borrow().depth() + 1);
        let keys = self.sorted_keys(&source, order)?;
        let kind = KeyKind::of(&source, &keys, order);
        for key in keys.iter() {
            tick()?;
            sorted.push(match builtin {
                Builtin::Asorti => kind.value(key)?,
                _ => source
                    .borrow()
                    .get(key)
                    .unwrap_or(&Value::Unassigned)
                    .copy(depth)?,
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

/// Refuses two arguments of which one is inside the other, since filling one would destroy the other.
fn check_apart(function: &str, first: &Array, second: &Array) -> Result<()> {
    if is_inside(first, second)? || is_inside(second, first)? {
        return Err(
            Error::new("cannot use a subarray of one argument for another").context(function),
        );
    }
    Ok(())
}

fn is_inside(inner: &Array, outer: &Array) -> Result<bool> {
    let outer = outer.borrow();
    if inner.borrow().depth() <= outer.depth() {
        return Ok(false);
    }
    for key in outer.keys()?.iter() {
        tick()?;
        if let Some(child) = outer.get(key).and_then(Value::as_array)
            && (Rc::ptr_eq(child, inner) || is_inside(inner, child)?)
        {
            return Ok(true);
        }
    }
    Ok(false)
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
