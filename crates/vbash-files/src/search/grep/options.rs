//! grep's options.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{Extent, Syntax};

use crate::search::lines::Selection;

#[derive(Default)]
pub(in crate::search) struct Settings {
    pub(super) syntax: Option<Syntax>,
    pub(super) has_conflicting_syntaxes: bool,
    pub(super) sources: Vec<Source>,
    pub(super) ignores_case: bool,
    pub(super) extent: Extent,
    pub(super) selection: Selection,
    pub(super) before: Option<usize>,
    pub(super) after: Option<usize>,
    pub(super) context: Option<usize>,
    /// `Some(None)` after `--no-group-separator`.
    pub(super) group_separator: Option<Option<Vec<u8>>>,
    pub(super) is_quiet: bool,
    pub(super) counts: bool,
    /// Whether the files listed are those with a match, if files are listed.
    pub(super) lists_matching: Option<bool>,
    pub(super) only_matching: bool,
    pub(super) shows_names: Option<bool>,
    pub(super) shows_offsets: bool,
    pub(super) aligns_tabs: bool,
    pub(super) ends_names_with_nul: bool,
    pub(super) is_line_buffered: bool,
    pub(super) hides_errors: bool,
    pub(super) label: Option<Vec<u8>>,
    pub(super) color: When,
    pub(super) binary_files: BinaryFiles,
    pub(super) directories: Directories,
    pub(super) follows_links: bool,
    pub(super) reads_devices: Option<bool>,
    pub(super) filters: Vec<(Filter, Vec<u8>)>,
    pub(super) has_obsolete_option: bool,
    pub(super) shows_version: bool,
}

