//! `truncate`

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::operands::{each_operand, expect_files};

pub(super) static TRUNCATE: Tool<Settings> =
    Tool::new("truncate", "OPTION... FILE...", "Shrink or extend files", OPTIONS, run).notes(
        "SIZE may start with + or - (change by), < (at most), > (at least), / or % (round down or up to a multiple).",
    );

const IO_BLOCK: u64 = 4096;

#[derive(Default)]
pub(super) struct Settings {
    size: Option<Size>,
    reference: Option<Vec<u8>>,
    never_creates: bool,
    counts_blocks: bool,
}

#[derive(Clone, Copy)]
struct Size {
    operator: Option<u8>,
    amount: u64,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("-s --size", "SIZE", "set or adjust the size", |s, size| {
        set(&mut s.size, Size::parse(size)?)
    }),
    Opt::value(
        "-r --reference",
        "FILE",
        "start from this file's size",
        |s, file| set(&mut s.reference, file),
    ),
    Opt::flag("-c --no-create", "create no file", |s| {
        s.never_creates = true
    }),
    Opt::flag("-o --io-blocks", "SIZE counts blocks of 4096 bytes", |s| {
        s.counts_blocks = true
    }),
];

impl Size {
    fn parse(text: &[u8]) -> Result<Self> {
        let (operator, number) = match text.trim_ascii_start() {
            [b'<' | b'>' | b'/' | b'%', b'+' | b'-', ..] => {
                return Err(Error::usage("multiple relative modifiers specified"));
            }
            [
                operator @ (b'+' | b'-' | b'<' | b'>' | b'/' | b'%'),
                number @ ..,
            ] => (Some(*operator), number),
            number => (None, number),
        };
        let invalid = || Error::new(format_args!("Invalid number: {}", quote_value(text)));
        let is_signed = matches!(operator, Some(b'+' | b'-'));
        if number.ends_with(b"b") || is_signed && !number.first().is_some_and(u8::is_ascii_digit) {
            return Err(invalid());
        }
        match parse_size(number, "Invalid number")? {
            amount if i64::try_from(amount).is_err() => {
                Err(Error::new("Value too large for defined data type").context(invalid()))
            }
            0 if matches!(operator, Some(b'/' | b'%')) => Err(Error::new("division by zero")),
            amount => Ok(Self { operator, amount }),
        }
    }

    fn apply(self, old: u64, unit: u64) -> Option<u64> {
        let amount = self.amount.checked_mul(unit)?;
        match self.operator {
            None => Some(amount),
            Some(b'+') => old.checked_add(amount),
            Some(b'-') => Some(old.saturating_sub(amount)),
            Some(b'<') => Some(old.min(amount)),
            Some(b'>') => Some(old.max(amount)),
            Some(b'/') => Some(old - old % amount),
            Some(_) => old.checked_next_multiple_of(amount),
        }
    }
}

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    let size = match (settings.size, &settings.reference) {
        (None, None) => Err("you must specify either ‘--size’ or ‘--reference’"),
        (Some(Size { operator: None, .. }), Some(_)) => {
            Err("you must specify a relative ‘--size’ with ‘--reference’")
        }
        (None, _) if settings.counts_blocks => {
            Err("‘--io-blocks’ was specified but ‘--size’ was not")
        }
        (size, _) => Ok(size.unwrap_or(Size {
            operator: Some(b'+'),
            amount: 0,
        })),
    }
    .map_err(Error::usage)?;
    expect_files(&files)?;
    let describe = |file| {
        cx.stat(file)
            .context(|| format!("cannot stat {}", quote(file)))
    };
    let reference = settings.reference.as_deref().map(describe).transpose()?;
    if let Some(name) = &settings.reference
        && reference.as_ref().is_some_and(Metadata::is_dir)
    {
        return Err(Errno::Invalid).context(|| format!("cannot get the size of {}", quote(name)));
    }
    each_operand(cx, &files, |name| {
        // Opening a pipe would wait for a reader.
        if cx
            .stat(name)
            .optional()?
            .is_some_and(|found| found.kind == Kind::Fifo)
        {
            return Err(Errno::NoDevice)
                .context(|| format!("cannot open {} for writing", quote(name)));
        }
        let file = match cx.open(
            name,
            if settings.never_creates {
                Open::WRITE.existing()
            } else {
                Open::WRITE
            },
        ) {
            Err(Error::Os(Errno::NotFound)) if settings.never_creates => return Ok(()),
            opened => opened.context(|| format!("cannot open {} for writing", quote(name)))?,
        };
        let old = reference.clone().map_or_else(|| file.metadata(), Ok)?.size;
        let new = size.apply(old, if settings.counts_blocks { IO_BLOCK } else { 1 });
        let new = new
            .filter(|&new| i64::try_from(new).is_ok())
            .ok_or_else(|| {
                Error::new(format_args!(
                    "overflow extending size of file {}",
                    quote(name)
                ))
            })?;
        file.set_len(new)
            .context(|| format!("failed to truncate {} at {new} bytes", quote(name)))
    })
}
