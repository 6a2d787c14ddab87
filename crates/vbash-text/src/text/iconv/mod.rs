//! `iconv`, as glibc has it.

pub(super) mod charset;
mod likeness;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use self::charset::{Charset, Decoded, MAX_LEN, NAMES};
use super::{or_stdin, output_to};

pub(super) static ICONV: Tool<Settings> =
    Tool::new("iconv", "[OPTION]... [FILE]...", "Convert text from one character set to another", OPTIONS, run).notes(
        "After the target, //TRANSLIT replaces the characters that it lacks, and //IGNORE drops them.\n\
         The East Asian sets follow the tables of web browsers, which differ from glibc's in a few symbols.",
    );

const BYTE_ORDER_MARK: char = '\u{feff}';

#[derive(Default)]
pub(super) struct Settings {
    from: Option<Vec<u8>>,
    to: Option<Vec<u8>>,
    output: Option<Vec<u8>>,
    omits_invalid: bool,
    lists: bool,
    verbose: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("-f --from-code", "NAME", "the input's set", |s, name| {
        set(&mut s.from, name)
    }),
    Opt::value("-t --to-code", "NAME", "the output's set", |s, name| {
        set(&mut s.to, name)
    }),
    Opt::flag("-c", "drop what cannot be converted", |s| {
        s.omits_invalid = true
    }),
    Opt::flag("-l --list", "list the sets", |s| s.lists = true),
    Opt::value("-o --output", "FILE", "write to this file", |s, file| {
        set(&mut s.output, file)
    }),
    Opt::flag("-s --silent", "has no effect", |_| {}),
    Opt::flag("--verbose", "name each file", |s| s.verbose = true),
];

/// The set, and the flags after its name.
fn parse_name(cx: &Context, given: Option<&[u8]>, direction: &str) -> Result<(Charset, String)> {
    let given = given.unwrap_or_default().to_str_lossy();
    let (name, flags) = given.split_once("//").unwrap_or((&given, ""));
    let of_locale = if cx.is_utf8() {
        Charset::Utf8
    } else {
        Charset::Ascii
    };
    let charset = if name.is_empty() {
        Some(of_locale)
    } else {
        Charset::named(name)
    };
    let unknown = || {
        Error::usage(format_args!(
            "conversion {direction} `{name}' is not supported"
        ))
    };
    Ok((charset.ok_or_else(unknown)?, flags.to_ascii_uppercase()))
}

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    if settings.lists {
        return NAMES
            .split(' ')
            .try_for_each(|name| writeln!(cx.out, "{name}//"));
    }
    let (from, _) = parse_name(cx, settings.from.as_deref(), "from")?;
    let (to, flags) = parse_name(cx, settings.to.as_deref(), "to")?;
    let (drops, transliterates) = (
        settings.omits_invalid || flags.contains("IGNORE"),
        flags.contains("TRANSLIT"),
    );
    let mut converter = Converter {
        to,
        drops,
        transliterates,
        has_dropped: false,
        converted: Buffer::new(),
    };
    // A file gets its content at the end, so that it may be the input too.
    let output = settings.output.as_deref().filter(|&name| name != b"-");
    for name in or_stdin(&files) {
        if settings.verbose && !files.is_empty() {
            cx.write_stderr(&[name, b":\n"].concat())?;
        }
        let opened = cx
            .input(name)
            .context(|| format!("cannot open input file `{}'", name.as_bstr()));
        let Some(mut input) = cx.attempt(opened)? else {
            continue;
        };
        let result = converter.convert(from, &mut input, output.is_none().then_some(&cx.out));
        if result.is_err() || converter.has_dropped && !settings.omits_invalid {
            cx.report(
                result
                    .err()
                    .unwrap_or_else(|| illegal_at(input.total_read())),
            )?;
            break;
        }
    }
    if let Some(name) = output
        && cx.status() != 0
        && is_an_input(cx, name, &files)?
    {
        // Half a conversion must not take the place of the only copy.
        return Ok(());
    }
    let destination = output_to(cx, output)?;
    destination.out.write(&converter.converted)?;
    destination.finish()
}

fn is_an_input(cx: &Context, name: &[u8], files: &[Vec<u8>]) -> Result<bool> {
    let Some(output) = cx.stat(name).optional()? else {
        return Ok(false);
    };
    for file in or_stdin(files) {
        let path: &[u8] = if file == b"-" { b"/dev/stdin" } else { file };
        let input = cx.stat(path).optional()?;
        if input.is_some_and(|input| input.is_same_file(&output)) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn illegal_at(position: u64) -> Error {
    Error::new(format_args!(
        "illegal input sequence at position {position}"
    ))
}

struct Converter {
    to: Charset,
    drops: bool,
    transliterates: bool,
    has_dropped: bool,
    converted: Buffer,
}

impl Converter {
    fn convert(
        &mut self,
        mut from: Charset,
        input: &mut Input,
        out: Option<&Output>,
    ) -> Result<()> {
        if let Charset::Wide {
            size,
            is_big_endian: None,
        } = from
        {
            let start = input.peek(size)?;
            let is_mark = |order: &Charset| {
                matches!(order.decode(start), Decoded::Character(BYTE_ORDER_MARK, _))
            };
            if let Some(marked) = [true, false]
                .map(|big| Charset::Wide {
                    size,
                    is_big_endian: Some(big),
                })
                .into_iter()
                .find(is_mark)
            {
                from = marked;
                input.consume(size);
            }
        }
        if matches!(
            self.to,
            Charset::Wide {
                is_big_endian: None,
                ..
            }
        ) && !input.peek(1)?.is_empty()
        {
            self.put(BYTE_ORDER_MARK)?;
        }
        while !input
            .peek(MAX_LEN)
            .context(|| "error while reading the input")?
            .is_empty()
        {
            let result = self.convert_buffered(from, input);
            if let Some(out) = out {
                out.write(&self.converted)?;
                self.converted.clear();
            }
            result?;
        }
        Ok(())
    }

    /// Converts at least one character, and stops where the next may be cut short.
    fn convert_buffered(&mut self, from: Charset, input: &mut Input) -> Result<()> {
        loop {
            tick()?;
            let (is_converted, len) = match from.decode(input.buffered()) {
                Decoded::Character(c, len) => (
                    self.put(c)? || self.transliterates && self.put_likeness(c)?,
                    len,
                ),
                Decoded::Invalid(len) => (false, len),
                Decoded::Incomplete => {
                    return Err(Error::new(
                        "incomplete character or shift sequence at end of buffer",
                    ));
                }
            };
            if !is_converted && !self.drops {
                return Err(illegal_at(
                    input.total_read() - input.buffered().len() as u64,
                ));
            }
            self.has_dropped |= !is_converted;
            input.consume(len);
            if input.buffered().len() < MAX_LEN {
                return Ok(());
            }
        }
    }

    fn put(&mut self, c: char) -> Result<bool> {
        let mut bytes = [0; 2 * MAX_LEN];
        let Some(len) = self.to.encode(c, &mut bytes) else {
            return Ok(false);
        };
        self.converted
            .extend_from_slice(&bytes[..len])
            .map(|()| true)
    }

    fn put_likeness(&mut self, c: char) -> Result<bool> {
        likeness::likeness(c)
            .chars()
            .try_fold(true, |_, part| self.put(part))
    }
}