pub(super) enum Source {
    Text(Vec<u8>),
    File(Vec<u8>),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum When {
    #[default]
    Never,
    Auto,
    Always,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum BinaryFiles {
    #[default]
    Binary,
    Text,
    WithoutMatch,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Directories {
    #[default]
    Read,
    Recurse,
    Skip,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Filter {
    Include,
    Exclude,
    ExcludeFrom,
    ExcludeDirectory,
}

pub(super) const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-E --extended-regexp",
        "patterns are extended regular expressions",
        |s| s.set_syntax(Syntax::GrepExtended),
    ),
    Opt::flag(
        "-F --fixed-strings --fixed-regexp",
        "patterns are plain text",
        |s| s.set_syntax(Syntax::Fixed),
    ),
    Opt::flag(
        "-G --basic-regexp",
        "patterns are basic regular expressions",
        |s| s.set_syntax(Syntax::GrepBasic),
    ),
    Opt::flag(
        "-P --perl-regexp",
        "the pattern is a Perl regular expression",
        |s| s.set_syntax(Syntax::Perl),
    ),
    Opt::value(
        "-e --regexp",
        "PATTERNS",
        "search for PATTERNS, one on each line",
        |s, v| s.add(Source::Text(v.into())),
    ),
    Opt::value("-f --file", "FILE", "take patterns from FILE", |s, v| {
        s.add(Source::File(v.into()))
    }),
    Opt::flag("-i -y --ignore-case", "ignore letter case", |s| {
        s.ignores_case = true
    }),
    Opt::flag("--no-ignore-case", "heed letter case", |s| {
        s.ignores_case = false
    }),
    Opt::flag("-w --word-regexp", "match whole words", |s| {
        s.extent = if s.extent == Extent::Whole {
            Extent::Whole
        } else {
            Extent::Word
        }
    }),
    Opt::flag("-x --line-regexp", "match whole lines", |s| {
        s.extent = Extent::Whole
    }),
    Opt::flag("-z --null-data", "lines end with NUL", |s| {
        s.selection.terminator = 0
    }),
    Opt::flag(
        "-s --no-messages",
        "say nothing of files that cannot be read",
        |s| s.hides_errors = true,
    ),
    Opt::flag(
        "-v --invert-match",
        "select the lines that do not match",
        |s| s.selection.is_inverted = true,
    ),
    Opt::flag("-V", "show the version", |s| s.shows_version = true),
    Opt::value(
        "-m --max-count",
        "NUM",
        "stop after NUM selected lines of each file",
        |s, v| {
            let count = saturating_number(v).ok_or_else(|| Error::new("invalid max count"))?;
            s.selection.max_count = count.try_into().unwrap_or(u64::MAX);
            Ok(())
        },
    ),
    Opt::flag(
        "-b --byte-offset",
        "show each line's offset in bytes",
        |s| s.shows_offsets = true,
    ),
    Opt::flag("-n --line-number", "show each line's number", |s| {
        s.selection.numbers_lines = true
    }),
    Opt::flag("--line-buffered", "flush after each line", |s| {
        s.is_line_buffered = true
    }),
    Opt::flag(
        "-H --with-filename",
        "show the file's name on each line",
        |s| s.shows_names = Some(true),
    ),
    Opt::flag("-h --no-filename", "never show the file's name", |s| {
        s.shows_names = Some(false)
    }),
    Opt::value(
        "--label",
        "LABEL",
        "the name to show for standard input",
        |s, v| {
            s.label = Some(v.into());
            Ok(())
        },
    ),
    Opt::flag(
        "-o --only-matching",
        "show only the parts that match",
        |s| s.only_matching = true,
    ),
    Opt::flag(
        "-q --quiet --silent",
        "print nothing, and stop at the first match",
        |s| s.is_quiet = true,
    ),
    Opt::value(
        "--binary-files",
        "TYPE",
        "take binary files as 'binary', 'text' or 'without-match'",
        |s, v| {
            s.binary_files = match v {
                b"binary" => BinaryFiles::Binary,
                b"text" => BinaryFiles::Text,
                b"without-match" => BinaryFiles::WithoutMatch,
                _ => return Err(Error::new("unknown binary-files type")),
            };
            Ok(())
        },
    ),
    Opt::flag("-a --text", "take binary files as text", |s| {
        s.binary_files = BinaryFiles::Text
    }),
    Opt::flag("-I", "binary files never match", |s| {
        s.binary_files = BinaryFiles::WithoutMatch
    }),
    Opt::value(
        "-d --directories",
        "ACTION",
        "'read', 'recurse' into or 'skip' directories",
        |s, v| {
            let choices = [
                ("read", Directories::Read),
                ("recurse", Directories::Recurse),
                ("skip", Directories::Skip),
            ];
            choose("--directories", v, &choices)
                .map(|choice| s.directories = choice)
                .map_err(|error| error.with_status(1))
        },
    ),
    Opt::value(
        "-D --devices",
        "ACTION",
        "'read' or 'skip' devices and pipes",
        |s, v| {
            s.reads_devices = Some(v == b"read");
            if v == b"read" || v == b"skip" {
                Ok(())
            } else {
                Err(Error::new("unknown devices method"))
            }
        },
    ),
    Opt::flag("-r --recursive", "search directories", |s| {
        s.directories = Directories::Recurse
    }),
    Opt::flag(
        "-R --dereference-recursive",
        "search directories, following links",
        |s| (s.directories, s.follows_links) = (Directories::Recurse, true),
    ),
    Opt::value(
        "--include",
        "GLOB",
        "search only files that match GLOB",
        |s, v| s.filter(Filter::Include, v),
    ),
    Opt::value("--exclude", "GLOB", "skip files that match GLOB", |s, v| {
        s.filter(Filter::Exclude, v)
    }),
    Opt::value(
        "--exclude-from",
        "FILE",
        "skip files that match a glob in FILE",
        |s, v| s.filter(Filter::ExcludeFrom, v),
    ),
    Opt::value(
        "--exclude-dir",
        "GLOB",
        "skip directories that match GLOB",
        |s, v| s.filter(Filter::ExcludeDirectory, path::trim_slashes(v)),
    ),
    Opt::flag(
        "-L --files-without-match",
        "list the files with no selected line",
        |s| s.lists_matching = Some(false),
    ),
    Opt::flag(
        "-l --files-with-matches",
        "list the files with a selected line",
        |s| s.lists_matching = Some(true),
    ),
    Opt::flag("-c --count", "count the selected lines of each file", |s| {
        s.counts = true
    }),
    Opt::flag("-T --initial-tab", "line the text up with a tab", |s| {
        s.aligns_tabs = true
    }),
    Opt::flag("-Z --null", "end file names with NUL", |s| {
        s.ends_names_with_nul = true
    }),
    Opt::value(
        "-B --before-context",
        "NUM",
        "show NUM lines before each",
        |s, v| context(v).map(|n| s.before = n),
    ),
    Opt::value(
        "-A --after-context",
        "NUM",
        "show NUM lines after each",
        |s, v| context(v).map(|n| s.after = n),
    ),
    Opt::value(
        "-C --context",
        "NUM",
        "show NUM lines around each",
        |s, v| context(v).map(|n| s.context = n),
    ),
    Opt::digits("the same as --context=NUM", |s, v| {
        context(v).map(|n| s.context = n)
    }),
    Opt::value(
        "--group-separator",
        "SEP",
        "print SEP between groups of context",
        |s, v| {
            s.group_separator = Some(Some(v.into()));
            Ok(())
        },
    ),
    Opt::flag(
        "--no-group-separator",
        "print nothing between groups",
        |s| s.group_separator = Some(None),
    ),
    Opt::optional(
        "--color --colour",
        "WHEN",
        "highlight 'always', 'never' or 'auto', as GREP_COLORS says",
        |s, v| {
            s.color = match &v.unwrap_or(b"auto").to_ascii_lowercase()[..] {
                b"always" | b"yes" | b"force" => When::Always,
                b"never" | b"no" | b"none" => When::Never,
                b"auto" | b"tty" | b"if-tty" => When::Auto,
                other => {
                    return Err(Error::usage(format_args!(
                        "invalid argument {} for ‘--color’",
                        quote_value(other)
                    )));
                }
            };
            Ok(())
        },
    ),
    Opt::flag(
        "-U --binary",
        "has no effect: carriage returns are always kept",
        |_| {},
    ),
    Opt::flag("-u --unix-byte-offsets", "", |s| {
        s.has_obsolete_option = true
    }),
];

impl Settings {
    pub(super) fn set_syntax(&mut self, syntax: Syntax) {
        self.has_conflicting_syntaxes |= self
            .syntax
            .replace(syntax)
            .is_some_and(|earlier| earlier != syntax);
    }

    fn add(&mut self, source: Source) -> Result<()> {
        self.sources.push(source);
        Ok(())
    }

    fn filter(&mut self, filter: Filter, glob: &[u8]) -> Result<()> {
        self.filters.push((filter, glob.into()));
        Ok(())
    }

    /// Whether lines are printed, rather than names, counts or nothing.
    pub(super) fn prints_lines(&self) -> bool {
        !self.is_quiet && !self.counts && self.lists_matching.is_none()
    }
}

fn saturating_number(text: &[u8]) -> Option<i64> {
    match str::from_utf8(text.trim_ascii_start()).ok()?.parse::<i64>() {
        Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => Some(i64::MAX),
        parsed => parsed.ok(),
    }
}

fn context(text: &[u8]) -> Result<Option<usize>> {
    let lines = saturating_number(text).and_then(|lines| usize::try_from(lines).ok());
    lines.map(Some).ok_or_else(|| {
        Error::new(format_args!(
            "{}: invalid context length argument",
            text.as_bstr()
        ))
    })
}
