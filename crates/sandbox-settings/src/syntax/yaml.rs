//! YAML, read by `saphyr-parser`. An alias becomes a copy of what it names, within a budget.

use std::collections::HashMap;
use std::ops::Range;

use saphyr_parser::{BufferedInput, Event, Marker, Parser, ScalarStyle};

use super::{DEEPEST, Entry, Scalar, Unreadable, Value};

/// How much anchors and aliases may copy in all, in bytes of memory.
const COPY_BUDGET: usize = 4 << 20;

pub(super) fn parse(text: &str) -> Result<Vec<Entry>, Unreadable> {
    parse_letters(text, text.char_indices().unzip())
        .or_else(|cause| parse_letters(text, with_brackets_indented(text)).map_err(|_| cause))
}

/// Yarn takes a closing bracket right below its key, which the standard wants indented.
fn with_brackets_indented(text: &str) -> (Vec<usize>, String) {
    let mut letters = (Vec::new(), String::new());
    let mut start = 0;
    let mut last_indent = 0;
    for line in text.split_inclusive('\n') {
        let rest = line.trim_start_matches(' ');
        if rest.starts_with([']', '}']) {
            letters.extend(std::iter::repeat_n((start, ' '), last_indent + 1));
        }
        letters.extend(line.char_indices().map(|(at, letter)| (start + at, letter)));
        last_indent = line.len() - rest.len();
        start += line.len();
    }
    letters
}

/// `offsets` tells where in `text` each of `letters` is.
fn parse_letters(
    text: &str,
    (offsets, letters): (Vec<usize>, String),
) -> Result<Vec<Entry>, Unreadable> {
    let mut reader = Reader {
        text,
        parser: Parser::new_from_iter(letters.chars()),
        offsets,
        anchors: HashMap::new(),
        copied: 0,
        end: 0,
    };
    let mut entries = Vec::new();
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok(entries),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, span) => match reader.value(event, span, 0)? {
                Value::Table(table) => entries.extend(table),
                Value::Scalar(scalar) if scalar.text.is_empty() => {}
                _ => return Err(reader.error("expected `key: value`")),
            },
        }
    }
}

