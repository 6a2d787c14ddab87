//! A printf format with exactly one conversion, as `seq -f`, `csplit -b` and `numfmt --format` take.

use vbash_toolkit::format::Spec;
use vbash_toolkit::framework::prelude::*;

#[derive(Default)]
pub(super) struct Template {
    pub(super) before: Vec<u8>,
    pub(super) spec: Spec,
    pub(super) conversion: u8,
    pub(super) after: Vec<u8>,
}

pub(super) enum Fault {
    NoDirective,
    Unfinished,
    Unknown(u8),
    TooMany,
}

impl Template {
    pub(super) fn parse(format: &[u8], conversions: &[u8]) -> std::result::Result<Self, Fault> {
        let find_directive = |text: &[u8]| text.replace("%%", "__").find_byte(b'%');
        let start = find_directive(format).ok_or(Fault::NoDirective)?;
        let (spec, rest) = Spec::parse(&format[start + 1..], || Err(Error::new("")))
            .map_err(|_| Fault::Unknown(b'*'))?;
        match rest.strip_prefix(b"L").unwrap_or(rest) {
            [] => Err(Fault::Unfinished),
            [conversion, ..] if !conversions.contains(conversion) => {
                Err(Fault::Unknown(*conversion))
            }
            [_, after @ ..] if find_directive(after).is_some() => Err(Fault::TooMany),
            [conversion, after @ ..] => Ok(Self {
                before: format[..start].replace("%%", "%"),
                spec,
                conversion: *conversion,
                after: after.replace("%%", "%"),
            }),
        }
    }
}

impl Fault {
    pub(super) fn error(&self, format: &[u8]) -> Error {
        let problem = match self {
            Self::NoDirective => "has no % directive".into(),
            Self::Unfinished => "ends in %".into(),
            Self::Unknown(letter) => format!("has unknown %{} directive", char::from(*letter)),
            Self::TooMany => "has too many % directives".into(),
        };
        Error::new(format_args!("format {} {problem}", quote_value(format)))
    }
}
