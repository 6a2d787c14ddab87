//! The options of `diff`.

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::push;

use super::keys::{Blanks, Equality};
use super::print::{Formats, Palette};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Style {
    Normal,
    Context,
    Unified,
    Ed,
    ForwardEd,
    Rcs,
    SideBySide,
    Merged,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Color {
    #[default]
    Never,
    Always,
    Auto,
}

#[derive(Default)]
pub(in crate::diff) struct Settings {
    pub(super) arguments: Vec<Vec<u8>>,
    pub(super) styles: Vec<Style>,
    pub(super) context: Option<usize>,
    /// The context of `-NUM`, which selects no style.
    pub(super) bare_context: Option<usize>,
    pub(super) brief: bool,
    pub(super) report_identical: bool,
    pub(super) width: Option<usize>,
    pub(super) left_column: bool,
    pub(super) suppress_common: bool,
    pub(super) show_c_function: bool,
    pub(super) function_patterns: Vec<Vec<u8>>,
    pub(super) labels: Vec<Vec<u8>>,
    pub(super) expand_tabs: bool,
    pub(super) initial_tab: bool,
    pub(super) tab_size: Option<usize>,
    pub(super) suppress_blank_empty: bool,
    pub(super) recursive: bool,
    pub(super) no_dereference: bool,
    /// Whether an absent first or second file counts as empty.
    pub(super) may_be_absent: [bool; 2],
    pub(super) ignore_name_case: bool,
    pub(super) excludes: Vec<Vec<u8>>,
    pub(super) exclude_files: Vec<Vec<u8>>,
    pub(super) starting_file: Option<Vec<u8>>,
    pub(super) from_file: Option<Vec<u8>>,
    pub(super) to_file: Option<Vec<u8>>,
    pub(super) equality: Equality,
    pub(super) ignore_blank_lines: bool,
    pub(super) ignored_patterns: Vec<Vec<u8>>,
    pub(super) text: bool,
    pub(super) strip_trailing_cr: bool,
    pub(super) formats: Formats,
    pub(super) minimal: bool,
    pub(super) horizon: usize,
    pub(super) color: Color,
    pub(super) palette: Palette,
}

pub(super) const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "--normal",
        "print a normal diff, which is the default",
        |s| s.styles.push(Style::Normal),
    ),
    Opt::flag("-q --brief", "only tell whether the files differ", |s| {
        s.brief = true
    }),
    Opt::flag(
        "-s --report-identical-files",
        "tell when two files are the same",
        |s| s.report_identical = true,
    ),
    Opt::optional_long("-c --context", "NUM", "print a context diff", |s, lines| {
        s.with_context(Style::Context, lines)
    }),
    Opt::value(
        "-C",
        "NUM",
        "the same, with NUM lines of context",
        |s, n| s.with_context(Style::Context, Some(n)),
    ),
    Opt::optional_long("-u --unified", "NUM", "print a unified diff", |s, lines| {
        s.with_context(Style::Unified, lines)
    }),
    Opt::value(
        "-U",
        "NUM",
        "the same, with NUM lines of context",
        |s, n| s.with_context(Style::Unified, Some(n)),
    ),
    Opt::digits("", |s, lines| {
        number(lines, 0, "context length").map(|lines| s.bare_context = Some(lines))
    }),
    Opt::flag("-e --ed", "print an ed script", |s| {
        s.styles.push(Style::Ed)
    }),
    Opt::flag(
        "-f --forward-ed",
        "the same, from the first line to the last",
        |s| s.styles.push(Style::ForwardEd),
    ),
    Opt::flag("-n --rcs", "print an RCS diff", |s| {
        s.styles.push(Style::Rcs)
    }),
    Opt::flag("-y --side-by-side", "print two columns", |s| {
        s.styles.push(Style::SideBySide)
    }),
    Opt::value(
        "-W --width",
        "NUM",
        "use at most NUM columns, instead of 130",
        |s, width| {
            set_once(
                &mut s.width,
                number(width, 1, "width")?,
                "conflicting width options",
            )
        },
    ),
    Opt::flag(
        "--left-column",
        "print only the left column of common lines",
        |s| s.left_column = true,
    ),
    Opt::flag(
        "--suppress-common-lines",
        "do not print common lines",
        |s| s.suppress_common = true,
    ),
    Opt::flag(
        "-p --show-c-function",
        "show the C function that each change is in",
        |s| {
            s.show_c_function = true;
            s.function_patterns.push(b"^[[:alpha:]$_]".into());
        },
    ),
    Opt::value(
        "-F --show-function-line",
        "RE",
        "show the latest line that matches",
        |s, pattern| push(&mut s.function_patterns, pattern),
    ),
    Opt::value(
        "-L --label",
        "LABEL",
        "show this instead of a file's name and time",
        |s, label| {
            if s.labels.len() < 2 {
                push(&mut s.labels, label)
            } else {
                Err(Error::new("too many file label options"))
            }
        },
    ),
    Opt::flag("-t --expand-tabs", "print tabs as spaces", |s| {
        s.expand_tabs = true
    }),
    Opt::flag(
        "-T --initial-tab",
        "put a tab before each line, so that tabs line up",
        |s| s.initial_tab = true,
    ),
    Opt::value(
        "--tabsize",
        "NUM",
        "put tab stops every NUM columns, instead of 8",
        |s, size| {
            set_once(
                &mut s.tab_size,
                number(size, 1, "tabsize")?,
                "conflicting tabsize options",
            )
        },
    ),
    Opt::flag(
        "--suppress-blank-empty",
        "print no blank before an empty line",
        |s| s.suppress_blank_empty = true,
    ),
    Opt::flag(
        "-r --recursive",
        "compare the folders inside folders",
        |s| s.recursive = true,
    ),
    Opt::flag("--no-dereference", "do not follow symbolic links", |s| {
        s.no_dereference = true
    }),
    Opt::flag("-N --new-file", "treat absent files as empty", |s| {
        s.may_be_absent = [true; 2]
    }),
    Opt::flag(
        "-P --unidirectional-new-file",
        "treat absent first files as empty",
        |s| s.may_be_absent[0] = true,
    ),
    Opt::flag(
        "--ignore-file-name-case",
        "ignore case in file names",
        |s| s.ignore_name_case = true,
    ),
    Opt::flag(
        "--no-ignore-file-name-case",
        "mind case in file names",
        |s| s.ignore_name_case = false,
    ),
    Opt::value(
        "-x --exclude",
        "PATTERN",
        "skip the files that match",
        |s, pattern| push(&mut s.excludes, pattern),
    ),
    Opt::value(
        "-X --exclude-from",
        "FILE",
        "read such patterns",
        |s, file| push(&mut s.exclude_files, file),
    ),
    Opt::value(
        "-S --starting-file",
        "FILE",
        "start at this name when comparing folders",
        |s, name| set_text(&mut s.starting_file, name, "-S"),
    ),
    Opt::value(
        "--from-file",
        "FILE",
        "compare FILE to each operand",
        |s, file| set_text(&mut s.from_file, file, "--from-file"),
    ),
    Opt::value(
        "--to-file",
        "FILE",
        "compare each operand to FILE",
        |s, file| set_text(&mut s.to_file, file, "--to-file"),
    ),
    Opt::flag("-i --ignore-case", "ignore letter case", |s| {
        s.equality.ignores_case = true
    }),
    Opt::flag(
        "-E --ignore-tab-expansion",
        "count a tab as its spaces",
        |s| s.equality.expands_tabs = true,
    ),
    Opt::flag(
        "-Z --ignore-trailing-space",
        "ignore blanks at line ends",
        |s| s.equality.ignore(Blanks::Trailing),
    ),
    Opt::flag(
        "-b --ignore-space-change",
        "ignore the amount of blanks",
        |s| s.equality.ignore(Blanks::Amount),
    ),
    Opt::flag("-w --ignore-all-space", "ignore all blanks", |s| {
        s.equality.ignore(Blanks::All)
    }),
    Opt::flag(
        "-B --ignore-blank-lines",
        "ignore changes whose lines are all empty",
        |s| s.ignore_blank_lines = true,
    ),
    Opt::value(
        "-I --ignore-matching-lines",
        "RE",
        "ignore changes whose lines all match",
        |s, pattern| push(&mut s.ignored_patterns, pattern),
    ),
    Opt::flag("-a --text", "treat all files as text", |s| s.text = true),
    Opt::flag(
        "--strip-trailing-cr",
        "drop a carriage return before a newline",
        |s| s.strip_trailing_cr = true,
    ),
    Opt::value(
        "-D --ifdef",
        "NAME",
        "merge the files with #ifdef NAME",
        |s, name| s.merged().use_ifdef(name),
    ),
    Opt::value(
        "--old-group-format",
        "GFMT",
        "merge, printing deleted groups so",
        |s, format| set_text(&mut s.merged().old_group, format, "--old-group-format"),
    ),
    Opt::value(
        "--new-group-format",
        "GFMT",
        "likewise for inserted groups",
        |s, format| set_text(&mut s.merged().new_group, format, "--new-group-format"),
    ),
    Opt::value(
        "--changed-group-format",
        "GFMT",
        "likewise for changed groups",
        |s, format| {
            set_text(
                &mut s.merged().changed_group,
                format,
                "--changed-group-format",
            )
        },
    ),
    Opt::value(
        "--unchanged-group-format",
        "GFMT",
        "likewise for common groups",
        |s, format| {
            set_text(
                &mut s.merged().unchanged_group,
                format,
                "--unchanged-group-format",
            )
        },
    ),
    Opt::value(
        "--line-format",
        "LFMT",
        "merge, printing all lines so",
        |s, format| {
            let Formats {
                old_line,
                new_line,
                unchanged_line,
                ..
            } = s.merged();
            [old_line, new_line, unchanged_line]
                .into_iter()
                .try_for_each(|slot| set_text(slot, format, "--line-format"))
        },
    ),
    Opt::value(
        "--old-line-format",
        "LFMT",
        "likewise for deleted lines",
        |s, format| set_text(&mut s.merged().old_line, format, "--old-line-format"),
    ),
    Opt::value(
        "--new-line-format",
        "LFMT",
        "likewise for inserted lines",
        |s, format| set_text(&mut s.merged().new_line, format, "--new-line-format"),
    ),
    Opt::value(
        "--unchanged-line-format",
        "LFMT",
        "likewise for common lines",
        |s, format| {
            set_text(
                &mut s.merged().unchanged_line,
                format,
                "--unchanged-line-format",
            )
        },
    ),
    Opt::flag("-d --minimal", "find a smallest set of changes", |s| {
        s.minimal = true
    }),
    Opt::value(
        "--horizon-lines",
        "NUM",
        "keep NUM lines of the common start and end",
        |s, lines| number(lines, 0, "horizon length").map(|lines| s.horizon = s.horizon.max(lines)),
    ),
    Opt::flag(
        "-H --speed-large-files -h --binary",
        "has no effect",
        |_| {},
    ),
    Opt::optional(
        "--color",
        "WHEN",
        "use colors: never, always or auto",
        |s, when| {
            s.color = match when {
                None | Some(b"auto") => Color::Auto,
                Some(b"always") => Color::Always,
                Some(b"never") => Color::Never,
                Some(other) => {
                    return Err(Error::usage(format_args!(
                        "invalid color '{}'",
                        other.as_bstr()
                    )));
                }
            };
            Ok(())
        },
    ),
    Opt::value(
        "--palette",
        "PALETTE",
        "the colors, as in rs=0:hd=1:ad=32:de=31:ln=36",
        |s, text| s.palette.read(text),
    ),
    Opt::unsupported("-l --paginate", "pipe the output to pr instead"),
];

