//! `date`

use vbash_toolkit::clock::{self, Moment, TimeZone};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set};

pub(super) static DATE: Tool<Settings> = Tool::new(
    "date",
    "[OPTION]... [+FORMAT]",
    "Print a date and time",
    OPTIONS,
    run,
)
.notes("Time zones come from a bundled database.");

#[derive(Default)]
pub(super) struct Settings {
    date: Option<Vec<u8>>,
    file: Option<Vec<u8>>,
    reference: Option<Vec<u8>>,
    formats: Vec<Vec<u8>>,
    utc: bool,
}

const ISO_8601: &[(&str, &str)] = &[
    ("hours", "%Y-%m-%dT%H%:z"),
    ("minutes", "%Y-%m-%dT%H:%M%:z"),
    ("date", "%Y-%m-%d"),
    ("seconds", "%Y-%m-%dT%T%:z"),
    ("ns", "%Y-%m-%dT%T,%N%:z"),
];
const RFC_3339: &[(&str, &str)] = &[
    ("date", "%Y-%m-%d"),
    ("seconds", "%Y-%m-%d %T%:z"),
    ("ns", "%Y-%m-%d %T.%N%:z"),
];

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-d --date",
        "TEXT",
        "show this time, such as '2024-02-29 12:00' or 'next week'",
        |s, text| set(&mut s.date, text),
    ),
    Opt::value(
        "-f --file",
        "FILE",
        "show the time on each line of this file",
        |s, file| set(&mut s.file, file),
    ),
    Opt::value(
        "-r --reference",
        "FILE",
        "show when this file was modified",
        |s, file| set(&mut s.reference, file),
    ),
    Opt::optional(
        "-I --iso-8601",
        "PRECISION",
        "ISO 8601: date, hours, minutes, seconds or ns",
        |s, precision| {
            push(
                &mut s.formats,
                choose("--iso-8601", precision.unwrap_or(b"date"), ISO_8601)?,
            )
        },
    ),
    Opt::value(
        "--rfc-3339",
        "PRECISION",
        "RFC 3339: date, seconds or ns",
        |s, precision| push(&mut s.formats, choose("--rfc-3339", precision, RFC_3339)?),
    ),
    Opt::flag(
        "-R --rfc-email --rfc-2822 --rfc-822",
        "as in mail headers",
        |s| s.formats.push("%a, %d %b %Y %T %z".into()),
    ),
    Opt::flag("-u --utc --uct --universal", "use UTC", |s| s.utc = true),
    Opt::flag("--resolution", "show the resolution of times", |s| {
        s.formats.push("0.000000001".into())
    }),
    Opt::unsupported("-s --set", "the clock cannot be set"),
    Opt::unsupported("--debug", "it is not implemented"),
];

fn run(cx: &Context, mut settings: Settings, operands: Operands) -> Result<()> {
    if [&settings.date, &settings.file, &settings.reference]
        .into_iter()
        .flatten()
        .count()
        > 1
    {
        return Err(Error::usage(
            "the options to specify dates for printing are mutually exclusive",
        ));
    }
    match &operands[..] {
        [] => {}
        [_, extra, ..] => {
            return Err(Error::usage(format_args!(
                "extra operand {}",
                quote_value(extra)
            )));
        }
        [operand] if !operand.starts_with(b"+") && settings.date.is_some() => {
            return Err(Error::usage(format_args!(
                "the argument {} lacks a leading '+';\nwhen using an option to specify date(s), any non-option\n\
                 argument must be a format string beginning with '+'",
                quote_value(operand)
            )));
        }
        [operand]
            if operand.len() >= 8 && operand.iter().all(|byte| b"0123456789.".contains(byte)) =>
        {
            return Err(Error::from(Errno::NotPermitted).context("cannot set date"));
        }
        [operand] => push(
            &mut settings.formats,
            operand.strip_prefix(b"+").ok_or_else(|| invalid(operand))?,
        )?,
    }
    let format = match &settings.formats[..] {
        [] => &b"%a %b %e %T %Z %Y"[..],
        [format] => format,
        _ => return Err(Error::new("multiple output formats specified")),
    };
    let zone = if settings.utc {
        TimeZone::UTC
    } else {
        clock::zone(&cx.environment())
    };
    let show = |time: Moment| cx.out.line(&clock::strftime(format, time, &zone)?);
    let parse =
        |text: &[u8]| clock::parse_moment(text, cx.now(), &zone).ok_or_else(|| invalid(text));
    match (&settings.date, &settings.reference, settings.file) {
        (Some(text), ..) => show(parse(text)?),
        (_, Some(file), _) => show(
            cx.stat(file)
                .context(|| quote_if_needed(file))?
                .modified
                .into(),
        ),
        (.., Some(file)) => cx.each_input(&[file], |_, input| {
            while let Some(line) = input.line()? {
                cx.attempt(parse(line.strip_suffix(b"\n").unwrap_or(line)))?
                    .map(show)
                    .transpose()?;
            }
            Ok(())
        }),
        _ => show(cx.now().into()),
    }
}

fn invalid(text: &[u8]) -> Error {
    Error::new(format_args!("invalid date {}", quote_value(text)))
}
