//! What `git rev-parse` prints for revisions and paths.

use super::{Form, Settings};
use crate::prelude::*;
use crate::refs::listing::Language;
use crate::revision::unknown_argument;

pub struct Answers<'a> {
    pub repo: &'a Repo<'a>,
    pub settings: &'a Settings,
    pub is_negated: bool,
}

impl Answers<'_> {
    pub(super) fn word(&self, word: &[u8], form: Form, must_be_revision: bool) -> Result<()> {
        match self.repo.tips(word)? {
            Some(_) if self.settings.hides_revisions => Ok(()),
            Some(mut tips) => {
                // A range is shown from its end.
                tips.sort_by_key(|tip| (tip.is_hidden, tip.is_left));
                tips.retain(|tip| word != b"--all" || tip.name != b"HEAD");
                tips.iter()
                    .try_for_each(|tip| self.revision(tip.is_hidden, tip.id, &tip.name, form))
            }
            None if self.settings.hides_paths => Ok(()),
            None if must_be_revision => Err(fatal!("bad revision '{}'", word.as_bstr())),
            None if self.repo.is_existing_path(word)? => self.print("", word),
            None => self.print("", word).and(Err(unknown_argument(word))),
        }
    }

    /// Those after `--`, which only revisions and options need to be kept apart from.
    pub fn paths(&self, paths: &[Vec<u8>]) -> Result<()> {
        if !(self.settings.hides_revisions && self.settings.hides_flags) {
            self.print("", b"--")?;
        }
        paths.iter().try_for_each(|path| self.print("", path))
    }

    pub fn verify(&self, words: &[&[u8]]) -> Result<()> {
        if let [word] = words {
            let hidden = word.strip_prefix(b"^");
            let name = hidden.unwrap_or(word);
            if let Some(id) = self.repo.resolve(name).optional()?.flatten() {
                return self.revision(hidden.is_some(), id, name, self.settings.form);
            }
        }
        if self.settings.is_quiet {
            return exit(self.repo.cx, 1);
        }
        Err(fatal!("Needed a single revision"))
    }

    fn revision(&self, is_hidden: bool, id: Id, name: &[u8], form: Form) -> Result<()> {
        let repo = self.repo;
        let text = match form {
            Form::Id => id.to_string().into(),
            Form::AsTyped => name.to_vec(),
            Form::Short(digits) => repo.abbreviate(id, digits)?.into(),
            Form::ShortName | Form::FullName => {
                let Some(full) = repo.full_name(name)? else {
                    return Ok(());
                };
                let full = repo.refs.follow(&full)?.0;
                if form == Form::ShortName {
                    repo.refs.shorten(&full)?
                } else {
                    full
                }
            }
        };
        self.print(
            if is_hidden != self.is_negated {
                "^"
            } else {
                ""
            },
            &text,
        )
    }

    pub fn print(&self, mark: &str, text: &[u8]) -> Result<()> {
        self.repo.cx.out.write(&match self.settings.quotes {
            true => bytes![mark, Language::Shell.quote(text), " "],
            false => bytes![mark, text, "\n"],
        })
    }
}
