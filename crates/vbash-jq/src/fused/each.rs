//! Running a step that may have several outputs.

use vbash_kernel::{Buffer, or_unwind};

use super::single::output;
use super::{Fold, Frame, Fused, Step, Take};
use crate::builtins::{numbers, substitute};
use crate::{Error, Outcome, Value, tick};

impl Frame<'_, '_> {
    /// Gives `take` each output. No `try` lies between the two, so an error of `take` comes back as it is.
    pub(crate) fn each(&self, step: &Step, input: Value, take: Take) -> Outcome<()> {
        tick();
        match step {
            Step::Children { is_optional: true } if !input.is_container() => Ok(()),
            Step::Children { .. } => input.give_children(take),
            Step::Descendants => descendants(input, take),
            Step::Inputs => {
                while let Some(value) = self.runtime.host.next_input()? {
                    tick();
                    take(value)?;
                }
                Ok(())
            }
            Step::Range(bounds) => self.range(bounds, &input, take).map(drop),
            Step::Pipe(left, right) if left.is_plainly_single() => {
                match self.single(left, input)? {
                    Some(value) => self.each(right, value, take),
                    None => Ok(()),
                }
            }
            Step::Pipe(left, right) => {
                self.each(left, input, &mut |value| self.each(right, value, take))
            }
            Step::Comma(items) => {
                let Some((last, others)) = items.split_last() else {
                    return Ok(());
                };
                for item in others {
                    self.each(item, input.clone(), take)?;
                }
                self.each(last, input, take)
            }
            Step::If {
                condition,
                then,
                otherwise,
            } => match self.holds(condition, &input)? {
                Some(true) => self.each(then, input, take),
                Some(false) => self.each(otherwise, input, take),
                None => Ok(()),
            },
            Step::Shared { body, .. } => self.each(body, input, take),
            Step::Bind {
                source,
                variable,
                body,
            } => self.bind_each(source, *variable, body, input, take),
            Step::Foreach(fold, extract) => self.foreach(fold, extract, input, take).map(drop),
            Step::Limit { count, source } => self.limit(count, source, input, take).map(drop),
            Step::Substitute {
                pattern,
                flags,
                source,
            } => self
                .substitute(pattern, flags, source, &input, take)
                .map(drop),
            Step::Path(source) => self.each_path(source, input, take),
            _ => self.single(step, input)?.map_or(Ok(()), take),
        }
    }

    #[inline(never)]
    fn bind_each(
        &self,
        source: &Step,
        variable: usize,
        body: &Step,
        input: Value,
        take: Take,
    ) -> Outcome<()> {
        // With one value, the body can have the input itself, and change it in place.
        if source.is_single() {
            let Some(value) = self.read(source, &input)? else {
                return Ok(());
            };
            return self.bind(variable, &value, |frame| frame.each(body, input, take));
        }
        self.each(source, input.clone(), &mut |value| {
            self.bind(variable, &value, |frame| {
                frame.each(body, input.clone(), take)
            })
        })
    }

    #[inline(never)]
    fn range(&self, bounds: &[Fused; 3], input: &Value, take: Take) -> Outcome<Option<()>> {
        let step = output!(self.read(&bounds[2], input));
        let end = output!(self.read(&bounds[1], input));
        let start = output!(self.read(&bounds[0], input));
        numbers(start, &end, &step)?.try_for_each(take).map(Some)
    }

    /// Gives `take` the first `count` outputs, and runs `source` no further.
    fn at_most(&self, mut count: usize, source: &Step, input: Value, take: Take) -> Outcome<()> {
        if count == 0 {
            return Ok(());
        }
        let outcome = self.each(source, input, &mut |value| {
            take(value)?;
            count -= 1;
            match count {
                0 => Err(Error::new(Value::Null)),
                _ => Ok(()),
            }
        });
        if count == 0 { Ok(()) } else { outcome }
    }

