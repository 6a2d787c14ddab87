//! Perl's `y///`, which is also written `tr///`.

use vbash_toolkit::framework::prelude::*;

use super::program::{take_escape, unsupported};

pub(super) struct Transliteration {
    /// One for each byte.
    fates: Buffer<Fate>,
    squeezes: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Kept,
    Deleted,
    Replaced(u8),
}

impl Transliteration {
    pub(super) fn new(from: &[u8], to: &[u8], flags: &[u8]) -> Result<Self> {
        if let Some(flag) = flags.iter().find(|flag| !b"cds".contains(flag)) {
            return Err(unsupported(&[b"y///", &[*flag][..]].concat()));
        }
        let (mut from, to) = (expand(from)?, expand(to)?);
        if flags.contains(&b'c') {
            from = Buffer::adopt((0..=u8::MAX).filter(|byte| !from.contains(byte)).collect())?;
        }
        let mut fates = Buffer::adopt(vec![Fate::Kept; 256])?;
        // The first mention of a byte counts.
        for (index, &byte) in from.iter().enumerate().rev() {
            fates[usize::from(byte)] = match to.get(index) {
                Some(&new) => Fate::Replaced(new),
                None if flags.contains(&b'd') => Fate::Deleted,
                None => Fate::Replaced(to.last().copied().unwrap_or(byte)),
            };
        }
        Ok(Self {
            fates,
            squeezes: flags.contains(&b's'),
        })
    }

    pub(super) fn apply(&self, name: &[u8]) -> Result<Buffer> {
        let mut result = Buffer::new();
        let mut previous = Fate::Kept;
        for &byte in name {
            let fate = self.fates[usize::from(byte)];
            match fate {
                Fate::Deleted => continue,
                Fate::Kept => result.push(byte)?,
                Fate::Replaced(_) if self.squeezes && fate == previous => {}
                Fate::Replaced(new) => result.push(new)?,
            }
            previous = fate;
        }
        Ok(result)
    }
}

/// The bytes of a list with ranges, such as `a-z_`.
fn expand(mut text: &[u8]) -> Result<Buffer> {
    let mut bytes = Buffer::new();
    while let Some(first) = take_byte(&mut text)? {
        tick()?;
        let mut last = first;
        if let [b'-', _, ..] = text {
            text = &text[1..];
            last = take_byte(&mut text)?.unwrap_or(first);
        }
        if last < first {
            return Err(Error::new(format_args!(
                "invalid range {}",
                quote_value(&[first, b'-', last])
            )));
        }
        (first..=last).try_for_each(|byte| bytes.push(byte))?;
    }
    Ok(bytes)
}

fn take_byte(text: &mut &[u8]) -> Result<Option<u8>> {
    match text.split_off_first() {
        Some(b'\\') => take_escape(text).map(Some),
        byte => Ok(byte.copied()),
    }
}
