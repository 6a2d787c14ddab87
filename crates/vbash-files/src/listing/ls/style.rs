//! How a listing looks: the options, completed from the command's name, the environment and the terminal.

use vbash_toolkit::clock::{self, TimeZone};
use vbash_toolkit::framework::prelude::*;

use super::options::{Format, Marks, Settings, parse_count};
use crate::listing::attributes::{FULL_ISO, LISTED_TIME, LONG_ISO};
use crate::listing::colors::{Colors, Unparsable};
use crate::listing::dircolors::is_color_terminal;
use crate::listing::quoting::{self, Quoter};
use crate::listing::units::Unit;

pub(super) struct Style {
    pub(super) format: Format,
    /// 0 is no limit.
    pub(super) width: usize,
    /// 0 pads with spaces alone.
    pub(super) tab_size: usize,
    pub(super) quoter: Quoter,
    pub(super) marks: Marks,
    pub(super) colors: Option<Colors>,
    pub(super) has_hyperlinks: bool,
    pub(super) is_dired: bool,
    pub(super) size_unit: Unit,
    pub(super) block_unit: Unit,
    /// For old times, and for recent ones.
    pub(super) time_formats: [Vec<u8>; 2],
    pub(super) zone: TimeZone,
    pub(super) line_end: u8,
}

impl Style {
    pub(super) fn new(cx: &Context, settings: &Settings) -> Result<Self> {
        let (usual_format, usual_quoting) = match cx.name() {
            "dir" => (Format::Down, quoting::Style::Escape),
            "vdir" => (Format::Long, quoting::Style::Escape),
            _ if cx.out.is_terminal() => (
                Format::Down,
                quoting::Style::Shell {
                    always: false,
                    escapes: true,
                },
            ),
            _ => (Format::OnePerLine, quoting::Style::Literal),
        };
        let format = settings.format.unwrap_or(usual_format);
        let has_rows = matches!(format, Format::Down | Format::Across | Format::Commas);
        let count_in = |given: Option<usize>, name, what| match given {
            None if has_rows || name == "COLUMNS" && settings.color.holds(cx) => {
                count_from_environment(cx, name, what)
            }
            given => Ok(given),
        };
        let width = count_in(settings.width, "COLUMNS", "width")?;
        let tab_size = count_in(settings.tab_size, "TABSIZE", "tab size")?;
        let quoting = match settings.quoting {
            None => quoting::Style::from_environment(cx)?,
            given => given,
        };
        let quoter = Quoter {
            style: quoting.unwrap_or(usual_quoting),
            is_utf8: cx.is_utf8(),
            hides_controls: settings.hide_controls.unwrap_or(cx.out.is_terminal()),
        };
        let colors = if settings.color.holds(cx) {
            colors(cx)?
        } else {
            None
        };
        let has_hyperlinks = settings.hyperlink.holds(cx);
        let is_dired = settings.dired && format == Format::Long && !has_hyperlinks;
        if is_dired && settings.zero {
            return Err(Error::new("--dired and --zero are incompatible"));
        }
        let from_variables = || Unit::from_variables(cx, &["LS_BLOCK_SIZE", "BLOCK_SIZE"]);
        let usage_unit = || {
            if settings.kibibytes {
                Unit::KIBIBYTES
            } else {
                Unit::for_usage(cx, "LS_BLOCK_SIZE")
            }
        };
        let time_style = settings.time_style.clone().or_else(|| cx.var("TIME_STYLE"));
        Ok(Self {
            format,
            width: width.unwrap_or(80),
            tab_size: if colors.is_some() {
                0
            } else {
                tab_size.unwrap_or(8)
            },
            quoter,
            marks: if settings.classify.holds(cx) {
                Marks::Classify
            } else {
                settings.marks
            },
            colors,
            has_hyperlinks,
            is_dired,
            size_unit: settings
                .unit
                .clone()
                .or_else(from_variables)
                .unwrap_or(Unit::BYTES),
            block_unit: settings.unit.clone().unwrap_or_else(usage_unit),
            time_formats: match time_style {
                Some(style) if format == Format::Long => {
                    time_formats(&style, cx.is_utf8())?.map(Into::into)
                }
                _ => LISTED_TIME.map(Into::into),
            },
            zone: clock::zone(&cx.environment()),
            line_end: if settings.zero { 0 } else { b'\n' },
        })
    }

    /// A file's name as it is listed. What could be taken for a type's mark is quoted.
    pub(super) fn quote(&self, name: &[u8]) -> Vec<u8> {
        let special: &[u8] = match self.marks {
            Marks::FileType => b" *=>@|",
            Marks::Classify => b" =>@|",
            _ => b" ",
        };
        self.quoter.quote(
            name,
            &special[usize::from(self.quoter.style != quoting::Style::Escape)..],
        )
    }

    /// Whether names without quotes are indented, to line up with those that have them.
    pub(super) fn aligns_quotes(&self) -> bool {
        let is_table = self.format == Format::Long
            || matches!(self.format, Format::Down | Format::Across) && self.width > 0;
        is_table
            && matches!(
                self.quoter.style,
                quoting::Style::Shell { always: false, .. } | quoting::Style::C { always: false }
            )
    }
}

fn count_from_environment(cx: &Context, name: &str, what: &str) -> Result<Option<usize>> {
    let Some(text) = cx.var(name).filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let count = parse_count(&text, "").ok();
    if count.is_none() {
        cx.warn(format_args!(
            "ignoring invalid {what} in environment variable {name}: {}",
            quote_value(&text)
        ))?;
    }
    Ok(count)
}

fn colors(cx: &Context) -> Result<Option<Colors>> {
    let [settings, color_terminal, terminal] =
        ["LS_COLORS", "COLORTERM", "TERM"].map(|name| cx.var(name).unwrap_or_default());
    let is_known = is_color_terminal(&terminal)?;
    if settings.is_empty() && color_terminal.is_empty() && !is_known {
        return Ok(None);
    }
    match Colors::parse(&settings)? {
        Ok(colors) => Ok(Some(colors)),
        Err(Unparsable { unknown_key }) => {
            if let Some(key) = unknown_key {
                cx.warn(format_args!("unrecognized prefix: {}", quote_value(&key)))?;
            }
            cx.warn("unparsable value for LS_COLORS environment variable")
                .map(|()| None)
        }
    }
}

fn time_formats(style: &[u8], has_locale: bool) -> Result<[&[u8]; 2]> {
    let style = match style.strip_prefix(b"posix-") {
        Some(_) if !has_locale => return Ok(LISTED_TIME),
        rest => rest.unwrap_or(style),
    };
    if let Some(format) = style.strip_prefix(b"+") {
        let (old, recent) = format.split_once_str("\n").unwrap_or((format, format));
        if recent.contains(&b'\n') {
            return Err(Error::new(format_args!(
                "invalid time style format {}",
                quote_value(format)
            )));
        }
        return Ok([old, recent]);
    }
    let iso: [&[u8]; 2] = [b"%Y-%m-%d ", b"%m-%d %H:%M"];
    let styles = [
        ("full-iso", [FULL_ISO; 2]),
        ("long-iso", [LONG_ISO; 2]),
        ("iso", iso),
        ("locale", LISTED_TIME),
    ];
    choose("", style, &styles).map_err(|_| {
        let names: String = styles
            .iter()
            .map(|(name, _)| format!("  - [posix-]{name}\n"))
            .collect();
        Error::usage(format_args!(
            "invalid argument {} for ‘time style’\nValid arguments are:\n{names}  \
             - +FORMAT (e.g., +%H:%M) for a 'date'-style format",
            quote_value(style)
        ))
    })
}
