//! Files that Java code supplies: a `FileProvider`, or a file whose content is a function.

use std::io::{self, ErrorKind};
use std::time::{Duration, UNIX_EPOCH};

use sandbox::{ProvidedFile, Provider};

use crate::bridge::Peer;
use crate::failure::{Failure, Result};
use crate::fields::{Fields, Reply, field};

/// One of the entries of a `ProvidedFiles`.
pub(crate) struct JavaFiles {
    pub callbacks: Peer,
    pub index: usize,
}

impl JavaFiles {
    /// The content of a file that is a function.
    pub fn content(&self) -> io::Result<Vec<u8>> {
        self.ask("content", Reply::new(), Fields::bytes)
    }

    /// Java answers `ok` and what `read` takes, or the kind of an error and its message.
    fn ask<T>(
        &self,
        operation: &str,
        arguments: Reply,
        read: impl FnOnce(&mut Fields) -> Result<T>,
    ) -> io::Result<T> {
        let mut fields = vec![field("files"), field(operation), field(self.index)];
        fields.extend(arguments);
        let mut reply = self.callbacks.call(fields)?;
        let malformed = |failure: Failure| io::Error::other(failure.message);
        let kind = match &*reply.text().map_err(malformed)? {
            "ok" => return read(&mut reply).map_err(malformed),
            "not-found" => ErrorKind::NotFound,
            "denied" => ErrorKind::PermissionDenied,
            "exists" => ErrorKind::AlreadyExists,
            "not-a-folder" => ErrorKind::NotADirectory,
            "not-empty" => ErrorKind::DirectoryNotEmpty,
            "read-only" => ErrorKind::ReadOnlyFilesystem,
            "bad-name" => ErrorKind::InvalidInput,
            "unsupported" => ErrorKind::Unsupported,
            _ => ErrorKind::Other,
        };
        Err(io::Error::new(kind, reply.text().map_err(malformed)?))
    }

    fn change(&self, operation: &str, arguments: Reply) -> io::Result<()> {
        self.ask(operation, arguments, |_| Ok(()))
    }
}

impl Provider for JavaFiles {
    fn stat(&self, path: &str) -> io::Result<ProvidedFile> {
        self.ask("stat", vec![field(path)], read_info)
    }

    fn list(&self, path: &str) -> io::Result<Vec<(String, ProvidedFile)>> {
        self.ask("list", vec![field(path)], |reply| {
            reply.rest(|entry| Ok((entry.text()?, read_info(entry)?)))
        })
    }

    fn read(&self, path: &str, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let arguments = vec![field(path), field(offset), field(length)];
        self.ask("read", arguments, Fields::bytes)
    }

    fn write(&self, path: &str, content: &[u8]) -> io::Result<()> {
        if i32::try_from(content.len()).is_err() {
            return Err(ErrorKind::FileTooLarge.into());
        }
        self.change("write", vec![field(path), content.to_vec()])
    }

    fn create_dir(&self, path: &str) -> io::Result<()> {
        self.change("create-folder", vec![field(path)])
    }

    fn remove_file(&self, path: &str) -> io::Result<()> {
        self.change("remove-file", vec![field(path)])
    }

    fn remove_dir(&self, path: &str) -> io::Result<()> {
        self.change("remove-folder", vec![field(path)])
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.change("rename", vec![field(from), field(to)])
    }
}

fn read_info(fields: &mut Fields) -> Result<ProvidedFile> {
    let mut info = ProvidedFile::file(fields.parse()?);
    info.is_folder = fields.parse()?;
    info.is_executable = fields.parse()?;
    let seconds = fields.optional::<i64>()?;
    let nanoseconds = fields.parse()?;
    // A time before 1970 counts as unknown.
    if let Some(Ok(seconds)) = seconds.map(u64::try_from) {
        info.modified = UNIX_EPOCH.checked_add(Duration::new(seconds, nanoseconds));
    }
    Ok(info)
}
