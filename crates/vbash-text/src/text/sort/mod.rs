//! `sort`

mod debug;
mod key;
mod order;
mod table;
mod traditional;

use std::sync::Arc;

use vbash_toolkit::framework::listed_files;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set, set_once};

use self::key::Key;
use self::order::Method;
use self::table::{Row, Table};
use super::{terminator, without_terminator};

pub(super) static SORT: Tool<Settings> =
    Tool::new("sort", "[OPTION]... [FILE]...", "Sort lines", OPTIONS, run)
        .failure_status(2)
        .rewrite(traditional::rewrite)
        .notes("The whole input is held in memory, with -m and -c too.");

#[derive(Default)]
pub(super) struct Settings {
    global: Key,
    keys: Vec<Key>,
    separator: Option<u8>,
    /// Quietly, and naming the first line that is out of order.
    checks: [bool; 2],
    merge: bool,
    stable: bool,
    unique: bool,
    zero_terminated: bool,
    output: Option<Vec<u8>>,
    list: Option<Vec<u8>>,
    random_source: Option<Vec<u8>>,
    compressor: Option<Vec<u8>>,
    debug: bool,
}

const METHOD_NAMES: &[(&str, u8)] = &[
    ("general-numeric", b'g'),
    ("human-numeric", b'h'),
    ("month", b'M'),
    ("numeric", b'n'),
    ("random", b'R'),
    ("version", b'V'),
];

const OPTIONS: &[Opt<Settings>] = &[
    Opt::flag(
        "-b --ignore-leading-blanks",
        "skip blanks before a key",
        |s| s.global.apply(b'b'),
    ),
    Opt::flag(
        "-d --dictionary-order",
        "look at blanks, letters and digits only",
        |s| s.global.apply(b'd'),
    ),
    Opt::flag("-f --ignore-case", "ignore case", |s| s.global.apply(b'f')),
    Opt::flag(
        "-g --general-numeric-sort",
        "compare as floating-point numbers",
        |s| s.global.apply(b'g'),
    ),
    Opt::flag(
        "-h --human-numeric-sort",
        "compare sizes such as 2K and 1G",
        |s| s.global.apply(b'h'),
    ),
    Opt::flag(
        "-i --ignore-nonprinting",
        "look at printable bytes only",
        |s| s.global.apply(b'i'),
    ),
    Opt::flag("-M --month-sort", "compare names of months", |s| {
        s.global.apply(b'M')
    }),
    Opt::flag("-n --numeric-sort", "compare as decimal numbers", |s| {
        s.global.apply(b'n')
    }),
    Opt::flag(
        "-R --random-sort",
        "shuffle, keeping equal keys together",
        |s| s.global.apply(b'R'),
    ),
    Opt::flag("-r --reverse", "reverse the order", |s| {
        s.global.apply(b'r')
    }),
    Opt::flag(
        "-V --version-sort",
        "compare version numbers within text",
        |s| s.global.apply(b'V'),
    ),
    Opt::value(
        "--sort",
        "METHOD",
        "one of the above, by name",
        |s, name| {
            choose("--sort", name, METHOD_NAMES)
                .map(|letter| s.global.apply(letter))
                .map_err(|error| error.with_status(1))
        },
    ),
    Opt::value(
        "-k --key",
        "F[.C][OPTS][,F[.C][OPTS]]",
        "sort by this part of the line",
        |s, spec| push(&mut s.keys, Key::parse(spec)?),
    ),
    Opt::value(
        "-t --field-separator",
        "BYTE",
        "what separates fields; by default they start at blanks",
        |s, text| match text {
            [] => Err(Error::new("empty tab")),
            [byte] => set_once(&mut s.separator, *byte, "incompatible tabs"),
            b"\\0" => set_once(&mut s.separator, 0, "incompatible tabs"),
            _ => Err(Error::new(format_args!(
                "multi-character tab {}",
                quote_value(text)
            ))),
        },
    ),
    Opt::optional_long(
        "-c --check",
        "quiet",
        "only check that the input is sorted",
        |s, how| {
            let choices = [
                ("quiet", false),
                ("silent", false),
                ("diagnose-first", true),
            ];
            choose("--check", how.unwrap_or(b"diagnose-first"), &choices)
                .map(|diagnoses| s.checks[usize::from(diagnoses)] = true)
        },
    ),
    Opt::flag("-C", "the same as --check=quiet", |s| s.checks[0] = true),
    Opt::flag("-m --merge", "merge files that are sorted", |s| {
        s.merge = true
    }),
    Opt::flag(
        "-s --stable",
        "keep lines with equal keys in their order",
        |s| s.stable = true,
    ),
    Opt::flag(
        "-u --unique",
        "print the first of the lines with equal keys",
        |s| s.unique = true,
    ),
    Opt::flag("-z --zero-terminated", "lines end with NUL", |s| {
        s.zero_terminated = true
    }),
    Opt::value(
        "-o --output",
        "FILE",
        "write to this file, which may be an input",
        |s, file| set_once(&mut s.output, file, "multiple output files specified"),
    ),
    Opt::value(
        "--files0-from",
        "FILE",
        "read NUL-terminated file names from here",
        |s, file| set(&mut s.list, file),
    ),
    Opt::value(
        "--random-source",
        "FILE",
        "seed -R from this file",
        |s, file| {
            set_once(
                &mut s.random_source,
                file,
                "multiple random sources specified",
            )
        },
    ),
    Opt::flag("--debug", "underline what each key compares", |s| {
        s.debug = true
    }),
    // No temporary file is used, so these are only checked.
    Opt::value(
        "-T --temporary-directory",
        "DIR",
        "has no effect",
        |_, _| Ok(()),
    ),
    Opt::value("-S --buffer-size", "SIZE", "has no effect", |_, size| {
        let number = size.strip_suffix(b"%").unwrap_or(size);
        parse_size(number, "invalid -S argument").map(drop)
    }),
    Opt::value("--parallel", "N", "has no effect", |_, count| {
        require_at_least(1, count, "invalid --parallel argument")
    }),
    Opt::value("--batch-size", "N", "has no effect", |_, count| {
        require_at_least(2, count, "invalid --batch-size argument")
    }),
    Opt::value(
        "--compress-program",
        "PROGRAM",
        "has no effect",
        |s, program| {
            set_once(
                &mut s.compressor,
                program,
                "multiple compress programs specified",
            )
        },
    ),
];

