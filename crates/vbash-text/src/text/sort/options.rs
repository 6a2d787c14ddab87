//! The options of `sort`.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set, set_once};

use super::key::Key;

#[derive(Default)]
pub(in crate::text) struct Settings {
    pub(super) global: Key,
    pub(super) keys: Vec<Key>,
    pub(super) separator: Option<u8>,
    /// Quietly, and naming the first line that is out of order.
    pub(super) checks: [bool; 2],
    pub(super) merge: bool,
    pub(super) stable: bool,
    pub(super) unique: bool,
    pub(super) zero_terminated: bool,
    pub(super) output: Option<Vec<u8>>,
    pub(super) list: Option<Vec<u8>>,
    pub(super) random_source: Option<Vec<u8>>,
    pub(super) compressor: Option<Vec<u8>>,
    pub(super) debug: bool,
}

const METHOD_NAMES: &[(&str, u8)] = &[
    ("general-numeric", b'g'),
    ("human-numeric", b'h'),
    ("month", b'M'),
    ("numeric", b'n'),
    ("random", b'R'),
    ("version", b'V'),
];

pub(super) const OPTIONS: OptTable<Settings> = opt_table![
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
