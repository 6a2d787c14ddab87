//! `od`

mod format;

use vbash_toolkit::framework::prelude::*;

use self::format::Format;
use super::dump::{
    Joined, digits, is_printable, little_endian, or_dot, parse_count, split_c_number,
};
use super::limit_operands;

pub(super) static OD: Tool<Settings> = Tool::new(
    "od",
    "[OPTION]... [FILE]...\n[-abcdfilosx]... [FILE] [[+]OFFSET[.][b]]",
    "Dump files in octal and other formats",
    OPTIONS,
    run,
)
.notes("TYPE is a, c, or one of d, o, u, x and f with a size in bytes; a z after it adds the text.\nThere is no long double type.");

#[derive(Default)]
pub(super) struct Settings {
    types: Vec<Vec<u8>>,
    radix: Radix,
    is_big_endian: bool,
    skip: u64,
    limit: Option<u64>,
    shortest_string: Option<u64>,
    shows_duplicates: bool,
    width: Option<usize>,
    is_traditional: bool,
    /// An option was given that rules out an offset among the operands.
    is_modern: bool,
    /// The address that the first byte is also said to have.
    label: Option<u64>,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Radix {
    #[default]
    Octal,
    Decimal,
    Hex,
    Hidden,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-A --address-radix",
        "RADIX",
        "show offsets in d, o or x, or n for none",
        |s, radix| {
            s.modern().radix = match radix.first().copied().unwrap_or_default() {
                b'd' => Radix::Decimal,
                b'o' => Radix::Octal,
                b'x' => Radix::Hex,
                b'n' => Radix::Hidden,
                other => {
                    let problem = format!("invalid output address radix '{}'", char::from(other));
                    return Err(Error::new(format_args!(
                        "{problem}; it must be one character from [doxn]"
                    )));
                }
            };
            Ok(())
        },
    ),
    Opt::value(
        "--endian",
        "ORDER",
        "read numbers as big or little endian",
        |s, order| {
            choose("--endian", order, &[("little", false), ("big", true)])
                .map(|is_big| s.is_big_endian = is_big)
        },
    ),
    Opt::value(
        "-j --skip-bytes",
        "BYTES",
        "skip this much input",
        |s, bytes| count("-j", bytes).map(|bytes| s.modern().skip = bytes),
    ),
    Opt::value(
        "-N --read-bytes",
        "BYTES",
        "dump no more than this",
        |s, bytes| count("-N", bytes).map(|bytes| s.modern().limit = Some(bytes)),
    ),
    Opt::value(
        "-S",
        "BYTES",
        "print strings of at least this length",
        |s, bytes| count("-S", bytes).map(|bytes| s.modern().shortest_string = Some(bytes)),
    ),
    Opt::optional(
        "--strings",
        "BYTES",
        "the same as -S; 3 by default",
        |s, bytes| {
            count("--strings", bytes.unwrap_or(b"3"))
                .map(|bytes| s.modern().shortest_string = Some(bytes))
        },
    ),
    Opt::value(
        "-t --format",
        "TYPE",
        "add an output format",
        |s, format| {
            s.modern().types.push(format.to_vec());
            Ok(())
        },
    ),
    Opt::flag(
        "-v --output-duplicates",
        "do not fold repeated lines into *",
        |s| s.modern().shows_duplicates = true,
    ),
    Opt::optional(
        "-w --width",
        "BYTES",
        "bytes a line; 32 if not said",
        |s, bytes| {
            count("-w", bytes.unwrap_or(b"32"))
                .map(|bytes| s.modern().width = bytes.try_into().ok())
        },
    ),
    Opt::flag(
        "--traditional",
        "accept an offset and a label after the file",
        |s| s.is_traditional = true,
    ),
    Opt::flag("-a", "named characters: -t a", |s| s.add("a")),
    Opt::flag("-b", "octal bytes: -t o1", |s| s.add("o1")),
    Opt::flag("-c", "characters and escapes: -t c", |s| s.add("c")),
    Opt::flag("-d", "unsigned 2-byte units: -t u2", |s| s.add("u2")),
    Opt::flag("-D", "", |s| s.add("u4")),
    Opt::flag("-f", "floats: -t f4", |s| s.add("f4")),
    Opt::flag("-F -e", "", |s| s.add("f8")),
    Opt::flag("-i", "signed 4-byte units: -t d4", |s| s.add("d4")),
    Opt::flag("-l -I -L", "signed 8-byte units: -t d8", |s| s.add("d8")),
    Opt::flag("-o -B", "octal 2-byte units: -t o2", |s| s.add("o2")),
    Opt::flag("-O", "", |s| s.add("o4")),
    Opt::flag("-s", "signed 2-byte units: -t d2", |s| s.add("d2")),
    Opt::flag("-x -h", "hexadecimal 2-byte units: -t x2", |s| s.add("x2")),
    Opt::flag("-X -H", "", |s| s.add("x4")),
];

