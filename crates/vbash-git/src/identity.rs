//! Who makes a commit, and when.

use crate::object::Signature;
use crate::prelude::*;
use crate::pretty::date;

#[derive(Clone, Copy)]
pub enum Role {
    Author,
    Committer,
}

impl Role {
    fn name(self) -> &'static str {
        match self {
            Self::Author => "Author",
            Self::Committer => "Committer",
        }
    }
}

impl Repo<'_> {
    fn identity_part(&self, role: Role, part: &str) -> Option<Vec<u8>> {
        let configured = |section: &str| {
            self.config
                .get(format!("{section}.{part}").to_lowercase())
                .map(<[u8]>::to_vec)
        };
        let found = self
            .cx
            .var(&format!("GIT_{}_{part}", role.name()).to_uppercase());
        let found = found
            .or_else(|| configured(role.name()))
            .or_else(|| configured("user"));
        found
            .or_else(|| self.cx.var("EMAIL").filter(|_| part == "email"))
            .map(|text| tidy(&text))
    }

    /// The identity for a commit or a tag, which the user must have given.
    pub fn identity(&self, role: Role) -> Result<Signature> {
        let identity = self.guessed_identity(role)?;
        if self.identity_part(role, "email").is_none() {
            self.note(format!(
                "{} identity unknown\n\n*** Please tell me who you are.\n\nRun\n\n  \
                 git config --global user.email \"you@example.com\"\n  git config --global user.name \"Your Name\"\n\n\
                 to set your account's default identity.\nOmit --global to set the identity only in this repository.\n",
                role.name()
            ))?;
            return Err(fatal!(
                "unable to auto-detect email address (got '{}')",
                identity.email.as_bstr()
            ));
        }
        if identity.name.is_empty() {
            return Err(fatal!(
                "empty ident name (for <{}>) not allowed",
                identity.email.as_bstr()
            ));
        }
        Ok(identity)
    }

    /// The identity for logs and stashes, where the login stands in for what was not given.
    pub fn guessed_identity(&self, role: Role) -> Result<Signature> {
        let login = self.cx.identity();
        let time = match self
            .cx
            .var(&format!("GIT_{}_DATE", role.name().to_uppercase()))
            .filter(|text| !text.is_empty())
        {
            Some(text) => date::parse(self.cx, &text)?,
            None => date::now(self.cx),
        };
        Ok(Signature {
            name: self
                .identity_part(role, "name")
                .unwrap_or_else(|| login.user.clone().into()),
            email: self
                .identity_part(role, "email")
                .unwrap_or_else(|| format!("{}@{}.(none)", login.user, login.hostname).into()),
            time,
        })
    }
}

/// Drops what would break a signature's line, and stray punctuation at its ends.
pub fn tidy(text: &[u8]) -> Vec<u8> {
    let is_stray = |byte: &u8| *byte <= b' ' || b".,:;<>\"\\'".contains(byte);
    let end = text.len() - text.iter().rev().take_while(|byte| is_stray(byte)).count();
    text[..end]
        .iter()
        .skip_while(|byte| is_stray(byte))
        .filter(|byte| !b"<>\n".contains(byte))
        .copied()
        .collect()
}
