//! The folder of an unfinished rebase, `am` or cherry-pick. Its files are git's own, so either git can go on.

use vbash_kernel::without_stopping;

use crate::object::Signature;
use crate::prelude::*;
use crate::pretty::date;

pub const REBASE_MERGE: &str = "rebase-merge";
pub const REBASE_APPLY: &str = "rebase-apply";
pub const SEQUENCER: &str = "sequencer";

#[derive(Clone, Copy)]
pub struct StateFolder<'a> {
    repo: &'a Repo<'a>,
    name: &'static str,
}

impl<'a> StateFolder<'a> {
    pub fn new(repo: &'a Repo<'a>, name: &'static str) -> Self {
        Self { repo, name }
    }

    fn path(&self, file: &str) -> Vec<u8> {
        self.repo.git_path(&format!("{}/{file}", self.name))
    }

    pub fn exists(&self) -> Result<bool> {
        self.repo.has_git_file(self.name)
    }

    pub fn has(&self, file: &str) -> Result<bool> {
        Ok(self.repo.cx.lstat(&self.path(file)).or_absent()?.is_some())
    }

    pub fn find(&self, file: &str) -> Result<Option<Buffer>> {
        self.repo.cx.read_file(&self.path(file)).or_absent()
    }

    pub fn read(&self, file: &str) -> Result<Buffer> {
        let text = self.repo.cx.read_file(&self.path(file));
        text.context(|| format!("could not read {}/{file}", self.name))
    }

    /// The commit that a file names, if there is such a file and it names one.
    pub fn commit(&self, file: &str) -> Result<Option<Id>> {
        match self.find(file)?.as_deref().map(<[u8]>::trim_ascii) {
            None | Some([]) => Ok(None),
            Some(name) => self.repo.require(name, ObjectKind::Commit).map(Some),
        }
    }

    /// Writes the files, or removes those without a content. A new folder is made whole or not at all.
    pub fn save(&self, files: &[(&str, Option<&[u8]>)]) -> Result<()> {
        let cx = self.repo.cx;
        without_stopping(|| {
            let is_new = !self.exists()?;
            if is_new {
                cx.create_git_state_folder(&self.repo.git_path(self.name))
                    .context(|| format!("could not create {}", self.name))?;
            }
            let outcome = files.iter().try_for_each(|(file, content)| {
                let path = self.path(file);
                let written = match content {
                    Some(content) => cx.write_git_state(&path, content),
                    None => cx.remove_git_state(&path).or_absent().map(drop),
                };
                written.context(|| format!("could not write {}/{file}", self.name))
            });
            if outcome.is_err() && is_new {
                self.remove()?;
            }
            outcome
        })
    }

    pub fn remove(&self) -> Result<()> {
        let path = self.repo.git_path(self.name);
        without_stopping(|| self.repo.cx.remove_git_state(&path).or_absent()).map(drop)
    }

    /// The author of the commit that is yet to be made.
    pub fn author(&self) -> Result<Signature> {
        let script = self.read("author-script")?;
        let part = |name: &str| {
            let start = format!("GIT_AUTHOR_{name}=");
            let value = script
                .lines()
                .find_map(|line| line.strip_prefix(start.as_bytes()));
            let value = value.ok_or_else(|| fatal!("missing 'GIT_AUTHOR_{name}'"))?;
            Ok::<_, Error>(crate::cli::split_words(value).concat())
        };
        let time = match &part("DATE")?[..] {
            [] => {
                self.repo
                    .guessed_identity(crate::identity::Role::Author)?
                    .time
            }
            text => date::parse(self.repo.cx, text)?,
        };
        Ok(Signature {
            name: part("NAME")?,
            email: part("EMAIL")?,
            time,
        })
    }
}

/// The content of `author-script`.
pub fn author_script(author: &Signature) -> Vec<u8> {
    let date = format!("@{} {}", author.time.seconds, author.time.zone(""));
    bytes![
        "GIT_AUTHOR_NAME=",
        quoted(&author.name),
        "\nGIT_AUTHOR_EMAIL=",
        quoted(&author.email),
        "\nGIT_AUTHOR_DATE=",
        quoted(date.as_bytes()),
        "\n"
    ]
}

/// A word in single quotes, as a shell would read it.
pub fn quoted(word: &[u8]) -> Vec<u8> {
    bytes!["'", word.replace("'", r"'\''").replace("!", r"'\!'"), "'"]
}

/// Each word after a blank, and in quotes.
pub fn quoted_words(words: &[Vec<u8>]) -> Vec<u8> {
    words
        .iter()
        .flat_map(|word| bytes![" ", quoted(word)])
        .collect()
}

/// A value on a line of its own.
pub fn line(value: impl std::fmt::Display) -> Vec<u8> {
    format!("{value}\n").into_bytes()
}