impl Settings {
    fn with_context(&mut self, style: Style, lines: Option<&[u8]>) -> Result<()> {
        let lines = lines.map_or(Ok(3), |lines| number(lines, 0, "context length"))?;
        self.context = self.context.max(Some(lines));
        push(&mut self.styles, style)
    }

    fn merged(&mut self) -> &mut Formats {
        self.styles.push(Style::Merged);
        &mut self.formats
    }

    pub(super) fn style(&self) -> Result<Style> {
        match self.styles[..] {
            [] => Ok(if self.show_c_function {
                Style::Context
            } else {
                Style::Normal
            }),
            [style, ref rest @ ..] if rest.iter().all(|&other| other == style) => Ok(style),
            _ => Err(Error::usage("conflicting output style options")),
        }
    }

    pub(super) fn context_lines(&self) -> usize {
        let default = if self.show_c_function && self.styles.is_empty() {
            3
        } else {
            0
        };
        self.bare_context.or(self.context).unwrap_or(default)
    }

    pub(super) fn tab_size(&self) -> usize {
        self.tab_size.unwrap_or(8)
    }
}

/// Numbers are capped, so that sums of them cannot overflow.
fn number(text: &[u8], least: usize, what: &str) -> Result<usize> {
    let number = parse_number::<u128>(text, what)
        .ok()
        .map(|number| number.min(i32::MAX as u128) as usize);
    number
        .filter(|&number| number >= least)
        .ok_or_else(|| Error::usage(format!("invalid {what} '{}'", text.as_bstr())))
}

fn set_once(slot: &mut Option<usize>, value: usize, complaint: &str) -> Result<()> {
    if *slot.get_or_insert(value) == value {
        Ok(())
    } else {
        Err(Error::new(complaint))
    }
}

pub(super) fn set_text(slot: &mut Option<Vec<u8>>, value: &[u8], option: &str) -> Result<()> {
    if slot.get_or_insert_with(|| value.into()) == value {
        return Ok(());
    }
    Err(Error::usage(format_args!(
        "conflicting {option} option value '{}'",
        value.as_bstr()
    )))
}
