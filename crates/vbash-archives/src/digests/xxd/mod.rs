//! `xxd`

mod dump;
mod revert;

use std::io::SeekFrom;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use self::revert::Writer;
use super::dump::split_c_number;
use super::limit_operands;

pub(super) static XXD: Tool<Settings> = Tool::new(
    "xxd",
    "[OPTION]... [INPUT [OUTPUT]]",
    "Make a hexadecimal dump, or reverse one",
    OPTIONS,
    run,
)
.options_first()
.rewrite(shorten_options);

const MAX_COLUMNS: usize = 256;

#[derive(Default)]
pub(super) struct Settings {
    style: Style,
    skips_zeros: bool,
    capitalizes: bool,
    columns: Option<usize>,
    group: Option<usize>,
    length: Option<u64>,
    name: Option<Vec<u8>>,
    shown_offset: Option<i64>,
    reverts: bool,
    decimal_addresses: bool,
    seek: Option<SeekFrom>,
    upper_case: bool,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Style {
    #[default]
    Hexadecimal,
    Bits,
    LittleEndian,
    Include,
    Plain,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-a", "print * for runs of lines of zeros", |s| {
        s.skips_zeros = !s.skips_zeros
    }),
    Opt::flag("-b", "print bits", |s| s.style = Style::Bits),
    Opt::flag("-e", "print little-endian words", |s| {
        s.style = Style::LittleEndian
    }),
    Opt::flag("-i", "print a C array", |s| s.style = Style::Include),
    Opt::flag("-p", "print plain digits", |s| s.style = Style::Plain),
    Opt::flag("-C", "name the array in capitals", |s| s.capitalizes = true),
    Opt::value("-n", "NAME", "name the array", |s, name| {
        set(&mut s.name, name)
    }),
    Opt::value("-c", "N", "bytes a line", |s, n| {
        set(
            &mut s.columns,
            usize::try_from(number(n)).map_err(|_| bad_columns())?,
        )
    }),
    Opt::value("-g", "N", "bytes a group", |s, n| {
        s.group = number(n).try_into().ok();
        Ok(())
    }),
    Opt::value("-l", "N", "stop after N bytes", |s, n| {
        set(&mut s.length, number(n) as u64)
    }),
    Opt::value("-o", "N", "add N to the addresses", |s, n| {
        set(&mut s.shown_offset, number(n))
    }),
    Opt::value(
        "-s",
        "[+][-]N",
        "start at byte N; + counts from here, and - backwards",
        |s, text| {
            set(
                &mut s.seek,
                match (text, number(text)) {
                    ([b'+', ..], offset) => SeekFrom::Current(offset),
                    ([b'-', ..], offset) => SeekFrom::End(offset),
                    (_, offset) => SeekFrom::Start(offset as u64),
                },
            )
        },
    ),
    Opt::flag("-d", "print addresses in decimal", |s| {
        s.decimal_addresses = true
    }),
    Opt::flag(
        "-r",
        "turn a dump into bytes, or patch a file with it",
        |s| s.reverts = true,
    ),
    Opt::flag("-u", "use capital digits", |s| s.upper_case = true),
    Opt::unsupported("-E", "EBCDIC is not implemented"),
];

/// xxd looks at an option's first letter alone: `-ps`, `-plain` and `--p` are all `-p`.
#[expect(clippy::ptr_arg, reason = "`Tool::rewrite` sets the signature")]
fn shorten_options(args: &mut Vec<Vec<u8>>) -> Result<()> {
    let mut args = args.iter_mut();
    while let Some(arg) = args
        .next()
        .filter(|arg| arg.starts_with(b"-") && !matches!(&arg[..], b"-" | b"--" | b"--help"))
    {
        let word = arg[if arg.starts_with(b"--") { 2 } else { 1 }..].to_vec();
        let is_spelled_out = ["col", "group", "len", "name", "off", "seek", "skip"]
            .iter()
            .any(|long| word.starts_with_str(long));
        *arg = match word[0] {
            b'h' => b"--help".into(),
            b'v' => b"--version".into(),
            _ if word.starts_with(b"cap") => b"-C".into(),
            letter if !b"cglnos".contains(&letter) => vec![b'-', letter],
            letter if word.len() == 1 || is_spelled_out => {
                args.next();
                vec![b'-', letter]
            }
            _ => [b"-", &word[..]].concat(),
        };
    }
    Ok(())
}

/// As lenient as `strtol`.
fn number(text: &[u8]) -> i64 {
    let text = text.strip_prefix(b"+").unwrap_or(text);
    let size = split_c_number(text.strip_prefix(b"-").unwrap_or(text), 10)
        .0
        .unwrap_or(0)
        .min(i64::MAX as u64) as i64;
    if text.starts_with(b"-") { -size } else { size }
}

fn bad_columns() -> Error {
    Error::new(format_args!(
        "invalid number of columns (max. {MAX_COLUMNS})."
    ))
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    limit_operands(&operands, 2)?;
    let columns = match (
        settings.style,
        settings.columns.filter(|&columns| columns > 0),
    ) {
        (Style::Plain, None) if settings.columns.is_some() => usize::MAX,
        (Style::Plain, given) => given.unwrap_or(30),
        (Style::Include, given) => given.unwrap_or(12),
        (_, Some(given)) if given > MAX_COLUMNS => return Err(bad_columns()),
        (Style::Bits, given) => given.unwrap_or(6),
        (_, given) => given.unwrap_or(16),
    };
    let [source, target] = [0, 1].map(|index| {
        operands
            .get(index)
            .map(Vec::as_slice)
            .filter(|&name| name != b"-")
    });
    let mut input = cx.input(source.unwrap_or(b"-")).map_err(|error| {
        error
            .context(source.unwrap_or_default().as_bstr())
            .with_status(2)
    })?;
    let cannot_open = |error: Error| {
        error
            .context(target.unwrap_or_default().as_bstr())
            .with_status(3)
    };
    let result = if settings.reverts {
        // It patches a file that exists.
        let out = match target {
            Some(name) => Output::new(cx.open(name, Open::WRITE).map_err(cannot_open)?),
            None => cx.out.clone(),
        };
        let reverted = revert(&settings, columns, &mut input, &out);
        out.flush().and(reverted)
    } else {
        let destination = Destination::open(cx, target).map_err(cannot_open)?;
        dump::dump(&settings, columns, source, &mut input, &destination.out)
            .and_then(|()| destination.finish())
    };
    result.map_err(|error| {
        if matches!(error, Error::Os(_)) {
            error.with_status(2)
        } else {
            error
        }
    })
}

fn revert(settings: &Settings, columns: usize, input: &mut Input, out: &Output) -> Result<()> {
    let shift = match settings.seek.unwrap_or(SeekFrom::Start(0)) {
        SeekFrom::Start(offset) => offset as i64,
        SeekFrom::Current(offset) | SeekFrom::End(offset) => offset,
    };
    let mut writer = Writer { out, position: 0 };
    match settings.style {
        Style::Hexadecimal => writer.revert_lines(input, shift, columns),
        Style::Plain => writer.revert_plain(input, shift),
        _ => Err(Error::new("Sorry, cannot revert this type of hexdump").with_status(255)),
    }
}
