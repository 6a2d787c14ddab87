//! `match`, `sub`, `gsub` and `gensub`.

use std::ops::Range;

use vbash_kernel::{Result, tick, tick_bytes};
use vbash_toolkit::format::{Sink, shown};
use vbash_toolkit::regex::{Captures, Regex};

use crate::awk::bytecode::Slot;
use crate::awk::data::{Builder, Key, Value, count_characters};
use crate::awk::runtime::Machine;
use crate::awk::special::{RLENGTH, RSTART, SUBSEP};

/// A longer string is not kept alive for the sake of its allocation.
const MAX_TRADED: usize = 4 << 10;

/// Writes a replacement for the match in a text.
type Expand = fn(&[u8], &Captures, &[u8], &mut Builder) -> Result<()>;

impl Machine<'_> {
    #[inline(never)]
    pub(super) fn find_match(
        &mut self,
        text: Slot,
        pattern: Slot,
        groups: Option<Slot>,
    ) -> Result<usize> {
        let (text, regex) = (self.text(text)?, self.regex(pattern)?);
        let found = match groups {
            None => regex.find_at(&text, 0)?,
            Some(groups) => {
                let found = regex.captures_at(&text, 0)?;
                self.store_groups(groups, &text, found.as_ref(), regex.group_count())?;
                found.map(|found| found.range())
            }
        };
        let extent = found.map(|found| self.extent(&text, found)).transpose()?;
        let start = extent.map_or(0, |[start, _]| start);
        self.set_number(RLENGTH, extent.map_or(-1.0, |[_, len]| len as f64))?;
        self.set_number(RSTART, start as f64).map(|()| start)
    }

    /// The start, counted from 1, and the length, both in characters.
    fn extent(&self, text: &[u8], range: Range<usize>) -> Result<[usize; 2]> {
        tick_bytes(range.end)?;
        Ok([
            count_characters(&text[..range.start], self.mode.is_utf8)? + 1,
            count_characters(&text[range], self.mode.is_utf8)?,
        ])
    }

    fn store_groups(
        &mut self,
        array: Slot,
        text: &[u8],
        found: Option<&Captures>,
        group_count: usize,
    ) -> Result<()> {
        let array = self.array_argument("match", array, "third")?;
        let joiner = self.text(SUBSEP)?;
        let mut array = array.borrow_mut();
        array.clear();
        for (group, range) in
            (0..=group_count).filter_map(|group| Some((group, found?.get(group)?)))
        {
            tick()?;
            array.set(group, Value::input(&text[range.clone()])?)?;
            for (name, amount) in ["start", "length"]
                .into_iter()
                .zip(self.extent(text, range)?)
            {
                let mut key = Key::from(group).text()?;
                key.put(&joiner)?;
                key.put(name.as_bytes())?;
                array.set(key, amount.into())?;
            }
        }
        Ok(())
    }

    /// `sub` and `gsub`, which change `target` and give the count.
    #[inline(never)]
    pub(super) fn substitute(
        &mut self,
        pattern: Slot,
        replacement: Slot,
        target: Slot,
        is_global: bool,
    ) -> Result<usize> {
        let regex = self.regex(pattern)?;
        let only = (!is_global).then_some(1);
        let expand = if self.mode.is_posix() {
            expand_as_posix
        } else {
            expand_ampersands
        };
        let count = self.build(|this, out| {
            let replacement = this.view(replacement)?;
            replace(&regex, &this.view(target)?, only, &replacement, expand, out)
        })?;
        match &mut self.slots[target.0 as usize] {
            _ if count == 0 => {}
            Value::Regex(text) => self.builder.finish(text)?,
            // This is most often a copy of the record, which has an allocation to spare.
            Value::Input(text) | Value::String(text)
                if text.is_shared() && text.len() < MAX_TRADED =>
            {
                std::mem::swap(text, &mut self.record.spare);
                self.set_built(target)?
            }
            _ => self.set_built(target)?,
        }
        Ok(count)
    }

    /// `gensub`, which leaves its result in the builder.
    pub(super) fn substitute_generally(
        &mut self,
        pattern: Slot,
        replacement: Slot,
        how: Slot,
        text: Slot,
    ) -> Result<()> {
        let only = match (self.text(how)?, self.number(how)?) {
            (how, _) if matches!(how.first(), Some(b'g' | b'G')) => None,
            (_, which) if which >= 1.0 => Some(which as usize),
            (how, _) => self
                .warn(format_args!(
                    "gensub: third argument `{}' treated as 1",
                    shown(&how)
                ))
                .map(|()| Some(1))?,
        };
        let regex = self.regex(pattern)?;
        self.build(|this, out| {
            let text = this.view(text)?;
            let replacement = this.view(replacement)?;
            if replace(&regex, &text, only, &replacement, expand_groups, out)? == 0 {
                out.put(&text)?;
            }
            Ok(())
        })
    }
}

