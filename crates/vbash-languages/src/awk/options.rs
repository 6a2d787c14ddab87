//! The command line.

use vbash_toolkit::format::shown;
use vbash_toolkit::framework::prelude::*;

use super::mode::{Dialect, Lint, Mode};
use super::syntax::Part;

#[derive(Default)]
pub(super) struct Settings {
    pub(super) command_line: Vec<Vec<u8>>,
    pub(super) parts: Vec<Part>,
    pub(super) assignments: Vec<Vec<u8>>,
    pub(super) mode: Mode,
    pub(super) counts_bytes: bool,
    /// `-Ft`, which means a tab to the traditional awk.
    pub(super) separates_by_t: bool,
}

impl Settings {
    fn add(&mut self, part: Part) -> Result<()> {
        self.parts.push(part);
        Ok(())
    }
}

pub(super) const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value("-F --field-separator", "FS", "set FS", |s, separator| {
        s.separates_by_t = separator == b"t";
        s.assignments.push([b"FS=", separator].concat());
        Ok(())
    }),
    Opt::value(
        "-v --assign",
        "NAME=VALUE",
        "set a variable before BEGIN",
        |s, assignment| {
            if !assignment.contains(&b'=') {
                return Err(Error::usage(format_args!(
                    "`{}' argument to `-v' not in `var=value' form",
                    shown(assignment)
                )));
            }
            s.assignments.push(assignment.to_vec());
            Ok(())
        },
    ),
    Opt::value(
        "-f --file",
        "FILE",
        "add a file to the program",
        |s, path| s.add(Part::File(path.to_vec())),
    ),
    Opt::value(
        "-E --exec",
        "FILE",
        "as -f, but no option or assignment follows",
        |s, path| {
            s.mode.ignores_assignments = true;
            s.add(Part::File(path.to_vec()))
        },
    ),
    Opt::value(
        "-e --source",
        "TEXT",
        "add text to the program",
        |s, text| s.add(Part::Text(text.to_vec())),
    ),
    Opt::value(
        "-i --include",
        "FILE",
        "add a library; `inplace` replaces each input with its output",
        |s, name| s.add(Part::Library(name.to_vec())),
    ),
    Opt::value(
        "-l --load",
        "NAME",
        "add an extension's functions",
        |s, name| s.add(Part::Extension(name.to_vec())),
    ),
    Opt::flag("-k --csv", "read comma-separated values", |s| {
        s.mode.is_csv = true
    }),
    Opt::flag(
        "-b --characters-as-bytes",
        "count bytes, whatever the locale",
        |s| s.counts_bytes = true,
    ),
    Opt::flag("-c --traditional", "leave out gawk's extensions", |s| {
        s.mode.dialect = s.mode.dialect.max(Dialect::Traditional)
    }),
    Opt::flag("-P --posix", "leave out all extensions", |s| {
        s.mode.dialect = Dialect::Posix
    }),
    Opt::flag(
        "-n --non-decimal-data",
        "read 0x1f and 017 in the input as hexadecimal and octal",
        |s| s.mode.reads_any_radix = true,
    ),
    Opt::flag(
        "-S --sandbox",
        "forbid system, redirections, extensions and new files in ARGV",
        |s| s.mode.is_sandboxed = true,
    ),
    Opt::flag(
        "-r --re-interval",
        "has no effect: intervals always work",
        |_| {},
    ),
    Opt::flag(
        "-N --use-lc-numeric",
        "has no effect: the decimal point is always a period",
        |_| {},
    ),
    Opt::flag("-O -s --optimize --no-optimize", "have no effect", |_| {}),
    Opt::flag(
        "-M --bignum",
        "calculate exactly with integers of any size",
        |s| s.mode.is_bignum = true,
    ),
    Opt::optional(
        "-L --lint",
        "fatal",
        "warn of, or stop at, unset values, doubtful substr calls and unused functions",
        |s, level| {
            s.mode.lint = if level == Some(b"fatal") {
                Lint::Fatal
            } else {
                Lint::Warn
            };
            Ok(())
        },
    ),
    Opt::unsupported(
        "-d -D -g -I -o -p -t --dump-variables --debug --gen-pot --trace --pretty-print --profile --lint-old",
        "there are no tools for examining a program",
    ),
];