fn count(option: &str, text: &[u8]) -> Result<u64> {
    let problem = if text.first().is_some_and(u8::is_ascii_digit) {
        "invalid suffix in"
    } else {
        "invalid"
    };
    parse_count(text)
        .ok_or_else(|| Error::new(format_args!("{problem} {option} argument {}", quote(text))))
}

/// An operand such as `+20`, which is octal, `0x10` or `2b`.
fn traditional_offset(text: &[u8]) -> Option<u64> {
    match split_c_number(
        text.strip_prefix(b"+").unwrap_or(text),
        if text.contains(&b'.') { 10 } else { 8 },
    ) {
        (number, b"" | b".") => number,
        (number, b"b" | b".b") => number?.checked_mul(512),
        (number, b"B" | b".B") => number?.checked_mul(1024),
        _ => None,
    }
}

impl Settings {
    fn modern(&mut self) -> &mut Self {
        self.is_modern = true;
        self
    }

    fn add(&mut self, format: &str) {
        self.types.push(format.into());
    }

    fn take_offsets(&mut self, files: &mut Operands) -> Result<()> {
        let mut pop_offset = || {
            files
                .last()
                .and_then(|last| traditional_offset(last))
                .inspect(|_| drop(files.pop()))
        };
        if self.is_traditional {
            match (pop_offset(), pop_offset()) {
                (label @ Some(_), Some(skip)) => (self.skip, self.label) = (skip, label),
                (skip, _) => self.skip = skip.unwrap_or(self.skip),
            }
            return limit_operands(files, 1);
        }
        let ends_in_offset = match &files[..] {
            [only] => only.starts_with(b"+"),
            [_, _] => true,
            _ => false,
        };
        if let Some(skip) = files
            .last()
            .and_then(|last| traditional_offset(last))
            .filter(|_| ends_in_offset && !self.is_modern)
        {
            self.skip = skip;
            files.pop();
        }
        Ok(())
    }

    fn append_address(&self, address: u64, line: &mut Buffer) -> Result<()> {
        let append = |address, radix, line: &mut Buffer| match radix {
            Radix::Octal => line.extend_from_slice(digits::<8>(&mut [0; 24], address, 7)),
            Radix::Decimal => line.extend_from_slice(digits::<10>(&mut [0; 24], address, 7)),
            Radix::Hex => line.extend_from_slice(digits::<16>(&mut [0; 24], address, 6)),
            Radix::Hidden => Ok(()),
        };
        append(address, self.radix, line)?;
        let Some(label) = self.label else {
            return Ok(());
        };
        let (opening, radix) = if self.radix == Radix::Hidden {
            ("(", Radix::Octal)
        } else {
            (" (", self.radix)
        };
        line.extend_from_slice(opening.as_bytes())?;
        append((address - self.skip).wrapping_add(label), radix, line)?;
        line.push(b')')
    }
}

