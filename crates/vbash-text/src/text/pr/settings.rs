//! `pr`'s options.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use crate::text::parse_within;

/// A character and a width, as `-e`, `-i` and `-n` take them.
#[derive(Clone, Copy)]
pub(super) struct Marked {
    pub(super) mark: u8,
    pub(super) width: usize,
}

pub(super) const TABS: Marked = Marked {
    mark: b'\t',
    width: 8,
};

#[derive(Default)]
pub(in crate::text) struct Settings {
    pub(super) pages: Option<(usize, usize)>,
    pub(super) columns: Option<usize>,
    pub(super) across: bool,
    pub(super) merge: bool,
    pub(super) shows_controls: bool,
    pub(super) shows_octal: bool,
    pub(super) double_space: bool,
    pub(super) date_format: Option<Vec<u8>>,
    pub(super) input_tabs: Option<Marked>,
    pub(super) output_tabs: Option<Marked>,
    pub(super) numbers: Option<Marked>,
    pub(super) first_number: Option<i32>,
    pub(super) form_feeds: bool,
    pub(super) title: Option<Vec<u8>>,
    pub(super) joins_lines: bool,
    pub(super) length: Option<usize>,
    pub(super) margin: Option<usize>,
    pub(super) quiet: bool,
    pub(super) short_separator: Option<Vec<u8>>,
    pub(super) separator: Option<Vec<u8>>,
    pub(super) omits_header: bool,
    pub(super) omits_pages: bool,
    pub(super) column_width: Option<usize>,
    pub(super) page_width: Option<usize>,
}

pub(super) const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "--pages",
        "FIRST[:LAST]",
        "print these pages; also +FIRST[:LAST]",
        |s, range| {
            let invalid = || Error::new(format_args!("invalid page range {}", quote_value(range)));
            set(&mut s.pages, parse_pages(range).ok_or_else(invalid)?)
        },
    ),
    Opt::value(
        "--columns",
        "N",
        "print in N columns",
        Settings::set_columns,
    ),
    Opt::digits("the same as --columns=NUM", Settings::set_columns),
    Opt::flag("-a --across", "fill rows before columns", |s| {
        s.across = true
    }),
    Opt::flag("-b", "", |_| {}),
    Opt::flag(
        "-c --show-control-chars",
        "use ^G and octal notation",
        |s| s.shows_controls = true,
    ),
    Opt::flag("-d --double-space", "put an empty line after each", |s| {
        s.double_space = true
    }),
    Opt::value(
        "-D --date-format",
        "FORMAT",
        "for the header",
        |s, format| set(&mut s.date_format, format),
    ),
    Opt::optional(
        "-e --expand-tabs",
        "[CHAR][WIDTH]",
        "turn tabs into spaces",
        |s, text| set(&mut s.input_tabs, parse_marked('e', text, 8)?),
    ),
    Opt::flag("-F -f --form-feed", "end pages with a form feed", |s| {
        s.form_feeds = true
    }),
    Opt::value(
        "-h --header",
        "TEXT",
        "in place of the file's name",
        |s, text| set(&mut s.title, text),
    ),
    Opt::optional(
        "-i --output-tabs",
        "[CHAR][WIDTH]",
        "turn spaces into tabs",
        |s, text| set(&mut s.output_tabs, parse_marked('i', text, 8)?),
    ),
    Opt::flag(
        "-J --join-lines",
        "neither cut nor align the columns",
        |s| s.joins_lines = true,
    ),
    Opt::value(
        "-l --length",
        "N",
        "lines a page; the default is 66",
        |s, n| {
            set(
                &mut s.length,
                count(n, 1, "'-l PAGE_LENGTH' invalid number of lines")?,
            )
        },
    ),
    Opt::flag("-m --merge", "print each file in a column", |s| {
        s.merge = true
    }),
    Opt::optional(
        "-n --number-lines",
        "[SEP][DIGITS]",
        "number the lines",
        |s, text| set(&mut s.numbers, parse_marked('n', text, 5)?),
    ),
    Opt::value(
        "-N --first-line-number",
        "N",
        "the number of the first printed line",
        |s, n| {
            set(
                &mut s.first_number,
                parse_number::<i32>(n, "'-N NUMBER' invalid starting line number")?,
            )
        },
    ),
    Opt::value("-o --indent", "N", "indent each line", |s, n| {
        set(
            &mut s.margin,
            count(n, 0, "'-o MARGIN' invalid line offset")?,
        )
    }),
    Opt::flag(
        "-r --no-file-warnings",
        "say nothing of files that cannot be opened",
        |s| s.quiet = true,
    ),
    Opt::optional(
        "-s --separator",
        "CHAR",
        "between columns, which are then not aligned without -w",
        |s, text| set(&mut s.short_separator, text.unwrap_or_default()),
    ),
    Opt::optional("-S --sep-string", "TEXT", "between columns", |s, text| {
        set(&mut s.separator, text.unwrap_or_default())
    }),
    Opt::flag("-t --omit-header", "print no header and no footer", |s| {
        (s.omits_header, s.omits_pages) = (true, false)
    }),
    Opt::flag("-T --omit-pagination", "and no form feed", |s| {
        (s.omits_header, s.omits_pages) = (true, true)
    }),
    Opt::flag("-v --show-nonprinting", "use octal notation", |s| {
        s.shows_octal = true
    }),
    Opt::value(
        "-w --width",
        "N",
        "the width of a page of columns; the default is 72",
        |s, n| {
            set(
                &mut s.column_width,
                count(n, 1, "'-w PAGE_WIDTH' invalid number of characters")?,
            )
        },
    ),
    Opt::value("-W --page-width", "N", "the width of any page", |s, n| {
        s.column_width = None;
        set(
            &mut s.page_width,
            count(n, 1, "'-W PAGE_WIDTH' invalid number of characters")?,
        )
    }),
];

impl Settings {
    fn set_columns(&mut self, text: &[u8]) -> Result<()> {
        set(
            &mut self.columns,
            count(text, 1, "invalid number of columns")?,
        )
    }
}

fn count(text: &[u8], least: usize, complaint: &str) -> Result<usize> {
    parse_within(text, least..=i32::MAX as usize, complaint)
}

pub(super) fn parse_pages(range: &[u8]) -> Option<(usize, usize)> {
    let (first, last) = range
        .split_once_str(":")
        .map_or((range, None), |(first, last)| (first, Some(last)));
    let first = count(first, 1, "").ok()?;
    Some((
        first,
        last.map_or(Ok(usize::MAX), |last| count(last, first, ""))
            .ok()?,
    ))
}

fn parse_marked(option: char, text: Option<&[u8]>, width: usize) -> Result<Marked> {
    let (mark, digits) = match text.unwrap_or_default() {
        [mark, digits @ ..] if !mark.is_ascii_digit() => (*mark, digits),
        digits => (b'\t', digits),
    };
    let invalid = |_| {
        Error::usage(format_args!(
            "'-{option}' extra characters or invalid number in the argument: {}",
            quote_value(digits)
        ))
    };
    Ok(Marked {
        mark,
        width: if digits.is_empty() {
            width
        } else {
            count(digits, 1, "").map_err(invalid)?
        },
    })
}