/// The long options that take a value, with their letters.
const WITH_VALUE: [(&str, u8); 7] = [
    ("file", b'f'),
    ("field-separator", b'F'),
    ("assign", b'v'),
    ("exec", b'E'),
    ("source", b'e'),
    ("include", b'i'),
    ("load", b'l'),
];
const LETTERS_WITHOUT_VALUE: &[u8] = b"bcCghIkMnNOPrsStV";
const LETTERS_WITH_OPTIONAL_VALUE: &[u8] = b"dDLop";
const NAMES_WITHOUT_VALUE: &str = "bignum characters-as-bytes copyright csv debug dump-variables gen-pot help lint \
    lint-old no-optimize non-decimal-data optimize posix pretty-print profile re-interval sandbox trace traditional \
    use-lc-numeric version";

/// What a word that starts with `-` is.
enum Word {
    Flags,
    /// It ends in an option that takes a value.
    Valued {
        letter: u8,
        is_attached: bool,
    },
    Unknown,
}

impl Word {
    fn classify(word: &[u8]) -> Self {
        if let Some(long) = word.strip_prefix(b"--") {
            let name = long.split_str("=").next().unwrap_or_default();
            let is_meant = |known: &str| known.as_bytes().starts_with(name);
            return match WITH_VALUE.iter().find(|(known, _)| is_meant(known)) {
                Some(&(_, letter)) => Self::Valued {
                    letter,
                    is_attached: name.len() < long.len(),
                },
                None if NAMES_WITHOUT_VALUE.split(' ').any(is_meant) => Self::Flags,
                None => Self::Unknown,
            };
        }
        for (index, &letter) in word.iter().enumerate().skip(1) {
            if WITH_VALUE.iter().any(|&(_, known)| known == letter) {
                return Self::Valued {
                    letter,
                    is_attached: index + 1 < word.len(),
                };
            }
            // The rest of the word is this option's own value.
            if LETTERS_WITH_OPTIONAL_VALUE.contains(&letter) {
                break;
            }
            if !LETTERS_WITHOUT_VALUE.contains(&letter) {
                return Self::Unknown;
            }
        }
        Self::Flags
    }
}

/// Turns `-W name`, `-V` and `-h` into long options, and puts `--` where the rest belongs to the program: after `-E FILE`, and before an
/// unknown option that follows the program.
pub(super) fn rewrite(words: &mut Vec<Vec<u8>>) -> Result<()> {
    let mut has_program = false;
    let mut at = 0;
    while at < words.len() && words[at].starts_with(b"-") && !matches!(&words[at][..], b"-" | b"--")
    {
        tick()?;
        if words[at] == b"-W" && at + 1 < words.len() {
            let name = words.remove(at + 1);
            words[at].extend(name);
        }
        match &mut words[at][..] {
            [b'-', second @ b'W', _, ..] => *second = b'-',
            [b'-', b'V'] => words[at] = b"--version".to_vec(),
            [b'-', b'h'] => words[at] = b"--help".to_vec(),
            _ => {}
        }
        match Word::classify(&words[at]) {
            Word::Unknown if has_program => {
                words.insert(at, b"--".to_vec());
                break;
            }
            Word::Unknown | Word::Flags => at += 1,
            Word::Valued {
                letter,
                is_attached,
            } => {
                at += if is_attached { 1 } else { 2 };
                has_program |= matches!(letter, b'f' | b'e');
                if letter == b'E' && at < words.len() {
                    words.insert(at, b"--".to_vec());
                    break;
                }
            }
        }
    }
    Ok(())
}
