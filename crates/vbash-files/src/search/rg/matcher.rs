//! The patterns of `rg`, and where they match.

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use memchr::{memchr, memrchr};
use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{Captures, Options, Regex, Syntax};

use super::options::{Case, Engine, Settings};
use crate::search::helpers::Helpers;
use crate::search::lines::Line;
use crate::search::{has_capital, rust_wording};

const NEEDS_MULTILINE: &str = "\
the literal '\"\\n\"' is not allowed in a regex

Consider enabling multiline mode with the --multiline flag (or -U for short).
When multiline mode is enabled, new line characters can be matched.";
const NEEDS_PERL: &str = "
Consider enabling PCRE2 with the --pcre2 flag, which can handle backreferences
and look-around.";

pub(super) struct Matcher {
    /// `None` where there are no patterns, so that nothing matches.
    regex: Option<Rc<Regex>>,
    pattern_files: Vec<Buffer>,
    /// Unset until a tree or a large file needs them.
    helpers: OnceCell<Rc<Helpers>>,
    is_multiline: bool,
    skips_returns: bool,
    terminator: u8,
}

impl Matcher {
    pub(super) fn new(cx: &Context, settings: &Settings) -> Result<Self> {
        let read = |name: &Vec<u8>| {
            cx.input(name)
                .and_then(|mut input| input.read_all())
                .map_err(rust_wording)
                .context(|| name.as_bstr())
        };
        let files: Vec<Buffer> = settings
            .pattern_files
            .iter()
            .map(read)
            .collect::<Result<_>>()?;
        let patterns = || all_patterns(settings, &files);
        let (is_multiline, terminator) = (
            settings.selection.is_multiline,
            settings.selection.terminator,
        );
        let has_newline = |pattern: &[u8]| {
            if settings.is_fixed {
                pattern.contains(&b'\n')
            } else {
                names_newline(pattern)
            }
        };
        if !is_multiline
            && terminator == b'\n'
            && settings.engine != Engine::Perl
            && patterns().any(has_newline)
        {
            return Err(Error::new(NEEDS_MULTILINE));
        }
        let ignore_case = match settings.case {
            Case::Smart => !patterns().any(has_capital),
            case => case == Case::Insensitive,
        };
        let compile = |syntax| {
            let usual = Options::new(syntax, !settings.no_unicode);
            let dot_all = is_multiline && settings.dot_all;
            let options = Options {
                ignore_case,
                multiline: true,
                dot_all,
                longest: false,
                extent: settings.extent,
                ..usual
            };
            Regex::any_of(patterns(), options)
        };
        let compiled = patterns().next().map(|_| match settings.engine {
            _ if settings.is_fixed => compile(Syntax::Fixed),
            Engine::Rust => compile(Syntax::Rust).map_err(suggest_perl),
            Engine::Perl => compile(Syntax::Perl),
            Engine::Either => compile(Syntax::Rust)
                .optional()?
                .map_or_else(|| compile(Syntax::Perl), Ok),
        });
        Ok(Self {
            regex: compiled.transpose()?.map(Rc::new),
            pattern_files: files,
            helpers: OnceCell::new(),
            is_multiline,
            skips_returns: settings.crlf,
            terminator,
        })
    }

    /// `None` without a pattern.
    pub(super) fn helpers(&self, settings: &Settings) -> Result<Option<Rc<Helpers>>> {
        if let Some(regex) = &self.regex
            && self.helpers.get().is_none()
        {
            let patterns = all_patterns(settings, &self.pattern_files);
            let helpers = Helpers::new(regex, patterns, settings.selection)?;
            self.helpers.get_or_init(|| Rc::new(helpers));
        }
        Ok(self.helpers.get().cloned())
    }

    /// Whether [`find`](Self::find) does what the helpers do.
    pub(super) fn takes_lines_as_they_are(&self) -> bool {
        !self.is_multiline && !self.skips_returns
    }

    /// The first line from `start` on that matches, or the lines that overlapping matches span.
    pub(super) fn find(&self, buffer: &[u8], mut start: usize) -> Result<Option<Range<usize>>> {
        let Some(regex) = &self.regex else {
            return Ok(None);
        };
        if self.is_multiline {
            return self.find_span(regex, buffer, start);
        }
        if !self.skips_returns {
            return regex.find_line(buffer, start, self.terminator);
        }
        while start < buffer.len() {
            let end = self.line_end(buffer, start);
            if regex.is_match(self.searched_part(&buffer[start..end]))? {
                return Ok(Some(start..end));
            }
            start = end + 1;
        }
        Ok(None)
    }

