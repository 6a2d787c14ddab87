//! `match`, `sub`, `gsub` and `gensub`.

use std::ops::Range;

use vbash_kernel::{Result, tick};
use vbash_toolkit::format::{Sink, shown};
use vbash_toolkit::regex::{Captures, Regex};

use crate::awk::bytecode::Slot;
use crate::awk::data::{Key, Text, Value, count_characters};
use crate::awk::runtime::Machine;
use crate::awk::special::{RLENGTH, RSTART, SUBSEP};

/// Writes a replacement for the match in a text.
type Expand = fn(&[u8], &Captures, &[u8], &mut Text) -> Result<()>;

impl Machine<'_> {
    pub(super) fn find_match(
        &mut self,
        text: Slot,
        pattern: Slot,
        groups: Option<Slot>,
    ) -> Result<usize> {
        let (text, regex) = (self.text(text)?, self.regex(pattern)?);
        let found = regex.captures_at(&text, 0)?;
        if let Some(groups) = groups {
            self.store_groups(groups, &text, found.as_ref(), regex.group_count())?;
        }
        let extent = found
            .map(|found| self.extent(&text, found.range()))
            .transpose()?;
        let start = extent.map_or(0, |[start, _]| start);
        self.set_number(RLENGTH, extent.map_or(-1.0, |[_, len]| len as f64))?;
        self.set_number(RSTART, start as f64).map(|()| start)
    }

    /// The start, counted from 1, and the length, both in characters.
    fn extent(&self, text: &[u8], range: Range<usize>) -> Result<[usize; 2]> {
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
    pub(super) fn substitute(
        &mut self,
        pattern: Slot,
        replacement: Slot,
        target: Slot,
        is_global: bool,
    ) -> Result<usize> {
        let (regex, replacement, text) = (
            self.regex(pattern)?,
            self.text(replacement)?,
            self.text(target)?,
        );
        let (changed, count) = replace(
            &regex,
            &text,
            (!is_global).then_some(1),
            &replacement,
            if self.mode.is_posix() {
                expand_as_posix
            } else {
                expand_ampersands
            },
        )?;
        let changed = match self.value(target) {
            Value::Regex(_) => Value::Regex(changed),
            _ => Value::String(changed),
        };
        self.set(target, changed).map(|()| count)
    }

    pub(super) fn substitute_generally(
        &mut self,
        pattern: Slot,
        replacement: Slot,
        how: Slot,
        text: Slot,
    ) -> Result<Text> {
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
        Ok(replace(
            &regex,
            &self.text(text)?,
            only,
            &self.text(replacement)?,
            expand_groups,
        )?
        .0)
    }
}

/// Replaces every match, or `only` the one with that number. It gives the result and the number replaced.
fn replace(
    regex: &Regex,
    text: &Text,
    only: Option<usize>,
    replacement: &[u8],
    expand: Expand,
) -> Result<(Text, usize)> {
    let (mut changed, mut copied, mut count) = (Text::EMPTY, 0, 0);
    let is_literal = memchr::memchr2(b'&', b'\\', replacement).is_none();
    for (number, found) in (1..=only.unwrap_or(usize::MAX)).zip(regex.matches(text)) {
        let found = found?;
        if only.is_none_or(|only| only == number) {
            changed.put(&text[copied..found.range().start])?;
            if is_literal {
                changed.put(replacement)?
            } else {
                expand(replacement, &found, text, &mut changed)?
            }
            (copied, count) = (found.range().end, count + 1);
        }
    }
    if count == 0 {
        return Ok((text.clone(), 0));
    }
    changed.put(&text[copied..]).map(|()| (changed, count))
}

fn expand_ampersands(
    mut replacement: &[u8],
    found: &Captures,
    text: &[u8],
    out: &mut Text,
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
    out: &mut Text,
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
    out: &mut Text,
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
