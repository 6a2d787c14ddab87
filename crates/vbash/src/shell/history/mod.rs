//! The list of earlier commands, which `history` and `fc` work on. It ends with its call.

mod expansion;
mod file;

use std::ops::Range;

use bstr::ByteSlice;
use vbash_kernel::{Result, ResultExt, Timestamp, tick};

use super::{Flag, Outcome, Shell, expand::Matching};
use crate::text::{self, Buffer, ChargedVec, Shared, Text, parse_integer};

const DEFAULT_SIZE: i64 = 500;
/// After these, a line break within a command needs no semicolon in its place.
const OPENING_WORDS: [&str; 5] = ["do", "then", "else", "in", "{"];

#[derive(Clone)]
pub(super) struct Entry {
    pub text: Text,
    pub time: Timestamp,
}

#[derive(Clone, Default)]
pub(super) struct History {
    entries: Shared<ChargedVec<Entry>>,
    /// How many entries `HISTSIZE` has pushed out. The others keep their numbers.
    dropped: usize,
    /// How many of the newest entries `history -a` has yet to write.
    unsaved: usize,
    /// How many entries of the file have been read or written, for `history -n`.
    seen_in_file: usize,
    /// Whether the newest entry is the command that is running.
    ends_with_current: bool,
    has_started: bool,
}

impl History {
    pub fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// The entries before the command that is running.
    pub fn earlier(&self) -> &[Entry] {
        &self.entries[..self.entries.len() - usize::from(self.ends_with_current)]
    }

    pub fn number_of(&self, index: usize) -> usize {
        self.dropped + index + 1
    }

    /// Where the entry with this number is.
    pub fn index_of(&self, number: i64) -> Option<usize> {
        let index = usize::try_from(number)
            .ok()?
            .checked_sub(self.dropped + 1)?;
        (index < self.entries.len()).then_some(index)
    }

    pub fn clear(&mut self) {
        *self = Self {
            seen_in_file: self.seen_in_file,
            has_started: self.has_started,
            ..Self::default()
        };
    }

    pub fn remove(&mut self, range: Range<usize>) -> Result<()> {
        self.ends_with_current &= range.end < self.entries.len();
        self.unsaved = self.unsaved.saturating_sub(range.len());
        text::unshare(&mut self.entries)?.drain(range);
        Ok(())
    }

    /// Removes the command that is running, so that what it adds takes its place.
    pub fn forget_current(&mut self) -> Result<()> {
        self.remove(self.earlier().len()..self.entries.len())
    }

    fn push(&mut self, entry: Entry) -> Result<()> {
        self.ends_with_current = false;
        text::unshare(&mut self.entries)?.push(entry)
    }
}

