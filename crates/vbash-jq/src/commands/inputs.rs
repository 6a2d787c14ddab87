//! Reading the input files, one value at a time.

use vbash_toolkit::framework::prelude::*;

use super::options::Settings;
use super::session::USAGE_ERROR;
use crate::formats::Format;
use crate::json::{Parser, SyntaxError};
use crate::{Array, Program, Text, Value};

/// How files become values.
#[derive(Clone, Copy)]
pub(super) enum Syntax {
    Json {
        is_streaming: bool,
        is_sequence: bool,
    },
    Lines,
    /// Whole files, in this format or in the one that each name tells.
    Documents(Option<Format>),
}

/// The next value, if there is one, or what is wrong with the text.
pub(super) type Next = Result<Option<Value>, String>;

/// As in jq, the files are one text: a value or a line may run on from one into the next.
pub(super) struct Inputs<'a> {
    cx: &'a Context<'a>,
    settings: &'a Settings,
    syntax: Syntax,
    names: std::vec::IntoIter<Vec<u8>>,
    current: Option<Input>,
    name: Value,
    /// The newlines that have been read from the current file.
    lines: u64,
    is_in_line: bool,
    parser: Parser,
    /// The documents of the current file, and how many have been given out.
    documents: (Array, usize),
    is_finished: bool,
    pub(super) has_failed: bool,
}

impl<'a> Inputs<'a> {
    pub(super) fn new(
        cx: &'a Context<'a>,
        settings: &'a Settings,
        names: Operands,
        syntax: Syntax,
    ) -> Self {
        let parser = match syntax {
            Syntax::Json {
                is_streaming,
                is_sequence,
            } => Parser::new(is_streaming, is_sequence),
            _ => Parser::default(),
        };
        Self {
            cx,
            settings,
            syntax,
            names: if names.is_empty() {
                vec![b"-".to_vec()]
            } else {
                names
            }
            .into_iter(),
            current: None,
            name: Value::Null,
            lines: 0,
            is_in_line: false,
            parser,
            documents: Default::default(),
            is_finished: false,
            has_failed: false,
        }
    }

    /// Lets the parser leave out what `program` cannot see.
    pub(super) fn tailor_to(&mut self, program: &Program) {
        let (own, mut demand) = program.demands();
        if !self.settings.null_input {
            demand = demand.and(&own);
        }
        if self.settings.slurp {
            demand = demand.item();
        }
        self.parser.set_demand(demand);
    }

    /// jq reads whole lines, so the line in which a value ends counts if its newline is there.
    pub(super) fn position(&self) -> (Value, u64) {
        const JQ_BUFFER: usize = 4096;
        let rest = self
            .current
            .as_ref()
            .map(Input::buffered)
            .unwrap_or_default();
        let ends_line = self.is_in_line && rest[..rest.len().min(JQ_BUFFER)].contains(&b'\n');
        (self.name.clone(), self.lines + u64::from(ends_line))
    }

    /// The position as an error shows it.
    pub(super) fn place(&self) -> String {
        match (self.position(), self.syntax) {
            ((Value::String(name), _), Syntax::Documents(_)) => name.to_string(),
            ((Value::String(name), line), _) => format!("{name}:{line}"),
            _ => "<unknown>".into(),
        }
    }

    pub(super) fn next(&mut self) -> Result<Next> {
        match self.syntax {
            _ if self.is_finished => Ok(Ok(self.parser.take())),
            Syntax::Lines => self.next_text().map(Ok),
            _ if self.settings.slurp => self.slurp(),
            _ => self.next_value(),
        }
    }

    fn slurp(&mut self) -> Result<Next> {
        self.parser.start_slurping();
        loop {
            match self.next_value()? {
                Ok(Some(value)) => self.parser.slurp(value),
                Ok(None) => return Ok(Ok(Some(self.parser.take_slurped().into()))),
                Err(problem) if self.settings.sequence => self
                    .cx
                    .warn(format_args!("ignoring parse error: {problem}"))?,
                failure => return Ok(failure),
            }
        }
    }

