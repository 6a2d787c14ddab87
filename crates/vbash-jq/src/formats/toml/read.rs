//! Building a value from TOML's events. TOML has no null, so a null is a place that is still free.

use std::mem::take;

use toml_parser::decoder::{IntegerRadix, ScalarKind};
use toml_parser::parser::{Event, EventKind, RecursionGuard, ValidateWhitespace, parse_document};
use toml_parser::{Expected, ParseError, Raw, Source};
use vbash_kernel::{Buffer, Lease, Result, or_unwind, tick_bytes};

use crate::formats::{Documents, at_offset};
use crate::{Array, Number, Object, Value};

/// The deepest nesting of inline values, for which the parser recurses, and the most parts of a key.
const MAX_NESTING: usize = 128;

pub(in crate::formats) fn read(text: &str) -> Result<Documents> {
    let _decoded = Lease::new(text.len() * 2)?;
    let (source, mut tokens) = (Source::new(text), Buffer::new());
    for token in source.lex() {
        tick_bytes(token.span().len())?;
        tokens.push(token)?;
    }
    let mut builder = Builder {
        root: Object::default().into(),
        ..Builder::default()
    };
    let mut receive = |event: Event| {
        or_unwind(tick_bytes(event.span().len()));
        let built = source
            .get(event)
            .map_or(Ok(()), |raw| builder.event(event.kind(), raw));
        or_unwind(
            built.map_err(|problem| at_offset(text.as_bytes(), event.span().start(), problem)),
        );
    };
    let mut refuse = |error: ParseError| {
        let offset = error.unexpected().map_or(0, |span| span.start());
        or_unwind(Err(at_offset(text.as_bytes(), offset, describe(&error))))
    };
    let mut validated = ValidateWhitespace::new(&mut receive, source);
    let mut guarded = RecursionGuard::new(&mut validated, MAX_NESTING as u32);
    vbash_kernel::catch_stop(|| parse_document(&tokens, &mut guarded, &mut refuse))?;
    let mut documents = Documents {
        extra: builder.extra,
        ..Documents::default()
    };
    documents.values.push(builder.root);
    Ok(documents)
}

fn describe(error: &ParseError) -> String {
    match error.expected().unwrap_or_default() {
        [Expected::Literal(text), ..] => format!(
            "{}, expected `{}`",
            error.description(),
            text.escape_debug()
        ),
        [Expected::Description(text), ..] => format!("{}, expected {text}", error.description()),
        _ => error.description().into(),
    }
}

#[derive(Default)]
struct Builder {
    root: Value,
    /// The path of the table that the latest header opened.
    table: Vec<Value>,
    /// The paths of all headers so far, as keys.
    headers: Object,
    /// The parts of the key being read.
    key: Vec<Value>,
    /// The unfinished inline values, each with its key.
    open: Vec<(Vec<Value>, Value)>,
    extra: Option<&'static str>,
}

impl Builder {
    fn event(&mut self, kind: EventKind, raw: Raw) -> Result<(), String> {
        match kind {
            EventKind::SimpleKey if self.key.len() >= MAX_NESTING => {
                return Err("the key has too many parts".into());
            }
            EventKind::SimpleKey => self
                .key
                .push(decoded(|text, error| raw.decode_key(text, error))?.0.into()),
            EventKind::Scalar => self.scalar(raw).and_then(|value| self.attach(value))?,
            EventKind::ArrayOpen => self
                .open
                .push((take(&mut self.key), Array::default().into())),
            EventKind::InlineTableOpen => self
                .open
                .push((take(&mut self.key), Object::default().into())),
            EventKind::ArrayClose | EventKind::InlineTableClose => {
                let value;
                (self.key, value) = self.open.pop().unwrap_or_default();
                self.attach(value)?;
            }
            EventKind::StdTableClose | EventKind::ArrayTableClose => {
                self.header(kind == EventKind::ArrayTableClose)?
            }
            EventKind::Comment => self.extra = Some("comments"),
            _ => {}
        }
        Ok(())
    }

    fn scalar(&mut self, raw: Raw) -> Result<Value, String> {
        let (text, kind) = decoded(|text, error| raw.decode_scalar(text, error))?;
        self.extra = self
            .extra
            .or((kind == ScalarKind::DateTime).then_some("dates, which become strings"));
        let value = match kind {
            ScalarKind::String | ScalarKind::DateTime => return Ok(text.into()),
            ScalarKind::Boolean(truth) => return Ok(truth.into()),
            ScalarKind::Float | ScalarKind::Integer(IntegerRadix::Dec) => {
                Number::parse(text.as_bytes())
            }
            ScalarKind::Integer(radix) => Number::parse_radix(&text, radix.value()),
        };
        value
            .map(Value::from)
            .ok_or_else(|| "invalid number".into())
    }

    fn attach(&mut self, value: Value) -> Result<(), String> {
        let key = take(&mut self.key);
        let (container, path) = match self.open.last_mut() {
            Some((_, items @ Value::Array(_))) => {
                let end = items.child_count().unwrap_or_default();
                (items, vec![end.into()])
            }
            Some((_, table)) => (table, key.clone()),
            None => (&mut self.root, [&self.table[..], &key].concat()),
        };
        if !matches!(container.get_path(&path), Ok(Value::Null)) {
            return Err(defined_twice(&key));
        }
        container
            .set_path(&path, value)
            .map_err(|_| defined_twice(&key))
    }

    /// `[key]`, or `[[key]]` if `is_item`. An array of tables on the way stands for its last one.
    fn header(&mut self, is_item: bool) -> Result<(), String> {
        let key = take(&mut self.key);
        let mut found = Value::Null;
        self.table.clear();
        for part in &key {
            self.table.extend(
                found
                    .as_array()
                    .map(|items| items.len().saturating_sub(1).into()),
            );
            self.table.push(part.clone());
            found = self
                .root
                .get_path(&self.table)
                .map_err(|_| defined_twice(&key))?;
        }
        match take(&mut found) {
            Value::Null if is_item => self.table.push(0usize.into()),
            Value::Array(items) if is_item => self.table.push(items.len().into()),
            Value::Null | Value::Object(_) if !is_item => {}
            _ => return Err(defined_twice(&key)),
        }
        let name = self.table.iter().cloned().collect::<Value>().to_json();
        if std::mem::replace(self.headers.slot(&name), true.into()).is_truthy() {
            return Err(defined_twice(&key));
        }
        if self
            .root
            .get_path(&self.table)
            .is_ok_and(|table| table.is_truthy())
        {
            return Ok(());
        }
        self.attach(Object::default().into())
    }
}

fn defined_twice(key: &[Value]) -> String {
    let parts: Vec<_> = key.iter().map(Value::excerpt).collect();
    format!("the key {} is defined twice", parts.join("."))
}

fn decoded<T>(
    decode: impl FnOnce(&mut String, &mut Option<ParseError>) -> T,
) -> Result<(String, T), String> {
    let (mut text, mut error) = (String::new(), None);
    let result = decode(&mut text, &mut error);
    error.map_or(Ok((text, result)), |error| Err(describe(&error)))
}
