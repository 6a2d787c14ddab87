//! The operands that say where to cut.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{Options, Regex, Syntax};

pub(super) struct Pattern<'a> {
    pub(super) text: &'a [u8],
    pub(super) place: Place,
    /// `None` for as many as there are.
    pub(super) repeats: Option<usize>,
}

pub(super) enum Place {
    Line(usize),
    Match {
        regex: Box<Regex>,
        offset: isize,
        discards: bool,
    },
}

pub(super) fn parse<'a>(cx: &Context, operands: &'a [Vec<u8>]) -> Result<Vec<Pattern<'a>>> {
    let (mut patterns, mut last_line, mut operands) = (Vec::new(), 0, operands.iter().peekable());
    while let Some(text) = operands.next() {
        let place = match text[..] {
            [delimiter @ (b'/' | b'%'), ..] => parse_match(cx, text, delimiter)?,
            _ => {
                last_line = parse_line(cx, text, last_line)?;
                Place::Line(last_line)
            }
        };
        let repeats = operands
            .next_if(|next| next.starts_with(b"{"))
            .map_or(Ok(Some(0)), |next| parse_repeats(next))?;
        patterns.push(Pattern {
            text,
            place,
            repeats,
        });
    }
    Ok(patterns)
}

fn fault(text: &[u8], problem: &str) -> Error {
    Error::new(format_args!("{}: {problem}", quote_value(text)))
}

fn parse_match(cx: &Context, text: &[u8], delimiter: u8) -> Result<Place> {
    let (pattern, offset) = text[1..].rsplit_once_str(&[delimiter]).ok_or_else(|| {
        Error::new(format_args!(
            "{}: closing delimiter '{}' missing",
            text.as_bstr(),
            char::from(delimiter)
        ))
    })?;
    let regex = Regex::new(pattern, Options::new(Syntax::LenientBasic, cx.is_utf8()))
        .context(|| format!("{}: invalid regular expression", quote_value(text)))?;
    let offset = if offset.is_empty() {
        Ok(0)
    } else {
        parse_number(offset, "")
    };
    let offset = offset.map_err(|_| fault(text, "integer expected after delimiter"))?;
    Ok(Place::Match {
        regex: regex.into(),
        offset,
        discards: delimiter == b'%',
    })
}

fn parse_line(cx: &Context, text: &[u8], previous: usize) -> Result<usize> {
    let (line, shown) = (
        parse_number(text, "").map_err(|_| fault(text, "invalid pattern"))?,
        quote_value(text),
    );
    if line == 0 {
        return Err(Error::new(format_args!(
            "{}: line number must be greater than zero",
            text.as_bstr()
        )));
    }
    if line < previous {
        return Err(Error::new(format_args!(
            "line number {shown} is smaller than preceding line number, {previous}"
        )));
    }
    if line == previous {
        cx.warn(format_args!(
            "warning: line number {shown} is the same as preceding line number"
        ))?;
    }
    Ok(line)
}

fn parse_repeats(text: &[u8]) -> Result<Option<usize>> {
    let unclosed = text
        .strip_suffix(b"}")
        .ok_or_else(|| fault(text, "'}' is required in repeat count"))?;
    let invalid = |_| {
        Error::new(format_args!(
            "{}}}: integer required between '{{' and '}}'",
            quote_value(unclosed)
        ))
    };
    (unclosed != b"{*")
        .then(|| parse_number(&unclosed[1..], "").map_err(invalid))
        .transpose()
}
