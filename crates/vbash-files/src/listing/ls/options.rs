//! The options of `ls`.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::{push, set};

use crate::listing::attributes::Time;
use crate::listing::quoting::{STYLES, Style};
use crate::listing::units::Unit;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Long,
    Commas,
    Across,
    Down,
    OnePerLine,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Sort {
    Name,
    None,
    Time,
    Size,
    Extension,
    Version,
    Width,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Shown {
    #[default]
    Visible,
    AlmostAll,
    All,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Follow {
    OperandsToDirectories,
    Operands,
    Always,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Marks {
    #[default]
    None,
    Slash,
    FileType,
    Classify,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum When {
    Always,
    #[default]
    Never,
    OnTerminal,
}

impl When {
    fn parse(option: &str, value: Option<&[u8]>) -> Result<Self> {
        let words = [
            ["always", "yes", "force"],
            ["never", "no", "none"],
            ["auto", "tty", "if-tty"],
        ];
        let choices = words
            .into_iter()
            .zip([Self::Always, Self::Never, Self::OnTerminal]);
        let choices: Vec<_> = choices
            .flat_map(|(words, when)| words.map(|word| (word, when)))
            .collect();
        value.map_or(Ok(Self::Always), |value| choose(option, value, &choices))
    }

    pub(super) fn holds(self, cx: &Context) -> bool {
        self == Self::Always || self == Self::OnTerminal && cx.out.is_terminal()
    }
}

#[derive(Default)]
pub(in crate::listing) struct Settings {
    pub(super) shown: Shown,
    pub(super) ignored: Vec<Vec<u8>>,
    pub(super) hidden: Vec<Vec<u8>>,
    pub(super) directories_themselves: bool,
    pub(super) recursive: bool,
    pub(super) follow: Option<Follow>,
    pub(super) sort: Option<Sort>,
    pub(super) reverse: bool,
    pub(super) directories_first: bool,
    pub(super) time: Time,
    pub(super) time_style: Option<Vec<u8>>,
    pub(super) format: Option<Format>,
    pub(super) width: Option<usize>,
    pub(super) tab_size: Option<usize>,
    pub(super) inode: bool,
    pub(super) blocks: bool,
    pub(super) context: bool,
    pub(super) author: bool,
    pub(super) no_owner: bool,
    pub(super) no_group: bool,
    pub(super) numeric_ids: bool,
    pub(super) unit: Option<Unit>,
    pub(super) kibibytes: bool,
    pub(super) marks: Marks,
    pub(super) classify: When,
    pub(super) color: When,
    pub(super) hyperlink: When,
    pub(super) quoting: Option<Style>,
    pub(super) hide_controls: Option<bool>,
    pub(super) dired: bool,
    pub(super) zero: bool,
}

const LONG: Option<Format> = Some(Format::Long);

pub(super) const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-a --all", "list names that start with a dot", |s| {
        s.shown = Shown::All
    }),
    Opt::flag("-A --almost-all", "the same, but not . and ..", |s| {
        s.shown = Shown::AlmostAll
    }),
    Opt::flag("--author", "with -l, show each file's author", |s| {
        s.author = true
    }),
    Opt::flag(
        "-b --escape",
        "use C's escapes for what cannot be printed",
        |s| s.quoting = Some(Style::Escape),
    ),
    Opt::value(
        "--block-size",
        "SIZE",
        "show sizes in this unit, such as M",
        |s, size| {
            set(
                &mut s.unit,
                Unit::parse(size, "--block-size").map_err(|error| error.with_status(2))?,
            )
        },
    ),
    Opt::flag(
        "-B --ignore-backups",
        "leave out names that end with ~",
        |s| s.ignored.extend([b"*~".into(), b".*~".into()]),
    ),
    Opt::flag("-c", "use the time of the last change of status", |s| {
        s.time = Time::Changed
    }),
    Opt::flag("-C", "list in columns", |s| s.format = Some(Format::Down)),
    Opt::optional_long(
        "--color",
        "WHEN",
        "color names: always, auto or never",
        |s, when| {
            When::parse("--color", when)
                .map(|when| s.color = when)
                .map_err(with_status_1)
        },
    ),
    Opt::flag("-d --directory", "list directories themselves", |s| {
        s.directories_themselves = true
    }),
    Opt::flag(
        "-D --dired",
        "with -l, add the offsets that Emacs reads",
        |s| s.dired = true,
    ),
    Opt::flag("-f", "the same as -aU, without -l, -s and color", |s| {
        (s.shown, s.sort, s.blocks) = (Shown::All, Some(Sort::None), false);
        (s.format, s.color, s.hyperlink) = (
            s.format.filter(|&format| format != Format::Long),
            When::Never,
            When::Never,
        )
    }),
    Opt::optional_long(
        "-F --classify",
        "WHEN",
        "put one of */=@| after names",
        |s, when| {
            When::parse("--classify", when)
                .map(|when| {
                    // `never` does not undo an earlier `-F`.
                    if !matches!(when, When::Never) {
                        s.classify = when;
                    }
                })
                .map_err(with_status_1)
        },
    ),
    Opt::flag("--file-type", "the same, but never *", |s| {
        s.mark(Marks::FileType)
    }),
    Opt::value(
        "--format",
        "WORD",
        "long, commas, across, vertical or single-column",
        |s, word| set(&mut s.format, pick("--format", word, FORMATS)?),
    ),
    Opt::flag("--full-time", "the same as -l --time-style=full-iso", |s| {
        (s.format, s.time_style) = (LONG, Some("full-iso".into()))
    }),
    Opt::flag("-g", "as -l, without the owner", |s| {
        (s.format, s.no_owner) = (LONG, true)
    }),
    Opt::flag(
        "--group-directories-first",
        "sort directories before files",
        |s| s.directories_first = true,
    ),
    Opt::flag("-G --no-group", "with -l, leave out the group", |s| {
        s.no_group = true
    }),
    Opt::flag(
        "-h --human-readable",
        "show sizes such as 1K and 234M",
        |s| s.unit = Some(Unit::Human(1024)),
    ),
    Opt::flag("--si", "the same, in powers of 1000", |s| {
        s.unit = Some(Unit::Human(1000))
    }),
    Opt::flag(
        "-H --dereference-command-line",
        "follow links that are operands",
        |s| s.follow = Some(Follow::Operands),
    ),
    Opt::flag(
        "--dereference-command-line-symlink-to-dir",
        "follow those that lead to directories",
        |s| s.follow = Some(Follow::OperandsToDirectories),
    ),
    Opt::value(
        "--hide",
        "PATTERN",
        "as -I, unless -a or -A is given",
        |s, pattern| push(&mut s.hidden, pattern),
    ),
    Opt::optional_long(
        "--hyperlink",
        "WHEN",
        "make names terminal hyperlinks",
        |s, when| {
            When::parse("--hyperlink", when)
                .map(|when| s.hyperlink = when)
                .map_err(with_status_1)
        },
    ),
    Opt::value(
        "--indicator-style",
        "WORD",
        "none, slash, file-type or classify",
        |s, word| pick("--indicator-style", word, MARKS).map(|marks| s.mark(marks)),
    ),
    Opt::flag("-i --inode", "show inode numbers", |s| s.inode = true),
    Opt::value(
        "-I --ignore",
        "PATTERN",
        "leave out names that match",
        |s, pattern| push(&mut s.ignored, pattern),
    ),
    Opt::flag("-k --kibibytes", "count blocks of 1024 bytes", |s| {
        s.kibibytes = true
    }),
    Opt::flag("-l", "use the long format", |s| s.format = LONG),
    Opt::flag("-L --dereference", "describe what links lead to", |s| {
        s.follow = Some(Follow::Always)
    }),
    Opt::flag("-m", "separate names with commas", |s| {
        s.format = Some(Format::Commas)
    }),
    Opt::flag("-n --numeric-uid-gid", "as -l, with numeric ids", |s| {
        (s.format, s.numeric_ids) = (LONG, true)
    }),
    Opt::flag("-N --literal", "do not quote names", |s| {
        s.quoting = Some(Style::Literal)
    }),
    Opt::flag("-o", "as -l, without the group", |s| {
        (s.format, s.no_group) = (LONG, true)
    }),
    Opt::flag("-p", "put / after directories", |s| s.mark(Marks::Slash)),
    Opt::flag(
        "-q --hide-control-chars",
        "show ? for what cannot be printed",
        |s| s.hide_controls = Some(true),
    ),
    Opt::flag("--show-control-chars", "print every byte as it is", |s| {
        s.hide_controls = Some(false)
    }),
    Opt::flag("-Q --quote-name", "put names in double quotes", |s| {
        s.quoting = Some(Style::C { always: true })
    }),
    Opt::value(
        "--quoting-style",
        "WORD",
        "literal, shell, shell-escape, c, escape, locale...",
        |s, word| set(&mut s.quoting, pick("--quoting-style", word, STYLES)?),
    ),
    Opt::flag("-r --reverse", "reverse the order", |s| s.reverse = true),
    Opt::flag("-R --recursive", "list subdirectories too", |s| {
        s.recursive = true
    }),
    Opt::flag("-s --size", "show the blocks that each file takes", |s| {
        s.blocks = true
    }),
    Opt::flag("-S", "sort by size, largest first", |s| {
        s.sort = Some(Sort::Size)
    }),
    Opt::value(
        "--sort",
        "WORD",
        "none, time, size, extension, version or width",
        |s, word| set(&mut s.sort, pick("--sort", word, SORTS)?),
    ),
    Opt::value(
        "--time",
        "WORD",
        "use another time: atime, ctime or birth",
        |s, word| pick("--time", word, TIMES).map(|time| s.time = time),
    ),
    Opt::value(
        "--time-style",
        "STYLE",
        "full-iso, long-iso, iso, locale or +FORMAT",
        |s, style| set(&mut s.time_style, style),
    ),
    Opt::flag("-t", "sort by time, newest first", |s| {
        s.sort = Some(Sort::Time)
    }),
    Opt::value(
        "-T --tabsize",
        "COLS",
        "assume tab stops this far apart",
        |s, size| set(&mut s.tab_size, parse_count(size, "invalid tab size")?),
    ),
    Opt::flag("-u", "use the time of the last access", |s| {
        s.time = Time::Accessed
    }),
    Opt::flag("-U", "do not sort", |s| s.sort = Some(Sort::None)),
    Opt::flag("-v", "sort numbers within names by value", |s| {
        s.sort = Some(Sort::Version)
    }),
    Opt::value(
        "-w --width",
        "COLS",
        "fill this width; 0 is no limit",
        |s, width| {
            set(
                &mut s.width,
                // Zero stands for no limit.
                parse_count(width, "invalid line width").map(|width| {
                    if width > isize::MAX as usize {
                        0
                    } else {
                        width
                    }
                })?,
            )
        },
    ),
    Opt::flag("-x", "list in rows", |s| s.format = Some(Format::Across)),
    Opt::flag("-X", "sort by extension", |s| {
        s.sort = Some(Sort::Extension)
    }),
    Opt::flag(
        "-Z --context",
        "show the security context, which is always ?",
        |s| s.context = true,
    ),
    Opt::flag("--zero", "end lines with NUL", |s| {
        (s.zero, s.hide_controls, s.quoting, s.color) =
            (true, Some(false), Some(Style::Literal), When::Never);
        s.one_per_line()
    }),
    Opt::flag("-1", "list one name a line", Settings::one_per_line),
];

impl Settings {
    fn one_per_line(&mut self) {
        if self.format != LONG {
            self.format = Some(Format::OnePerLine);
        }
    }

    fn mark(&mut self, marks: Marks) {
        (self.marks, self.classify) = (marks, When::Never);
    }
}

/// A number as C writes it. One that is too large is as good as the largest.
pub(super) fn parse_count(text: &[u8], complaint: &str) -> Result<usize> {
    let (digits, radix) = match text.trim_ascii_start() {
        [b'0', b'x' | b'X', digits @ ..] => (digits, 16),
        digits @ [b'0', ..] => (digits, 8),
        digits => (digits, 10),
    };
    match usize::from_str_radix(&digits.to_str_lossy(), radix) {
        Ok(count) => Ok(count),
        Err(error) if *error.kind() == std::num::IntErrorKind::PosOverflow => Ok(usize::MAX),
        Err(_) => Err(Error::new(format_args!(
            "{complaint}: {}",
            quote_value(text)
        ))),
    }
}

/// A wrong word ends `ls` with status 1, though other mistakes give 2.
fn with_status_1(error: Error) -> Error {
    error.with_status(1)
}

fn pick<T: Copy + PartialEq>(option: &str, word: &[u8], choices: &[(&str, T)]) -> Result<T> {
    choose(option, word, choices).map_err(with_status_1)
}

const FORMATS: &[(&str, Format)] = &[
    ("verbose", Format::Long),
    ("long", Format::Long),
    ("commas", Format::Commas),
    ("horizontal", Format::Across),
    ("across", Format::Across),
    ("vertical", Format::Down),
    ("single-column", Format::OnePerLine),
];

const MARKS: &[(&str, Marks)] = &[
    ("none", Marks::None),
    ("slash", Marks::Slash),
    ("file-type", Marks::FileType),
    ("classify", Marks::Classify),
];

const SORTS: &[(&str, Sort)] = &[
    ("none", Sort::None),
    ("time", Sort::Time),
    ("size", Sort::Size),
    ("extension", Sort::Extension),
    ("version", Sort::Version),
    ("width", Sort::Width),
];

const TIMES: &[(&str, Time)] = &[
    ("atime", Time::Accessed),
    ("access", Time::Accessed),
    ("use", Time::Accessed),
    ("ctime", Time::Changed),
    ("status", Time::Changed),
    ("birth", Time::Created),
    ("creation", Time::Created),
];
