//! The mails of an `am`, and how far it has come. It is stored only when it stops.

use super::mail::{Keep, Mail};
use crate::commands::edit::apply;
use crate::operation::{REBASE_APPLY, StateFolder, author_script, line, quoted_words};
use crate::prelude::*;

/// The options that hold for every mail.
#[derive(Default)]
pub(super) struct Choices {
    pub merges: Option<bool>,
    pub signs_off: bool,
    pub keep: Keep,
    pub is_quiet: bool,
    /// The options for `git apply`.
    pub apply: Vec<Vec<u8>>,
}

impl Choices {
    pub fn apply_settings(&self, cx: &Context) -> Result<apply::Settings> {
        let words = [&self.apply[..], &[b"--index".into()]].concat();
        let parsed = apply::APPLY.parse(cx, words)?;
        Ok(parsed.map(|(settings, _)| settings).unwrap_or_default())
    }
}

pub(super) struct Session {
    pub choices: Choices,
    /// Those that are done may be empty.
    pub mails: Buffer<Buffer>,
    /// The position of the mail to apply.
    pub next: usize,
}

pub(super) fn folder<'a>(repo: &'a Repo<'a>) -> StateFolder<'a> {
    StateFolder::new(repo, REBASE_APPLY)
}

pub(super) fn mail_name(position: usize) -> String {
    format!("{:04}", position + 1)
}

impl Session {
    pub fn load(repo: &Repo) -> Result<Self> {
        let folder = folder(repo);
        let text =
            |name| Ok::<_, Error>(folder.find(name)?.unwrap_or_default().trim_ascii().to_vec());
        for name in ["messageid", "scissors"] {
            if text(name)? == b"t" {
                return Err(fatal!(
                    "only real git can go on, since the option '{name}' is set"
                ));
            }
        }
        let choices = Choices {
            merges: Some(text("threeway")? == b"t"),
            signs_off: text("sign")? == b"t",
            keep: match &text("keep")?[..] {
                b"t" => Keep::All,
                b"b" => Keep::OtherBrackets,
                _ => Keep::Nothing,
            },
            is_quiet: text("quiet")? == b"t",
            apply: crate::cli::split_words(&text("apply-opt")?),
        };
        let mut mails = Buffer::new();
        for position in 0..count(&text("last")?)? {
            mails.push(folder.find(&mail_name(position))?.unwrap_or_default())?;
        }
        let next = count(&text("next")?)?.saturating_sub(1);
        Ok(Self {
            choices,
            mails,
            next,
        })
    }

    /// Notes that it has stopped at the next mail, which is `mail` if that could be read.
    pub fn save(&self, repo: &Repo, mail: Option<&Mail>) -> Result<()> {
        let choices = &self.choices;
        let switch = |is_on: bool| Some(if is_on { &b"t\n"[..] } else { b"f\n" });
        let keep = match choices.keep {
            Keep::OtherBrackets => Some(&b"b\n"[..]),
            keep => switch(keep == Keep::All),
        };
        let head = repo.refs.head()?.id.map(line).unwrap_or_default();
        let script = mail.map(|mail| author_script(&mail.author));
        let options = bytes![quoted_words(&choices.apply), "\n"];
        let [next, last] = [line(self.next + 1), line(self.mails.len())];
        let names: Vec<String> = (0..self.mails.len()).map(mail_name).collect();
        let mails = names.iter().zip(self.mails.iter()).skip(self.next);
        let mut files: Vec<_> = mails
            .map(|(name, text)| (&name[..], Some(&text[..])))
            .collect();
        files.extend([
            ("threeway", switch(choices.merges == Some(true))),
            ("sign", switch(choices.signs_off)),
            ("quiet", switch(choices.is_quiet)),
            ("keep", keep),
            ("utf8", switch(true)),
            ("messageid", switch(false)),
            ("scissors", Some(b"")),
            ("quoted-cr", Some(b"")),
            ("applying", Some(b"")),
            ("apply-opt", Some(&options)),
            ("abort-safety", Some(&head)),
            ("author-script", script.as_deref()),
            ("final-commit", mail.map(|mail| &mail.message[..])),
            ("patch", mail.map(|mail| &mail.patch[..])),
            ("next", Some(&next)),
            ("last", Some(&last)),
        ]);
        folder(repo).save(&files)
    }
}