    #[inline(never)]
    fn limit(&self, count: &Step, source: &Step, input: Value, take: Take) -> Outcome<Option<()>> {
        let count = output!(self.read(count, &input));
        let count = count.as_f64().unwrap_or_default().ceil() as usize;
        self.at_most(count, source, input, take).map(Some)
    }

    #[inline(never)]
    pub(super) fn first(&self, source: &Step, input: Value) -> Outcome<Option<Value>> {
        let mut first = None;
        self.at_most(1, source, input, &mut |value| {
            first = Some(value);
            Ok(())
        })?;
        Ok(first)
    }

    /// Runs `body` with the variables of a pattern bound.
    fn with_parts(
        &self,
        parts: &[(usize, Fused)],
        body: &mut dyn FnMut(&Frame) -> Outcome<()>,
    ) -> Outcome<()> {
        let Some(((variable, step), rest)) = parts.split_first() else {
            return body(self);
        };
        let value = self.single(step, Value::Null)?.unwrap_or_default();
        self.bind(*variable, &value, |frame| frame.with_parts(rest, body))
    }

    /// Runs `body` for each output of a fold's source, with its variables bound.
    #[inline]
    fn each_round(
        &self,
        fold: &Fold,
        input: Value,
        mut body: impl FnMut(&Frame) -> Outcome<()>,
    ) -> Outcome<()> {
        self.each(&fold.source, input, &mut |item| {
            self.bind(fold.variable, &item, |frame| {
                frame.with_parts(&fold.parts, &mut body)
            })
        })
    }

    /// It goes on with the last output of each update, or with null.
    #[inline(never)]
    pub(super) fn reduce(&self, fold: &Fold, input: Value) -> Outcome<Option<Value>> {
        let mut state = output!(self.read(&fold.start, &input));
        self.each_round(fold, input, |frame| {
            frame.each(&fold.body, std::mem::take(&mut state), &mut |updated| {
                state = updated;
                Ok(())
            })
        })?;
        Ok(Some(state))
    }

    #[inline(never)]
    fn foreach(
        &self,
        fold: &Fold,
        extract: &Step,
        input: Value,
        take: Take,
    ) -> Outcome<Option<()>> {
        let mut state = output!(self.read(&fold.start, &input));
        self.each_round(fold, input, |frame| {
            frame.each(&fold.body, std::mem::take(&mut state), &mut |updated| {
                state = updated.clone();
                frame.each(extract, updated, take)
            })
        })
        .map(Some)
    }

    #[inline(never)]
    fn substitute(
        &self,
        pattern: &Step,
        flags: &Step,
        replacement: &Step,
        input: &Value,
        take: Take,
    ) -> Outcome<Option<()>> {
        let flags = output!(self.operand(flags, input));
        let pattern = output!(self.operand(pattern, input));
        let replace = |groups, insert: Take| self.each(replacement, groups, insert);
        let results = substitute(self.runtime.host, input, &pattern, &flags, replace)?;
        results.iter().cloned().try_for_each(take).map(Some)
    }
}

impl Step {
    /// Whether it is of a kind that never has several outputs.
    #[inline]
    fn is_plainly_single(&self) -> bool {
        matches!(
            self,
            Self::Field(_) | Self::Local(_) | Self::Array(_) | Self::Call(..) | Self::Record(..)
        )
    }
}

/// `..`, with a stack of its own, so that no depth is too much.
#[inline(never)]
fn descendants(root: Value, take: Take) -> Outcome<()> {
    let mut ancestors: Buffer<(Value, usize)> = Buffer::new();
    let mut next = Some(root);
    loop {
        tick();
        match next {
            Some(value) if value.is_container() => {
                take(value.clone())?;
                or_unwind(ancestors.push((value, 0)));
            }
            Some(value) => take(value)?,
            None => drop(ancestors.pop()),
        }
        let Some((parent, position)) = ancestors.last_mut() else {
            return Ok(());
        };
        next = parent.child(*position);
        *position += 1;
    }
}
