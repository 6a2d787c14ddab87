//! Building values from YAML's events.

use std::cell::RefCell;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, Span};
use vbash_kernel::{Buffer, Error, Lease, Result, catch_stop, or_unwind};

use super::scalar::{resolve, tagged};
use crate::formats::{Documents, descend};
use crate::{Array, Object, Text, Value, tick};

/// What the parser keeps for a token that it has read ahead, or for an anchor.
const TOKEN_BYTES: usize = 256;
/// The key whose value is merged into the mapping that holds it.
pub(super) const MERGE: &str = "<<";

/// Gives `take` each event. The parser may read far ahead, so it pays as it reads.
pub(super) fn each_event(text: &str, take: impl FnMut(Event, Span) -> Result<()>) -> Result<()> {
    parse(text, take, |_| {})
}

/// The same, and `note` sees a syntax error before it is worded.
pub(crate) fn parse(
    text: &str,
    mut take: impl FnMut(Event, Span) -> Result<()>,
    mut note: impl FnMut(&ScanError),
) -> Result<()> {
    let ahead = RefCell::new(Lease::default());
    let characters = text.chars().inspect(|&character| {
        tick();
        let ends_token = matches!(
            character,
            ',' | ':' | '[' | '{' | '?' | '-' | '&' | '*' | '!' | '"' | '\''
        );
        or_unwind(ahead.borrow_mut().grow(if ends_token {
            TOKEN_BYTES
        } else {
            character.len_utf8() * 2
        }));
    });
    catch_stop(|| {
        Parser::new_from_iter(characters).try_for_each(|parsed| {
            let (event, span) = parsed
                .inspect_err(&mut note)
                .map_err(|error| Error::new(error.info()).context(place(error.marker())))?;
            ahead.borrow_mut().shrink(TOKEN_BYTES * 2 + span.len() * 2);
            take(event, span).map_err(|error| error.context(place(&span.start)))
        })
    })?
}

fn place(marker: &Marker) -> String {
    format!("line {}, column {}", marker.line(), marker.col() + 1)
}

pub(in crate::formats) fn read(text: &str) -> Result<Documents> {
    let mut builder = Builder::default();
    each_event(text, |event, _| builder.event(event))?;
    let has_comments = text.starts_with('#') || text.contains(" #") || text.contains("\n#");
    Ok(Documents {
        values: builder.documents,
        extra: builder
            .has_tags
            .then_some("tags")
            .or(has_comments.then_some("comments")),
    })
}

#[derive(Default)]
struct Builder {
    documents: Array,
    /// The unfinished collections, each with the number of its anchor, or 0.
    open: Buffer<(Collection, usize)>,
    anchors: Buffer<Option<Value>>,
    has_tags: bool,
}

enum Collection {
    Sequence(Array),
    Mapping(Object, Option<Key>),
}

enum Key {
    Name(Text),
    Merge,
}

impl Builder {
    fn event(&mut self, event: Event) -> Result<()> {
        if let Event::Scalar(.., Some(tag))
        | Event::SequenceStart(_, Some(tag))
        | Event::MappingStart(_, Some(tag)) = &event
        {
            self.has_tags |= !tag.is_yaml_core_schema();
        }
        match event {
            Event::SequenceStart(anchor, _) => {
                self.start(Collection::Sequence(Array::default()), anchor)
            }
            Event::MappingStart(anchor, _) => {
                self.start(Collection::Mapping(Object::default(), None), anchor)
            }
            Event::SequenceEnd | Event::MappingEnd => match self.open.pop() {
                Some((Collection::Sequence(items), anchor)) => self.add(items.into(), anchor),
                Some((Collection::Mapping(object, _), anchor)) => self.add(object.into(), anchor),
                None => Ok(()),
            },
            Event::Alias(anchor) => {
                let value = self.anchors.get(anchor).cloned().flatten();
                self.add(
                    value.ok_or_else(|| Error::new("the alias is inside what it names"))?,
                    0,
                )
            }
            Event::Scalar(text, style, anchor, tag) => {
                let is_plain = style == ScalarStyle::Plain;
                let value = match (
                    self.open.last_mut(),
                    tag.filter(|tag| tag.is_yaml_core_schema()),
                ) {
                    (Some((Collection::Mapping(_, key @ None), _)), _)
                        if is_plain && text == MERGE =>
                    {
                        *key = Some(Key::Merge);
                        return Ok(());
                    }
                    (Some((Collection::Mapping(_, None), _)), _) => Value::from(&*text),
                    (_, Some(tag)) => tagged(&text, &tag.suffix)?,
                    _ => is_plain
                        .then(|| resolve(&text))
                        .flatten()
                        .unwrap_or_else(|| Value::from(&*text)),
                };
                self.add(value, anchor)
            }
            _ => Ok(()),
        }
    }

    fn start(&mut self, collection: Collection, anchor: usize) -> Result<()> {
        descend(self.open.len())?;
        self.open.push((collection, anchor))
    }

    fn add(&mut self, value: Value, anchor: usize) -> Result<()> {
        if anchor > 0 {
            self.anchors.hold(Lease::new(TOKEN_BYTES)?);
            self.anchors
                .resize(self.anchors.len().max(anchor + 1), None)?;
            self.anchors[anchor] = Some(value.clone());
        }
        match self.open.last_mut() {
            None => self.documents.push(value),
            Some((Collection::Sequence(items), _)) => items.push(value),
            Some((Collection::Mapping(object, key), _)) => match key.take() {
                Some(Key::Name(name)) => object.insert(name, value),
                Some(Key::Merge) => merge(object, &value)?,
                None if value.is_container() => {
                    return Err(Error::new(format_args!(
                        "{} cannot be a key",
                        value.describe()
                    )));
                }
                None => *key = Some(Key::Name(value.to_text())),
            },
        }
        Ok(())
    }
}

/// Adds the keys that `object` lacks, from one mapping or from each of several.
fn merge(object: &mut Object, sources: &Value) -> Result<()> {
    for source in sources.as_array().unwrap_or(std::slice::from_ref(sources)) {
        let Value::Object(source) = source else {
            return Err(Error::new(format_args!(
                "{} cannot be merged into a mapping",
                source.describe()
            )));
        };
        for (key, value) in source.entries() {
            vbash_kernel::tick()?;
            if object.get(key).is_none() {
                object.insert(key.clone(), value.clone());
            }
        }
    }
    Ok(())
}
