//! `hexdump` and `hd`, as util-linux has them.

mod format;

use vbash_toolkit::format::{Float, Spec};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set};

use self::format::{Conversion, Item, Unit};
use super::dump::{
    CONTROL_NAMES, Joined, c_character, is_printable, little_endian, or_dot, parse_count,
    sign_extend,
};

pub(super) static HEXDUMP: Tool<Settings> = Tool::new(
    "hexdump",
    "[OPTION]... [FILE]...",
    "Show bytes in hexadecimal, or in a format of your own",
    OPTIONS,
    run,
);
pub(super) static HD: Tool<Settings> = HEXDUMP.alias("hd", "The same as hexdump -C");

#[derive(Default)]
pub(super) struct Settings {
    sources: Vec<Source>,
    length: Option<u64>,
    skip: Option<u64>,
    shows_repeats: bool,
}

/// Formats, one a line.
enum Source {
    Text(Vec<u8>),
    File(Vec<u8>),
}

const CANONICAL: &str = r#""%08_Ax\n"
    "%08_ax  " 8/1 "%02x " "  " 8/1 "%02x "
    "  |" 16/1 "%_p" "|\n""#;

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-b --one-byte-octal", "bytes in octal", |s| {
        s.add_row(r#"16/1 "%03o ""#)
    }),
    Opt::flag("-c --one-byte-char", "bytes as characters", |s| {
        s.add_row(r#"16/1 "%3_c ""#)
    }),
    Opt::flag("-C --canonical", "bytes in hexadecimal and as text", |s| {
        s.sources.push(Source::Text(CANONICAL.into()))
    }),
    Opt::flag("-d --two-bytes-decimal", "pairs in decimal", |s| {
        s.add_row(r#"8/2 "  %05u ""#)
    }),
    Opt::flag("-o --two-bytes-octal", "pairs in octal", |s| {
        s.add_row(r#"8/2 " %06o ""#)
    }),
    Opt::flag("-x --two-bytes-hex", "pairs in hexadecimal", |s| {
        s.add_row(r#"8/2 "   %04x ""#)
    }),
    Opt::value(
        "-e --format",
        "FORMAT",
        "such as '8/2 \"%04x \" \"\\n\"'",
        |s, text| push(&mut s.sources, Source::Text(text.replace("\n", " "))),
    ),
    Opt::value(
        "-f --format-file",
        "FILE",
        "read formats from here",
        |s, name| push(&mut s.sources, Source::File(name.into())),
    ),
    Opt::value("-n --length", "N", "show only N bytes", |s, n| {
        set(&mut s.length, count(n, "length")?)
    }),
    Opt::value("-s --skip", "N", "start after N bytes", |s, n| {
        set(&mut s.skip, count(n, "offset")?)
    }),
    Opt::flag("-v --no-squeezing", "show repeated lines, and no *", |s| {
        s.shows_repeats = true
    }),
    Opt::unsupported("-L --color", "colours are not implemented"),
];

fn count(text: &[u8], what: &str) -> Result<u64> {
    parse_count(text).ok_or_else(|| {
        Error::new(format_args!(
            "failed to parse {what}: '{}': Invalid argument",
            text.as_bstr()
        ))
    })
}

impl Settings {
    fn add_row(&mut self, unit: &str) {
        self.sources.push(Source::Text(
            format!("\"%07_Ax\\n\"\n\"%07_ax \" {unit} \"\\n\"").into(),
        ));
    }

    fn formats(&self, cx: &Context, lease: &mut Lease) -> Result<Vec<Vec<Unit>>> {
        let mut formats = Vec::new();
        for source in &self.sources {
            let text = match source {
                Source::Text(text) => Buffer::adopt(text.clone())?,
                Source::File(name) => cx
                    .read_file(name)
                    .context(|| format!("can't read {}", name.as_bstr()))?,
            };
            lease.grow(text.len().saturating_mul(size_of::<Item>()))?;
            for line in text
                .lines()
                .filter(|line| !line.trim_ascii_start().starts_with(b"#"))
            {
                formats.push(format::parse(line)?);
            }
        }
        Ok(formats)
    }
}

fn run(cx: &Context, mut settings: Settings, files: Operands) -> Result<()> {
    if cx.name() == "hd" {
        settings.sources.insert(0, Source::Text(CANONICAL.into()));
    } else if settings.sources.is_empty() {
        settings.add_row(r#"8/2 "%04x ""#);
    }
    let mut lease = Lease::new(0)?;
    let mut formats = settings.formats(cx, &mut lease)?;
    let block_size = fill_out(&mut formats);
    let mut input = Joined::new(cx, files, settings.length)?;
    if !input.has_opened_any {
        return Err(Error::new("all input file arguments failed"));
    }
    let mut address = if settings.length == Some(0) {
        0
    } else {
        input.skip(settings.skip.unwrap_or(0))?
    };
    let (mut block, mut previous, mut is_squeezing) = (Buffer::new(), Buffer::new(), false);
    while input.next_block(&mut block, block_size)? {
        let is_repeat = !settings.shows_repeats && block[..] == previous[..];
        if !is_repeat {
            formats.iter().try_for_each(|units| {
                print_block(units, &block, block.len() == block_size, address, &cx.out)
            })?;
        } else if !is_squeezing {
            cx.out.line(b"*")?;
        }
        (address, is_squeezing) = (address + block.len() as u64, is_repeat);
        std::mem::swap(&mut block, &mut previous);
    }
    for item in formats
        .iter()
        .flatten()
        .rfind(|unit| unit.is_final() && address > 0)
        .iter()
        .flat_map(|unit| &unit.items)
    {
        cx.out.write(&item.text)?;
        if item.size == 0 {
            convert(item, &[], address, &cx.out)?;
        }
    }
    Ok(())
}

fn units_size(units: &[Unit]) -> usize {
    units
        .iter()
        .map(|unit| unit.size().saturating_mul(unit.repeats.unwrap_or(1)))
        .fold(0, usize::saturating_add)
}

/// Repeats the last unit of each shorter format, and gives the size of the longest.
fn fill_out(formats: &mut [Vec<Unit>]) -> usize {
    let block_size = formats
        .iter()
        .map(|units| units_size(units))
        .max()
        .unwrap_or(0);
    for units in formats {
        let spare = block_size - units_size(units);
        if let Some(last) = units.last_mut().filter(|last| last.repeats.is_none()) {
            last.repeats = spare.checked_div(last.size()).map(|more| more + 1);
        }
    }
    block_size
}

fn print_block(
    units: &[Unit],
    block: &[u8],
    is_full: bool,
    address: u64,
    out: &Output,
) -> Result<()> {
    let mut offset = 0;
    for unit in units.iter().take_while(|unit| !unit.is_final()) {
        let repeats = unit.repeats.unwrap_or(1);
        for (item, round) in
            (1..=repeats).flat_map(|round| unit.items.iter().map(move |item| (item, round)))
        {
            tick()?;
            let ends_run = repeats > 1 && round == repeats && item.conversion == Conversion::None;
            let trims = ends_run && item.text.last().is_some_and(u8::is_ascii_whitespace);
            out.write(&item.text[..item.text.len() - usize::from(trims)])?;
            match block.get(offset..) {
                Some([]) if is_full => convert(item, &[], address + offset as u64, out)?,
                None | Some([]) => out.repeat(b' ', item.spec.width)?,
                Some(rest) => convert(
                    item,
                    &rest[..item.size.min(rest.len())],
                    address + offset as u64,
                    out,
                )?,
            }
            offset = offset.saturating_add(item.size);
        }
    }
    Ok(())
}

fn convert(item: &Item, bytes: &[u8], address: u64, mut out: &Output) -> Result<()> {
    let (spec, out, byte) = (item.spec, &mut out, bytes.first().copied().unwrap_or(0));
    match item.conversion {
        Conversion::None => Ok(()),
        Conversion::Address(base) | Conversion::FinalAddress(base) => {
            spec.unsigned(base, address, out)
        }
        Conversion::Integer(b'd' | b'i') => {
            spec.signed(sign_extend(little_endian(bytes), item.size), out)
        }
        Conversion::Integer(letter) => spec.unsigned(letter, little_endian(bytes), out),
        Conversion::Float(letter) => {
            let bits = little_endian(bytes);
            spec.float(
                letter,
                Float::from(if item.size == 4 {
                    f32::from_bits(bits as u32).into()
                } else {
                    f64::from_bits(bits)
                }),
                out,
            )
        }
        Conversion::Bytes => spec.padded(bytes, 1, out),
        Conversion::Printable => spec.padded(&[or_dot(byte)], 1, out),
        Conversion::Escaped => spec.text(c_character(&mut [0; 24], byte), out),
        Conversion::Named => match byte {
            b'\n' => spec.text(b"lf", out),
            0..b' ' => spec.text(CONTROL_NAMES[usize::from(byte)].as_bytes(), out),
            0x7f => spec.text(b"del", out),
            _ if is_printable(byte) => spec.padded(bytes, 1, out),
            _ => Spec {
                precision: None,
                ..spec
            }
            .unsigned(b'x', byte.into(), out),
        },
        Conversion::String => spec.text(&bytes[..bytes.find_byte(0).unwrap_or(bytes.len())], out),
    }
}