fn require_at_least(least: u32, count: &[u8], complaint: &str) -> Result<()> {
    if parse_number::<u32>(count, complaint)? < least {
        return Err(Error::new(format_args!(
            "{complaint} {}: the minimum is {least}",
            quote_value(count)
        )));
    }
    Ok(())
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    let mut files = settings.list.as_ref().map_or_else(
        || Buffer::adopt(operands.clone()),
        |list| listed_files(cx, list, &operands),
    )?;
    if let Some(list) = settings.list.as_ref().filter(|_| files.is_empty()) {
        return Err(Error::new(format_args!("no input from {}", quote(list))));
    }
    if settings.list.is_some() && files.iter().any(|name| name == b"-") {
        return Err(Error::new(
            "when reading file names from stdin, no file name of '-' allowed",
        ));
    }
    if files.is_empty() {
        files.push(b"-".into())?;
    }
    let check_letter = check_letter(&settings, &files)?;
    if settings.debug && (check_letter.is_some() || settings.output.is_some()) {
        let letter = check_letter.unwrap_or('o');
        return Err(Error::new(format_args!(
            "options '-{letter} --debug' are incompatible"
        )));
    }
    let keys = keys(cx, &settings)?;
    let end = terminator(settings.zero_terminated);
    let (text, line_counts) = read(cx, &files, end)?;
    let (table, rows, mut lease) = Table::new(
        text,
        end,
        keys.clone(),
        settings.separator,
        line_counts.iter().sum(),
    )?;
    if let Some(letter) = check_letter {
        return check(
            cx,
            &table,
            &rows,
            settings.unique,
            Some(&files[0][..]).filter(|_| letter == 'c'),
        );
    }
    let table = Arc::new(table);
    let parts = if settings.merge {
        [rows, Vec::new()]
    } else {
        table.sort(rows, &mut lease)?
    };
    let name = settings.output.as_deref();
    let destination = Destination::open(cx, name)
        .context(|| format!("open failed: {}", quote_if_needed(name.unwrap_or_default())))?;
    let out = &destination.out;
    let mut previous = None;
    let mut print = |row: Row| match previous.replace(row) {
        Some(previous) if settings.unique && table.compare(previous, row).is_eq() => Ok(()),
        _ if settings.debug => {
            let line = without_terminator(table.record(row), end);
            debug::annotate(line, &keys, settings.separator, out)
        }
        _ => out.write(table.record(row)),
    };
    if settings.merge {
        table.merge(
            line_counts
                .iter()
                .scan(&parts[0][..], |rest, &count| rest.split_off(..count))
                .collect(),
            print,
        )?;
    } else {
        parts.iter().flatten().try_for_each(|&row| print(row))?;
    }
    destination.finish()
}

