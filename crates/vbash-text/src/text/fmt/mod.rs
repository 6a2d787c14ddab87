//! `fmt`. Like GNU's, it counts a byte as a column.

mod breaks;
mod filler;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::setters::set;

use self::filler::Filler;
use super::{or_stdin, parse_within};

pub(super) static FMT: Tool<Settings> = Tool::new(
    "fmt",
    "[OPTION]... [FILE]...",
    "Fill paragraphs to a width",
    OPTIONS,
    run,
);

const DEFAULT_WIDTH: usize = 75;

#[derive(Default)]
pub(super) struct Settings {
    crown: bool,
    tagged: bool,
    split_only: bool,
    uniform: bool,
    prefix: Prefix,
    width: Option<usize>,
    goal: Option<Vec<u8>>,
}

#[derive(Default)]
struct Prefix {
    /// Without the spaces around it.
    text: Vec<u8>,
    indent: usize,
    /// With the spaces after it.
    width: usize,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::flag(
        "-c --crown-margin",
        "keep the indents of a paragraph's first two lines",
        |s| s.crown = true,
    ),
    Opt::flag(
        "-t --tagged-paragraph",
        "the same, where the two differ",
        |s| s.tagged = true,
    ),
    Opt::value(
        "-p --prefix",
        "TEXT",
        "fill only lines that start with this, and keep it on each",
        |s, text| {
            let (indent, rest) = text.split_at(text.find_not_byteset(" ").unwrap_or(text.len()));
            s.prefix = Prefix {
                text: rest.trim_end_with(|c| c == ' ').into(),
                indent: indent.len(),
                width: rest.len(),
            };
            Ok(())
        },
    ),
    Opt::flag("-s --split-only", "split long lines, but join none", |s| {
        s.split_only = true
    }),
    Opt::flag(
        "-u --uniform-spacing",
        "one space between words, two between sentences",
        |s| s.uniform = true,
    ),
    Opt::value(
        "-w --width",
        "WIDTH",
        "the most; the default is 75",
        Settings::set_width,
    ),
    Opt::digits("the same as -w NUM", Settings::set_width),
    Opt::value(
        "-g --goal",
        "WIDTH",
        "the best; the default is 93% of the most",
        |s, text| set(&mut s.goal, text),
    ),
];

impl Settings {
    fn set_width(&mut self, text: &[u8]) -> Result<()> {
        set(
            &mut self.width,
            parse_within(text, ..=2500, "invalid width")?,
        )
    }

    fn width_and_goal(&self) -> Result<(usize, usize)> {
        let width = self.width.unwrap_or(DEFAULT_WIDTH);
        let Some(goal) = &self.goal else {
            return Ok((width, width * 187 / 200));
        };
        parse_within(goal, ..=width, "invalid width")
            .map(|goal| (self.width.unwrap_or(goal + 10), goal))
    }
}

fn run(cx: &Context, settings: Settings, files: Operands) -> Result<()> {
    let widths = settings.width_and_goal()?;
    for name in or_stdin(&files) {
        let opened = cx
            .input(name)
            .context(|| format!("cannot open {} for reading", quote(name)));
        let Some(mut input) = cx.attempt(opened)? else {
            continue;
        };
        let mut filler = Filler::new(&settings, widths, &cx.out);
        while let Some(line) = cx.attempt(input.line().context(|| "read error"))?.flatten() {
            filler.add_line(line)?;
        }
        filler.finish()?;
    }
    Ok(())
}
