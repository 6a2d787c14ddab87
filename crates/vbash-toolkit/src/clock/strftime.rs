//! GNU's `strftime`, in the C locale. jiff gives each field, and the flags and widths are applied here.

use bstr::ByteSlice;
use jiff::fmt::strtime::{BrokenDownTime, Config, PosixCustom};
use vbash_kernel::{Buffer, Result, tick};

use super::{Moment, TimeZone, ZonedDateTime};

/// The conversions that give a number, with its usual width and padding.
const NUMBERS: &[(&[u8], usize, u8)] = &[
    (b"dHImMSUVW", 2, b'0'),
    (b"ekl", 2, b'_'),
    (b"j", 3, b'0'),
    (b"quw", 1, b'0'),
];
const WORDS: &[u8] = b"aAbBhnpPrRtTXZ%";

/// A directive that it does not know stands for itself.
pub fn strftime(format: &[u8], time: impl Into<Moment>, zone: &TimeZone) -> Result<Buffer> {
    let time = time.into();
    let zoned = ZonedDateTime::new(time.twin, zone.clone());
    let fields = Fields {
        time,
        year: time.year(zoned.year()),
        week_year: time.year(zoned.date().iso_week_date().year()),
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
    time: Moment,
    year: i64,
    /// The year that the ISO week belongs to.
    week_year: i64,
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
        let mut field = match letter {
            b'C' => self.year_number(fields.year / 100, 2),
            b'Y' => self.year_number(fields.year, 4),
            b'y' => self.year_number((fields.year % 100).abs(), 2),
            b'G' => self.year_number(fields.week_year, 4),
            b'g' => self.year_number((fields.week_year % 100).abs(), 2),
            b'F' => self.iso_date(fields)?,
            b'c' => {
                let year = fields.year.to_string();
                Field::word([fields.get(b"%a %b %e %T ")?, year.into()].concat())
            }
            b'D' | b'x' => {
                let year = format!("{:02}", (fields.year % 100).abs());
                Field::word([fields.get(b"%m/%d/")?, year.into()].concat())
            }
            b's' => Field::number(fields.time.seconds().to_string().as_bytes(), 1, b'0'),
            b'N' => self.nanoseconds(fields.time),
            b'z' => {
                let text = fields.get(&[b"%", self.colons, b"z"].concat())?;
                Field::number(&text, text.len(), b'0')
            }
            _ if WORDS.contains(&letter) => Field::word(fields.get(&[b'%', letter])?),
            _ => {
                let &(_, width, padding) = NUMBERS
                    .iter()
                    .find(|(letters, ..)| letters.contains(&letter))?;
                Field::number(&fields.get(&[b'%', letter])?, width, padding)
            }
        };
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

    /// With the flag `+`, it gets that sign if it is wider than usual.
    fn year_number(&self, number: i64, usual_width: usize) -> Field {
        let mut field = Field::number(number.to_string().as_bytes(), usual_width, b'0');
        let is_wide = field.body.len().max(self.width.unwrap_or(0)) > usual_width;
        if self.padding() == Some(b'+') && is_wide && number >= 0 {
            field.sign = b"+";
        }
        field
    }

    /// `%F`. A flag or a width applies to the year, in place of the usual `+4`.
    fn iso_date(&self, fields: &Fields) -> Option<Field> {
        const USUAL_WIDTH: usize = "2000-01-01".len();
        let text = [fields.year.to_string().into(), fields.get(b"-%m-%d")?].concat();
        let is_plain = self.padding().is_none() && self.width.is_none();
        let width = if is_plain { USUAL_WIDTH } else { 0 };
        let mut field = Field::number(&text, width, b'0');
        let is_wide = text.len().max(self.width.unwrap_or(0)) > USUAL_WIDTH;
        if (is_plain || self.padding() == Some(b'+')) && is_wide && fields.year >= 0 {
            field.sign = b"+";
        }
        Some(field)
    }

    /// `%N`. As a fraction, it is padded on the right.
    fn nanoseconds(&self, time: Moment) -> Field {
        let width = self.width.unwrap_or(9).min(u16::MAX.into());
        let all = format!("{:09}", time.nanoseconds());
        let kept = &all[..width.min(all.len())];
        let needed = kept.trim_end_matches('0').len().max(1);
        let digits = match self.padding() {
            Some(b'_') => format!("{kept:<width$.needed$}"),
            Some(b'-') if self.width.is_some() => format!("{kept:.needed$}"),
            _ => format!("{kept:0<width$}"),
        };
        Field::word(digits.into_bytes())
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