/// `c` or `C`, if the input is only checked.
fn check_letter(settings: &Settings, files: &[Vec<u8>]) -> Result<Option<char>> {
    let letter = match settings.checks {
        [false, false] => return Ok(None),
        [true, true] => return Err(Error::new("options '-cC' are incompatible")),
        [is_quiet, _] => {
            if is_quiet {
                'C'
            } else {
                'c'
            }
        }
    };
    match files.get(1) {
        Some(extra) => Err(Error::new(format_args!(
            "extra operand {} not allowed with -{letter}",
            quote(extra)
        ))),
        None if settings.output.is_some() => Err(Error::new(format_args!(
            "options '-{letter}o' are incompatible"
        ))),
        None => Ok(Some(letter)),
    }
}

fn keys(cx: &Context, settings: &Settings) -> Result<Vec<Key>> {
    let given = if settings.keys.is_empty() {
        &[Key::default()]
    } else {
        &settings.keys[..]
    };
    let mut keys = given
        .iter()
        .map(|key| key.inheriting(settings.global))
        .collect::<Result<Vec<_>>>()?;
    if keys.iter().any(|key| key.order.method == Method::Random) {
        let salt = salt(cx, settings)?;
        for key in &mut keys {
            if key.order.method == Method::Random {
                key.order.salt = salt;
            }
        }
    }
    // The last resort, for lines whose keys are equal.
    let is_shown = settings.debug && !settings.keys.is_empty();
    let is_needed = is_shown || !keys.iter().any(Key::is_plain);
    if is_needed && !settings.stable && !settings.unique {
        keys.push(Key::plain(settings.global.order.reverse));
    }
    Ok(keys)
}

/// All the files' lines, each with its terminator, and how many each file has.
fn read(cx: &Context, files: &[Vec<u8>], terminator: u8) -> Result<(Buffer, Vec<usize>)> {
    let (mut text, mut line_counts) = (Buffer::new(), Vec::new());
    for name in files {
        let mut input = cx
            .input(name)
            .context(|| format!("cannot read: {}", quote_if_needed(name)))?;
        let mut count = 0;
        text.reserve(
            input
                .file()
                .metadata()
                .optional()?
                .filter(Metadata::is_file)
                .map_or(0, |file| file.size as usize),
        )?;
        while let Some(chunk) = input
            .chunk()
            .context(|| format!("read failed: {}", quote_if_needed(name)))?
        {
            text.extend_from_slice(chunk)?;
            count += bytecount::count(chunk, terminator);
        }
        if text.last().is_some_and(|&last| last != terminator) {
            text.push(terminator)?;
            count += 1;
        }
        line_counts.push(count);
    }
    Ok((text, line_counts))
}

fn check(
    cx: &Context,
    table: &Table,
    rows: &[Row],
    is_strict: bool,
    name_to_blame: Option<&[u8]>,
) -> Result<()> {
    for (pair, number) in rows.windows(2).zip(2u64..) {
        let ordering = table.compare(pair[0], pair[1]);
        if ordering.is_gt() || is_strict && ordering.is_eq() {
            cx.set_status(1);
            let place = format!(":{number}: disorder: ");
            return name_to_blame.map_or(Ok(()), |name| {
                cx.write_stderr(
                    &[b"sort: ", name, place.as_bytes(), table.record(pair[1])].concat(),
                )
            });
        }
    }
    Ok(())
}

fn salt(cx: &Context, settings: &Settings) -> Result<order::Salt> {
    let mut bytes = [0; 16];
    match &settings.random_source {
        Some(name) => {
            let file = cx.open(name, Open::READ);
            let mut source = Input::new(file.context(|| quote_if_needed(name))?);
            let start = source.peek(bytes.len()).context(|| quote_if_needed(name))?;
            let too_short = || Error::new("end of file").context(quote_value(name));
            bytes = *start.first_chunk().ok_or_else(too_short)?;
        }
        None => cx.fill_random(&mut bytes)?,
    }
    Ok(order::Salt {
        bytes,
        ends_with_nul: cx.is_utf8(),
    })
}
