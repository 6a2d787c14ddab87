//! Changing a YAML text as little as possible, so that its comments, anchors, tags and quotes survive an edit.

use std::ops::Range;

use bstr::ByteSlice;
use vbash_kernel::{Error, Result, tick};

use super::outline::{Entry, Node, outline};
use super::read::{MERGE, read};
use super::write;
use crate::formats::{Page, decode};
use crate::json::Style;
use crate::{Object, Text, Value};

/// The text `original`, changed so that it holds the documents `wanted`, if that can be done entry by entry.
pub fn revise(original: &[u8], wanted: &[Value], style: &Style) -> Result<Option<Text>> {
    match revised(original, wanted, style) {
        Err(Error::Stopped) => Err(Error::Stopped),
        other => Ok(other.ok().flatten()),
    }
}

fn revised(original: &[u8], wanted: &[Value], style: &Style) -> Result<Option<Text>> {
    let text = decode(original)?;
    let (nodes, present) = (outline(text)?, read(text)?.values);
    let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut reviser = Reviser {
        text,
        style,
        newline,
        done: 0,
        result: Text::valid(&original[..original.len() - text.len()]),
    };
    for ((node, old), new) in nodes.iter().zip(present.iter()).zip(wanted) {
        reviser.node(node, old, new)?;
    }
    reviser.replace(text.len()..text.len(), b"");
    // An anchor or a merge can carry a change further than was meant, and keys may have been reordered.
    let held = read(decode(&reviser.result)?)?.values;
    Ok((held.len() == wanted.len()
        && held
            .iter()
            .zip(wanted)
            .all(|(held, wanted)| is_same(held, wanted)))
    .then_some(reviser.result))
}

/// Unlike equality, it minds the order of keys.
fn is_same(old: &Value, new: &Value) -> bool {
    old.is_container() && old.is_identical(new) || old.to_json() == new.to_json()
}

struct Reviser<'a> {
    text: &'a str,
    style: &'a Style,
    newline: &'a str,
    /// How much of the text has been copied or replaced.
    done: usize,
    result: Text,
}

