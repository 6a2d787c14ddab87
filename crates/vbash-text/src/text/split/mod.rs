//! `split`

mod chunks;
mod pieces;

use vbash_toolkit::framework::limit_operands;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{set, set_once};

use self::chunks::Chunks;
use self::pieces::{Pieces, Suffix};
use super::ends::Unit;
use super::parse_within;

pub(super) static SPLIT: Tool<Settings> = Tool::new(
    "split",
    "[OPTION]... [FILE [PREFIX]]",
    "Cut a file into pieces named xaa, xab...",
    OPTIONS,
    run,
)
.notes(
    "CHUNKS is N (by size), l/N (by size, in whole lines) or r/N (dealing the lines out).\n\
         K/N, l/K/N and r/K/N print only piece K.",
);

#[derive(Default)]
pub(super) struct Settings {
    method: Option<Method>,
    suffix_length: Option<usize>,
    ending: Option<Vec<u8>>,
    alphabet: Option<&'static [u8]>,
    first_suffix: Option<u64>,
    elide_empty: bool,
    filter: Option<Vec<u8>>,
    separator: Option<u8>,
    verbose: bool,
}

#[derive(Clone, Copy)]
enum Method {
    Bytes(u64),
    Lines(u64),
    WholeLines(u64),
    Chunks(Chunks),
}

const OTHER_SEPARATOR: &str = "multiple separator characters specified";

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("-a --suffix-length", "N", "the default is 2", |s, n| {
        set(
            &mut s.suffix_length,
            parse_within(n, 0..=4096, "invalid suffix length")?,
        )
    }),
    Opt::value(
        "--additional-suffix",
        "TEXT",
        "end the names with this",
        |s, text| {
            if text.contains(&b'/') {
                return Err(Error::usage(format_args!(
                    "invalid suffix {}, contains directory separator",
                    quote_value(text)
                )));
            }
            set(&mut s.ending, text)
        },
    ),
    Opt::value(
        "-b --bytes",
        "SIZE",
        "this many bytes a piece",
        |s, size| s.split_by(Method::Bytes(byte_count(size)?)),
    ),
    Opt::value(
        "-C --line-bytes",
        "SIZE",
        "as many whole lines as fit in this",
        |s, size| s.split_by(Method::WholeLines(byte_count(size)?)),
    ),
    Opt::value(
        "-l --lines",
        "N",
        "this many lines a piece; the default is 1000",
        Settings::split_by_lines,
    ),
    Opt::digits("the same as -l NUM", Settings::split_by_lines),
    Opt::value("-n --number", "CHUNKS", "this many pieces", |s, text| {
        s.split_by(Method::Chunks(Chunks::parse(text)?))
    }),
    Opt::optional_long(
        "-d --numeric-suffixes",
        "FROM",
        "count in decimal",
        |s, from| s.count_in(10, "numerical", from),
    ),
    Opt::optional_long(
        "-x --hex-suffixes",
        "FROM",
        "count in hexadecimal",
        |s, from| s.count_in(16, "hexadecimal", from),
    ),
    Opt::flag(
        "-e --elide-empty-files",
        "make no empty piece with -n",
        |s| s.elide_empty = true,
    ),
    Opt::value(
        "--filter",
        "COMMAND",
        "pipe each piece to this, with its name in $FILE",
        |s, command| set(&mut s.filter, command),
    ),
    Opt::value(
        "-t --separator",
        "BYTE",
        "what ends a line",
        |s, text| match text {
            [] => Err(Error::new("empty record separator")),
            [byte] => set_once(&mut s.separator, *byte, OTHER_SEPARATOR),
            b"\\0" => set_once(&mut s.separator, 0, OTHER_SEPARATOR),
            _ => Err(Error::new(format_args!(
                "multi-character separator {}",
                quote_value(text)
            ))),
        },
    ),
    Opt::flag(
        "-u --unbuffered",
        "has no effect: output is never held back",
        |_| {},
    ),
    Opt::flag("--verbose", "name each piece as it is made", |s| {
        s.verbose = true
    }),
];

fn byte_count(text: &[u8]) -> Result<u64> {
    match parse_size(text, "invalid number of bytes")? {
        0 => Err(super::out_of_range(text, "invalid number of bytes")),
        count => Ok(count),
    }
}

impl Settings {
    fn split_by(&mut self, method: Method) -> Result<()> {
        self.method.replace(method).map_or(Ok(()), |_| {
            Err(Error::usage("cannot split in more than one way"))
        })
    }

    fn split_by_lines(&mut self, count: &[u8]) -> Result<()> {
        self.split_by(Method::Lines(
            parse_within(count, 1.., "invalid number of lines")? as u64,
        ))
    }

    fn count_in(&mut self, radix: u32, kind: &str, from: Option<&[u8]>) -> Result<()> {
        self.alphabet = Some(&b"0123456789abcdef"[..radix as usize]);
        let Some(from) = from else { return Ok(()) };
        let first = from
            .to_str()
            .ok()
            .and_then(|digits| u64::from_str_radix(digits, radix).ok());
        let invalid = || {
            Error::usage(format_args!(
                "{}: invalid start value for {kind} suffix",
                quote_value(from)
            ))
        };
        set(&mut self.first_suffix, first.ok_or_else(invalid)?)
    }
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    limit_operands(&operands, 2)?;
    let method = settings.method.unwrap_or(Method::Lines(1000));
    let chunks = if let Method::Chunks(chunks) = method {
        Some(chunks)
    } else {
        None
    };
    if settings.filter.is_some() && chunks.is_some_and(|chunks| chunks.only.is_some()) {
        return Err(Error::usage(
            "--filter does not process a chunk extracted to stdout",
        ));
    }
    let suffix = Suffix::new(&settings, chunks.map(|chunks| chunks.count))?;
    let (name, prefix) = (
        operands.first().map_or(&b"-"[..], |name| name),
        operands.get(1).map_or(&b"x"[..], |name| name),
    );
    let mut input = cx
        .input(name)
        .context(|| format!("cannot open {} for reading", quote(name)))?;
    let mut pieces = Pieces {
        cx,
        settings: &settings,
        prefix,
        suffix,
        input: input.file().metadata()?,
    };
    match split(
        method,
        &mut input,
        settings.separator.unwrap_or(b'\n'),
        &mut pieces,
    ) {
        Err(error @ Error::Os(_)) => Err(error.context(quote_if_needed(name))),
        other => other,
    }
}

fn split(method: Method, input: &mut Input, terminator: u8, pieces: &mut Pieces) -> Result<()> {
    loop {
        let (unit, count) = match method {
            Method::Chunks(chunks) => return chunks.split(input, terminator, pieces),
            _ if input.peek(1)?.is_empty() => return Ok(()),
            Method::Bytes(count) => (Unit::Bytes, count),
            Method::Lines(count) => (Unit::Lines { terminator }, count),
            Method::WholeLines(size) => {
                let room = input
                    .peek(usize::try_from(size).unwrap_or(usize::MAX))?
                    .get(..size as usize);
                (
                    Unit::Bytes,
                    room.and_then(|room| room.rfind_byte(terminator))
                        .map_or(size, |last| last as u64 + 1),
                )
            }
        };
        let piece = pieces.create()?;
        unit.pass_first(input, count, |bytes| piece.write(bytes))?;
        pieces.close(piece)?;
    }
}
