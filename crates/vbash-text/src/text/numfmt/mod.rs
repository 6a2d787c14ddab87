//! `numfmt`

mod amount;

use std::num::{NonZeroI32, NonZeroU64};

use vbash_toolkit::format::Spec;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use self::amount::{Amount, Rounding, Scale};
use super::fields::Positions;
use super::template::{Fault, Template};
use super::{is_blank, terminator, without_terminator};

pub(super) static NUMFMT: Tool<Settings> = Tool::new(
    "numfmt",
    "[OPTION]... [NUMBER]...",
    "Convert numbers to or from forms such as 1.5K",
    OPTIONS,
    run,
)
.notes(
    "A UNIT is none, si (1K is 1000), iec (1K is 1024), iec-i (1Ki is 1024) or, for --from, auto.",
);

const MAX_PRECISION: usize = 120;
const INVALID_NUMBER_STATUS: u8 = 2;

#[derive(Default)]
pub(super) struct Settings {
    delimiter: Option<u8>,
    fields: Option<Positions>,
    format: Option<Template>,
    from: Option<Scale>,
    to: Option<Scale>,
    from_unit: Option<u64>,
    to_unit: Option<u64>,
    grouping: bool,
    debug: bool,
    header: Option<u64>,
    on_invalid: Option<OnInvalid>,
    padding: Option<i32>,
    rounding: Option<Rounding>,
    suffix: Option<Vec<u8>>,
    zero_terminated: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum OnInvalid {
    Abort,
    Fail,
    Warn,
    Ignore,
}

const SCALES: &[(&str, Scale)] = &[
    ("none", Scale::None),
    ("auto", Scale::Auto),
    ("si", Scale::Si),
    ("iec", Scale::Iec),
    ("iec-i", Scale::IecWithI),
];
const ROUNDINGS: &[(&str, Rounding)] = &[
    ("up", Rounding::Up),
    ("down", Rounding::Down),
    ("from-zero", Rounding::FromZero),
    ("towards-zero", Rounding::TowardsZero),
    ("nearest", Rounding::Nearest),
];
const REACTIONS: &[(&str, OnInvalid)] = &[
    ("abort", OnInvalid::Abort),
    ("fail", OnInvalid::Fail),
    ("warn", OnInvalid::Warn),
    ("ignore", OnInvalid::Ignore),
];

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("--from", "UNIT", "read such suffixes", |s, name| {
        set(&mut s.from, choose("--from", name, SCALES)?)
    }),
    Opt::value("--to", "UNIT", "write such suffixes", |s, name| {
        set(
            &mut s.to,
            choose("--to", name, &[&SCALES[..1], &SCALES[2..]].concat())?,
        )
    }),
    Opt::value("--from-unit", "N", "multiply by N", |s, n| {
        set(&mut s.from_unit, parse_unit(n)?)
    }),
    Opt::value("--to-unit", "N", "divide by N", |s, n| {
        set(&mut s.to_unit, parse_unit(n)?)
    }),
    Opt::value(
        "-d --delimiter",
        "BYTE",
        "what separates fields; by default, blanks do",
        |s, text| match text {
            [] | [_] => set(&mut s.delimiter, text.first().copied().unwrap_or(0)),
            _ => Err(Error::new("the delimiter must be a single character")),
        },
    ),
    Opt::value(
        "--field",
        "LIST",
        "convert these fields; the default is 1",
        |s, list| {
            if s.fields.is_some() {
                return Err(Error::new("multiple field specifications"));
            }
            // Unlike cut, it takes a lone dash for all fields.
            let items = list.split(|byte| b", \t".contains(byte));
            let items = items.map(|item| if item == b"-" { &b"1-"[..] } else { item });
            set(
                &mut s.fields,
                Positions::parse(&bstr::join(",", items), true)?,
            )
        },
    ),
    Opt::value(
        "--format",
        "FORMAT",
        "a printf format with one %f",
        |s, format| set(&mut s.format, parse_format(format)?),
    ),
    Opt::flag("--grouping", "has no effect in the C locale", |s| {
        s.grouping = true
    }),
    Opt::optional("--header", "N", "copy the first N lines, or one", |s, n| {
        set(
            &mut s.header,
            parse_number::<NonZeroU64>(n.unwrap_or(b"1"), "")
                .map_err(|_| invalid("header value", n))?,
        )
    }),
    Opt::value(
        "--invalid",
        "MODE",
        "abort, fail, warn or ignore",
        |s, mode| set(&mut s.on_invalid, choose("--invalid", mode, REACTIONS)?),
    ),
    Opt::value(
        "--padding",
        "N",
        "pad to N columns, on the right if it is negative",
        |s, n| {
            set(
                &mut s.padding,
                parse_number::<NonZeroI32>(n, "").map_err(|_| invalid("padding value", Some(n)))?,
            )
        },
    ),
    Opt::value(
        "--round",
        "METHOD",
        "up, down, from-zero, towards-zero or nearest",
        |s, method| set(&mut s.rounding, choose("--round", method, ROUNDINGS)?),
    ),
    Opt::value(
        "--suffix",
        "TEXT",
        "put this after each number",
        |s, text| set(&mut s.suffix, text),
    ),
    Opt::flag("-z --zero-terminated", "lines end with NUL", |s| {
        s.zero_terminated = true
    }),
    Opt::flag("--debug", "warn of options that have no effect", |s| {
        s.debug = true
    }),
];

