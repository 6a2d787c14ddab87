//! `nl`

use vbash_toolkit::format::Spec;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;
use vbash_toolkit::regex::{Options, Regex, Syntax};

use super::{parse_within, without_terminator};

pub(super) static NL: Tool<Settings> =
    Tool::new("nl", "[OPTION]... [FILE]...", "Number lines", OPTIONS, run).notes(
        "A STYLE is a (all lines), t (those with text), n (none) or pREGEX (those that match).\n\
     A line of three, two or one section delimiters starts a header, a body or a footer.",
    );

#[derive(Default)]
pub(super) struct Settings {
    header: Option<Vec<u8>>,
    body: Option<Vec<u8>>,
    footer: Option<Vec<u8>>,
    delimiter: Option<Vec<u8>>,
    increment: Option<i64>,
    blank_group: Option<usize>,
    layout: Option<Spec>,
    keeps_counting: bool,
    separator: Option<Vec<u8>>,
    first: Option<i64>,
    width: Option<usize>,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-b --body-numbering",
        "STYLE",
        "for the body; the default is t",
        |s, style| set(&mut s.body, style),
    ),
    Opt::value(
        "-f --footer-numbering",
        "STYLE",
        "for the footer",
        |s, style| set(&mut s.footer, style),
    ),
    Opt::value(
        "-h --header-numbering",
        "STYLE",
        "for the header",
        |s, style| set(&mut s.header, style),
    ),
    Opt::value(
        "-d --section-delimiter",
        "CC",
        "the default is \\:",
        |s, text| {
            set(
                &mut s.delimiter,
                if text.len() == 1 {
                    [text, b":"].concat()
                } else {
                    text.to_vec()
                },
            )
        },
    ),
    Opt::value("-i --line-increment", "N", "count in steps of N", |s, n| {
        set(
            &mut s.increment,
            parse_number::<i64>(n, "invalid line number increment")?,
        )
    }),
    Opt::value(
        "-l --join-blank-lines",
        "N",
        "count N empty lines as one",
        |s, n| {
            set(
                &mut s.blank_group,
                parse_within(n, 1.., "invalid line number of blank lines")?,
            )
        },
    ),
    Opt::value(
        "-n --number-format",
        "FORMAT",
        "ln (left), rn (right) or rz (with zeros)",
        |s, name| match name {
            b"ln" | b"rn" | b"rz" => set(
                &mut s.layout,
                Spec {
                    left_align: name == b"ln",
                    zero_pad: name == b"rz",
                    ..Spec::default()
                },
            ),
            _ => Err(Error::usage(format_args!(
                "invalid line numbering format: {}",
                quote_value(name)
            ))),
        },
    ),
    Opt::flag(
        "-p --no-renumber",
        "do not start again in each section",
        |s| s.keeps_counting = true,
    ),
    Opt::value(
        "-s --number-separator",
        "TEXT",
        "put this after the number",
        |s, text| set(&mut s.separator, text),
    ),
    Opt::value("-v --starting-line-number", "N", "start at N", |s, n| {
        set(
            &mut s.first,
            parse_number::<i64>(n, "invalid starting line number")?,
        )
    }),
    Opt::value(
        "-w --number-width",
        "N",
        "use N columns for the number",
        |s, n| {
            set(
                &mut s.width,
                parse_within(n, 1..=i32::MAX as usize, "invalid line number field width")?,
            )
        },
    ),
];

enum Style {
    All,
    WithText,
    None,
    Matching(Box<Regex>),
}

impl Style {
    fn parse(cx: &Context, text: &[u8], section: &str) -> Result<Self> {
        Ok(match text {
            [b'a', ..] => Self::All,
            [b't', ..] => Self::WithText,
            [b'n', ..] => Self::None,
            [b'p', pattern @ ..] => Self::Matching(
                Regex::new(pattern, Options::new(Syntax::LenientBasic, cx.is_utf8()))?.into(),
            ),
            _ => {
                return Err(Error::usage(format_args!(
                    "invalid {section} numbering style: {}",
                    quote_value(text)
                )));
            }
        })
    }
}

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    let delimiter = settings.delimiter.as_deref().unwrap_or(b"\\:");
    let sections = [
        (
            delimiter.to_vec(),
            Style::parse(cx, settings.footer.as_deref().unwrap_or(b"n"), "footer")?,
        ),
        (
            delimiter.repeat(2),
            Style::parse(cx, settings.body.as_deref().unwrap_or(b"t"), "body")?,
        ),
        (
            delimiter.repeat(3),
            Style::parse(cx, settings.header.as_deref().unwrap_or(b"n"), "header")?,
        ),
    ];
    let layout = Spec {
        width: settings.width.unwrap_or(6),
        ..settings.layout.unwrap_or_default()
    };
    let (separator, first) = (
        settings.separator.as_deref().unwrap_or(b"\t"),
        settings.first.unwrap_or(1),
    );
    let (mut style, mut number, mut blanks) = (&sections[1].1, Some(first), 0);
    cx.each_input(&files, |_, input| {
        while let Some(line) = input.line()?.map(|line| without_terminator(line, b'\n')) {
            if let Some((_, next)) = sections
                .iter()
                .find(|(marker, _)| !line.is_empty() && marker == line)
            {
                (style, number) = (
                    next,
                    if settings.keeps_counting {
                        number
                    } else {
                        Some(first)
                    },
                );
                cx.out.byte(b'\n')?;
                continue;
            }
            let is_numbered = match style {
                Style::All => {
                    blanks = if line.is_empty() {
                        (blanks + 1) % settings.blank_group.unwrap_or(1)
                    } else {
                        0
                    };
                    blanks == 0
                }
                Style::WithText => !line.is_empty(),
                Style::None => false,
                Style::Matching(regex) => regex.is_match(line)?,
            };
            if is_numbered {
                let current = number.ok_or_else(|| Error::new("line number overflow"))?;
                layout.signed(current, &mut &cx.out)?;
                cx.out.write(separator)?;
                number = current.checked_add(settings.increment.unwrap_or(1));
            } else {
                cx.out.repeat(b' ', layout.width + separator.len())?;
            }
            cx.out.line(line)?;
        }
        Ok(())
    })
}
