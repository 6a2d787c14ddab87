//! The commit that a mail stands for.

use super::mailbox::{Entity, decode_words, header_value, to_utf8};
use crate::identity::{self, Role};
use crate::message::tidy;
use crate::object::Signature;
use crate::prelude::*;
use crate::pretty::date;

/// What stays of a subject's prefixes.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum Keep {
    #[default]
    Nothing,
    /// The brackets without the word `PATCH`.
    OtherBrackets,
    All,
}

pub(super) struct Mail {
    pub author: Signature,
    pub message: Buffer,
    pub patch: Buffer,
}

impl Mail {
    pub fn parse(repo: &Repo, text: &[u8], keep: Keep) -> Result<Self> {
        let _copies = Lease::new(4 * text.len())?;
        let entity = Entity::parse(text);
        let mut body = Buffer::new();
        let charset = entity.decode_into(&mut body, 0)?.unwrap_or(b"utf-8".into());
        let lines = body.lines_with_terminator();
        let length = lines
            .take_while(|line| !starts_patch(line))
            .map(<[u8]>::len)
            .sum();
        let (prose, patch) = body.split_at(length);
        let prose = to_utf8(prose, &charset)?;

        // At the start of the text, these stand in for the mail's own.
        let names = ["From", "Subject", "Date"];
        let mut values = [None, None, None];
        let mut rest = &prose[..];
        for line in prose.lines_with_terminator() {
            tick()?;
            let found = (0..names.len()).find_map(|at| Some((at, header_value(line, names[at])?)));
            match found {
                Some((at, value)) if values[at].is_none() => {
                    values[at] = Some(decode_words(value.trim_ascii())?)
                }
                _ if !line.trim_ascii().is_empty() => break,
                _ => {}
            }
            rest = &rest[line.len()..];
            if found.is_none() && values.iter().any(Option::is_some) {
                break;
            }
        }
        for (value, name) in values.iter_mut().zip(names) {
            *value = value.take().or(entity.header(name)?);
        }
        let [from, subject, sent] = values.map(Option::unwrap_or_default);
        let (name, email) = sender(&from);
        let time = match &sent[..] {
            [] => repo.guessed_identity(Role::Author)?.time,
            // A zone's name may follow in brackets.
            text => date::parse(repo.cx, text.split_str(" (").next().unwrap_or(text))?,
        };
        Ok(Self {
            author: Signature { name, email, time },
            message: tidy(&bytes![title(&subject, keep), "\n\n", rest], false)?,
            patch: Buffer::adopt(patch.to_vec())?,
        })
    }
}

fn starts_patch(line: &[u8]) -> bool {
    match line.strip_prefix(b"---") {
        Some([b' ', name, ..]) if !name.is_ascii_whitespace() => true,
        Some(rest) => rest.trim_ascii().is_empty(),
        None => line.starts_with(b"diff -") || line.starts_with(b"Index: "),
    }
}

fn single_spaced(text: &[u8]) -> Vec<u8> {
    bstr::join(
        " ",
        text.split(u8::is_ascii_whitespace)
            .filter(|word| !word.is_empty()),
    )
}

/// A subject without `Re:` and `[PATCH 1/2]`.
fn title(subject: &[u8], keep: Keep) -> Vec<u8> {
    if keep == Keep::All {
        return subject.to_vec();
    }
    let mut kept = Vec::new();
    let mut rest = subject;
    loop {
        rest = match rest {
            [b'r' | b'R', b'e' | b'E', b':', after @ ..] | [b' ' | b'\t' | b':', after @ ..] => {
                after
            }
            [b'[', ..] => {
                let Some(end) = rest.find_byte(b']') else {
                    break;
                };
                let (brackets, after) = rest.split_at(end + 1);
                if keep == Keep::OtherBrackets && !brackets.contains_str("PATCH") {
                    kept.extend(brackets);
                    kept.extend(after.first().filter(|byte| byte.is_ascii_whitespace()));
                }
                after
            }
            _ => break,
        };
    }
    single_spaced(&bytes![kept, rest])
}

/// The name and the address in `Name <address>`, `"Name" <address>` or `address (Name)`.
fn sender(from: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let (name, email) = match from.rsplit_once_str("<") {
        Some((name, rest)) => (name, rest.split_str(">").next().unwrap_or(rest)),
        None => match from.split_once_str("(") {
            Some((email, name)) => (name.trim_ascii().strip_suffix(b")").unwrap_or(name), email),
            None if from.contains(&b'@') => (&b""[..], from),
            None => return Default::default(),
        },
    };
    let mut unquoted = Vec::new();
    let mut bytes = name.iter().copied();
    let mut is_quoted = false;
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => is_quoted = !is_quoted,
            b'\\' if is_quoted => unquoted.extend(bytes.next()),
            _ => unquoted.push(byte),
        }
    }
    let email = identity::tidy(email);
    match identity::tidy(&single_spaced(&unquoted)) {
        name if name.is_empty() => (email.clone(), email),
        name => (name, email),
    }
}