fn invalid(what: &str, text: Option<&[u8]>) -> Error {
    Error::new(format_args!(
        "invalid {what} {}",
        quote_value(text.unwrap_or_default())
    ))
}

/// Here `K` is 1000, and `Ki` is 1024.
fn parse_unit(text: &[u8]) -> Result<u64> {
    let size = if text.last().is_some_and(u8::is_ascii_alphabetic) {
        [text, b"B"].concat()
    } else {
        text.to_vec()
    };
    let size = parse_size(&size, "").ok().filter(|&size| size > 0);
    size.ok_or_else(|| Error::new(format_args!("invalid unit size: {}", quote_value(text))))
}

fn parse_format(format: &[u8]) -> Result<Template> {
    let shown = quote_value(format);
    match Template::parse(format, b"f") {
        Err(Fault::Unknown(_)) => Err(Error::new(format_args!(
            "invalid format {shown}, directive must be %[0]['][-][N][.][N]f"
        ))),
        Ok(template) if template.spec.precision > Some(MAX_PRECISION) => {
            Err(invalid("precision in format", Some(format)))
        }
        parsed => parsed.map_err(|fault| fault.error(format)),
    }
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    if settings.grouping && settings.format.is_some() {
        return Err(Error::new("--grouping cannot be combined with --format"));
    }
    if settings.grouping && settings.to.is_some_and(|scale| scale != Scale::None) {
        return Err(Error::new("grouping cannot be combined with --to"));
    }
    if settings.debug {
        warn_of_idle_options(cx, &settings, &operands)?;
    }
    let end = terminator(settings.zero_terminated);
    if !operands.is_empty() {
        return operands.iter().try_for_each(|line| {
            convert_line(cx, &settings, line).and_then(|()| cx.out.byte(end))
        });
    }
    let (mut input, mut number) = (cx.input(b"-")?, 0);
    while let Some(record) = input.record(end).context(|| "error reading input")? {
        number += 1;
        let line = without_terminator(record, end);
        if settings.header >= Some(number) {
            cx.out.write(line)
        } else {
            convert_line(cx, &settings, line)
        }?;
        cx.out.write(&record[line.len()..])?;
    }
    Ok(())
}

fn warn_of_idle_options(cx: &Context, settings: &Settings, operands: &Operands) -> Result<()> {
    let scales = [settings.from, settings.to]
        .iter()
        .flatten()
        .any(|scale| *scale != Scale::None);
    if !scales && !settings.grouping && settings.padding.is_none() && settings.format.is_none() {
        cx.warn("no conversion option specified")?;
    }
    let spec = settings.format.as_ref().map(|format| &format.spec);
    if settings.padding.is_some() && spec.is_some_and(|spec| spec.width > 0 && !spec.zero_pad) {
        cx.warn("--format padding overriding --padding")?;
    }
    if settings.grouping {
        cx.warn("grouping has no effect in this locale")?;
    }
    if settings.header.is_some() && !operands.is_empty() {
        cx.warn("--header ignored with command-line input")?;
    }
    Ok(())
}