    fn find_span(
        &self,
        regex: &Regex,
        buffer: &[u8],
        start: usize,
    ) -> Result<Option<Range<usize>>> {
        let is_on_a_line = |found: &Range<usize>| {
            found.start < buffer.len() || buffer.last() != Some(&self.terminator)
        };
        let Some(mut found) = regex.find_at(buffer, start)?.filter(is_on_a_line) else {
            return Ok(None);
        };
        let first = memrchr(self.terminator, &buffer[start..found.start])
            .map_or(start, |at| start + at + 1);
        loop {
            let end = self.line_end(buffer, found.end.saturating_sub(1).max(found.start));
            match regex.find_at(buffer, found.end.max(found.start + 1))? {
                Some(next) if next.start <= end => found = next,
                _ => return Ok(Some(first..end)),
            }
        }
    }

    fn line_end(&self, buffer: &[u8], from: usize) -> usize {
        memchr(self.terminator, &buffer[from..]).map_or(buffer.len(), |len| from + len)
    }

    fn searched_part<'a>(&self, line: &'a [u8]) -> &'a [u8] {
        line.strip_suffix(b"\r")
            .filter(|_| self.skips_returns)
            .unwrap_or(line)
    }

    /// Gives `take` each match in `line`: its place there, its groups, and the text that those point into.
    pub(super) fn each_match(
        &self,
        line: &Line,
        mut take: impl FnMut(Range<usize>, &Captures, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let Some(regex) = &self.regex else {
            return Ok(());
        };
        let (text, start) = if self.is_multiline {
            (line.buffer, line.range.start)
        } else {
            (self.searched_part(line.text()), 0)
        };
        for captures in regex.matches_from(text, start) {
            let captures = captures?;
            let Range {
                start: from,
                end: to,
            } = captures.range();
            if from - start > line.range.len() {
                break;
            }
            take(
                from - start..(to - start).min(line.range.len()),
                &captures,
                text,
            )?;
        }
        Ok(())
    }

    /// Writes `template`, with `$1`, `$name` and `${name}` filled in.
    pub(super) fn expand(
        &self,
        mut template: &[u8],
        captures: &Captures,
        text: &[u8],
        out: &mut Buffer,
    ) -> Result<()> {
        while let Some((before, after)) = template.split_once_str("$") {
            out.extend_from_slice(before)?;
            let braced = after
                .strip_prefix(b"{")
                .and_then(|inner| inner.split_once_str("}"));
            let word_len = after
                .iter()
                .take_while(|byte| byte.is_ascii_alphanumeric() || **byte == b'_')
                .count();
            let (name, rest) = braced.unwrap_or_else(|| after.split_at(word_len));
            if name.is_empty() {
                out.push(b'$')?;
                template = after.strip_prefix(b"$").unwrap_or(after);
                continue;
            }
            let group = parse_number(name, "")
                .ok()
                .or_else(|| self.regex.as_ref()?.group_named(name));
            out.extend_from_slice(group.map_or(&[], |group| captures.text(group, text)))?;
            template = rest;
        }
        out.extend_from_slice(template)
    }
}

fn all_patterns<'a>(settings: &'a Settings, files: &'a [Buffer]) -> impl Iterator<Item = &'a [u8]> {
    let given = settings.patterns.iter().map(Vec::as_slice);
    given.chain(files.iter().flat_map(|file| file.lines()))
}

/// Whether a newline stands outside brackets, where it can only be meant to match.
fn names_newline(pattern: &[u8]) -> bool {
    let (mut bytes, mut in_brackets) = (pattern.iter(), false);
    while let Some(&byte) = bytes.next() {
        let is_newline = byte == b'\n' || byte == b'\\' && bytes.next() == Some(&b'n');
        if is_newline && !in_brackets {
            return true;
        }
        in_brackets = byte == b'[' || in_brackets && byte != b']';
    }
    false
}

fn suggest_perl(error: Error) -> Error {
    let message = error.to_string();
    let is_perl = message.contains("look-around") || message.contains("backreferences");
    if is_perl {
        Error::new(format_args!("{message}\n{NEEDS_PERL}"))
    } else {
        error
    }
}
