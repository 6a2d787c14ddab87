//! Building nodes from YAML's events. Comments and the names of anchors are found in the text between them.

use std::ops::Range;

use saphyr_parser::{Event, ScalarStyle, ScanError, Span, Tag};
use vbash_kernel::{Buffer, Error, Result};

use super::comments::Gap;
use super::scalar::implied_tag;
use crate::Text;
use crate::formats::descend;
use crate::formats::yaml::{Source, parse};
use crate::yq::node::{Arena, Kind, Node, Nodes, STR, Style, as_str};

/// Splits off the comments, blank lines, directives and `---` at the top.
pub(in crate::yq) fn split_leading(text: &str) -> (&str, &str) {
    let mut length = 0;
    for line in text.split_inclusive('\n') {
        crate::tick();
        let words = line.trim();
        let is_start = line.trim_end() == "---" || line.starts_with("--- #");
        if !(words.is_empty() || words.starts_with('#') || line.starts_with("%YAML") || is_start) {
            break;
        }
        length += line.len();
    }
    text.split_at(length)
}

/// The root of each document.
pub(in crate::yq) fn read<'a>(arena: &'a Arena<'a>, text: &str) -> Result<Nodes<'a>> {
    match read_strictly(arena, text) {
        Err(Error::Failure(_)) => read_strictly(arena, as_str(&check(text)?)),
        documents => documents,
    }
}

/// Fails unless `text` can be read, and gives it with any lines that are indented too little mended.
pub(in crate::yq) fn check(text: &str) -> Result<Text> {
    let mut text = Text::from(text);
    loop {
        let mut shallow_line = None;
        let note = |error: &ScanError| {
            if error.info() == "invalid indentation" {
                shallow_line = Some(error.marker().line());
            }
        };
        let checked = parse(as_str(&text), |_, _| Ok(()), note);
        match shallow_line.and_then(|line| indent_line(as_str(&text), line)) {
            Some(mended) => text = mended,
            None => return checked.map(|()| text),
        }
    }
}

/// yq lets a line within brackets, such as the closing one, be indented less than YAML does. This moves it to the
/// right of every line above, unless it is there already.
fn indent_line(text: &str, number: usize) -> Option<Text> {
    crate::tick_bytes(text.len());
    let above = || text.split_inclusive('\n').take(number - 1);
    let indentation = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
    let (before, after) = text.split_at(above().map(str::len).sum());
    let wanted = above().map(indentation).max()? + 1;
    let missing = wanted.checked_sub(after.len() - after.trim_start_matches(' ').len() + 1)? + 1;
    let mut mended = Text::from(before);
    mended.push(&Text::from(" ").repeated(missing));
    mended.push(after.as_bytes());
    Some(mended)
}

fn read_strictly<'a>(arena: &'a Arena<'a>, text: &str) -> Result<Nodes<'a>> {
    let mut builder = Builder {
        arena,
        source: Source::new(text),
        documents: Nodes::new(),
        open: Buffer::new(),
        anchor_names: Buffer::new(),
        anchored: Nodes::new(),
        end: 0,
        previous: None,
        fresh: Nodes::new(),
    };
    parse(text, |event, span| builder.event(event, span), |_| {})?;
    for (node, name) in builder.anchored.iter().zip(builder.anchor_names.iter()) {
        node.edit().anchor = name.clone();
    }
    Ok(builder.documents)
}

/// A node's text without the anchor and the tag at its start.
fn after_properties(mut text: &str) -> &str {
    loop {
        let ends_word = |it: char| it.is_whitespace() || "[{".contains(it);
        let end = match text.as_bytes() {
            [b'&' | b'!', ..] => text.find(ends_word),
            [b'#', ..] => text.find('\n'),
            _ => return text,
        };
        text = text[end.unwrap_or(text.len())..].trim_start();
    }
}

struct Builder<'a, 't> {
    arena: &'a Arena<'a>,
    source: Source<'t>,
    documents: Nodes<'a>,
    /// The unfinished collections, each with the key that awaits its value.
    open: Buffer<(Node<'a>, Option<Node<'a>>)>,
    /// These two are in the order of the anchors' numbers.
    anchor_names: Buffer<Text>,
    anchored: Nodes<'a>,
    /// Where the last token ended, and its node. Tokens are scalars, aliases and brackets.
    end: usize,
    previous: Option<Node<'a>>,
    /// The nodes that have begun since then.
    fresh: Nodes<'a>,
}

