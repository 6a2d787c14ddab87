//! Reference logs.

use super::Refs;
use crate::identity::Role;
use crate::lock::Lock;
use crate::object::{NULL_ID, Signature};
use crate::prelude::*;

#[derive(Clone)]
pub struct LogEntry {
    pub old: Id,
    pub new: Id,
    pub who: Signature,
    pub message: Vec<u8>,
}

impl LogEntry {
    fn parse(line: &[u8]) -> Option<Self> {
        let id = |start: usize| Id::from_hex(line.get(start..start + 40)?).ok();
        let rest = line.get(82..)?;
        let (who, message) = rest.split_once_str("\t").unwrap_or((rest, b""));
        Some(Self {
            old: id(0)?,
            new: id(41)?,
            who: Signature::parse(who),
            message: message.to_vec(),
        })
    }

    fn encode(&self) -> Vec<u8> {
        let separator = if self.message.is_empty() { "" } else { "\t" };
        bytes![
            format!("{} {} ", self.old, self.new),
            self.who.encode(),
            separator,
            self.message,
            "\n"
        ]
    }
}

impl Refs<'_> {
    pub(super) fn log_path(&self, name: &[u8]) -> Vec<u8> {
        bytes![self.home(name), "/logs/", name]
    }

    /// The entries, newest first.
    pub fn log(&self, name: &[u8]) -> Result<Buffer<LogEntry>> {
        let text = self
            .process
            .read_file(&self.log_path(name))
            .or_absent()?
            .unwrap_or_default();
        let mut entries = Buffer::new();
        for line in text.lines().rev() {
            tick()?;
            LogEntry::parse(line).map_or(Ok(()), |entry| entries.push_owning(line.len(), entry))?;
        }
        Ok(entries)
    }

    /// Replaces the log with `entries`, newest first, and points the reference at the newest.
    pub fn rewrite_log(&self, name: &[u8], entries: &[LogEntry]) -> Result<()> {
        let Some(newest) = entries.first() else {
            return self.delete(name);
        };
        let reference = self.lock(name)?;
        let (mut text, mut old) = (Buffer::new(), NULL_ID);
        for entry in entries.iter().rev() {
            text.extend_from_slice(
                &LogEntry {
                    old,
                    ..entry.clone()
                }
                .encode(),
            )?;
            old = entry.new;
        }
        self.process
            .create_dir_all(path::dir_name(&self.log_path(name)), 0o777)?;
        Lock::take(self.process, &self.log_path(name))?.commit(&text)?;
        reference.commit(format!("{}\n", newest.new).as_bytes())
    }
}

impl Repo<'_> {
    pub fn append_log(&self, name: &[u8], old: Option<Id>, new: Id, message: &[u8]) -> Result<()> {
        let path = self.refs.log_path(name);
        let setting = self.config.get("core.logallrefupdates");
        let is_on = setting.map_or(self.work_tree.is_some(), |_| {
            self.config.is_on("core.logallrefupdates")
        });
        let is_usual = ["HEAD", "refs/heads/", "refs/remotes/", "refs/notes/"]
            .iter()
            .any(|start| name.starts_with_str(start));
        let starts_log = is_on && is_usual || setting == Some(b"always") || name == b"refs/stash";
        if !starts_log
            && !self
                .cx
                .lstat(&path)
                .or_absent()?
                .is_some_and(|log| log.is_file())
        {
            return Ok(());
        }
        let message = bstr::join(
            " ",
            message
                .split(u8::is_ascii_whitespace)
                .filter(|word| !word.is_empty()),
        );
        let entry = LogEntry {
            old: old.unwrap_or(NULL_ID),
            new,
            who: self.guessed_identity(Role::Committer)?,
            message,
        };
        self.refs.make_room(&path)?;
        self.cx
            .open(&path, Open::APPEND)
            .context(|| path.as_bstr())?
            .write_all(&entry.encode())
    }
}
