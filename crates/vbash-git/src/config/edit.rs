//! Changing a configuration file, and keeping its layout and comments.

use std::ops::Range;

use vbash_kernel::ConfigEdit;

use super::Key;
use super::parse::{Item, parse};
use crate::lock::cannot_lock;
use crate::prelude::*;

/// A locked file. Each method makes one change and saves it.
pub struct Editor<'a> {
    lock: ConfigEdit<'a>,
    text: Buffer,
    items: Buffer<Item>,
}

impl<'a> Editor<'a> {
    pub fn open(process: &'a Process, file: &[u8]) -> Result<Self> {
        // A home folder's file is often a link into a collection of such files.
        let file = process
            .canonicalize(file)
            .or_absent()?
            .unwrap_or_else(|| file.to_vec());
        let (lock, mut text) = process
            .edit_git_config(&file)
            .map_err(|error| cannot_lock(&file, error))?;
        if text.last().is_some_and(|&last| last != b'\n') {
            text.push(b'\n')?;
        }
        Ok(Self {
            lock,
            items: parse(&text, &file)?,
            text,
        })
    }

    fn settings(&self, key: &Key) -> impl Iterator<Item = &Item> {
        let (section, name) = (key.section(), key.name.to_ascii_lowercase());
        self.items
            .iter()
            .filter(move |item| *item.section == section && item.name.as_ref() == Some(&name))
    }

    pub fn count(&self, key: &Key) -> usize {
        self.settings(key).count()
    }

    /// Gives the key this one value.
    pub fn set(self, key: &Key, value: &[u8]) -> Result<()> {
        let mut edits: Vec<_> = self
            .settings(key)
            .map(|item| (item.span.clone(), Vec::new()))
            .collect();
        let Some((_, last)) = edits.last_mut() else {
            return self.add(key, value);
        };
        *last = line(key.name, value);
        self.save(edits)
    }

    pub fn add(self, key: &Key, value: &[u8]) -> Result<()> {
        let section = key.section();
        let edit = match self.items.iter().rfind(|item| *item.section == section) {
            Some(last) => (last.span.end..last.span.end, line(key.name, value)),
            None => (
                self.text.len()..self.text.len(),
                bytes![header(key.section_as_typed), line(key.name, value)],
            ),
        };
        self.save(vec![edit])
    }

    /// Removes every value, and the section's header too if nothing else follows it.
    pub fn unset(self, key: &Key) -> Result<()> {
        let mut edits: Vec<_> = self
            .settings(key)
            .map(|item| (item.span.clone(), Vec::new()))
            .collect();
        for span in self.section_spans(&key.section()) {
            let inside = edits
                .iter()
                .filter(|(edit, _)| span.contains(&edit.start))
                .count();
            if inside > 0
                && self.text[span.clone()]
                    .lines()
                    .filter(|line| !line.trim().is_empty())
                    .count()
                    == inside + 1
            {
                edits.retain(|(edit, _)| !span.contains(&edit.start));
                edits.push((span, Vec::new()));
            }
        }
        edits.sort_by_key(|(span, _)| span.start);
        self.save(edits)
    }

    /// Renames or removes a section, and tells whether there was one.
    pub fn replace_section(self, section: &[u8], new_name: Option<&[u8]>) -> Result<bool> {
        let section = super::fold_section(section);
        let headers = self
            .items
            .iter()
            .filter(|item| item.name.is_none() && *item.section == section);
        let edits: Vec<_> = match new_name {
            Some(name) => headers
                .map(|item| (item.span.clone(), header(name)))
                .collect(),
            None => self
                .section_spans(&section)
                .into_iter()
                .map(|span| (span, Vec::new()))
                .collect(),
        };
        if edits.is_empty() {
            Ok(false)
        } else {
            self.save(edits).map(|()| true)
        }
    }

    /// Renames a remote's section and all that refers to it. It is one change, since a branch whose
    /// remote has no section would name a path.
    pub fn rename_remote(self, old: &[u8], new: &[u8]) -> Result<()> {
        let section = bytes!["remote.", old];
        let folder = |remote| bytes![":refs/remotes/", remote, "/"];
        let mut edits = Vec::new();
        for item in self.items.iter() {
            let value = item.value.as_deref().unwrap_or_default();
            let text = match item.name.as_deref() {
                None if *item.section == section => header(&bytes!["remote.", new]),
                Some(b"fetch") if *item.section == section => {
                    line(b"fetch", &value.replacen(folder(old), folder(new), 1))
                }
                Some(name) if value == old && names_remote(&bytes![item.section, ".", name]) => {
                    line(name, new)
                }
                _ => continue,
            };
            edits.push((item.span.clone(), text));
        }
        self.save(edits)
    }

    fn section_spans(&self, section: &[u8]) -> Vec<Range<usize>> {
        let headers = || self.items.iter().filter(|item| item.name.is_none());
        let ends = headers()
            .skip(1)
            .map(|item| item.span.start)
            .chain([self.text.len()]);
        headers()
            .zip(ends)
            .filter(|(item, _)| *item.section == *section)
            .map(|(item, end)| item.span.start..end)
            .collect()
    }

    fn save(self, edits: Vec<(Range<usize>, Vec<u8>)>) -> Result<()> {
        let (mut text, mut copied) = (Buffer::new(), 0);
        for (span, replacement) in edits {
            text.extend_from_slice(&self.text[copied..span.start])?;
            if text.last().is_some_and(|&last| last != b'\n') {
                text.push(b'\n')?;
            }
            text.extend_from_slice(&replacement)?;
            copied = span.end;
        }
        text.extend_from_slice(&self.text[copied..])?;
        self.lock.commit(&text)
    }
}

/// Whether this key's value is a remote's name.
pub fn names_remote(key: &[u8]) -> bool {
    match key.strip_prefix(b"branch.") {
        Some(rest) => rest.ends_with(b".remote") || rest.ends_with(b".pushremote"),
        None => key == b"remote.pushdefault",
    }
}

/// A whole section, for a file that is being made.
pub fn section_text(section: &[u8], settings: &[(&str, &[u8])]) -> Vec<u8> {
    let mut text = header(section);
    for (name, value) in settings {
        text.extend(line(name.as_bytes(), value));
    }
    text
}

fn escape(text: &[u8]) -> Vec<u8> {
    text.replace("\\", "\\\\").replace("\"", "\\\"")
}

fn header(section: &[u8]) -> Vec<u8> {
    match section.split_once_str(".") {
        Some((section, subsection)) => bytes!["[", section, " \"", escape(subsection), "\"]\n"],
        None => bytes!["[", section, "]\n"],
    }
}

fn line(name: &[u8], value: &[u8]) -> Vec<u8> {
    let needs_quotes =
        value.starts_with(b" ") || value.ends_with(b" ") || value.find_byteset("#;\r").is_some();
    let quote = if needs_quotes { "\"" } else { "" };
    bytes![
        "\t",
        name,
        " = ",
        quote,
        escape(value).replace("\n", "\\n").replace("\t", "\\t"),
        quote,
        "\n"
    ]
}
