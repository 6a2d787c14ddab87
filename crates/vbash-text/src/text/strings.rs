//! `strings`

use vbash_toolkit::format::Spec;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use super::{or_stdin, parse_within};

pub(super) static STRINGS: Tool<Settings> = Tool::new(
    "strings",
    "[OPTION]... [FILE]...",
    "Print the runs of printable characters in files",
    OPTIONS,
    run,
);

#[derive(Default)]
pub(super) struct Settings {
    shows_name: bool,
    shortest: Option<usize>,
    radix: Option<u8>,
    all_whitespace: bool,
    encoding: Option<u8>,
    separator: Option<Vec<u8>>,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-a --all",
        "scan the whole file, which is the default",
        |_| {},
    ),
    Opt::flag(
        "-f --print-file-name",
        "put the file's name before each",
        |s| s.shows_name = true,
    ),
    Opt::value(
        "-n --bytes",
        "N",
        "the least length; the default is 4",
        Settings::set_shortest,
    ),
    Opt::digits("the same as -n NUM", Settings::set_shortest),
    Opt::value(
        "-t --radix",
        "RADIX",
        "put the offset before each: o, d or x",
        |s, radix| {
            set(
                &mut s.radix,
                choose("--radix", radix, &[("o", b'o'), ("d", b'd'), ("x", b'x')])?,
            )
        },
    ),
    Opt::flag("-o", "the same as -t o", |s| s.radix = Some(b'o')),
    Opt::flag(
        "-w --include-all-whitespace",
        "newlines and returns are printable",
        |s| s.all_whitespace = true,
    ),
    Opt::value(
        "-e --encoding",
        "LETTER",
        "s or S (7 or 8 bits), b or l (16 bits), B or L (32 bits)",
        |s, name| match name {
            [letter] if b"sSblBL".contains(letter) => set(&mut s.encoding, *letter),
            _ => Err(Error::usage(format_args!(
                "invalid encoding {}",
                quote_value(name)
            ))),
        },
    ),
    Opt::value(
        "-s --output-separator",
        "TEXT",
        "put this after each",
        |s, text| set(&mut s.separator, text),
    ),
    Opt::unsupported("-d --data -T --target", "object files are not parsed"),
    Opt::unsupported("-U --unicode", "use -e S"),
];

impl Settings {
    fn set_shortest(&mut self, text: &[u8]) -> Result<()> {
        set(
            &mut self.shortest,
            parse_within(text, 1.., "invalid minimum string length")?,
        )
    }

    fn character_size(&self) -> usize {
        match self.encoding {
            Some(b'b' | b'l') => 2,
            Some(b'B' | b'L') => 4,
            _ => 1,
        }
    }

    fn printable(&self, unit: &[u8]) -> Option<u8> {
        let (&byte, high) = if matches!(self.encoding, Some(b'b' | b'B')) {
            unit.split_last()
        } else {
            unit.split_first()
        }?;
        let is_printable = match byte {
            b'\t' | b' '..=b'~' => true,
            b'\n'..=b'\r' => self.all_whitespace,
            _ => !byte.is_ascii() && self.encoding == Some(b'S'),
        };
        (is_printable && high.iter().all(|&byte| byte == 0)).then_some(byte)
    }
}

fn run(cx: &Context, settings: Settings, mut files: Operands) -> Result<()> {
    // As in binutils, a lone dash means -a.
    files.retain(|name| name != b"-");
    for name in or_stdin(&files) {
        let shown = if name == b"-" {
            b"{standard input}"
        } else {
            name
        };
        match cx
            .input(name)
            .and_then(|mut input| scan(&settings, shown, &mut input, &cx.out))
        {
            Err(Error::Os(Errno::NotFound)) => cx.report(Error::new(format_args!(
                "'{}': No such file",
                name.as_bstr()
            )))?,
            Err(error @ Error::Os(_)) => cx.report(error.context(name.as_bstr()))?,
            other => other?,
        }
    }
    Ok(())
}

fn scan(settings: &Settings, name: &[u8], input: &mut Input, out: &Output) -> Result<()> {
    let (size, mut offset, mut run) = (settings.character_size(), 0, Buffer::new());
    loop {
        tick()?;
        let unit = input.peek(size)?.get(..size);
        let (is_at_end, character) = (
            unit.is_none(),
            unit.and_then(|unit| settings.printable(unit)),
        );
        if let Some(byte) = character {
            run.push(byte)?;
        } else if run.len() >= settings.shortest.unwrap_or(4) {
            if settings.shows_name {
                out.write(&[name, b": "].concat())?;
            }
            if let Some(radix) = settings.radix {
                Spec {
                    width: 7,
                    ..Spec::default()
                }
                .unsigned(radix, (offset - run.len() * size) as u64, &mut &*out)?;
                out.byte(b' ')?;
            }
            out.write(&run)?;
            out.write(settings.separator.as_deref().unwrap_or(b"\n"))?;
        }
        if is_at_end {
            return Ok(());
        }
        // A wide string may start at any byte.
        let step = if character.is_some() { size } else { 1 };
        run.truncate(if character.is_some() { run.len() } else { 0 });
        input.consume(step);
        offset += step;
    }
}