impl<'a> Builder<'a, '_> {
    fn event(&mut self, event: Event, span: Span) -> Result<()> {
        let mut bytes = self.source.range(span);
        bytes.start = bytes.end - after_properties(&self.source.text[bytes.clone()]).len();
        let written = &self.source.text[bytes.clone()];
        match event {
            Event::SequenceStart(anchor, ref tag) | Event::MappingStart(anchor, ref tag) => {
                descend(self.open.len())?;
                let (kind, bracket) = match event {
                    Event::SequenceStart(..) => (Kind::Sequence, '['),
                    _ => (Kind::Mapping, '{'),
                };
                let node = self.arena.collection(kind);
                let is_in_flow = self
                    .open
                    .last()
                    .is_some_and(|open| open.0.get().style == Style::Flow);
                self.add(node, anchor, tag.as_deref(), span)?;
                self.open.push((node, None))?;
                if kind == Kind::Sequence && (anchor > 0 || tag.is_some()) {
                    // Comments go by the column of its dashes.
                    let before = &self.source.text[..bytes.start];
                    node.edit().origin.column =
                        before.len() + 1 - before.rfind('\n').map_or(0, |at| at + 1);
                }
                if written.starts_with(bracket) || is_in_flow {
                    node.edit().style = Style::Flow;
                }
                if written.starts_with(bracket) {
                    self.token(node, bytes.start..bytes.start + 1)?;
                    // A comment after the bracket belongs to the first item.
                    self.previous = None;
                }
            }
            Event::SequenceEnd | Event::MappingEnd => {
                if let Some((node, _)) = self.open.pop()
                    && node.get().style == Style::Flow
                    && written.starts_with([']', '}'])
                    && bytes.start >= self.end
                {
                    self.token(node, bytes.start..bytes.start + 1)?;
                }
            }
            Event::Alias(anchor) => {
                let target = self.anchored.get(anchor - 1).copied();
                if self.open.iter().any(|open| Some(open.0) == target) {
                    return Err(Error::new("the alias is inside what it names"));
                }
                let node = self
                    .arena
                    .scalar("", written.trim().trim_start_matches('*'));
                node.edit().kind = Kind::Alias;
                node.edit().target = target;
                self.add(node, 0, None, span)?;
                self.token(node, bytes)?;
            }
            Event::Scalar(text, style, anchor, tag) => {
                let style = match style {
                    ScalarStyle::Plain => Style::Plain,
                    ScalarStyle::SingleQuoted => Style::Single,
                    ScalarStyle::DoubleQuoted => Style::Double,
                    ScalarStyle::Literal => Style::Literal,
                    ScalarStyle::Folded => Style::Folded,
                };
                let implied = if style == Style::Plain {
                    implied_tag(&text)
                } else {
                    STR
                };
                let node = self.arena.scalar(implied, &*text);
                node.edit().style = style;
                self.add(node, anchor, tag.as_deref(), span)?;
                // The span of a value that is left out is that of another token.
                if style != Style::Plain || !text.is_empty() {
                    self.token(node, self.source.trimmed(bytes))?;
                }
                if matches!(style, Style::Literal | Style::Folded) {
                    let header = written.lines().next().unwrap_or_default();
                    node.edit().comments.line =
                        header.find('#').map_or("", |at| &header[at..]).into();
                }
            }
            Event::DocumentEnd => {
                let gap = self.gap(bytes.start)?;
                // An empty document is printed without comments, so the one before it gets them.
                let is_empty = |root: &&Node| root.kind() == Kind::Scalar && root.text().is_empty();
                let mut roots = self.documents.iter().rev().inspect(|_| crate::tick());
                if let Some(&root) = roots.find(|root| !is_empty(root)).or(self.documents.last()) {
                    gap.attach_at_end(root, self.previous);
                }
                self.previous = None;
                self.fresh.clear();
            }
            Event::StreamEnd => {
                let gap = self.gap(self.source.text.len())?;
                if let Some(&root) = self.documents.last() {
                    gap.attach_at_end(root, None);
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn add(&mut self, node: Node<'a>, anchor: usize, tag: Option<&Tag>, span: Span) -> Result<()> {
        let mut attributes = node.edit();
        attributes.origin.line = span.start.line();
        attributes.origin.column = span.start.col() + 1;
        if let Some(tag) = tag {
            let handle = if tag.is_yaml_core_schema() {
                "!!"
            } else {
                &tag.handle
            };
            attributes.tag = handle.into();
            attributes.tag.push(tag.suffix.as_bytes());
            attributes.shows_tag = true;
        }
        drop(attributes);
        if anchor > 0 {
            self.anchored.push(node)?;
        }
        self.fresh.push(node)?;
        match self.open.last_mut() {
            None => self.documents.push(node)?,
            Some((mapping, key @ None)) if mapping.kind() == Kind::Mapping => {
                node.parent.set(Some(*mapping));
                node.is_key.set(true);
                *key = Some(node);
            }
            Some((collection, key)) => collection.push(key.take(), node),
        }
        Ok(())
    }

    /// The text from the last token up to `end`.
    fn gap(&mut self, end: usize) -> Result<Gap> {
        let text = &self.source.text[self.end..end.max(self.end)];
        let starts_line = self.end == 0 || self.source.text[..self.end].ends_with('\n');
        self.end = end.max(self.end);
        Gap::scan(text, starts_line, &mut self.anchor_names)
    }

    fn token(&mut self, node: Node<'a>, bytes: Range<usize>) -> Result<()> {
        let gap = self.gap(bytes.start)?;
        gap.attach(self.previous, &self.fresh);
        self.end = bytes.end.max(self.end);
        self.previous = Some(node);
        self.fresh.clear();
        Ok(())
    }
}