/// Replaces every match, or `only` the one with that number, and gives the number replaced. It writes the result to
/// `out` unless that is zero.
fn replace(
    regex: &Regex,
    text: &[u8],
    only: Option<usize>,
    replacement: &[u8],
    expand: Expand,
    out: &mut Builder,
) -> Result<usize> {
    let (mut copied, mut count) = (0, 0);
    let is_literal = !replacement.iter().any(|byte| matches!(byte, b'&' | b'\\'));
    tick_bytes(replacement.len())?;
    for (found, number) in regex.matches(text).zip(1..) {
        let found = found?;
        if only.is_some_and(|only| number < only) {
            continue;
        }
        out.put(&text[copied..found.range().start])?;
        if is_literal {
            out.put(replacement)?
        } else {
            expand(replacement, &found, text, out)?
        }
        copied = found.range().end;
        count += 1;
        if only.is_some() {
            break;
        }
    }
    if count > 0 {
        out.put(&text[copied..])?;
    }
    Ok(count)
}

fn expand_ampersands(
    mut replacement: &[u8],
    found: &Captures,
    text: &[u8],
    out: &mut Builder,
) -> Result<()> {
    loop {
        tick()?;
        let piece: &[u8];
        (piece, replacement) = match replacement {
            [] => return Ok(()),
            [b'\\', b'\\', b'\\', b'\\', rest @ ..] => (&b"\\\\"[..], rest),
            [b'\\', b'\\', b'\\', b'&', rest @ ..] => (&b"\\&"[..], rest),
            [b'\\', b'\\', b'&', ..] => (&b"\\"[..], &replacement[2..]),
            [b'\\', b'&', rest @ ..] => (&b"&"[..], rest),
            [b'&', rest @ ..] => (found.text(0, text), rest),
            _ => replacement.split_at(1),
        };
        out.put(piece)?;
    }
}

fn expand_as_posix(
    mut replacement: &[u8],
    found: &Captures,
    text: &[u8],
    out: &mut Builder,
) -> Result<()> {
    loop {
        tick()?;
        let piece: &[u8];
        (piece, replacement) = match replacement {
            [] => return Ok(()),
            [b'\\', b'\\' | b'&', ..] => replacement[1..].split_at(1),
            [b'&', rest @ ..] => (found.text(0, text), rest),
            _ => replacement.split_at(1),
        };
        out.put(piece)?;
    }
}

fn expand_groups(
    mut replacement: &[u8],
    found: &Captures,
    text: &[u8],
    out: &mut Builder,
) -> Result<()> {
    loop {
        tick()?;
        let piece: &[u8];
        (piece, replacement) = match replacement {
            [] => return Ok(()),
            [b'\\', digit @ b'0'..=b'9', rest @ ..] => {
                (found.text(usize::from(digit - b'0'), text), rest)
            }
            [b'\\', _, ..] => replacement[1..].split_at(1),
            [b'&', rest @ ..] => (found.text(0, text), rest),
            _ => replacement.split_at(1),
        };
        out.put(piece)?;
    }
}
