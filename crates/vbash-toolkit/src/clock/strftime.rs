//! GNU's `strftime`, in the C locale. jiff gives each field, and the flags and widths are applied here.

use bstr::ByteSlice;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use vbash_kernel::{Buffer, Result, Timestamp, tick};

use super::{TimeZone, ZonedDateTime};

/// The conversions that give a number, with its usual width and padding.
const NUMBERS: &[(&[u8], usize, u8)] = &[
    (b"CdgHImMSUVWy", 2, b'0'),
    (b"ekl", 2, b'_'),
    (b"j", 3, b'0'),
    (b"GY", 4, b'0'),
    (b"qsuw", 1, b'0'),
];
const WORDS: &[u8] = b"aAbBcDhnpPrRtTxXZ%";

/// A directive that it does not know stands for itself.
pub fn strftime(format: &[u8], time: Timestamp, zone: &TimeZone) -> Result<Buffer> {
    let zoned = ZonedDateTime::new(time, zone.clone());
    let fields = Fields {
        time,
        broken_down: BrokenDownTime::from(&zoned),
    };
    let (mut text, mut rest) = (Buffer::new(), format);
    while let Some(percent) = rest.find_byte(b'%') {
        tick()?;
        text.extend_from_slice(&rest[..percent])?;
        let (directive, after) = Directive::parse(&rest[percent + 1..]);
        let written = &rest[percent..rest.len() - after.len()];
        match directive.conversion(&fields) {
            Some(field) => directive.pad(&field, &mut text)?,
            None => directive.pad(&Field::word(written.to_vec()), &mut text)?,
        }
        rest = after;
    }
    text.extend_from_slice(rest)?;
    Ok(text)
}

struct Fields {
    time: Timestamp,
    broken_down: BrokenDownTime,
}

impl Fields {
    fn get(&self, directive: &[u8]) -> Option<Vec<u8>> {
        let config = Config::new().custom(PosixCustom::new());
        self.broken_down
            .to_string_with_config(&config, directive)
            .ok()
            .map(String::into_bytes)
    }
}

/// A conversion's result, with no padding yet.
struct Field {
    sign: &'static [u8],
    body: Vec<u8>,
    width: usize,
    padding: u8,
}

impl Field {
    fn word(body: Vec<u8>) -> Self {
        Self {
            sign: b"",
            body,
            width: 0,
            padding: b'_',
        }
    }

    /// `text` starts with a number, whose own padding is removed.
    fn number(text: &[u8], width: usize, padding: u8) -> Self {
        let sign = [&b"-"[..], b"+"]
            .into_iter()
            .find(|sign| text.starts_with(sign))
            .unwrap_or_default();
        let mut body = text[sign.len()..].trim_ascii_start();
        while let [b'0', b'0'..=b'9', ..] = body {
            body = &body[1..];
        }
        Self {
            sign,
            body: body.to_vec(),
            width,
            padding,
        }
    }
}

struct Directive<'a> {
    flags: &'a [u8],
    width: Option<usize>,
    colons: &'a [u8],
    letter: Option<u8>,
}

impl<'a> Directive<'a> {
    fn parse(mut text: &'a [u8]) -> (Self, &'a [u8]) {
        let mut take = |set: &str| {
            text.split_off(..text.find_not_byteset(set).unwrap_or(text.len()))
                .unwrap_or_default()
        };
        // The C locale has no alternative forms for `E` and `O` to choose.
        let (flags, digits, _, colons) =
            (take("_-0^#+"), take("0123456789"), take("EO"), take(":"));
        let width = (!digits.is_empty()).then(|| {
            digits
                .to_str()
                .ok()
                .and_then(|digits| digits.parse().ok())
                .unwrap_or(usize::MAX)
        });
        (
            Self {
                flags,
                width,
                colons,
                letter: text.split_off_first().copied(),
            },
            text,
        )
    }

    fn padding(&self) -> Option<u8> {
        self.flags
            .iter()
            .rfind(|flag| b"_-0+".contains(flag))
            .copied()
    }

    fn conversion(&self, fields: &Fields) -> Option<Field> {
        let letter = self
            .letter
            .filter(|&letter| self.colons.is_empty() || letter == b'z')?;
        let text = fields.get(&[b"%", self.colons, &[letter]].concat());
        let mut field = match letter {
            b'z' => text.map(|text| Field::number(&text, text.len(), b'0'))?,
            b'F' => text.map(|text| Field::number(&text, text.len(), b'0'))?,
            b's' => Field::number(
                fields
                    .time
                    .as_nanosecond()
                    .div_euclid(1_000_000_000)
                    .to_string()
                    .as_bytes(),
                1,
                b'0',
            ),
            b'N' => {
                let digits = format!(
                    "{:09}",
                    fields.time.as_nanosecond().rem_euclid(1_000_000_000)
                );
                let width = self.width.unwrap_or(9).min(u16::MAX.into());
                Field::word(format!("{digits:0<width$.width$}").into_bytes())
            }
            _ if WORDS.contains(&letter) => Field::word(text?),
            _ => NUMBERS
                .iter()
                .find(|(letters, ..)| letters.contains(&letter))
                .and_then(|&(_, width, padding)| Some(Field::number(&text?, width, padding)))?,
        };
        if b"CFGY".contains(&letter)
            && self.padding() == Some(b'+')
            && self.width > Some(field.width)
            && field.sign.is_empty()
        {
            field.sign = b"+";
        }
        match (
            self.flags.contains(&b'#'),
            self.flags.contains(&b'^'),
            letter,
        ) {
            (true, _, b'p' | b'Z') | (.., b'P') => field.body.make_ascii_lowercase(),
            (true, _, b'a' | b'A' | b'b' | b'B' | b'h') | (_, true, _) => {
                field.body.make_ascii_uppercase()
            }
            _ => {}
        }
        Some(field)
    }

    fn pad(&self, field: &Field, text: &mut Buffer) -> Result<()> {
        let missing = self
            .width
            .unwrap_or(field.width)
            .saturating_sub(field.sign.len() + field.body.len());
        let (blanks, zeros) = match self.padding().unwrap_or(field.padding) {
            b'-' => (0, 0),
            b'_' => (missing, 0),
            _ => (0, missing),
        };
        text.resize(text.len().saturating_add(blanks), b' ')?;
        text.extend_from_slice(field.sign)?;
        text.resize(text.len().saturating_add(zeros), b'0')?;
        text.extend_from_slice(&field.body)
    }
}
