//! `csplit`

mod pattern;

use vbash_toolkit::format::Spec;
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::framework::require_operands;
use vbash_toolkit::framework::setters::set;
use vbash_toolkit::regex::Regex;

use self::pattern::{Pattern, Place};
use super::template::{Fault, Template};
use super::{index_lines, parse_within, without_terminator};

pub(super) static CSPLIT: Tool<Settings> =
    Tool::new("csplit", "[OPTION]... FILE PATTERN...", "Cut a file at given lines into xx00, xx01...", OPTIONS, run)
        .notes(
            "A PATTERN is a line number, /REGEX/[OFFSET] or %REGEX%[OFFSET], which drops the lines before it.\n\
         {N} repeats the last one N times, and {*} as often as it can.",
        );

#[derive(Default)]
pub(super) struct Settings {
    suffix: Option<Template>,
    prefix: Option<Vec<u8>>,
    keep_files: bool,
    suppress_matched: bool,
    digits: Option<usize>,
    quiet: bool,
    elide_empty: bool,
}

const OPTIONS: OptTable<Settings> = opt_table![
    Opt::value(
        "-b --suffix-format",
        "FORMAT",
        "the default is %02d",
        |s, format| set(&mut s.suffix, parse_suffix(format)?),
    ),
    Opt::value("-f --prefix", "PREFIX", "the default is xx", |s, prefix| {
        set(&mut s.prefix, prefix)
    }),
    Opt::flag("-k --keep-files", "keep the pieces after an error", |s| {
        s.keep_files = true
    }),
    Opt::flag("--suppress-matched", "drop the line at each cut", |s| {
        s.suppress_matched = true
    }),
    Opt::value("-n --digits", "N", "the default is 2", |s, n| {
        set(&mut s.digits, parse_within(n, .., "invalid number")?)
    }),
    Opt::flag("-s -q --quiet --silent", "do not print the sizes", |s| {
        s.quiet = true
    }),
    Opt::flag("-z --elide-empty-files", "make no empty piece", |s| {
        s.elide_empty = true
    }),
];

fn parse_suffix(format: &[u8]) -> Result<Template> {
    Template::parse(format, b"diouxX").map_err(|fault| {
        Error::new(match fault {
            Fault::NoDirective => "missing % conversion specification in suffix".into(),
            Fault::Unfinished => "missing conversion specifier in suffix".into(),
            Fault::Unknown(letter) => format!(
                "invalid conversion specifier in suffix: {}",
                char::from(letter)
            ),
            Fault::TooMany => "too many % conversion specifications in suffix".into(),
        })
    })
}

fn run(cx: &Context, settings: Settings, operands: Operands) -> Result<()> {
    require_operands(&operands, 2)?;
    let mut input = cx
        .input(&operands[0])
        .context(|| format!("cannot open {} for reading", quote(&operands[0])))?;
    let patterns = pattern::parse(cx, &operands[1..])?;
    let text = input.read_all().context(|| "read error")?;
    let lines = index_lines(&text, b'\n')?;
    let mut cutter = Cutter {
        cx,
        settings: &settings,
        input: input.file().metadata()?,
        lines: &lines,
        used: 0,
        searched: 0,
        pieces: 0,
    };
    if cx.attempt(cutter.cut_all(&patterns))?.is_none() && !settings.keep_files {
        (0..cutter.pieces)
            .try_for_each(|number| cx.remove_file(&cutter.name(number)?).optional().map(drop))?;
    }
    Ok(())
}

struct Cutter<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    input: Metadata,
    lines: &'a [&'a [u8]],
    /// How many lines are written or dropped.
    used: usize,
    /// How many lines can no longer match.
    searched: usize,
    pieces: u64,
}

/// Why a cut was not made.
#[derive(PartialEq)]
enum Miss {
    NoMatch,
    OutOfRange,
}