fn run(cx: &Context, mut settings: Settings, mut files: Operands) -> Result<()> {
    let mut formats = Vec::new();
    settings
        .types
        .iter()
        .try_for_each(|text| format::parse(text, &mut formats))?;
    if formats.is_empty() {
        format::parse(b"o2", &mut formats)?;
    } else if settings.shortest_string.is_some() {
        return Err(Error::new("no type may be specified when dumping strings"));
    }
    settings.take_offsets(&mut files)?;
    let mut input = Joined::new(cx, files, settings.limit)?;
    if !input.has_opened_any {
        return Ok(());
    }
    if input.skip(settings.skip)? < settings.skip {
        return Err(Error::new("cannot skip past end of combined input"));
    }
    let unit = formats.iter().map(|format| format.size).max().unwrap_or(1);
    let mut width = settings.width.unwrap_or(16);
    if width == 0 || !width.is_multiple_of(unit) {
        cx.warn(format_args!(
            "warning: invalid width {width}; using {unit} instead"
        ))?;
        width = unit;
    }
    match settings.shortest_string {
        Some(shortest) => dump_strings(&settings, shortest, &mut input, &cx.out),
        None => dump(&settings, &formats, width, &mut input, &cx.out),
    }
}

fn dump(
    settings: &Settings,
    formats: &[Format],
    width: usize,
    input: &mut Joined,
    out: &Output,
) -> Result<()> {
    let (mut block, mut previous, mut line) = (Buffer::new(), Buffer::new(), Buffer::new());
    block.reserve(width)?;
    let row_columns = formats
        .iter()
        .map(|format| (format.width + 1) * (width / format.size))
        .max()
        .unwrap_or(0);
    let indent = match settings.radix {
        Radix::Hidden if settings.label.is_none() => 0,
        Radix::Hex => 6,
        _ => 7,
    };
    let (mut address, mut is_folding) = (settings.skip, false);
    while input.next_block(&mut block, width)? {
        let was_folding = std::mem::replace(
            &mut is_folding,
            !settings.shows_duplicates && *block == *previous,
        );
        if is_folding && !was_folding {
            out.line(b"*")?;
        }
        for (row, format) in formats.iter().enumerate().filter(|_| !is_folding) {
            line.clear();
            if row == 0 {
                settings.append_address(address, &mut line)
            } else {
                line.resize(indent, b' ')
            }?;
            append_row(
                format,
                &block,
                settings.is_big_endian,
                (width / format.size, row_columns),
                &mut line,
            )?;
            out.line(&line)?;
        }
        address += block.len() as u64;
        std::mem::swap(&mut block, &mut previous);
    }
    line.clear();
    settings.append_address(address, &mut line)?;
    if line.is_empty() {
        Ok(())
    } else {
        out.line(&line)
    }
}

/// Spreads the fields evenly over `columns`, so that rows of different formats line up.
fn append_row(
    format: &Format,
    block: &[u8],
    is_big_endian: bool,
    (fields, columns): (usize, usize),
    line: &mut Buffer,
) -> Result<()> {
    let end = line.len() + columns;
    let even_share = columns.is_multiple_of(fields).then(|| columns / fields);
    let columns_of_last =
        |count: usize| (columns as u128 * count as u128 / fields as u128) as usize;
    for (index, bytes) in block.chunks(format.size).enumerate() {
        tick()?;
        let number = little_endian(bytes);
        let number = if is_big_endian {
            number.swap_bytes() >> (64 - format.size * 8)
        } else {
            number
        };
        let share = even_share.unwrap_or_else(|| {
            columns_of_last(fields - index) - columns_of_last(fields - index - 1)
        });
        format.append(number, share, line)?;
    }
    if format.shows_text {
        line.resize(end, b' ')?;
        line.extend_from_slice(b"  >")?;
        block.iter().try_for_each(|&byte| line.push(or_dot(byte)))?;
        line.push(b'<')?;
    }
    Ok(())
}

/// Prints each long enough run of printable bytes that a NUL ends.
fn dump_strings(
    settings: &Settings,
    shortest: u64,
    input: &mut Joined,
    out: &Output,
) -> Result<()> {
    let (mut block, mut text, mut line) = (Buffer::new(), Buffer::new(), Buffer::new());
    let mut address = settings.skip;
    while input.next_block(&mut block, 4096)? {
        for &byte in block.iter() {
            if byte == 0 && text.len() as u64 >= shortest {
                line.clear();
                settings.append_address(address - text.len() as u64, &mut line)?;
                line.resize(line.len() + usize::from(!line.is_empty()), b' ')?;
                out.write(&line)?;
                out.line(&text)?;
            }
            if is_printable(byte) {
                text.push(byte)?;
            } else {
                text.clear();
            }
            address += 1;
        }
    }
    Ok(())
}
