//! Building a value from XML's events. Only the predefined entities are expanded.

use std::rc::Rc;

use quick_xml::escape::resolve_xml_entity;
use quick_xml::events::{BytesRef, BytesStart, Event};
use quick_xml::{Reader, XmlVersion};
use vbash_kernel::{Buffer, Error, Lease, Result, tick};

use super::{ATTRIBUTE, CONTENT, DIRECTIVE, INSTRUCTION};
use crate::formats::{Documents, at_offset, descend};
use crate::{Object, Text, Value};

#[derive(Default)]
struct Element {
    name: Text,
    children: Object,
    text: Text,
    has_elements: bool,
}

#[derive(Default)]
struct Builder {
    current: Element,
    ancestors: Buffer<Element>,
    extra: Option<&'static str>,
}

pub(in crate::formats) fn read(text: &str) -> Result<Documents> {
    let _decoded = Lease::new(text.len() * 2)?;
    let (mut reader, mut builder) = (Reader::from_str(text), Builder::default());
    reader.config_mut().expand_empty_elements = true;
    loop {
        tick()?;
        match reader
            .read_event()
            .map_err(describe)
            .and_then(|event| builder.event(event))
        {
            Ok(true) => {}
            Ok(false) => break,
            Err(Error::Stopped) => return Err(Error::Stopped),
            Err(error) => {
                return Err(at_offset(
                    text.as_bytes(),
                    reader.buffer_position() as usize,
                    error,
                ));
            }
        }
    }
    let mut documents = Documents {
        extra: builder.extra,
        ..Documents::default()
    };
    documents.values.push(builder.current.into_value());
    Ok(documents)
}

impl Builder {
    /// Tells whether more events follow.
    fn event(&mut self, event: Event) -> Result<bool> {
        let current = &mut self.current;
        match event {
            Event::Start(tag) => {
                descend(self.ancestors.len())?;
                self.ancestors
                    .push(std::mem::replace(current, Element::new(&tag)?))?;
            }
            Event::End(_) => {
                let finished = std::mem::replace(current, self.ancestors.pop().unwrap_or_default());
                current.add(finished.name.clone(), finished.into_value());
                current.has_elements = true;
            }
            Event::Text(text) if self.ancestors.is_empty() && !text.trim_ascii().is_empty() => {
                return Err(Error::new("there is text outside any element"));
            }
            Event::Text(text) => {
                if current.has_elements && !text.trim_ascii().is_empty() {
                    self.extra = Some("order of text and elements");
                }
                current.text.push(text.xml10_content().as_bytes());
            }
            Event::CData(text) => current.text.push(text.xml10_content().as_bytes()),
            Event::GeneralRef(reference) => expand(&reference, &mut current.text)?,
            Event::Decl(declaration) => current.add_instruction(&declaration),
            Event::PI(instruction) => current.add_instruction(&instruction),
            Event::DocType(text) => {
                current.add(DIRECTIVE.into(), prefixed("DOCTYPE ", &text).into())
            }
            Event::Comment(_) => self.extra = Some("comments"),
            Event::Eof if self.ancestors.is_empty() => return Ok(false),
            Event::Eof | Event::Empty(_) => {
                return Err(Error::new(format_args!("<{}> is not closed", current.name)));
            }
        }
        Ok(true)
    }
}

fn describe(error: quick_xml::Error) -> Error {
    Error::new(std::error::Error::source(&error).unwrap_or(&error))
}

fn prefixed(prefix: &str, rest: &str) -> Text {
    let mut text = Text::from(prefix);
    text.push(rest.as_bytes());
    text
}

fn expand(reference: &BytesRef, text: &mut Text) -> Result<()> {
    let unknown = || {
        Error::new(format_args!(
            "the entity &{}; is not one of XML's own",
            Text::from(&**reference)
        ))
    };
    match reference.resolve_char_ref().map_err(Error::new)? {
        Some(character) => text.push_char(character),
        None => text.push(
            resolve_xml_entity(reference)
                .ok_or_else(unknown)?
                .as_bytes(),
        ),
    }
    Ok(())
}

impl Element {
    fn new(tag: &BytesStart) -> Result<Self> {
        let mut element = Self {
            name: tag.name().into_inner().into(),
            ..Self::default()
        };
        // The library's own check for repeats neither ticks nor charges.
        for attribute in tag.attributes().with_checks(false) {
            tick()?;
            let attribute = attribute.map_err(Error::new)?;
            let name = attribute.key.into_inner();
            let value = attribute
                .normalized_value(XmlVersion::Implicit1_0)
                .map_err(Error::new)?;
            if std::mem::replace(
                element.children.slot(&prefixed(ATTRIBUTE, name)),
                Value::from(&*value),
            )
            .is_truthy()
            {
                return Err(Error::new(format_args!(
                    "the attribute {} is given twice",
                    Text::from(name)
                )));
            }
        }
        Ok(element)
    }

    fn add_instruction(&mut self, instruction: &str) {
        let (target, content) = instruction
            .split_once(char::is_whitespace)
            .unwrap_or((instruction, ""));
        self.add(prefixed(INSTRUCTION, target), content.trim().into());
    }

    fn add(&mut self, name: Text, child: Value) {
        if self.children.get(&name).is_none() {
            return self.children.insert(name, child);
        }
        match self.children.slot(&name) {
            Value::Array(siblings) => Rc::make_mut(siblings).push(child),
            only => *only = Value::from_iter([std::mem::take(only), child]),
        }
    }

    fn into_value(self) -> Value {
        let text = Some(self.text.trim_ascii())
            .filter(|text| !text.is_empty())
            .map(|text| Value::from(Text::valid(text)));
        match text {
            _ if self.children.is_empty() => text.unwrap_or_default(),
            Some(text) => std::iter::once((CONTENT.into(), text))
                .chain(
                    self.children
                        .entries()
                        .map(|(key, value)| (key.clone(), value.clone())),
                )
                .collect(),
            None => self.children.into(),
        }
    }
}