impl Cutter<'_> {
    fn cut_all(&mut self, patterns: &[Pattern]) -> Result<()> {
        for pattern in patterns {
            for repetition in 0..=pattern.repeats.unwrap_or(usize::MAX) {
                tick()?;
                let miss = match &pattern.place {
                    Place::Line(line) => {
                        self.cut_at_line(line.saturating_mul(repetition + 1) - 1)?
                    }
                    Place::Match {
                        regex,
                        offset,
                        discards,
                    } => self.cut_at_match(regex, *offset, *discards)?,
                };
                let problem = match miss {
                    None => continue,
                    Some(Miss::NoMatch) if pattern.repeats.is_none() => return Ok(()),
                    Some(Miss::NoMatch) => "match not found",
                    Some(Miss::OutOfRange) => "line number out of range",
                };
                let when = if repetition > 0 {
                    format!(" on repetition {repetition}")
                } else {
                    String::new()
                };
                return Err(Error::new(format_args!(
                    "{}: {problem}{when}",
                    quote_value(pattern.text)
                )));
            }
        }
        self.take(self.lines.len(), false)
    }

    fn cut_at_line(&mut self, end: usize) -> Result<Option<Miss>> {
        let was_finished = self.used == self.lines.len();
        self.take(end, false)?;
        let is_past = if self.settings.suppress_matched {
            was_finished || end > self.used
        } else {
            self.used == self.lines.len()
        };
        self.drop_matched();
        Ok(is_past.then_some(Miss::OutOfRange))
    }

    fn cut_at_match(
        &mut self,
        regex: &Regex,
        offset: isize,
        discards: bool,
    ) -> Result<Option<Miss>> {
        let mut found = self.searched.max(self.used);
        while found < self.lines.len()
            && !regex.is_match(without_terminator(self.lines[found], b'\n'))?
        {
            found += 1;
        }
        if found >= self.lines.len() {
            return self.take(found, discards).map(|()| Some(Miss::NoMatch));
        }
        let end = found
            .checked_add_signed(offset)
            .filter(|&end| end >= self.used);
        self.take(end.unwrap_or(0), discards)?;
        let miss = (end != Some(self.used)).then_some(Miss::OutOfRange);
        self.searched = found.max(self.used) + 1;
        self.drop_matched();
        Ok(miss)
    }

    fn drop_matched(&mut self) {
        self.used = self
            .lines
            .len()
            .min(self.used + usize::from(self.settings.suppress_matched));
    }

    /// Makes a piece of the unused lines before `end`.
    fn take(&mut self, end: usize, discards: bool) -> Result<()> {
        let lines = &self.lines[self.used..end.clamp(self.used, self.lines.len())];
        self.used += lines.len();
        if discards || lines.is_empty() && self.settings.elide_empty {
            return Ok(());
        }
        let name = self.name(self.pieces)?;
        let old = self.cx.stat(&name).optional()?;
        if old.is_some_and(|old| old.is_file() && old.is_same_file(&self.input)) {
            let message = format_args!("{} would overwrite input; aborting", quote(&name));
            return Err(Error::new(message));
        }
        let piece = super::output_to(self.cx, Some(&name))?;
        self.pieces += 1;
        for line in lines {
            piece.out.write(line)?;
        }
        piece.finish()?;
        if self.settings.quiet {
            Ok(())
        } else {
            writeln!(
                self.cx.out,
                "{}",
                lines.iter().map(|line| line.len()).sum::<usize>()
            )
        }
    }

    fn name(&self, number: u64) -> Result<Buffer> {
        let mut name = Buffer::adopt(self.settings.prefix.clone().unwrap_or_else(|| b"xx".into()))?;
        let padded = Spec {
            zero_pad: true,
            width: self.settings.digits.unwrap_or(2),
            ..Spec::default()
        };
        let plain = Template {
            spec: padded,
            conversion: b'd',
            ..Template::default()
        };
        let suffix = self.settings.suffix.as_ref().unwrap_or(&plain);
        name.extend_from_slice(&suffix.before)?;
        suffix.spec.unsigned(suffix.conversion, number, &mut name)?;
        name.extend_from_slice(&suffix.after).map(|()| name)
    }
}
