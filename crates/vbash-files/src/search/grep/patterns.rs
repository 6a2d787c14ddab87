//! grep's patterns, from its arguments and from files.

use std::rc::Rc;

use vbash_toolkit::framework::prelude::*;
use vbash_toolkit::regex::{self, Options, Regex, Syntax};

use super::options::{Settings, Source};

/// The patterns of each source. Every pattern ends with a newline.
pub(super) struct Patterns<'a>(Vec<(&'a Source, Buffer)>);

impl<'a> Patterns<'a> {
    pub(super) fn read(cx: &Context, sources: &'a [Source]) -> Result<Self> {
        let read = |source: &'a Source| {
            let mut text = match source {
                Source::Text(text) => Buffer::adopt([text, &b"\n"[..]].concat())?,
                Source::File(name) => cx
                    .input(name)
                    .and_then(|mut input| input.read_all())
                    .context(|| name.as_bstr())?,
            };
            if text.last().is_some_and(|&last| last != b'\n') {
                text.push(b'\n')?;
            }
            Ok((source, text))
        };
        sources.iter().map(read).collect::<Result<_>>().map(Self)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().flat_map(|(_, text)| split(text))
    }

    pub(super) fn compile(&self, cx: &Context, settings: &Settings) -> Result<Rc<Regex>> {
        let syntax = settings.syntax.unwrap_or(Syntax::GrepBasic);
        let options = Options {
            ignore_case: settings.ignores_case,
            extent: settings.extent,
            ..Options::new(syntax, cx.is_utf8())
        };
        let mut patterns = self.iter();
        let compiled = match (patterns.next(), patterns.next()) {
            (Some(only), None) => regex::compile(cx, only, options),
            (Some(_), Some(_)) if syntax == Syntax::Perl => {
                return Err(Error::new("the -P option only supports a single pattern"));
            }
            _ => Regex::any_of(self.iter(), options).map(Rc::new),
        };
        if compiled.is_err() {
            // The error of all the patterns together does not say which is bad.
            self.check_each(options)?;
        }
        let regex = compiled?;
        for warning in regex.warnings() {
            cx.warn(format_args!("warning: {warning}"))?;
        }
        Ok(regex)
    }

    /// The error of the first bad pattern, with its place if it is in a file.
    fn check_each(&self, options: Options) -> Result<()> {
        for (source, text) in &self.0 {
            for (pattern, number) in split(text).zip(1u64..) {
                match source {
                    Source::Text(_) => Regex::new(pattern, options)?,
                    Source::File(name) => Regex::new(pattern, options)
                        .context(|| format!("{}:{number}", name.as_bstr()))?,
                };
            }
        }
        Ok(())
    }
}

fn split(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.lines_with_terminator()
        .map(|line| &line[..line.len() - 1])
}
