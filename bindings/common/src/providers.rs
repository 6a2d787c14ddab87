//! A file provider that is the user's code.

use std::io;
use std::time::{Duration, UNIX_EPOCH};

use sandbox::{ProvidedFile, Provider};
use serde::Deserialize;

use crate::callback::Answer;
use crate::channel::Channel;
use crate::message::{ProviderRequest, Question};

/// What the user's provider tells of a file or a folder.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub(crate) struct Stat {
    is_folder: bool,
    size: u64,
    /// Seconds since 1970.
    modified: Option<f64>,
    is_executable: bool,
}

impl From<Stat> for ProvidedFile {
    fn from(stat: Stat) -> Self {
        let mut file = Self::file(stat.size);
        file.is_folder = stat.is_folder;
        file.is_executable = stat.is_executable;
        if let Some(Ok(age)) = stat.modified.map(Duration::try_from_secs_f64) {
            file.modified = UNIX_EPOCH.checked_add(age);
        }
        file
    }
}

pub(crate) struct UsersProvider {
    pub(crate) mount: String,
    pub(crate) channel: Channel,
}

impl UsersProvider {
    fn question(&self, request: ProviderRequest) -> Question {
        let mount = self.mount.clone();
        Question::Provider { mount, request }
    }

    fn ask(&self, request: ProviderRequest) -> io::Result<Answer> {
        self.channel.ask(self.question(request), None)
    }

    fn change(&self, request: ProviderRequest) -> io::Result<()> {
        match self.ask(request)? {
            Answer::Nothing => Ok(()),
            other => Err(other.into_error()),
        }
    }
}

impl Provider for UsersProvider {
    fn stat(&self, path: &str) -> io::Result<ProvidedFile> {
        match self.ask(ProviderRequest::Stat { path: path.into() })? {
            Answer::Stat(stat) => Ok(stat.into()),
            other => Err(other.into_error()),
        }
    }

    fn list(&self, path: &str) -> io::Result<Vec<(String, ProvidedFile)>> {
        let entries = match self.ask(ProviderRequest::List { path: path.into() })? {
            Answer::Listing(entries) => entries.into_iter(),
            other => return Err(other.into_error()),
        };
        Ok(entries.map(|(name, stat)| (name, stat.into())).collect())
    }

    fn read(&self, path: &str, offset: u64, length: usize) -> io::Result<Vec<u8>> {
        let request = ProviderRequest::Read {
            path: path.into(),
            offset,
            length,
        };
        self.channel.ask_for_bytes(self.question(request))
    }

    fn write(&self, path: &str, content: &[u8]) -> io::Result<()> {
        self.change(ProviderRequest::Write {
            path: path.into(),
            content: content.to_vec().into(),
        })
    }

    fn create_dir(&self, path: &str) -> io::Result<()> {
        self.change(ProviderRequest::CreateDir { path: path.into() })
    }

    fn remove_file(&self, path: &str) -> io::Result<()> {
        self.change(ProviderRequest::RemoveFile { path: path.into() })
    }

    fn remove_dir(&self, path: &str) -> io::Result<()> {
        self.change(ProviderRequest::RemoveDir { path: path.into() })
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        self.change(ProviderRequest::Rename {
            path: from.into(),
            to: to.into(),
        })
    }
}
