//! `tac`

use std::ops::Range;

use memchr::memmem::FinderRev;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;
use vbash_toolkit::regex::{Options, Regex, Syntax};

pub(super) static TAC: Tool<Settings> = Tool::new(
    "tac",
    "[OPTION]... [FILE]...",
    "Print each file with its last line first",
    OPTIONS,
    run,
);

#[derive(Default)]
pub(super) struct Settings {
    before: bool,
    is_regex: bool,
    separator: Option<Vec<u8>>,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag("-b --before", "the separator starts a record", |s| {
        s.before = true
    }),
    Opt::flag("-r --regex", "the separator is a regular expression", |s| {
        s.is_regex = true
    }),
    Opt::value(
        "-s --separator",
        "TEXT",
        "what separates records; the default is a newline",
        |s, text| set(&mut s.separator, text),
    ),
];

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    let separator = match settings.separator.as_deref() {
        Some(b"") if settings.is_regex => return Err(Error::new("separator cannot be empty")),
        Some(b"") => b"\0",
        given => given.unwrap_or(b"\n"),
    };
    let options = Options {
        multiline: true,
        dot_all: false,
        ..Options::new(Syntax::Emacs, cx.is_utf8())
    };
    let regex = settings
        .is_regex
        .then(|| Regex::new(separator, options))
        .transpose()?;
    let finder = FinderRev::new(separator);
    let last_separator = |text: &[u8]| match &regex {
        Some(regex) => last_match(regex, text),
        None => Ok(finder.rfind(text).map(|at| at..at + separator.len())),
    };
    for name in super::or_stdin(&files) {
        let opened = cx
            .input(name)
            .context(|| format!("failed to open {} for reading", quote(name)));
        let read = opened.and_then(|mut input| {
            input
                .read_all()
                .context(|| format!("{}: read error", quote_if_needed(name)))
        });
        let Some(text) = cx.attempt(read)? else {
            continue;
        };
        let (mut unsearched, mut unprinted) = (text.len(), text.len());
        while let Some(found) = last_separator(&text[..unsearched])? {
            let start = if settings.before {
                found.start
            } else {
                found.end
            };
            tick_bytes(unsearched - found.start)?;
            cx.out.write(&text[start..unprinted])?;
            (unsearched, unprinted) = (found.start, start);
        }
        cx.out.write(&text[..unprinted])?;
    }
    Ok(())
}

/// The match that starts last. Searches only run forwards, so it looks at ever longer tails.
fn last_match(regex: &Regex, text: &[u8]) -> Result<Option<Range<usize>>> {
    let mut tail = 16;
    loop {
        let (mut from, mut last) = (text.len().saturating_sub(tail), None);
        while let Some(found) = regex
            .find_at(text, from)?
            .filter(|found| found.start < text.len())
        {
            from = found.start + 1;
            last = Some(found);
        }
        if last.is_some() || tail >= text.len() {
            return Ok(last);
        }
        tail *= 4;
    }
}
