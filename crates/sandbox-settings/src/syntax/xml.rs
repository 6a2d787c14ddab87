//! Reads and writes XML as Maven uses it: elements that hold either text or other elements.

use quick_xml::Reader;
use quick_xml::escape::{escape, resolve_xml_entity};
use quick_xml::events::{BytesRef, Event};

use super::{DEEPEST, Unreadable};

#[derive(Default)]
pub(crate) struct Element {
    pub name: String,
    pub text: String,
    pub children: Vec<Element>,
}

impl Element {
    /// The elements that `path`, such as `mirrors/mirror`, leads to.
    pub fn all(&self, path: &str) -> Vec<&Element> {
        let mut found = vec![self];
        for name in path.split('/') {
            let children = found.into_iter().flat_map(|element| &element.children);
            found = children.filter(|child| child.name == name).collect();
        }
        found
    }

    /// The text of the first element at `path`.
    pub fn text_at(&self, path: &str) -> Option<String> {
        self.all(path).first().map(|element| element.text.clone())
    }

    pub fn write(&self, file: &mut String, indent: &str) {
        let name = &self.name;
        if self.children.is_empty() {
            let text = escape(&self.text);
            file.push_str(&format!("{indent}<{name}>{text}</{name}>\n"));
            return;
        }
        file.push_str(&format!("{indent}<{name}>\n"));
        for child in &self.children {
            child.write(file, &format!("{indent}  "));
        }
        file.push_str(&format!("{indent}</{name}>\n"));
    }
}

/// The root element, without attributes and comments.
pub(crate) fn parse(text: &str) -> Result<Element, Unreadable> {
    let mut reader = Reader::from_str(text);
    reader.config_mut().expand_empty_elements = true;
    let mut ancestors = Vec::new();
    let mut current = Element::default();
    loop {
        let offset = reader.buffer_position() as usize;
        // The library's own message may quote a secret.
        let invalid = |cause| Unreadable::at(text, offset, cause);
        let event = reader.read_event();
        match event.map_err(|_| invalid("it is not well-formed XML"))? {
            Event::Start(_) if ancestors.len() >= DEEPEST => {
                return Err(invalid("it is nested too deeply"));
            }
            Event::Start(tag) => {
                ancestors.push(std::mem::take(&mut current));
                current.name = tag.name().into_inner().to_owned();
            }
            Event::End(_) => {
                let mut finished = current;
                finished.text = finished.text.trim().to_owned();
                current = ancestors.pop().unwrap_or_default();
                if ancestors.is_empty() {
                    return Ok(finished);
                }
                current.children.push(finished);
            }
            Event::Text(part) => current.text.push_str(&part.xml10_content()),
            Event::CData(part) => current.text.push_str(&part.xml10_content()),
            Event::GeneralRef(reference) => current.text.push_str(&expand(&reference)),
            Event::Eof => return Err(invalid("it ends before its root element does")),
            _ => {}
        }
    }
}

/// Maven also knows HTML's entities. They occur only in prose, and stay as they are written.
fn expand(reference: &BytesRef) -> String {
    if let Ok(Some(letter)) = reference.resolve_char_ref() {
        return letter.into();
    }
    match resolve_xml_entity(reference) {
        Some(text) => text.to_owned(),
        None => format!("&{};", &**reference),
    }
}
