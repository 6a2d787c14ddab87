//! The language of `hexdump -e`: units such as `8/2 "%04x "`.

use vbash_toolkit::format::Spec;
use vbash_toolkit::framework::prelude::*;

pub(super) struct Unit {
    pub(super) repeats: Option<usize>,
    pub(super) items: Vec<Item>,
}

/// Text, and the conversion that follows it.
pub(super) struct Item {
    pub(super) text: Vec<u8>,
    pub(super) spec: Spec,
    pub(super) conversion: Conversion,
    /// How many bytes it takes.
    pub(super) size: usize,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Conversion {
    None,
    Address(u8),
    FinalAddress(u8),
    Integer(u8),
    Float(u8),
    Bytes,
    Escaped,
    Printable,
    Named,
    String,
}

impl Unit {
    pub(super) fn size(&self) -> usize {
        self.items.iter().map(|item| item.size).sum()
    }

    pub(super) fn is_final(&self) -> bool {
        self.items
            .iter()
            .any(|item| matches!(item.conversion, Conversion::FinalAddress(_)))
    }
}

pub(super) fn parse(format: &[u8]) -> Result<Vec<Unit>> {
    let bad = || Error::new(format_args!("bad format {{{}}}", format.as_bstr()));
    let (mut units, mut rest) = (Vec::new(), format.trim_ascii());
    while !rest.is_empty() {
        tick()?;
        let (counts, after) = rest.split_once_str("\"").ok_or_else(bad)?;
        let (text, after) = after.split_once_str("\"").ok_or_else(bad)?;
        let (repeats, size) = counts.split_once_str("/").unwrap_or((counts, b""));
        let [repeats, size] = [repeats, size].map(|digits| {
            let digits = Some(digits.trim_ascii()).filter(|digits| !digits.is_empty());
            digits
                .map(|digits| {
                    parse_number::<u32>(digits, "")
                        .map(|count| count as usize)
                        .map_err(|_| bad())
                })
                .transpose()
        });
        units.push(Unit {
            repeats: repeats?,
            items: parse_items(&unescape(text), size?.filter(|&size| size > 0))?,
        });
        rest = after.trim_ascii_start();
    }
    Ok(units)
}

fn unescape(text: &[u8]) -> Vec<u8> {
    let mut bytes = text.iter().copied();
    let escaped = |letter| {
        b"abfnrtv"
            .find_byte(letter)
            .map_or(letter, |index| b"\x07\x08\x0c\n\r\t\x0b"[index])
    };
    std::iter::from_fn(|| {
        bytes.next().and_then(|byte| {
            if byte == b'\\' {
                bytes.next().map(escaped)
            } else {
                Some(byte)
            }
        })
    })
    .collect()
}

fn parse_items(mut rest: &[u8], size: Option<usize>) -> Result<Vec<Item>> {
    let mut items = Vec::new();
    while let Some((text, directive)) = rest.split_once_str("%") {
        let bad_conversion = |letters: &[u8]| {
            Error::new(format_args!(
                "bad conversion character %{}",
                letters.as_bstr()
            ))
        };
        let (spec, letters) = Spec::parse(directive, || Err(bad_conversion(b"*")))?;
        let (conversion, len, sizes): (_, _, &[usize]) = match *letters {
            [b'_', b'a', base @ (b'd' | b'o' | b'x'), ..] => (Conversion::Address(base), 3, &[]),
            [b'_', b'A', base @ (b'd' | b'o' | b'x'), ..] => {
                (Conversion::FinalAddress(base), 3, &[])
            }
            [b'_', b'c', ..] => (Conversion::Escaped, 2, &[1]),
            [b'_', b'p', ..] => (Conversion::Printable, 2, &[1]),
            [b'_', b'u', ..] => (Conversion::Named, 2, &[1]),
            [b'c', ..] => (Conversion::Bytes, 1, &[1]),
            [b's', ..] => (Conversion::String, 1, &[]),
            [letter, ..] if b"diouxX".contains(&letter) => {
                (Conversion::Integer(letter), 1, &[4, 1, 2, 8])
            }
            [letter, ..] if b"eEfgG".contains(&letter) => (Conversion::Float(letter), 1, &[8, 4]),
            _ => {
                return Err(bad_conversion(
                    &letters[..letters
                        .len()
                        .min(1 + usize::from(letters.starts_with(b"_")))],
                ));
            }
        };
        let size = match (sizes, size) {
            _ if conversion == Conversion::String => size
                .or(spec.precision)
                .ok_or_else(|| Error::new("%s requires a precision or a byte count"))?,
            ([], _) => 0,
            ([usual, ..], None) => *usual,
            (_, Some(size)) if sizes.contains(&size) => size,
            _ => {
                return Err(Error::new(format_args!(
                    "bad byte count for conversion character {}",
                    letters[..len].as_bstr()
                )));
            }
        };
        items.push(Item {
            text: text.into(),
            spec,
            conversion,
            size,
        });
        rest = &letters[len..];
        if rest.starts_with(b"_L") {
            return Err(Error::new("colours (_L) are not supported"));
        }
    }
    if size.is_some() && items.iter().filter(|item| item.size > 0).count() > 1 {
        return Err(Error::new("byte count with multiple conversion characters"));
    }
    items.push(Item {
        text: rest.into(),
        spec: Spec::default(),
        conversion: Conversion::None,
        size: 0,
    });
    Ok(items)
}
