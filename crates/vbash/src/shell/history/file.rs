//! The history's file: one entry a line, each perhaps after a line such as `#1700000000` with its time.

use bstr::ByteSlice;
use vbash_kernel::{Open, Result, Timestamp, tick};

use super::Entry;
use crate::shell::Shell;
use crate::text::{Buffer, ChargedVec, Text, parse_integer};

/// Commands may hold secrets.
const FILE_MODE: u32 = 0o600;

fn parse_time(line: &[u8]) -> Option<Timestamp> {
    let digits = line.strip_prefix(b"#")?;
    digits.first().filter(|first| first.is_ascii_digit())?;
    Timestamp::from_second(parse_integer(digits)?).ok()
}

impl Shell<'_> {
    /// Adds the file's entries, or with `only_new` those that have come since it was last read or written.
    pub(in crate::shell) fn read_history(&mut self, path: &[u8], only_new: bool) -> Result<()> {
        let content = self.process.read_file(path)?;
        // If each entry has its time, an entry may take several lines.
        let first_time = content.split_str("\n").next().and_then(parse_time);
        let joins_lines = first_time.is_some() && self.plain_value("HISTTIMEFORMAT").is_some();
        let mut entries = ChargedVec::<Entry>::default();
        let mut next_time = None;
        for line in content.lines().filter(|line| !line.is_empty()) {
            tick()?;
            if let Some(time) = parse_time(line) {
                next_time = Some(time);
                continue;
            }
            match (next_time.take(), entries.last_mut()) {
                (None, Some(last)) if joins_lines => {
                    last.text.append(b"\n")?;
                    last.text.append(line)?;
                }
                (time, _) => entries.push(Entry {
                    text: Text::new(line)?,
                    time: time.unwrap_or_else(|| self.process.now()),
                })?,
            }
        }
        let history = &mut self.context.history;
        let skipped = if only_new { history.seen_in_file } else { 0 };
        history.seen_in_file = entries.len();
        for entry in entries.drain(..).skip(skipped) {
            history.push(entry)?;
        }
        self.limit_history()
    }

    /// Replaces the file with the whole list.
    pub(in crate::shell) fn write_history(&mut self, path: &[u8]) -> Result<()> {
        let content = self.history_text(self.context.history.entries())?;
        self.process.open(path, Open::WRITE.mode(FILE_MODE))?;
        let draft = self.process.rewrite(path)?;
        draft.file().write_all(&content)?;
        draft.commit()
    }

    /// Adds to the file what has not been added before.
    pub(in crate::shell) fn append_history(&mut self, path: &[u8]) -> Result<()> {
        let history = &self.context.history;
        let first = history.entries.len().saturating_sub(history.unsaved);
        let content = self.history_text(&history.entries[first..])?;
        if !content.is_empty() {
            let file = self.process.open(path, Open::APPEND.mode(FILE_MODE))?;
            file.write_all(&content)?;
        }
        let history = &mut self.context.history;
        history.seen_in_file += std::mem::take(&mut history.unsaved);
        Ok(())
    }

    fn history_text(&self, entries: &[Entry]) -> Result<Buffer> {
        let has_times = self.plain_value("HISTTIMEFORMAT").is_some();
        let mut content = Buffer::default();
        for entry in entries {
            tick()?;
            if has_times {
                content.put(&[format!("#{}\n", entry.time.as_second()).as_bytes()])?;
            }
            content.put(&[&entry.text, b"\n"])?;
        }
        Ok(content)
    }
}