    /// Makes some bytes ready, and tells whether there are any left.
    fn fill(&mut self) -> Result<bool> {
        loop {
            match self
                .current
                .as_mut()
                .map(|input| input.peek(1).map(<[u8]>::len))
            {
                Some(Ok(1..)) => return Ok(true),
                Some(Err(error)) => self.report(error)?,
                _ => {}
            }
            self.current = None;
            let Some(name) = self.names.next() else {
                return Ok(false);
            };
            (self.name, self.lines) = (
                Text::lossy(if name == b"-" { b"<stdin>" } else { &name }).into(),
                0,
            );
            match self.cx.input(&name) {
                Ok(input) => self.current = Some(input),
                Err(error) => self.report(
                    error.context(format_args!("Could not open file {}", name.as_bstr())),
                )?,
            }
        }
    }

    fn report(&mut self, error: Error) -> Result<()> {
        self.has_failed = true;
        self.cx
            .report(error.context("error").with_status(USAGE_ERROR))
    }

    /// The next line, or with `--slurp` the whole text.
    fn next_text(&mut self) -> Result<Option<Value>> {
        let mut text = self.settings.slurp.then(Text::default);
        while self.fill()? {
            let line = self
                .current
                .as_mut()
                .map(Input::line)
                .transpose()?
                .flatten()
                .unwrap_or_default();
            let content = line.strip_suffix(b"\n");
            self.lines += u64::from(content.is_some());
            let whole_line = content.filter(|_| !self.settings.slurp);
            text.get_or_insert_default()
                .push_lossy(whole_line.unwrap_or(line));
            if whole_line.is_some() {
                return Ok(text.map(Value::from));
            }
        }
        self.is_finished = true;
        Ok(text.map(Value::from))
    }

    fn next_document(&mut self, format: Option<Format>) -> Result<Next> {
        while self.documents.1 == self.documents.0.len() {
            if !self.fill()? {
                self.is_finished = true;
                return Ok(Ok(None));
            }
            let text = self
                .current
                .as_mut()
                .map(Input::read_all)
                .transpose()?
                .unwrap_or_default();
            let name = self.name.to_text();
            match format
                .unwrap_or_else(|| super::yq::format_of(&name))
                .read(&text)
            {
                Ok(documents) => self.documents = (documents.values, 0),
                Err(Error::Stopped) => return Err(Error::Stopped),
                Err(error) => return Ok(Err(format!("{name}: {error}"))),
            }
        }
        self.documents.1 += 1;
        Ok(Ok(Some(std::mem::take(
            &mut self.documents.0[self.documents.1 - 1],
        ))))
    }

    fn next_value(&mut self) -> Result<Next> {
        if let Syntax::Documents(format) = self.syntax {
            return self.next_document(format);
        }
        loop {
            let value = self.parser.take();
            if value.is_some() || self.is_finished {
                return Ok(Ok(value));
            }
            let result = match (self.fill()?, &mut self.current) {
                (true, Some(input)) => {
                    let lines_before = self.parser.lines();
                    let (used, result) = self.parser.feed(input.buffered());
                    self.lines += self.parser.lines() - lines_before;
                    self.is_in_line = !input.buffered()[..used].ends_with(b"\n");
                    input.consume(used);
                    result
                }
                _ => {
                    self.is_finished = true;
                    self.parser.finish()
                }
            };
            if let Err(error) = result {
                return Ok(self.syntax_error(error));
            }
        }
    }

    fn syntax_error(&mut self, error: SyntaxError) -> Next {
        if !self.settings.sequence {
            // jq drops the rest of the line, and goes on if it is asked to.
            if let Some(input) = &mut self.current {
                input.consume(
                    input
                        .buffered()
                        .find_byte(b'\n')
                        .unwrap_or(input.buffered().len()),
                );
            }
        }
        if self.settings.stream_errors {
            Ok(Some(Value::from_iter([
                error.to_string().into(),
                error.path,
            ])))
        } else {
            Err(error.to_string())
        }
    }
}