struct Reader<'a> {
    text: &'a str,
    parser: Parser<'a, BufferedInput<std::str::Chars<'a>>>,
    /// The parser counts letters, and this gives the byte of each.
    offsets: Vec<usize>,
    anchors: HashMap<usize, Value>,
    copied: usize,
    /// Where the last scalar, alias or closing bracket ended.
    end: usize,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Range<usize>), Unreadable> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                let start = self.offset(span.start);
                Ok((event, start..self.offset(span.end).max(start)))
            }
            Some(Err(error)) => {
                let offset = self.offset(*error.marker());
                Err(Unreadable::at(self.text, offset, error.info()))
            }
            None => Err(self.error("unexpected end")),
        }
    }

    fn offset(&self, marker: Marker) -> usize {
        let offset = self.offsets.get(marker.index());
        offset.copied().unwrap_or(self.text.len())
    }

    fn error(&self, cause: &str) -> Unreadable {
        Unreadable::at(self.text, self.end, cause)
    }

    /// The value that `event` starts.
    fn value(
        &mut self,
        event: Event<'a>,
        span: Range<usize>,
        depth: usize,
    ) -> Result<Value, Unreadable> {
        if depth > DEEPEST {
            return Err(self.error("nested too deeply"));
        }
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, _) => {
                let scalar = self.scalar(text.into_owned(), style, span);
                (Value::Scalar(scalar), anchor)
            }
            Event::SequenceStart(anchor, _) => (self.list(depth)?, anchor),
            Event::MappingStart(anchor, _) => (self.table(depth)?, anchor),
            Event::Alias(anchor) => {
                self.end = span.end;
                let named = self.anchors.get(&anchor).cloned();
                let value = named.ok_or_else(|| self.error("an alias inside its own anchor"))?;
                self.charge(&value, depth)?;
                return Ok(value);
            }
            _ => return Err(self.error("expected a value")),
        };
        if anchor != 0 {
            self.charge(&value, depth)?;
            self.anchors.insert(anchor, value.clone());
        }
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Value, Unreadable> {
        let mut items = Vec::new();
        loop {
            let (event, span) = self.next()?;
            if event == Event::SequenceEnd {
                if self.text[span.clone()].starts_with(']') {
                    self.end = span.start + 1;
                }
                return Ok(Value::List(items));
            }
            items.push(self.value(event, span, depth + 1)?);
        }
    }

    fn table(&mut self, depth: usize) -> Result<Value, Unreadable> {
        let mut entries = Vec::new();
        loop {
            let (event, span) = self.next()?;
            if event == Event::MappingEnd {
                return Ok(Value::Table(entries));
            }
            // A key that is an alias is not written where its scalar is.
            let start = span.start;
            let Value::Scalar(key) = self.value(event, span, depth + 1)? else {
                return Err(self.error("a key that is not a string"));
            };
            let (event, span) = self.next()?;
            let value = self.value(event, span, depth + 1)?;
            let span = start..self.end.max(start);
            entries.push(Entry { key, value, span });
        }
    }

    /// The parser's span may hold an anchor or a tag, lack a block's header, or run on past a closing quote.
    fn scalar(&mut self, text: String, style: ScalarStyle, mut span: Range<usize>) -> Scalar {
        let written = skip_properties(&self.text[span.clone()]);
        let is_block = matches!(style, ScalarStyle::Literal | ScalarStyle::Folded);
        // A block's own text may start with `&` or `!`.
        if !is_block || written.starts_with(['|', '>']) {
            span.start = span.end - written.len();
        }
        match style {
            // A value that is left out.
            ScalarStyle::Plain if text.is_empty() || text == "~" => {
                let span = self.end..self.end;
                return Scalar {
                    span,
                    ..Scalar::default()
                };
            }
            ScalarStyle::Plain => {}
            ScalarStyle::SingleQuoted | ScalarStyle::DoubleQuoted => {
                span.end = span.start + quoted_length(written.as_bytes());
            }
            ScalarStyle::Literal | ScalarStyle::Folded => {
                let before = self.text.get(self.end..span.start).unwrap_or_default();
                if let Some(header) = before.rfind(['|', '>']) {
                    span.start = self.end + header;
                }
                span.end = span.start + self.text[span.clone()].trim_end().len();
            }
        }
        self.end = span.end;
        Scalar { text, span }
    }

    /// Counts a copy of `value` against the budget.
    fn charge(&mut self, value: &Value, depth: usize) -> Result<(), Unreadable> {
        self.copied += size_of::<Entry>();
        if self.copied > COPY_BUDGET || depth > DEEPEST {
            return Err(self.error("aliases expand too far"));
        }
        match value {
            Value::Scalar(scalar) => self.copied += scalar.text.len() + scalar.span.len(),
            Value::List(items) => {
                for item in items {
                    self.charge(item, depth + 1)?;
                }
            }
            Value::Table(entries) => {
                for entry in entries {
                    self.copied += entry.key.text.len() + entry.key.span.len();
                    self.charge(&entry.value, depth + 1)?;
                }
            }
        }
        Ok(())
    }
}

/// `written` without the anchor and the tag that it may start with.
fn skip_properties(mut written: &str) -> &str {
    while written.starts_with(['&', '!']) {
        let rest = written.trim_start_matches(|letter: char| !letter.is_ascii_whitespace());
        written = rest.trim_ascii_start();
    }
    written
}

/// The length of the string in quotes that starts `written`.
fn quoted_length(written: &[u8]) -> usize {
    let mut at = 1;
    while at < written.len() {
        match (written[0], &written[at..]) {
            (b'"', [b'\\', ..]) | (b'\'', [b'\'', b'\'', ..]) => at += 2,
            (quote, _) if written[at] == quote => return at + 1,
            _ => at += 1,
        }
    }
    written.len()
}
