//! `diff`

mod contents;
mod keys;
mod options;
mod print;
mod tree;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::glob::{self, Pattern};
use vbash_toolkit::regex::{self, Regex, Syntax};

use self::options::{Color, OPTIONS, Settings, Style};
use super::missing_operand;

pub(super) static DIFF: Tool<Settings> = Tool::new(
    "diff",
    "[OPTION]... FILE1 FILE2",
    "Compare files or folders line by line",
    OPTIONS,
    run,
)
.failure_status(2)
.usage_hint(super::usage_hint)
.noting_arguments(|s, arguments| s.arguments = arguments.into())
.notes(NOTES);

const NOTES: &str = "\
GFMT may hold %< (old lines), %> (new lines), %= (common lines), %(A=B?THEN:ELSE), and %dX, where X is the new group's
F (first line), L (last), N (count), E (F-1) or M (L+1), or in lower case the old group's.
LFMT may hold %L (the line), %l (without its newline) and %dn (its number). Both may hold %%, %c'C' and %c'\\OOO'.
The status is 0 if the inputs are the same, 1 if they differ and 2 for trouble.";

/// The settings, made ready for use.
struct Differ<'a> {
    cx: &'a Context<'a>,
    settings: Settings,
    style: Style,
    is_colored: bool,
    /// The options as they were given, for the line above each diff of two folders' files.
    switches: Vec<u8>,
    excludes: Vec<Pattern>,
    ignored_lines: Option<Regex>,
    function_lines: Option<Regex>,
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    let differ = Differ::new(cx, settings, &operands)?;
    match (
        &differ.settings.from_file,
        &differ.settings.to_file,
        &operands[..],
    ) {
        (Some(_), Some(_), _) => Err(Error::new("--from-file and --to-file both specified")),
        (Some(from), None, _) => operands
            .iter()
            .try_for_each(|to| differ.compare_operands(from, to)),
        (None, Some(to), _) => operands
            .iter()
            .try_for_each(|from| differ.compare_operands(from, to)),
        (None, None, [from, to]) => differ.compare_operands(from, to),
        (None, None, [_, _, extra, ..]) => Err(super::extra_operand(extra)),
        (None, None, _) => Err(missing_operand(
            cx,
            operands.last().or(differ.settings.arguments.last()),
        )),
    }
}

impl<'a> Differ<'a> {
    fn new(cx: &'a Context<'a>, settings: Settings, operands: &[Vec<u8>]) -> Result<Self> {
        let any_of = |patterns: &[Vec<u8>]| {
            let options = regex::Options::new(Syntax::Basic, cx.is_utf8());
            let regex = (!patterns.is_empty())
                .then(|| Regex::any_of(patterns.iter().map(Vec::as_slice), options));
            regex
                .transpose()
                .context(|| patterns.join(&b"\\|"[..]).as_bstr().to_string())
        };
        Ok(Self {
            cx,
            style: settings.style()?,
            is_colored: settings.color == Color::Always
                || settings.color == Color::Auto && cx.out.is_terminal(),
            switches: switches(&settings.arguments, operands),
            excludes: excludes(cx, &settings)?,
            ignored_lines: any_of(&settings.ignored_patterns)?,
            function_lines: any_of(&settings.function_patterns)?,
            settings,
        })
    }

    fn note_difference(&self) {
        self.cx.set_status(self.cx.status().max(1));
    }

    fn say(&self, pieces: &[&[u8]]) -> Result<()> {
        self.cx.out.line(&pieces.concat())
    }
}

fn switches(arguments: &[Vec<u8>], operands: &[Vec<u8>]) -> Vec<u8> {
    let mut operands = operands.iter().rev().peekable();
    let switches: Vec<_> = arguments
        .iter()
        .rev()
        .filter(|argument| operands.next_if_eq(argument).is_none())
        .collect();
    switches
        .iter()
        .rev()
        .flat_map(|switch| [b" ".into(), super::shell_word(switch)])
        .flatten()
        .collect()
}

fn excludes(cx: &Context, settings: &Settings) -> Result<Vec<Pattern>> {
    let options = glob::Options {
        utf8: cx.is_utf8(),
        ignore_case: settings.ignore_name_case,
        ..Default::default()
    };
    let mut patterns = settings
        .excludes
        .iter()
        .map(|text| Pattern::new(text, options))
        .collect::<Result<Vec<_>>>()?;
    for file in &settings.exclude_files {
        let list = cx
            .input(file)
            .and_then(|mut input| input.read_all())
            .context(|| file.as_bstr())?;
        for line in list
            .lines()
            .map(keys::trim_end)
            .filter(|line| !line.is_empty())
        {
            patterns.push(Pattern::new(line, options)?);
        }
    }
    Ok(patterns)
}