fn convert_line(cx: &Context, settings: &Settings, mut rest: &[u8]) -> Result<()> {
    for index in 0.. {
        let indent = if settings.delimiter.is_some() {
            0
        } else {
            rest.iter().take_while(|byte| is_blank(byte)).count()
        };
        let is_delimiter = |byte: &u8| {
            settings
                .delimiter
                .map_or(is_blank(byte), |delimiter| *byte == delimiter)
        };
        let len = indent
            + rest[indent..]
                .iter()
                .take_while(|byte| !is_delimiter(byte))
                .count();
        let is_chosen = settings.fields.as_ref().map_or(index == 0, |fields| {
            fields.0.iter().any(|range| range.contains(&index))
        });
        tick_bytes(1024 + len)?;
        if is_chosen {
            convert_field(cx, settings, &rest[..len], index)
        } else {
            cx.out.write(&rest[..len])
        }?;
        let Some(after) = rest.get(len + 1..) else {
            break;
        };
        cx.out.byte(settings.delimiter.unwrap_or(b' '))?;
        rest = after;
    }
    Ok(())
}

fn convert_field(cx: &Context, settings: &Settings, field: &[u8], index: usize) -> Result<()> {
    let suffix = settings.suffix.as_deref().unwrap_or_default();
    let field = field
        .strip_suffix(suffix)
        .filter(|bare| !bare.is_empty())
        .unwrap_or(field);
    let (text, plain) = (
        field.trim_start_with(|c| matches!(c, ' ' | '\t')),
        Template::default(),
    );
    let format = settings.format.as_ref().unwrap_or(&plain);
    let shown = Amount::parse(text, settings.from.unwrap_or_default()).and_then(|mut amount| {
        amount.numerator *= settings.from_unit.unwrap_or(1);
        amount.denominator *= settings.to_unit.unwrap_or(1);
        amount.show(
            settings.to.unwrap_or_default(),
            format.spec.precision,
            settings.rounding.unwrap_or_default(),
        )
    });
    let (number, unit) = match (shown, settings.on_invalid.unwrap_or(OnInvalid::Abort)) {
        (Ok(shown), _) => shown,
        (Err(error), OnInvalid::Abort) => return Err(error.with_status(INVALID_NUMBER_STATUS)),
        (Err(error), OnInvalid::Fail) => {
            return cx
                .report(error.with_status(INVALID_NUMBER_STATUS))
                .and(cx.out.write(field));
        }
        (Err(error), OnInvalid::Warn) => return cx.warn(error).and(cx.out.write(field)),
        (Err(_), OnInvalid::Ignore) => return cx.out.write(field),
    };
    let (mut result, has_zeros) = (
        Buffer::new(),
        format.spec.zero_pad && !format.spec.left_align,
    );
    let (sign, digits) = number
        .as_bytes()
        .split_at(usize::from(number.starts_with('-')));
    Spec {
        width: if has_zeros { format.spec.width } else { 0 },
        zero_pad: true,
        ..Spec::default()
    }
    .integer(sign, digits, &mut result)?;
    result.extend_from_slice(&[unit.as_bytes(), suffix].concat())?;
    // A field that blanks align keeps its width.
    let keeps_width = settings.delimiter.is_none() && (index > 0 || text.len() < field.len());
    let (width, left_align) = match settings.padding {
        _ if format.spec.width > 0 && !has_zeros => (format.spec.width, format.spec.left_align),
        Some(padding) => (padding.unsigned_abs() as usize, padding < 0),
        None => (if keeps_width { field.len() } else { 0 }, false),
    };
    cx.out.write(&format.before)?;
    Spec {
        width,
        left_align,
        ..Spec::default()
    }
    .text(&result, &mut &cx.out)?;
    cx.out.write(&format.after)
}