impl Shell<'_> {
    /// The first time that `set -o history` is found on, this sets the sizes and reads `HISTFILE`.
    pub(super) fn start_history(&mut self) -> Outcome<()> {
        if self.context.history.has_started || !self.is_on(Flag::History) {
            return Ok(());
        }
        self.context.history.has_started = true;
        for name in ["HISTSIZE", "HISTFILESIZE"] {
            if self.plain_value(name).is_none() {
                self.set_result(name, DEFAULT_SIZE.into())?;
            }
        }
        if let Some(file) = self.plain_value("HISTFILE") {
            self.read_history(&file, false).optional()?;
        }
        Ok(())
    }

    /// Adds a command of the script, which is about to run.
    pub(super) fn record_command(&mut self, source: &[u8]) -> Outcome<()> {
        self.start_history()?;
        self.context.history.ends_with_current = false;
        if source.trim_ascii().is_empty() {
            return Ok(());
        }
        let lines = source.strip_suffix(b"\n").unwrap_or(source);
        let has_document = lines.contains_str("<<") && lines.contains(&b'\n');
        let text = if has_document {
            Text::new(source)?
        } else if self.is_on(Flag::Lithist) {
            Text::new(lines)?
        } else {
            join_lines(lines)?
        };
        self.context.history.ends_with_current = self.add_to_history(text)?;
        Ok(())
    }

    /// Adds an entry, and tells whether `HISTCONTROL`, `HISTIGNORE` and `HISTSIZE` let it stay.
    pub(super) fn add_to_history(&mut self, text: Text) -> Outcome<bool> {
        let control = self.plain_value("HISTCONTROL").unwrap_or_default();
        let has = |word: &str| control.split_str(":").any(|given| given == word.as_bytes());
        let last = self.context.history.entries.last();
        let is_repeated = last.is_some_and(|last| last.text == text);
        if is_repeated && (has("ignoredups") || has("ignoreboth")) {
            return Ok(false);
        }
        if text.starts_with(b" ") && (has("ignorespace") || has("ignoreboth")) {
            return Ok(false);
        }
        let ignored = self.plain_value("HISTIGNORE").unwrap_or_default();
        for pattern in ignored.split_str(":").filter(|pattern| !pattern.is_empty()) {
            let is_ignored = match pattern {
                b"&" => is_repeated,
                _ => self
                    .pattern_from_text(Text::new(pattern)?, Matching::Strip)?
                    .matches(&text)?,
            };
            if is_ignored {
                return Ok(false);
            }
        }
        let history = &mut self.context.history;
        if has("erasedups") {
            text::unshare(&mut history.entries)?.retain(|entry| entry.text != text);
        }
        let time = self.process.now();
        history.push(Entry { text, time })?;
        history.unsaved += 1;
        self.limit_history()?;
        Ok(!self.context.history.entries.is_empty())
    }

    fn limit_history(&mut self) -> Result<()> {
        let size = self
            .plain_value("HISTSIZE")
            .and_then(|size| parse_integer(&size));
        let Some(size) = size.and_then(|size| usize::try_from(size).ok()) else {
            return Ok(());
        };
        let history = &mut self.context.history;
        let excess = history.entries.len().saturating_sub(size);
        text::unshare(&mut history.entries)?.drain(..excess);
        history.dropped += excess;
        Ok(())
    }
}

/// Puts a command on one line. Line breaks within quotes stay.
fn join_lines(source: &[u8]) -> Result<Text> {
    let mut joined = Buffer::default();
    let mut quote = None;
    let mut is_escaped = false;
    let mut is_in_comment = false;
    let mut is_in_array = false;
    for &byte in source {
        tick()?;
        let starts_word = joined.last().is_none_or(u8::is_ascii_whitespace);
        match (std::mem::take(&mut is_escaped), quote, byte) {
            (false, None, b'\n') => {
                let is_kept = std::mem::take(&mut is_in_comment);
                let separator = if is_kept {
                    b"\n"
                } else if is_in_array {
                    b" "
                } else {
                    separator_after(&joined)
                };
                joined.extend(separator)?;
                continue;
            }
            _ if is_in_comment => {}
            (true, ..) => {}
            (_, None | Some(b'"'), b'\\') => is_escaped = true,
            (_, None, b'\'' | b'"' | b'`') => quote = Some(byte),
            (_, None, b'#') => is_in_comment = starts_word,
            (_, None, b'(') => is_in_array |= joined.last() == Some(&b'='),
            (_, None, b')') => is_in_array = false,
            _ if quote == Some(byte) => quote = None,
            _ => {}
        }
        joined.push(byte)?;
    }
    Text::from_buffer(joined)
}

fn separator_after(text: &[u8]) -> &'static [u8] {
    let last_word = text
        .trim_ascii_end()
        .rsplit_str(" ")
        .next()
        .unwrap_or_default();
    let is_opening = OPENING_WORDS
        .iter()
        .any(|word| word.as_bytes() == last_word);
    if is_opening
        || last_word.ends_with(b"()")
        || last_word.last().is_none_or(|last| b";&|(".contains(last))
    {
        b" "
    } else {
        b"; "
    }
}