impl Reviser<'_> {
    fn replace(&mut self, span: Range<usize>, replacement: &[u8]) {
        self.result.push(
            self.text
                .get(self.done..span.start)
                .unwrap_or_default()
                .as_bytes(),
        );
        self.result.push(replacement);
        self.done = self.done.max(span.end);
    }

    fn line_start(&self, entry: &Entry) -> usize {
        self.text[..entry.span.start]
            .rfind('\n')
            .map_or(0, |newline| newline + 1)
    }

    fn starts_line(&self, entry: &Entry) -> bool {
        self.text[self.line_start(entry)..entry.span.start]
            .trim_start()
            .is_empty()
    }

    /// Tells whether the node could be changed where it stands.
    fn node(&mut self, node: &Node, old: &Value, new: &Value) -> Result<bool> {
        tick()?;
        match (node, old, new) {
            _ if is_same(old, new) => Ok(true),
            (Node::Leaf(span), ..) => self.leaf(span.clone(), new),
            _ if !write::is_block(new) => Ok(false),
            (Node::Block(entries), Value::Object(old), Value::Object(new)) => {
                self.mapping(entries, old, new)
            }
            (Node::Block(entries), Value::Array(old), Value::Array(new)) => {
                self.sequence(entries, old, new)
            }
            _ => Ok(false),
        }
    }

    fn leaf(&mut self, span: Range<usize>, new: &Value) -> Result<bool> {
        let (old, before) = (&self.text[span.clone()], &self.text[..span.start]);
        let needs_lines =
            write::is_block(new) || new.as_text().is_some_and(|text| write::suits_literal(text));
        let is_own_line = before.trim_end_matches(' ').ends_with('\n');
        if needs_lines || is_own_line || old.is_empty() || old.contains('\n') {
            return Ok(false);
        }
        let mut page = Page::new(self.style);
        if old.starts_with(['"', '\'']) && new.as_text().is_some() {
            write::quoted(new, &mut page)
        } else {
            write::inline(new, &mut page)
        }?;
        self.replace(span, &page.text);
        Ok(true)
    }

    fn mapping(&mut self, entries: &[Entry], old: &Object, new: &Object) -> Result<bool> {
        let keyed = || {
            entries
                .iter()
                .filter_map(|entry| Some((entry, entry.key.as_ref()?)))
        };
        let Some(last) = entries.last() else {
            return Ok(false);
        };
        if keyed().any(|(entry, key)| {
            new.get(key).is_none() && **key != *MERGE.as_bytes() && !self.starts_line(entry)
        }) {
            return Ok(false);
        }
        let mut written = Object::default();
        for (entry, key) in keyed() {
            written.insert(key.clone(), Value::Null);
            match (old.get(key), new.get(key)) {
                (Some(old), Some(new)) => self.entry(entry, old, new)?,
                (Some(_), None) => self.remove(entry),
                _ => {}
            }
        }
        let is_inherited = |key, value| old.get(key).is_some_and(|old| is_same(old, value));
        let added = new
            .entries()
            .filter(|&(key, value)| written.get(key).is_none() && !is_inherited(key, value));
        added
            .into_iter()
            .try_for_each(|(key, value)| self.insert(last.span.end, last, Some(key), value))?;
        Ok(true)
    }

    fn sequence(&mut self, entries: &[Entry], old: &[Value], new: &[Value]) -> Result<bool> {
        let Some(first) = entries
            .first()
            .filter(|first| self.starts_line(first) && entries.len() == old.len())
        else {
            return Ok(false);
        };
        let same_at_end = old
            .iter()
            .rev()
            .zip(new.iter().rev())
            .take_while(|(old, new)| is_same(old, new))
            .count();
        let (entries, new) = (
            &entries[..old.len() - same_at_end],
            &new[..new.len() - same_at_end],
        );
        for (position, entry) in entries.iter().enumerate() {
            match new.get(position) {
                Some(new) => self.entry(entry, &old[position], new)?,
                None => self.remove(entry),
            }
        }
        let end = entries
            .last()
            .map_or(self.line_start(first), |last| last.span.end);
        new.iter()
            .skip(entries.len())
            .try_for_each(|item| self.insert(end, first, None, item))?;
        Ok(true)
    }

    fn entry(&mut self, entry: &Entry, old: &Value, new: &Value) -> Result<()> {
        if !self.node(&entry.value, old, new)? {
            self.replace(entry.span.clone(), b"");
            self.write_like(entry, entry.key.as_ref(), new)?;
        }
        Ok(())
    }

    fn remove(&mut self, entry: &Entry) {
        self.replace(self.line_start(entry)..entry.span.end, b"");
    }

    fn insert(
        &mut self,
        at: usize,
        sibling: &Entry,
        key: Option<&Text>,
        value: &Value,
    ) -> Result<()> {
        self.replace(at..at, b"");
        if at > 0 && !self.result.is_empty() && !self.result.ends_with(b"\n") {
            self.result.push(self.newline.as_bytes());
        }
        self.result.push(
            " ".repeat(sibling.span.start - self.line_start(sibling))
                .as_bytes(),
        );
        self.write_like(sibling, key, value)
    }

    /// Writes an entry that is in the same column as `sibling`.
    fn write_like(&mut self, sibling: &Entry, key: Option<&Text>, value: &Value) -> Result<()> {
        let mut page = Page::new(self.style);
        write::entry(
            key,
            value,
            sibling.span.start - self.line_start(sibling),
            0,
            &mut page,
        )?;
        for line in page.text.lines() {
            tick()?;
            self.result.push(line);
            self.result.push(self.newline.as_bytes());
        }
        Ok(())
    }
}
